"""Whether a person has seen this scene empty. If not, a low score proves nothing."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from wildsift.core.terms import Method
from wildsift.learning.kernel import Floats, Indices

WITNESSES = 2  # Bursts, so that no single label vouches for a scene.
# One place in changing weather lies within this; snow, a fogged lens or another place beyond.
REACH: dict[Method, float] = {"default": 0.47, "paper": 0.6}
_SAME_VIEW = 1  # Distances across views start here.

Distance = Callable[[Floats, Floats], Floats]


class KnownScenes:
    """The scenes of the frames that were labelled empty."""

    def __init__(self, distance: Distance, reach: float, vectors: Floats, bursts: Indices) -> None:
        order = np.argsort(bursts, kind="stable")
        self._distance, self._reach, self._vectors = distance, reach, vectors[order]
        self._starts = np.unique(bursts[order], return_index=True)[1]

    def include(self, vectors: Floats, plain: NDArray[np.bool_] | None = None) -> NDArray[np.bool_]:
        """Where `plain` says that the cues alone call a frame empty, the same view will do."""
        if len(self._starts) < WITNESSES:
            return np.zeros(len(vectors), bool)
        distances = self._distance(vectors, self._vectors)
        near = distances <= self._reach
        if plain is not None:
            near |= plain[:, None] & (distances < _SAME_VIEW)
        witnesses: Indices = np.logical_or.reduceat(near, self._starts, axis=1).sum(axis=1)
        return witnesses >= WITNESSES

    def share_view(self, vectors: Floats) -> NDArray[np.bool_]:
        """Whether the camera still points where it did."""
        nearest: Floats = self._distance(vectors, self._vectors).min(axis=1)
        return nearest < _SAME_VIEW

    def commonest_unknown(self, vectors: Floats, plain: NDArray[np.bool_]) -> int | None:
        """Of frames from distinct bursts, the one whose unknown scene most others share."""
        strange = np.flatnonzero(~self.include(vectors, plain))
        alike = (self._distance(vectors[strange], vectors[strange]) <= self._reach).sum(axis=1)
        return int(strange[alike.argmax()]) if alike.max(initial=0) > WITNESSES else None
