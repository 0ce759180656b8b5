"""How good scores are: for empty frames (target -1, else +1), and for species."""

from typing import NamedTuple

import numpy as np

from wildsift.learning.kernel import Floats
from wildsift.learning.strategies import Array


def balanced_accuracy(targets: Floats, scores: Floats) -> float:
    """The mean of each present class's share that lies on its own side of 0."""
    right = (scores > 0) == (targets > 0)
    return float(np.mean([right[targets == target].mean() for target in np.unique(targets)]))


def empties_removed(targets: Floats, scores: Floats, recall: float) -> float:
    """The share of empty frames below the highest threshold that keeps `recall` of the others."""
    animals = np.sort(scores[targets > 0])
    threshold = animals[int((1 - recall) * len(animals) + 1e-9)]
    return float((scores[targets < 0] < threshold).mean())


def calibration_error(targets: Floats, chances: Floats, bins: int = 10) -> float:
    """The mean gap between stated and observed shares of animals, over bins of equal width."""
    place = np.minimum((chances * bins).astype(int), bins - 1)
    return float(abs(np.bincount(place, chances - (targets > 0))).sum() / len(targets))


class Metrics(NamedTuple):
    """BirdSet's threshold-free metrics."""

    cmap: float  # Average precision, averaged over species.
    auroc: float  # Area under the ROC curve, averaged over species.
    top1: float  # Of segments with a bird, the share whose highest score names one that is there.


def measure(present: Array, scores: Array) -> Metrics:
    """Both are [segments, species]. A species in no segment, or in all, is left out."""
    ranked = np.flatnonzero(present.any(axis=0) & ~present.all(axis=0))
    cmap, auroc = np.mean([_ranking(present[:, s], scores[:, s]) for s in ranked], axis=0)
    hits = present[np.arange(len(present)), scores.argmax(axis=1)]
    return Metrics(float(cmap), float(auroc), float(hits[present.any(axis=1)].mean()))


def _ranking(present: Array, scores: Array) -> tuple[float, float]:
    """Average precision and AUROC, with equal scores sharing one threshold."""
    _, level = np.unique(-scores, return_inverse=True)
    hits, misses = np.bincount(level, weights=present), np.bincount(level, weights=~present)
    found = hits.cumsum()
    precision = found / (found + misses.cumsum())
    return hits @ precision / found[-1], misses @ (found - hits / 2) / (found[-1] * misses.sum())
