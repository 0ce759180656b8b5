"""What a station saves and loses, and whether its audits tell the truth.

    python -m benchmarks.discarding [SEEDS [hillside] [wrong] [rare] [lone]]

It replays the vectors that `benchmarks.prior` leaves, each from a prior that had not seen its
stretch of hillside. A TMPDIR in memory, such as /dev/shm, makes it several times quicker.
"""

import sys
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.prior_data import load_held_out
from testkit.resampled import rare_animals, replay_vectors
from wildsift.offline.replay.outcome import Outcome, describe
from wildsift.offline.replay.season import Habits

HILLSIDE_BURSTS_A_DAY, FRAMES_A_BURST = 1.5, 5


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


def main() -> None:
    seeds, *wanted = sys.argv[1:] or ["3"]
    bursts, a_day = load_held_out("bursts"), HILLSIDE_BURSTS_A_DAY

    def rare(seed: int) -> Outcome:
        camera = rare_animals(bursts, 600, np.random.default_rng(seed))
        return replay_vectors(camera, 50, Habits(), seed)

    def lone(seed: int) -> Outcome:
        return replay_vectors(load_held_out("lone"), a_day * FRAMES_A_BURST, Habits(), seed)

    cameras: dict[str, Callable[[int], Outcome]] = {
        "hillside": lambda seed: replay_vectors(bursts, a_day, Habits(), seed),
        "wrong": lambda seed: replay_vectors(bursts, a_day, Habits(wrong=0.03), seed),
        "rare": rare,
        "lone": lone,
    }
    for name in wanted or cameras:
        outcomes = [cameras[name](seed) for seed in range(int(seeds))]
        print(f"\n{name}", *describe(outcomes), audited(outcomes), sep="\n", flush=True)


if __name__ == "__main__":
    main()
