"""The real daemon on a real Mosquitto: memory, idling, start-up, and how they grow with its past.

A past of 100,000 frames would take an hour to embed. It is made by the real station from tiny
files that stand for hillside's frames; everything that is timed then runs on real ones.
"""

import csv
import hashlib
import io
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import psutil
from PIL import Image

from benchmarks.shots import retimed
from testkit.labeller import Labeller
from testkit.people import NOBODY
from testkit.support import WILDSIFT, Mosquitto, wait_for, wildsift
from wildsift.core.terms import Light
from wildsift.media.picture.embedder import FunctionEmbedder
from wildsift.media.picture.features import FrameFeatures
from wildsift.mqtt.messages import Answer
from wildsift.station.daemon import DOZE_AFTER_S, DOZE_S
from wildsift.station.db.status import read_status
from wildsift.station.db.store import Store
from wildsift.station.ingest.media import load_embedders
from wildsift.station.settings import StationSettings
from wildsift.station.station import Station
from wildsift.system.folders import media_files
from wildsift.system.settings import load_settings

PASTS = (10_000, 100_000)
LABELS = 156
BURST = 5
IDLE_S = 40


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
        with (hillside / "labels.csv").open() as file:
            self.truth = {hillside / row["file"]: row["label"] for row in csv.DictReader(file)}
        self.originals = list(self.truth)
        embedder = load_embedders(self.settings)["picture"]
        features = [embedder.embed(path.read_bytes()) for path in self.originals]

        def embed(data: bytes) -> FrameFeatures:
            number = int(data[-6:])
            light = lights[number // BURST // cameras % len(lights)]
            return replace(features[number % len(features)], light=light)

        self.embedder = FunctionEmbedder(embedder.id, embed, embedder.crops)
        self.token, tiny = root / "token.jpg", io.BytesIO()
        with Image.open(self.originals[0]) as first:
            first.resize((16, 16)).save(tiny, "JPEG", exif=first.getexif())
        self.token.write_bytes(tiny.getvalue())

    def add(self, picture: Path) -> bytes:
        number, self.frames = self.frames, self.frames + 1
        folder = self.root / f"camera/{number // BURST % self.cameras}/{number // 1000}"
        folder.mkdir(parents=True, exist_ok=True)
        data = retimed(picture, number, BURST)
        (folder / f"{number}.jpg").write_bytes(data)
        return data

    def shoot(self, count: int, real: bool) -> None:
        stride = min(7, PASTS[0] // self.labels)
        for number in range(self.frames, self.frames + count):
            original = self.originals[number % len(self.originals)]
            data = self.add(original if real else self.token)
            if number % stride == 0 and len(self.answers) < self.labels + LABELS:
                frame = hashlib.sha256(data).hexdigest()
                self.answers.append(Answer(frame=frame, label=self.truth[original]))

    def grow(self, frames: int) -> None:
        self.shoot(frames - self.frames, real=False)
        skipped = [0.0]
        with closing(Store(self.settings.state, "bench")) as store:
            clock, store.clock = store.clock, lambda: clock() + skipped[0]
            station = Station(self.settings, store, {"picture": self.embedder}, detectors=NOBODY)
            for answers in ([], [], [], self.answers[: self.labels]):
                station.receive(answers)
                skipped[0] += 20
                while station.step():
                    pass


@contextmanager
def daemon(root: Path, broker: Mosquitto, questions: int) -> Iterator[psutil.Process]:
    flags = "--broker", broker.url, "--name", "bench", "--state", root / "state"
    environment = os.environ | {"WILDSIFT_QUESTIONS_PER_DAY": str(questions)}
    command = [*WILDSIFT, "station", root / "camera", "--camera-per-subfolder", *flags]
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
        return bool(status["frames"] == frames and not status["unjudged"])

    wait_for(done, timeout=900)


def command_seconds(*arguments: object) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        wildsift(*arguments, check=True)
        times.append(time.perf_counter() - start)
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
        past.shoot(BURST, real=True)
        wait_until_scored(root, past.frames)
        before = rest(station)
        past.shoot(600, real=True)
        wait_until_scored(root, past.frames)
        figures["a frame, processor ms"] = (rest(station) - before) / 600 * 1000
        waits, costs = [], []
        for _ in range(3):
            hub.read()
            start, before = time.perf_counter(), cpu(station)
            hub.send("label", past.answers.pop().payload)
            hub.next("model")
            waits.append(time.perf_counter() - start)
            costs.append(rest(station) - before)
        figures["label to updated model, ms"] = 1000 * statistics.median(waits)
        figures["label to all scored again, processor s"] = statistics.median(costs)
        figures["peak resident, MB"] = peak_megabytes(station)
    figures["station.db, MB"] = (root / "state/station.db").stat().st_size / 1e6
    figures["wildsift status, ms"] = 1000 * command_seconds("status", "--state", root / "state")
    return figures


def four_cameras(root: Path, data: Path, broker: Mosquitto, labels: int) -> float:
    """Peak memory of eight trained models with full-size frames, every question answered."""
    past = Past(root, data / "hillside", labels, 4, ("color", "gray"))
    past.grow(PASTS[0])
    for original in 12 * (media_files(data / "rainforest") + media_files(data / "cameras")):
        past.add(original)
    with closing(Labeller(broker, "bench")) as hub, daemon(root, broker, questions=60) as station:
        hub.next("health", lambda health: health["online"])
        wait_until_scored(root, past.frames)
        while messages := hub.read(wait=10):
            for question in (message for subject, message in messages if subject == "query"):
                label = "animal" if int(Path(question["file"]).stem) // BURST % 2 else "empty"
                hub.send("label", {"frame": question["frame"], "label": label})
        assert len(read_status(root / "state")["models"]) == 8
        return peak_megabytes(station)


def main() -> None:
    data = Path(os.environ["WILDSIFT_DATA"])
    print(f"wildsift --help: {1000 * command_seconds('--help'):.0f} ms")
    with tempfile.TemporaryDirectory() as scratch:
        broker = Mosquitto(Path(scratch)).start()
        try:
            for labels in (8 * LABELS, PASTS[0]):
                peak = four_cameras(Path(scratch, str(labels)), data, broker, labels)
                print(f"four cameras in both lights, {labels:,} labels: {peak:.0f} MB", flush=True)
            past, columns = Past(Path(scratch), data / "hillside", LABELS, 1, ("color",)), []
            for frames in PASTS:
                past.grow(frames)
                os.sync()
                columns.append(measure(past, broker))
        finally:
            broker.stop()
    print(f"{'frames in its past':42}", *(f"{frames:9,}" for frames in PASTS))
    for title in columns[0]:
        print(f"{title:42}", *(f"{column[title]:9.2f}" for column in columns))


if __name__ == "__main__":
    main()
