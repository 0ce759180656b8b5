"""The real daemon on a real Mosquitto: memory, idling, start-up, and how they grow with its past.

python -m benchmarks.station [memory | past]

A past of 100,000 frames would take hours to embed. It is made by the real station from tiny files
that stand for hillside's vectors; everything that is measured then runs on the real networks.
"""

import hashlib
import io
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import psutil
from PIL import Image

from benchmarks.shots import retimed
from testkit.birdnet import birdnet_file
from testkit.labeller import Labeller
from testkit.people import NOBODY
from testkit.resampled import real_bursts
from testkit.support import WILDSIFT, Mosquitto, wait_for, wildsift
from wildsift.core.boxes import Box
from wildsift.core.terms import Light
from wildsift.media.picture.crops import CropEmbedder, CropFeatures
from wildsift.media.picture.cues import Description
from wildsift.media.picture.embedder import FunctionEmbedder
from wildsift.media.picture.features import FrameFeatures
from wildsift.models.layout import CROP_DEPTH
from wildsift.mqtt.messages import Answer
from wildsift.station.daemon import DOZE_AFTER_S, DOZE_S
from wildsift.station.db.status import read_status
from wildsift.station.db.store import Store
from wildsift.station.ingest.media import load_embedders
from wildsift.station.scoring.model_cache import PAUSE_S
from wildsift.station.settings import StationSettings
from wildsift.station.station import Station
from wildsift.system.folders import is_clip, media_files
from wildsift.system.settings import load_settings

PASTS = (10_000, 100_000)
LABELS = 156
BURST = 5
IDLE_S = 40
SPECIES = 20
ANSWERS = 5


class Past:
    """Grows a station's folder and state. Its bursts go to each camera and light in turn."""

    def __init__(
        self, root: Path, hillside: Path, labels: int, cameras: int, lights: tuple[Light, ...]
    ) -> None:
        self.root, self.frames, self.answers = root, 0, list[Answer]()
        self.cameras, self.labels = cameras, labels
        (root / "camera").mkdir(parents=True)
        flags = {"state": root / "state", "cameras": [root / "camera"], "questions.per_day": 0}
        flags |= {"name": "bench", "camera_per_subfolder": True}
        self.settings = load_settings(StationSettings, None, flags)
        self.shots = [shot for burst in real_bursts(hillside) for shot in burst]
        self.token, tiny = root / "token.jpg", io.BytesIO()
        with Image.open(media_files(hillside)[0]) as first:
            first.resize((16, 16)).save(tiny, "JPEG", exif=first.getexif())
        self.token.write_bytes(tiny.getvalue())
        embedder = load_embedders(self.settings)["picture"]
        blank = embedder.embed(tiny.getvalue())

        def embed(data: bytes) -> FrameFeatures:
            number = int(data[-6:])
            light = lights[number // BURST // cameras % len(lights)]
            return replace(blank, light=light, width=1 + number % len(self.shots))

        self.embedder = FunctionEmbedder(embedder.id, embed, embedder.crops)
        self.embedder.embed = lambda data, earlier: embed(data)

    def add(self, picture: Path) -> bytes:
        number, self.frames = self.frames, self.frames + 1
        folder = self.root / f"camera/{number // BURST % self.cameras}/{number // 1000}"
        folder.mkdir(parents=True, exist_ok=True)
        data = retimed(picture, number, BURST)
        (folder / f"{number}.jpg").write_bytes(data)
        return data

    def shoot(self, count: int) -> None:
        stride = min(7, PASTS[0] // self.labels)
        for number in range(self.frames, self.frames + count):
            data = self.add(self.token)
            if number % stride == 0 and len(self.answers) < self.labels + LABELS:
                frame, label = (
                    hashlib.sha256(data).hexdigest(),
                    self.shots[number % len(self.shots)].label,
                )
                species = [f"species {number // BURST % SPECIES}"] if label == "animal" else []
                self.answers.append(Answer(frame=frame, label=label, species=species))

    def describe(self, burst: list[FrameFeatures], *_: object) -> list[Description]:
        vectors = (self.shots[frame.width - 1].vector.astype(np.float32) for frame in burst)
        return [Description(vector, [Box(0.2, 0.2, 0.5, 0.5)], None) for vector in vectors]

    def grow(self, frames: int) -> None:
        self.shoot(frames - self.frames)
        skipped, rng = [0.0], np.random.default_rng(0)
        with (
            closing(Store(self.settings.state, "bench")) as store,
            patch("wildsift.station.ingest.background.describe_burst", self.describe),
            patch.object(
                CropEmbedder, "embed", lambda *_: CropFeatures(*rng.normal(size=(2, CROP_DEPTH)))
            ),
        ):
            clock, store.clock = store.clock, lambda: clock() + skipped[0]
            station = Station(self.settings, store, {"picture": self.embedder}, detectors=NOBODY)
            for answers in ([], [], [], self.answers[: self.labels], []):
                station.receive(answers)
                skipped[0] += 20
                while station.step():
                    pass


@contextmanager
def daemon(root: Path, broker: Mosquitto, questions: int) -> Iterator[psutil.Process]:
    flags = "--broker", broker.url, "--name", "bench", "--state", root / "state"
    environment = os.environ | {"WILDSIFT_QUESTIONS_PER_DAY": str(questions)}
    folders = [root / "camera", *root.glob("recorder")]
    if len(folders) > 1:
        environment["WILDSIFT_SOUND_MODEL"] = str(birdnet_file())
    command = [*WILDSIFT, "station", *folders, "--camera-per-subfolder", *flags]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def cpu(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def peak_megabytes(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def rest(process: psutil.Process) -> float:
    """Wait until it has nothing to do, and return its processor time then."""
    before = -1.0
    while -before + (before := cpu(process)) > 0.03:
        time.sleep(2)
    return before


def wait_until_scored(root: Path, frames: int) -> None:
    def done() -> bool:
        time.sleep(1)
        status = read_status(root / "state")
        return bool(status["frames"] >= frames and not status["unjudged"])

    wait_for(done, timeout=900)


def command_seconds(*arguments: object) -> float:
    """Of processor time."""
    times = []
    for _ in range(7):
        start = sum(os.times()[2:4])
        wildsift(*arguments, check=True)
        times.append(sum(os.times()[2:4]) - start)
    return statistics.median(times)


def measure(past: Past, broker: Mosquitto) -> dict[str, float]:
    root, figures, start = past.root, {}, time.perf_counter()
    with (
        closing(Labeller(broker, "bench")) as hub,
        daemon(root, broker, questions=0) as station,
    ):
        hub.next("health", lambda health: health["online"])
        figures["start to online, s"] = time.perf_counter() - start
        figures["start to rest, processor s"] = rest(station)
        time.sleep(DOZE_AFTER_S)
        before = cpu(station)
        time.sleep(IDLE_S)
        idle = (cpu(station) - before) / IDLE_S
        before = cpu(station)
        (root / "camera/rescan").mkdir()
        time.sleep(DOZE_S + 1)
        scan = rest(station) - before
        (root / "camera/rescan").rmdir()
        figures["idle with timed scans, % of a core"] = 100 * (
            idle + scan / past.settings.scan_seconds
        )
        waits, before = [], cpu(station)
        for _ in range(ANSWERS):
            hub.read()
            start = time.perf_counter()
            hub.send("label", past.answers.pop().payload)
            hub.next("model")
            waits.append(time.perf_counter() - start)
            time.sleep(2)
        figures["label to updated model, ms"] = 1000 * statistics.median(waits)
        figures["each label of a sitting, processor s"] = (cpu(station) - before) / ANSWERS
        before = cpu(station)
        time.sleep(PAUSE_S + DOZE_S)
        figures["the work that follows it, processor s"] = rest(station) - before
        figures["peak resident, MB"] = peak_megabytes(station)
    figures["station.db, MB"] = (root / "state/station.db").stat().st_size / 1e6
    figures["wildsift status, ms"] = 1000 * command_seconds("status", "--state", root / "state")
    return figures


def footprint(past: Past, data: Path, broker: Mosquitto) -> str:
    """With new full-size frames of many makes, and every question answered."""
    for original in media_files(data / "rainforest")[:12] + media_files(data / "cameras"):
        if not is_clip(original.name):
            past.add(original)
    root = past.root
    with closing(Labeller(broker, "bench")) as hub, daemon(root, broker, questions=4) as station:
        hub.next("health", lambda health: health["online"])
        wait_until_scored(root, past.frames)
        while rest(station) and (messages := hub.read(wait=10)):
            for question in (message for subject, message in messages if subject == "query"):
                hub.send("label", {"frame": question["frame"], "label": "empty"})
        assert len(read_status(root / "state")["models"]) >= 8
        resting = station.memory_info().rss / 1e6
        return f"{resting:.0f} MB at rest, {peak_megabytes(station):.0f} MB at its peak"


def memory(scratch: Path, data: Path, broker: Mosquitto) -> None:
    """Four cameras in both lights make eight models, beside that of species."""
    for labels in (8 * LABELS, PASTS[0]):
        four = Past(scratch / str(labels), data / "hillside", labels, 4, ("color", "gray"))
        four.grow(PASTS[0])
        print(f"Four cameras, {labels:,} labels: {footprint(four, data, broker)}", flush=True)
        (four.root / "recorder").mkdir()
        for recording in media_files(data / "birds/audio", "sound")[:20]:
            shutil.copy(recording, four.root / "recorder")
        print(f"  and a recorder: {footprint(four, data, broker)}", flush=True)


def past(scratch: Path, data: Path, broker: Mosquitto) -> None:
    print(f"wildsift --help: {1000 * command_seconds('--help'):.0f} ms")
    growing = Past(scratch, data / "hillside", LABELS, 1, ("color",))
    for frames in PASTS:
        growing.grow(frames)
        os.sync()
        print(f"With {frames:,} frames in its past:")
        for title, figure in measure(growing, broker).items():
            print(f"  {title:42}{figure:9.2f}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        broker = Mosquitto(Path(scratch)).start()
        try:
            for part in memory, past:
                if part.__name__ in sys.argv or not sys.argv[1:]:
                    part(Path(scratch), Path(os.environ["WILDSIFT_DATA"]), broker)
        finally:
            broker.stop()


if __name__ == "__main__":
    main()
