"""What a station saves and loses over ten seeds, and whether its audits tell the truth.

Needs WILDSIFT_DATA. A TMPDIR in memory, such as /dev/shm, makes it several times quicker.
"""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from testkit.resampled import rare_animals, real_bursts, replay_vectors
from wildsift.media.picture.embedder import PictureEmbedder
from wildsift.offline.replay.arrivals import read_arrivals, remembering
from wildsift.offline.replay.outcome import Outcome, describe
from wildsift.offline.replay.season import Habits, replay
from wildsift.station.ingest.media import load_embedders
from wildsift.station.settings import StationSettings

SEEDS = 10
HILLSIDE_FRAMES_A_DAY = 12


def audited(outcomes: Sequence[Outcome]) -> str:
    """The stations' own intervals for animal bursts missed, beside what truly happened."""
    found = [
        (interval, outcome.animal_bursts_ever_in_quarantine / outcome.animal_bursts)
        for outcome in outcomes
        if (interval := outcome.models[0]["animals_missed"])
    ]
    covered = sum(interval["low"] <= truth <= interval["high"] for interval, truth in found)
    high = np.median([interval["high"] for interval, _ in found])
    return (
        f"Audits cover the missed share in {covered} of {len(found)}; median upper end {high:.0%}"
    )


def measure(folder: Path, embedder: PictureEmbedder, wanted: Sequence[str]) -> None:
    settings = StationSettings(cameras=[folder])
    arrivals = read_arrivals(folder / "labels.csv", None, settings)

    def season(seed: int, wrong: float = 0) -> Outcome:
        return replay(arrivals, settings, embedder, Habits(wrong=wrong), seed)

    def rare(seed: int) -> Outcome:
        bursts = rare_animals(real_bursts(folder), 1500, np.random.default_rng(seed))
        return replay_vectors(bursts, 50, Habits(), seed)

    def lone(seed: int) -> Outcome:
        return replay_vectors(real_bursts(folder, gap=0), HILLSIDE_FRAMES_A_DAY, Habits(), seed)

    cameras: dict[str, Callable[[int], Outcome]] = {
        "hillside": season,
        "wrong": lambda seed: season(seed, wrong=0.03),
        "rare": rare,
        "lone": lone,
    }
    for name in wanted or cameras:
        outcomes = [cameras[name](seed) for seed in range(SEEDS)]
        print(f"\n{name}", *describe(outcomes), audited(outcomes), sep="\n", flush=True)


def main() -> None:
    folder = Path(os.environ["WILDSIFT_DATA"], "hillside")
    real_eye = load_embedders(StationSettings(cameras=[folder]))["picture"]
    with remembering(real_eye) as embedder:
        measure(folder, embedder, sys.argv[1:])


if __name__ == "__main__":
    main()
