"""The score under which a frame counts as empty. docs/discarding.md gives the reasons.

All scores here are held out: each comes from a model that knew no label of that frame's burst.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.learning.kernel import Floats, Indices

MIN_ANIMAL_BURSTS = 3
MIN_EMPTY_BURSTS = 5
ANIMAL_BURSTS_TO_DELETE = 20
_HALFWAY_BURSTS = 5  # With so many animal bursts, half of the way to the limit is earned.
_BURSTS_PER_OUTLIER = 40
_LABELS_PER_DOUBT = 20
_CEILING = 0.6  # As a share of the typical empty frame's score.
RESTING_SCORE = -0.01  # The classifier's floor for what may be a resting animal.
SUSPICIOUS_ODDS = -2.0
_ODDS_OVER_TYPICAL = 1.5


class Threshold(NamedTuple):
    score: float  # Minus infinity until it is earned.
    blocker: int | None  # The label that holds it under most empty frames.
    doubted: list[int]  # Labels that score like the other class, the blocker first.


def earn_threshold(
    scores: Floats, targets: Floats, bursts: Indices, audited_miss: NDArray[np.bool_]
) -> Threshold:
    animals, empties = (lowest_of_each_burst(scores, bursts, targets == t) for t in (1, -1))
    if len(animals) < MIN_ANIMAL_BURSTS or len(empties) < MIN_EMPTY_BURSTS:
        return Threshold(-np.inf, None, [])
    typical_animal, typical_empty = (float(np.median(scores[targets == t])) for t in (1, -1))

    # The faintest animal sets the limit. Many labels excuse an outlier, but never an audited miss.
    binding = [animals[len(animals) // _BURSTS_PER_OUTLIER], *np.flatnonzero(audited_miss)]
    faintest = int(min(binding, key=scores.__getitem__))
    limit = min(float(scores[faintest]), _CEILING * typical_empty, RESTING_SCORE)
    start = min(typical_empty, limit)
    earned = len(animals) / (len(animals) + _HALFWAY_BURSTS)

    excess = np.where(targets > 0, typical_empty - scores, scores - max(typical_animal, 0))
    blocker = faintest if excess[faintest] > 0 else None
    # A weak model contradicts many labels, and is itself the likelier to be wrong.
    worst = np.argsort(-excess)[: 1 + len(scores) // _LABELS_PER_DOUBT].tolist()
    doubted = [label for label in dict.fromkeys([faintest, *worst]) if excess[label] > 0]
    return Threshold(start + earned * (limit - start), blocker, doubted)


def suspicious_odds(empties: Floats, recent: Floats) -> float:
    """The label-free log odds from which a frame stays, given those of a camera's frames.

    Questions favor hard empty frames, so where most frames are empty the recent ones tell better.
    """
    typical = min(float(np.median(odds)) if len(odds) else -np.inf for odds in (empties, recent))
    return max(SUSPICIOUS_ODDS, typical + _ODDS_OVER_TYPICAL)


def lowest_of_each_burst(scores: Floats, bursts: Indices, chosen: NDArray[np.bool_]) -> Indices:
    """Frames of one burst are near-copies, so they count once. Lowest score first."""
    ranked = np.flatnonzero(chosen)[np.argsort(scores[chosen], kind="stable")]
    return ranked[np.sort(np.unique(bursts[ranked], return_index=True)[1])]
