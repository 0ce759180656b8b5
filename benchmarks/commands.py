"""classify, evaluate and replay as a user runs them: on a season, and on ten times as much.

The large card is hillside ten times over, with new times and so with new content.
"""

import csv
import os
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.shots import retimed
from testkit.birdnet import birdnet_file
from testkit.support import WILDSIFT
from wildsift.models.cache import ensure_model

BURST = 5
LABELS = 156


def write_card(card: Path, hillside: Path, seasons: int) -> int:
    with (hillside / "labels.csv").open() as file:
        rows = list(csv.DictReader(file)) * seasons
    card.mkdir()
    lines = []
    for number, row in enumerate(rows):
        (card / f"{number:06}.jpg").write_bytes(retimed(hillside / row["file"], number, BURST))
        lines.append(f"{number:06}.jpg,{row['label']}\n")
    (card / "labels.csv").write_text("".join(["file,label\n", *lines]))
    (card / "few.csv").write_text("".join(["file,label\n", *lines[::7][:LABELS]]))
    return len(rows)


def run(title: str, scratch: Path, *arguments: object) -> None:
    command = [*WILDSIFT, *map(str, arguments)]
    environment = os.environ | {"WILDSIFT_CACHE": str(scratch / "cache")}
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=scratch, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{title} failed"
    seconds, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{title:44}{seconds:9.1f}{processor:13.1f}{usage.ru_maxrss / 1000:9.0f}", flush=True)


def main() -> None:
    data = Path(os.environ["WILDSIFT_DATA"]).absolute()
    model = "--model", ensure_model("inception-v3")
    print(f"{'':44}{'seconds':>9}{'processor s':>13}{'peak MB':>9}")
    for seasons in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            frames = f"{write_card(scratch / 'card', data / 'hillside', seasons):,} frames"
            classify = "classify", "card", "--labels", "card/few.csv", "--out", "out.csv", *model
            run(f"classify, {frames}", scratch, *classify)
            run(f"classify again, {frames}", scratch, *classify)
            evaluate = "evaluate", "card/labels.csv", "--runs", 1, "--method", "default", *model
            run(f"evaluate after it, one run, {frames}", scratch, *evaluate)
            run(f"replay, one run, {frames}", scratch, "replay", "card/labels.csv", *model)
    with tempfile.TemporaryDirectory() as name:
        sound = "classify", data / "birds/audio", "--out", "out.csv", "--model", birdnet_file()
        run("classify, 674 bird clips", Path(name), *sound)


if __name__ == "__main__":
    main()
