"""Processor time for one frame on one core: the station beside the usual ways.

The station goes from a file in its folder to a verdict in its database: scan, hash, decode,
network, cues, score and commits. It has labels and a full scene history. The others stop at
the pooled vector. Each side has a process of its own, since page faults are a third of a full
decode, and another side's freed memory would hide them. The tuned rival shows what is left
without them. Run it with .venv-peers/bin/python (see peers.txt) and WILDSIFT_DATA.
"""

import ctypes
import hashlib
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from PIL import Image

from benchmarks import rivals
from benchmarks.shots import retimed
from wildsift.media.picture.cues import HISTORY
from wildsift.mqtt.messages import Answer
from wildsift.station.db.store import Store
from wildsift.station.ingest.media import load_embedders
from wildsift.station.settings import StationSettings
from wildsift.station.station import Station
from wildsift.system.folders import media_files
from wildsift.system.settings import load_settings

ROUNDS = 5
LABELS = 156
BURST = 3
RESAMPLING = Image.Resampling.BILINEAR  # Quicker than the station's bicubic.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # Of glibc's mallopt.


class Camera:
    """A real station on a clock that skips the waiting. It is asked no questions meanwhile."""

    def __init__(self, root: Path) -> None:
        self.folder, self.now, self.written = root / "camera", 0.0, 0
        self.folder.mkdir()
        flags = {"state": root / "state", "cameras": [self.folder], "questions.per_day": 0}
        self.settings = load_settings(StationSettings, None, flags)
        self.store = Store(self.settings.state, self.settings.name, lambda: self.now)
        self.station = Station(self.settings, self.store, load_embedders(self.settings))

    def shoot(self, originals: list[Path]) -> list[Path]:
        copies = []
        for original in originals:
            copies.append(self.folder / f"{self.written:05}.jpg")
            copies[-1].write_bytes(retimed(original, self.written, BURST))
            self.written += 1
        return copies

    def catch_up(self) -> None:
        for wait in (self.settings.scan_seconds, 10, 30):
            self.now += wait
            while self.station.step():
                pass
        scored = self.store.value("SELECT count(*) FROM frames WHERE model IS NOT NULL")
        assert scored == self.written, f"{scored} of {self.written} frames were scored"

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


Side = Callable[[list[Path], Path], Iterator[float]]  # Yields the seconds of each round.


def station(originals: list[Path], scratch: Path) -> Iterator[float]:
    camera = Camera(Path(tempfile.mkdtemp(dir=scratch)))
    camera.teach(originals)
    while True:
        camera.shoot(originals)
        start = time.process_time()
        camera.catch_up()
        yield time.process_time() - start


def plain(originals: list[Path], scratch: Path) -> Iterator[float]:
    return _embed(originals, rivals.full_decode, rivals.plain_int8(scratch / "plain.tflite"))


def tuned(originals: list[Path], scratch: Path) -> Iterator[float]:
    """The plain baseline with no spare copy, and an allocator told to keep its memory."""
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**30)
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**25)
    return _embed(originals, rivals.lean_decode, rivals.plain_int8(scratch / "plain.tflite"))


def paper(originals: list[Path], scratch: Path) -> Iterator[float]:
    return _embed(originals, rivals.full_decode, rivals.timm_float())


def _embed(
    originals: list[Path],
    decode: Callable[[Path, Image.Resampling], rivals.Pixels],
    network: rivals.Network,
) -> Iterator[float]:
    while True:
        start = time.process_time()
        for path in originals:
            network(decode(path, RESAMPLING))
        yield time.process_time() - start


SIDES: dict[str, Side] = {
    "wildsift": station,
    "plain int8": plain,
    "same, tuned": tuned,
    "timm float32": paper,
}
_running: dict[Side, Iterator[float]] = {}


def _turn(side: Side, originals: list[Path], scratch: Path) -> float:
    if side not in _running:
        _running[side] = side(originals, scratch)
    return next(_running[side])


def compare(originals: list[Path], scratch: Path) -> list[float]:
    """Median milliseconds a frame. The sides take turns."""
    with ExitStack() as stack:
        fresh = multiprocessing.get_context("spawn")
        pools = {
            side: stack.enter_context(ProcessPoolExecutor(1, fresh)) for side in SIDES.values()
        }
        rounds = [
            [pool.submit(_turn, side, originals, scratch).result() for side, pool in pools.items()]
            for _ in range(ROUNDS)
        ]
    return [1000 * statistics.median(side) / len(originals) for side in zip(*rounds, strict=True)]


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    data = Path(os.environ["WILDSIFT_DATA"])
    sets = {
        "eight makes, to 20 MP": media_files(data / "cameras", "picture"),
        "rainforest, 8 MP": media_files(data / "rainforest", "picture")[:24],
        "hillside, 256 pixels": media_files(data / "hillside", "picture")[:24],
    }
    samples = [rivals.full_decode(path, RESAMPLING) for path in sets["rainforest, 8 MP"][::6]]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "plain.tflite").write_bytes(rivals.plain_conversion(samples))
        print(f"{'ms a frame':24}" + "".join(f"{title:>16}" for title in SIDES))
        for title, originals in sets.items():
            ours, *others = compare(originals, Path(scratch))
            cells = "".join(f"{other:9.1f} ({other / ours:.1f}x)" for other in others)
            print(f"{title:24}{ours:16.1f}{cells}", flush=True)


if __name__ == "__main__":
    main()
