"""`wildsift classify` on two cores beside one, by the clock, so on a quiet machine.

The card holds copies of WILDSIFT_DATA's rainforest, each as a camera of its own.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wildsift.models.cache import ensure_model
from wildsift.system.folders import media_files

CAMERAS = 12
ROUNDS = 2


def classify(card: Path, cores: list[int]) -> float:
    """Seconds from start to exit, with nothing cached."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "wildsift", "classify", str(card)]
        command += ["--camera-per-subfolder", "--out", f"{scratch}/verdicts.csv"]
        command += ["--model", str(ensure_model("inception-v3"))]
        start = time.perf_counter()
        subprocess.run(
            command,
            check=True,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"WILDSIFT_CACHE": scratch},
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
        return time.perf_counter() - start


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("This needs two cores.")
    with tempfile.TemporaryDirectory() as scratch:
        card = Path(scratch)
        for camera in range(CAMERAS):
            shutil.copytree(Path(os.environ["WILDSIFT_DATA"], "rainforest"), card / str(camera))
        turns = [[classify(card, cores[:count]) for count in (1, 2)] for _ in range(ROUNDS)]
        frames = len(media_files(card))
    one, two = map(min, zip(*turns, strict=True))
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{frames} frames of 8 MP, at most {megabytes:.0f} MB resident")
    print(f"one core  {one:5.1f} s\ntwo cores {two:5.1f} s  {one / two:.2f}x")


if __name__ == "__main__":
    main()
