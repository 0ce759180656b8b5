"""The score under which a frame counts as empty. docs/discarding.md gives the reasons."""

import numpy as np

from wildsift.learning.kernel import Floats

MIN_ANIMAL_BURSTS = 3
MIN_EMPTY_BURSTS = 5
ANIMAL_BURSTS_TO_DELETE = 20
_BURSTS_PER_OUTLIER = 25
_HALFWAY_BURSTS = 5


def earned_threshold(animals: Floats, empties: Floats) -> float:
    """From held-out scores, one a labelled burst. Minus infinity until there are enough."""
    if len(animals) < MIN_ANIMAL_BURSTS or len(empties) < MIN_EMPTY_BURSTS:
        return -np.inf
    faintest = min(float(np.sort(animals)[len(animals) // _BURSTS_PER_OUTLIER]), 0.0)
    typical = min(float(np.median(empties)), faintest)
    return typical + (faintest - typical) * len(animals) / (len(animals) + _HALFWAY_BURSTS)
