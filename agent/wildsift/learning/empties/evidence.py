"""What a frame's cues say alone. No label changes them, so they are the check on labels.

Labels can teach a model anything, and one slip of a key calls a puma empty.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.core.terms import Method
from wildsift.learning.empties.layout import ODDS, STILL_ODDS
from wildsift.learning.empties.threshold import SUSPICIOUS_ODDS, lowest_of_each_burst
from wildsift.learning.kernel import Floats, Indices

_ANIMAL_ODDS, _ANIMAL_STILL_ODDS = 3.0, 1.5  # Wind moves things too, so both must be high.
_FEW_SLIPS = 3
_BURSTS_PER_SLIP = 20


class Evidence(NamedTuple):
    odds: Floats
    still_odds: Floats

    @classmethod
    def of(cls, method: Method, vectors: Floats) -> "Evidence":
        """The paper's vectors have no cues, so nothing is plain in them."""
        if method == "paper":
            return cls(np.zeros(len(vectors)), np.zeros(len(vectors)))
        return cls(vectors[:, ODDS], vectors[:, STILL_ODDS])

    @property
    def plainly_empty(self) -> NDArray[np.bool_]:
        return (self.odds < SUSPICIOUS_ODDS) & (self.still_odds < 0)

    @property
    def plainly_an_animal(self) -> NDArray[np.bool_]:
        return (self.odds > _ANIMAL_ODDS) & (self.still_odds > _ANIMAL_STILL_ODDS)


class Slips(NamedTuple):
    labels: list[int]  # That call a plain animal empty: one of each burst, the plainest first.
    too_many: bool  # For a careful person and fallible cues to explain.


def find_slips(evidence: Evidence, targets: Floats, bursts: Indices) -> Slips:
    plain = evidence.plainly_an_animal
    # A frame also stands out from its burst when the animal has just left it.
    denied = plain & ~np.isin(bursts, bursts[targets > 0])
    labels = lowest_of_each_burst(-evidence.odds, bursts, denied).tolist()
    limit = _FEW_SLIPS + len(np.unique(bursts[plain])) // _BURSTS_PER_SLIP
    return Slips(labels, len(labels) >= limit)
