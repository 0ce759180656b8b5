"""A check on labels, by a frame's label-free odds.

A model learns whatever it is told, and one wrong key labels a puma as empty.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.core.terms import Method
from wildsift.learning.empties.layout import LOOKED, ODDS, STILL_ODDS
from wildsift.learning.empties.threshold import SUSPICIOUS_ODDS, lowest_of_each_burst
from wildsift.learning.kernel import Floats, Indices

_ANIMAL_ODDS, _ANIMAL_STILL_ODDS = 3.0, 1.5  # Wind moves things too, so both must be high.
_FEW_SLIPS = 3
_BURSTS_PER_SLIP = 20


class Evidence(NamedTuple):
    odds: Floats
    still_odds: Floats
    looked: NDArray[np.bool_] | bool = True  # The odds include the second look.

    @classmethod
    def of(cls, method: Method, vectors: Floats) -> "Evidence":
        """The paper's vectors have no cues, so no frame is plainly empty or an animal."""
        if method == "paper":
            return cls(np.zeros(len(vectors)), np.zeros(len(vectors)))
        return cls(vectors[:, ODDS], vectors[:, STILL_ODDS], vectors[:, LOOKED] > 0)

    @property
    def plainly_empty(self) -> NDArray[np.bool_]:
        return (self.odds < SUSPICIOUS_ODDS) & (self.still_odds < 0) & self.looked

    @property
    def plainly_an_animal(self) -> NDArray[np.bool_]:
        return (self.odds > _ANIMAL_ODDS) & (self.still_odds > _ANIMAL_STILL_ODDS)


class Slips(NamedTuple):
    """Labels that are probably mistakes."""

    labels: list[int]  # That call a plain animal empty: one of each burst, the plainest first.
    too_many: bool  # More than a careful person and fallible cues explain.


def find_slips(evidence: Evidence, targets: Floats, bursts: Indices) -> Slips:
    plain = evidence.plainly_an_animal
    # A frame also stands out from its burst when the animal has just left it.
    denied = plain & ~np.isin(bursts, bursts[targets > 0])
    labels = lowest_of_each_burst(-evidence.odds, bursts, denied).tolist()
    limit = _FEW_SLIPS + len(np.unique(bursts[plain])) // _BURSTS_PER_SLIP
    return Slips(labels, len(labels) >= limit)
