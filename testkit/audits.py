"""Simulated seasons of audits, whose true rates are known."""

import numpy as np
from numpy.typing import NDArray

from wildsift.learning.audit import Audit, Census, animal_bursts_missed, draw, share_with_animal

BURSTS = 600
# How much of a list had arrived at each of its 30 draws.
SCHEDULES = {
    "steady": np.linspace(1 / 30, 1, 30),
    "backlog": np.linspace(0.8, 1, 30),
    "daily, then weekly": np.r_[np.linspace(0.01, 0.2, 20), np.linspace(0.28, 1, 10)],
}
# The chance that an animal's burst is discarded, early and late in the season.
MISSES = [(0.01, 0.01), (0.2, 0.2), (0.6, 0.0), (0.0, 0.4)]
# Frames in a burst, and how many of them show a missed animal.
SHAPES = [(1, 1), (5, 1), (5, 5)]


def audit(
    truth: NDArray[np.bool_], shares: NDArray[np.float64], rng: np.random.Generator
) -> list[Audit]:
    lengths = np.ceil(shares * len(truth)).astype(int).tolist()
    places = [draw(lengths[:turn], length, rng)[0] for turn, length in enumerate(lengths)]
    return [
        Audit(length, bool(truth[place])) for length, place in zip(lengths, places, strict=True)
    ]


def season(
    shares: NDArray[np.float64],
    misses: tuple[float, float],
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[bool, bool]:
    """Whether each interval covers: discards with an animal, and animal bursts missed."""
    length, visible = shape
    animal = rng.random(BURSTS) < 0.5
    miss = np.where(np.arange(BURSTS) < BURSTS / 4, *misses)
    discarded = rng.random(BURSTS) < np.where(animal, miss, 0.8)
    frames = animal[:, None] & (np.arange(length) < np.where(discarded, visible, length)[:, None])
    discards = frames[discarded].ravel()
    one_each = frames[np.arange(BURSTS), rng.integers(length, size=BURSTS)]
    of_discards = audit(discards, shares, rng)
    census = Census(BURSTS, 20, len(discards), int(discarded.sum()), length)
    held = share_with_animal(of_discards)
    missed = animal_bursts_missed(of_discards, audit(one_each, shares, rng), census)
    return (
        held.low <= discards.mean() <= held.high,
        missed.low <= discarded[animal].mean() <= missed.high,
    )
