"""Whether a person has seen this scene empty. If not, a low score proves nothing."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from wildsift.learning.kernel import Floats, Indices

WITNESSES = 2  # Bursts, so that no single label vouches for a scene.
_LEEWAY = 2.0

Distance = Callable[[Floats, Floats], Floats]


class KnownScenes:
    """The scenes labelled empty. They reach about as far as they differ among themselves."""

    def __init__(self, distance: Distance, vectors: Floats, bursts: Indices) -> None:
        order = np.argsort(bursts, kind="stable")
        self._distance, self._vectors = distance, vectors[order]
        self._starts = np.unique(bursts[order], return_index=True)[1]
        self.reach = 0.0
        if len(self._starts) > WITNESSES:
            # A labelled frame's nearest burst is its own.
            self.reach = _LEEWAY * float(np.median(self._nearest(self._vectors, WITNESSES + 1)))

    def include(self, vectors: Floats) -> NDArray[np.bool_]:
        if len(self._starts) <= WITNESSES:
            return np.zeros(len(vectors), bool)
        return self._nearest(vectors, WITNESSES) <= self.reach

    def _nearest(self, vectors: Floats, rank: int) -> Floats:
        """The distance to the burst that is `rank`th nearest."""
        by_burst = np.minimum.reduceat(self._distance(vectors, self._vectors), self._starts, axis=1)
        return np.partition(by_burst, rank - 1, axis=1)[:, rank - 1]
