"""Test sets, starting labels and merged sites (Auer et al. 2021, section 5.1).

Unlike in the paper, which had one frame a burst, a burst never lies on both sides of a split.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from wildsift.core.terms import Light
from wildsift.learning.kernel import Floats, Indices

START_PER_CLASS = 3
MIN_TEST_PER_CLASS = 5

Scenario = Literal["color", "gray", "joint"]


class Sample(NamedTuple):
    """Labelled frames, as parallel arrays."""

    targets: Floats
    sites: NDArray[Any]
    lights: NDArray[Any]
    bursts: NDArray[Any]  # Unique across sites.


class Split(NamedTuple):
    """Indices into a sample, for one model."""

    sites: tuple[str, ...]
    start: Indices
    pool: Indices  # What may be asked about, in random order.
    test: Indices  # Balanced.
    held: Indices  # Every frame of the bursts kept for testing.


def draw_splits(
    sample: Sample, queries: int, rng: np.random.Generator
) -> dict[Scenario, list[Split]]:
    """One run's splits. A site's light with too few frames of a class to test is left out."""
    splits: dict[Scenario, list[Split]] = {scenario: [] for scenario in get_args(Scenario)}
    for site in np.unique(sample.sites):
        by_light = _split_site(sample, str(site), rng)
        for light, split in by_light.items():
            splits[light].append(split)
        if by_light:
            splits["joint"].append(_merge(by_light.values()))
    budget = queries + 2 * START_PER_CLASS
    return {
        scenario: [
            r._replace(pool=rng.permutation(r.pool)) for r in _merge_small(found, budget, rng)
        ]
        for scenario, found in splits.items()
        if found
    }


def _split_site(sample: Sample, site: str, rng: np.random.Generator) -> dict[Light, Split]:
    frames = np.flatnonzero(sample.sites == site)
    bursts, burst = np.unique(sample.bursts[frames], return_inverse=True)
    animal = sample.targets[frames] > 0
    held = np.zeros(len(bursts), bool)
    training = held.copy()
    plans = {}
    for light in get_args(Light):
        classes = [(sample.lights[frames] == light) & (animal == side) for side in (False, True)]
        counts = np.stack([np.bincount(burst[c], minlength=len(bursts)) for c in classes], axis=1)
        rarer = int(counts.sum(axis=0).min())
        size = max(rarer // 3, min(MIN_TEST_PER_CLASS, rarer - START_PER_CLASS))
        if size > 0 and (more := _hold_out(counts, size, held, training, rng)) is not None:
            held = more
            start = _draw([frames[c & ~held[burst]] for c in classes], START_PER_CLASS, rng)
            training[burst[np.isin(frames, start)]] = True
            plans[light] = classes, size, start

    splits = {}
    for light, (classes, size, start) in plans.items():
        tested = [frames[c & held[burst]] for c in classes]
        test = _draw(tested, min(size, *map(len, tested)), rng)
        pool = np.setdiff1d(frames[(classes[0] | classes[1]) & ~held[burst]], start)
        splits[light] = Split((site,), start, pool, test, np.concatenate(tested))
    return splits


def _hold_out(
    counts: Indices,
    size: int,
    held: NDArray[np.bool_],
    training: NDArray[np.bool_],
    rng: np.random.Generator,
) -> NDArray[np.bool_] | None:
    """Hold out random bursts until each class has `size` frames, sparing its starting labels.

    `counts` is [bursts, classes]. None if a class ends up missing on either side.
    """
    held = held.copy()
    taken, left = counts[held].sum(axis=0), counts[~held].sum(axis=0)
    rarer = (taken + left).argmin()
    for burst in rng.permutation(np.flatnonzero(counts.any(axis=1) & ~held & ~training)):
        # Bursts are taken whatever they show, or the test would favor those with both classes.
        wanted = taken[rarer] < size or counts[burst][taken < size].any()
        if wanted and (left - counts[burst] >= START_PER_CLASS).all():
            held[burst] = True
            taken, left = taken + counts[burst], left - counts[burst]
        if (taken >= size).all():
            break
    return held if taken.all() and (left >= START_PER_CLASS).all() else None


def _draw(classes: Sequence[Indices], count: int, rng: np.random.Generator) -> Indices:
    return np.concatenate([rng.choice(frames, count, replace=False) for frames in classes])


def _merge(splits: Iterable[Split]) -> Split:
    sites, *parts = zip(*splits, strict=True)
    return Split(tuple(sorted(set().union(*sites))), *map(np.concatenate, parts))


def _merge_small(splits: list[Split], budget: int, rng: np.random.Generator) -> list[Split]:
    """Combine at random the sites that cannot supply `budget` training frames alone."""

    def is_small(split: Split) -> bool:
        return len(split.start) + len(split.pool) < budget

    regions: list[Split] = []
    for site in rng.permutation(len(splits)):
        if is_small(splits[site]):
            unfinished = [regions.pop()] if regions and is_small(regions[-1]) else []
            regions.append(_merge([*unfinished, splits[site]]))
    if len(regions) > 1 and is_small(regions[-1]):
        regions.append(_merge([regions.pop(), regions.pop()]))
    return [split for split in splits if not is_small(split)] + regions
