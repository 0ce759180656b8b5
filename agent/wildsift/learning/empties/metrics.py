"""How well scores separate frames to keep (target +1) from empty ones (-1)."""

import numpy as np

from wildsift.learning.kernel import Floats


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
