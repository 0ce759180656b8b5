"""Time and memory of each export format, for a weekend's records and for a large study's."""

import hashlib
import random
import resource
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

from wildsift.core.records import Deployment, Record
from wildsift.core.terms import Medium
from wildsift.formats.read.project import Project
from wildsift.formats.write.export import FORMATS, write_export

SIZES = (1_000, 30_000, 300_000)
CAMERAS = [f"camera {number}" for number in range(20)]
START = datetime(2026, 1, 1)
PROJECT = Project(
    title="Benchmark", contact="None", sampling_design="targeted", capture_method="timeLapse"
)
DEPLOYMENT = Deployment(
    latitude=48, longitude=8, start=START, end=START + timedelta(365), time_zone="Europe/Berlin"
)


def made_up_records(count: int, medium: Medium) -> Iterator[Record]:
    rng = random.Random(0)
    for number in range(count):
        burst, position = divmod(number, 5)
        p_animal = rng.random()
        sound = {"start_s": position * 5, "end_s": position * 5 + 5, "detections": {"A a": 0.9}}
        picture = {"p_animal": p_animal, "verdict": "empty" if p_animal < 0.2 else "keep"}
        yield Record(
            frame=hashlib.sha256(str(number).encode()).hexdigest(),
            camera=CAMERAS[burst % len(CAMERAS)],
            file=f"{burst}.wav" if medium == "sound" else f"DCIM/IMG_{number:07}.JPG",
            medium=medium,
            burst=burst,
            taken=START + timedelta(minutes=burst * 8),
            label="animal" if number % 100 == 0 else None,
            **(sound if medium == "sound" else picture),
        )


def measure(name: str, count: int) -> tuple[float, float, float]:
    """CPU seconds, with the making of the records; peak and written megabytes."""
    records = made_up_records(count, FORMATS[name].media[0])
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, f"export{FORMATS[name].suffix}")
        start = time.process_time()
        write_export(name, records, {camera: [DEPLOYMENT] for camera in CAMERAS}, PROJECT, out)
        seconds = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        return seconds, peak, out.stat().st_size / 1e6


def main() -> None:
    print(f"{'format':13}{'records':>9}{'CPU s':>8}{'records/s':>11}{'peak MB':>9}{'file MB':>9}")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:  # Each peak is its own.
        for name in FORMATS:
            for count in SIZES:
                seconds, peak, size = fresh.submit(measure, name, count).result()
                rate = count / seconds
                print(f"{name:13}{count:9,}{seconds:8.2f}{rate:11,.0f}{peak:9.0f}{size:9.1f}")


if __name__ == "__main__":
    main()
