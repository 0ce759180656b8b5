"""How often the audits' 95% intervals cover the true rates, in simulated seasons."""

import itertools

import numpy as np

from testkit.audits import MISSES, SCHEDULES, SHAPES, season

RUNS = 400


def main() -> None:
    rng = np.random.default_rng(0)
    print(f"{'Lowest coverage of 12 cases':<30}{'discards with animal':>22}{'bursts missed':>15}")
    for name, shares in SCHEDULES.items():
        coverage = [
            np.mean([season(shares, misses, shape, rng) for _ in range(RUNS)], axis=0)
            for misses, shape in itertools.product(MISSES, SHAPES)
        ]
        held, missed = np.min(coverage, axis=0)
        print(f"{name:<30}{held:>22.1%}{missed:>15.1%}", flush=True)


if __name__ == "__main__":
    main()
