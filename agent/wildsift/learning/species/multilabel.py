"""BirdSet's threshold-free metrics. `present` and `scores` are [segments, species]."""

from typing import NamedTuple

import numpy as np

from wildsift.learning.strategies import Array


class Metrics(NamedTuple):
    cmap: float  # Average precision, averaged over species.
    auroc: float  # Area under the ROC curve, averaged over species.
    top1: float  # Of segments with a bird, the share whose highest score names one that is there.


def measure(present: Array, scores: Array) -> Metrics:
    """Species that are in no segment, or in all, have no ranking to measure."""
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
