"""Random audits, and the miss rates that they support. docs/discarding.md gives the reasons.

An audit draws one member, with replacement, from a list that only grows at its end. All that must
be remembered of a draw is how long the list was.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtri

from wildsift.learning.kernel import Floats

_ERROR = 0.05


class Audit(NamedTuple):
    population: int  # The length of the list at the draw.
    animal: bool | None  # None: the person was unsure.


class Estimate(NamedTuple):
    """A share with its 95% interval."""

    estimate: float | None
    low: float
    high: float


class Census(NamedTuple):
    """What is counted, not sampled."""

    bursts: int
    animal_bursts: int  # Known from any label.
    discards: int  # Frames that were ever quarantined.
    discarded_bursts: int
    longest_burst: int  # Among the discarded, in frames.


def draw(earlier: Sequence[int], population: int, rng: np.random.Generator) -> tuple[int, float]:
    """A place in the list, and the chance that it had, given the list's length at earlier draws.

    The chance goes to the members that have had least, so that a backlog gets its share of audits
    and the weights stay as even as they can.
    """
    earlier = [min(length, population) for length in earlier]
    chances = _coverage([*earlier, population], population) - _coverage(earlier, population)
    chances = chances.clip(0) / chances.clip(0).sum()
    place = int(rng.choice(population, p=chances))
    return place, float(chances[place])


def share_with_animal(audits: Sequence[Audit], tail: float = _ERROR / 2) -> Estimate:
    """The weighted share of audits that showed an animal. Each end errs at most `tail` of times.

    With equal weights this is the Clopper-Pearson interval. Otherwise each end allows for one more
    audit of the greatest weight, as in Fay and Feuer's gamma interval. "Unsure" widens both ends.
    """
    if not audits:
        return Estimate(None, 0.0, 1.0)
    stretches = _stretches([audit.population for audit in audits])
    weights = np.concatenate([np.full(draws, size / draws) for size, draws in stretches])
    animal = np.array([audit.animal is True for audit in audits])
    empty = np.array([audit.animal is False for audit in audits])
    sure = weights[animal | empty].sum()
    return Estimate(
        float(weights[animal].sum() / sure) if sure else None,
        _lowest_share(weights, animal, tail),
        1 - _lowest_share(weights, empty, tail),
    )


def animal_bursts_missed(
    discards: Sequence[Audit], bursts: Sequence[Audit], census: Census
) -> Estimate:
    """From audits of discarded frames, and of one random frame each of random bursts.

    An audit shows one frame, so it can only bound what a burst holds. The estimate and the upper
    end take the worst case: every discarded animal frame is a burst of its own, and a burst whose
    audited frame is empty holds no animal. For lone frames that is exact.
    """
    tail = _ERROR / 3  # Three bounds enter the interval.
    lost, seen = share_with_animal(discards, tail), share_with_animal(bursts, tail)

    def worst_case(lost_share: float, seen_share: float) -> float:
        missed = min(lost_share * census.discards, census.discarded_bursts)
        animals = max(seen_share * census.bursts, census.animal_bursts, missed)
        return missed / animals if missed else 0.0

    fewest = lost.low * census.discards / max(census.longest_burst, 1)
    return Estimate(
        None if lost.estimate is None else worst_case(lost.estimate, seen.estimate or 0.0),
        fewest / max(census.bursts, 1),
        worst_case(lost.high, seen.low),
    )


def _stretches(populations: Sequence[int]) -> list[tuple[int, int]]:
    """The list cut into runs of equally covered members: the size and the draws of each."""
    # A list shrinks a little when a late frame joins two bursts.
    lengths = np.minimum.accumulate(np.array(populations[::-1], int))[::-1]
    stretches: list[tuple[int, int]] = []
    for size in np.diff(lengths, prepend=0).tolist():
        draws = 1
        while stretches and draws * stretches[-1][0] >= stretches[-1][1] * size:
            older_size, older_draws = stretches.pop()
            size, draws = size + older_size, draws + older_draws
        stretches.append((size, draws))
    return stretches


def _coverage(populations: Sequence[int], length: int) -> Floats:
    """How often each member is expected to have been drawn."""
    coverage, start = np.zeros(length), 0
    for size, draws in _stretches(populations):
        coverage[start : start + size] = draws / size
        start += size
    return coverage


def _lowest_share(weights: Floats, hit: NDArray[np.bool_], tail: float) -> float:
    if not hit.any():
        return 0.0
    hits, others = weights[hit], np.append(weights[~hit], weights.max())
    freedom = [2 * side.sum() ** 2 / (side**2).sum() for side in (hits, others)]
    odds = hits.sum() / others.sum() * fdtri(*freedom, tail)
    return float(odds / (1 + odds))
