"""Processor time for one frame on one core: the station beside the usual ways.

The station goes from a file in its folder to a verdict in its database: scan, hash, decode,
network, cues, score and commits. It has labels and a full scene history. The others stop at
the pooled vector. Run it with .venv-peers/bin/python (see peers.txt) and WILDSIFT_DATA.
"""

import hashlib
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from PIL import Image

from benchmarks.rivals import Network, Pixels, full_decode, lean_decode, plain_int8, timm_float
from wildsift.folders import media_files
from wildsift.link.messages import Answer
from wildsift.settings import load_settings
from wildsift.station.senses import load_senses
from wildsift.station.settings import StationSettings
from wildsift.station.station import Station
from wildsift.station.store import Store
from wildsift.vision.cues import HISTORY
from wildsift.vision.decode import capture_time

ROUNDS = 3
LABELS = 156
BURST = 3
RESAMPLING = Image.Resampling.BILINEAR  # Quicker than the station's bicubic.
EXIF_TIME = "%Y:%m:%d %H:%M:%S"


class Camera:
    """A real station on a clock that skips the waiting. It is asked no questions meanwhile."""

    def __init__(self, root: Path) -> None:
        self.folder, self.now, self.written = root / "camera", 0.0, 0
        self.folder.mkdir()
        flags = {"state": root / "state", "cameras": [self.folder], "questions.per_day": 0}
        self.settings = load_settings(StationSettings, None, flags)
        self.store = Store(self.settings.state, self.settings.name, lambda: self.now)
        self.station = Station(self.settings, self.store, load_senses(self.settings))

    def shoot(self, originals: list[Path]) -> list[Path]:
        """Copies with new times, and so with new content, in bursts an hour apart."""
        copies = []
        for original in originals:
            hours, seconds = divmod(self.written, BURST)
            taken = datetime(2025, 1, 1) + timedelta(hours=hours, seconds=seconds)
            old, new = (f"{when:{EXIF_TIME}}".encode() for when in (capture_time(original), taken))
            copies.append(self.folder / f"{self.written:05}.jpg")
            copies[-1].write_bytes(original.read_bytes().replace(old, new))
            self.written += 1
        return copies

    def catch_up(self) -> None:
        for wait in (self.settings.scan_seconds, 10, 30):
            self.now += wait
            while self.station.step():
                pass
        judged = self.store.value("SELECT count(*) FROM frames WHERE model IS NOT NULL")
        assert judged == self.written, f"{judged} of {self.written} frames were judged"

    def teach(self, originals: list[Path]) -> None:
        """The labels are made up, since only their number bears on the time."""
        count = max(LABELS, 2 * BURST * HISTORY)
        copies = self.shoot([originals[index % len(originals)] for index in range(count)])
        self.catch_up()
        ids = [hashlib.sha256(path.read_bytes()).hexdigest() for path in copies[:LABELS]]
        self.station.receive(
            Answer(frame=frame, label="empty" if index % len(originals) // BURST % 2 else "animal")
            for index, frame in enumerate(ids)
        )
        self.catch_up()


class Rival(NamedTuple):
    title: str
    decode: Callable[[Path, Image.Resampling], Pixels]
    network: Network

    def embed(self, paths: list[Path]) -> None:
        for path in paths:
            self.network(self.decode(path, RESAMPLING))


def cpu_seconds(work: Callable[[], None]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(originals: list[Path], rivals: list[Rival]) -> list[float]:
    """Median milliseconds a frame, the station's first. The sides take turns."""
    with tempfile.TemporaryDirectory() as root:
        camera = Camera(Path(root))
        camera.teach(originals)
        rounds = []
        for _ in range(ROUNDS):
            camera.shoot(originals)
            sides = [camera.catch_up, *(partial(rival.embed, originals) for rival in rivals)]
            rounds.append([1000 * cpu_seconds(side) / len(originals) for side in sides])
        camera.store.close()
    return [statistics.median(side) for side in zip(*rounds, strict=True)]


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    data = Path(os.environ["WILDSIFT_DATA"])
    sets = {
        "eight makes, to 20 MP": media_files(data / "cameras", "picture"),
        "rainforest, 8 MP": media_files(data / "rainforest", "picture")[:24],
        "hillside, 256 pixels": media_files(data / "hillside", "picture")[:24],
    }
    calibration = [full_decode(path, RESAMPLING) for path in sets["rainforest, 8 MP"][::6]]
    plain = plain_int8(calibration)
    rivals = [
        Rival("plain int8", full_decode, plain),
        Rival("same, lean decode", lean_decode, plain),
        Rival("timm float32", full_decode, timm_float()),
    ]
    print(f"{'ms a frame':24}{'wildsift':>9}" + "".join(f"{rival.title:>19}" for rival in rivals))
    for title, originals in sets.items():
        ours, *others = compare(originals, rivals)
        cells = "".join(f"{other:12.1f} ({other / ours:.1f}x)" for other in others)
        print(f"{title:24}{ours:9.1f}{cells}", flush=True)


if __name__ == "__main__":
    main()
