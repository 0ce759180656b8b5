"""A copied card on all cores beside one, by the clock, so on a quiet machine.

The card holds copies of WILDSIFT_DATA's rainforest, each as a camera of its own.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.station import cpu, peak_megabytes
from testkit.support import WILDSIFT
from wildsift.models.cache import ensure_model
from wildsift.system.folders import media_files

CAMERAS = 2
RESTING_S = 20  # Longer than a last burst waits for more frames.


@contextmanager
def started(command: str, card: Path, cores: list[int], option: str) -> Iterator[psutil.Popen]:
    """With nothing cached. `option` names where the command writes."""
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--camera-per-subfolder", "--model", ensure_model("inception-v3")]
        with psutil.Popen(
            [*WILDSIFT, command, card, *flags, option, f"{scratch}/out"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"WILDSIFT_CACHE": scratch, "WILDSIFT_QUESTIONS_PER_DAY": "0"},
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        ) as process:
            yield process


def classify(card: Path, cores: list[int]) -> tuple[float, str]:
    start = time.perf_counter()
    with started("classify", card, cores, "--out") as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, f"{usage.ru_utime + usage.ru_stime:.1f} processor s"


def run(card: Path, cores: list[int]) -> tuple[float, str]:
    """The seconds in which it works, until it rests. It asks no questions."""
    with started("run", card, cores, "--state") as process:
        try:
            working, spent, idle_from = 0.0, 0.0, time.perf_counter()
            while (before := time.perf_counter()) < idle_from + RESTING_S:
                time.sleep(0.2)
                if -spent + (spent := cpu(process)) > 0.03:
                    idle_from = time.perf_counter()
                    working += idle_from - before
            sizes = peak_megabytes(process), process.memory_info().rss / 1e6
            return working, f"{spent:.1f} processor s, peak {sizes[0]:.0f} MB, then {sizes[1]:.0f}"
        finally:
            process.terminate()


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("This needs two cores.")
    originals = media_files(Path(os.environ["WILDSIFT_DATA"], "rainforest"))
    with tempfile.TemporaryDirectory() as scratch:
        card = Path(scratch)
        for number, original in enumerate(CAMERAS * originals):
            (folder := card / str(number // len(originals))).mkdir(exist_ok=True)
            # A station would take a second file of the same content for a copy.
            (folder / original.name).write_bytes(original.read_bytes() + b"%06d" % number)
        print(f"{CAMERAS * len(originals)} frames of 8 MP")
        for command in classify, run:
            (one, alone), (every, together) = command(card, cores[:1]), command(card, cores)
            print(f"{command.__name__} on one core: {one:.1f} s, {alone}")
            print(f"  on {len(cores)}: {every:.1f} s ({one / every:.2f}x), {together}", flush=True)


if __name__ == "__main__":
    main()
