"""Animal or empty: one camera's model in one light."""

import numpy as np
from scipy.special import ndtr

from wildsift.learning import emoc
from wildsift.learning.gp import GaussianProcess
from wildsift.learning.kernel import Floats, Gaussian, Indices
from wildsift.terms import Method

NOISE = 0.1


class Classifier:
    """A deterministic function of its labels (-1 empty, +1 not) and the camera's recent vectors."""

    def __init__(self, method: Method, vectors: Floats, targets: Floats, recent: Floats) -> None:
        width = vectors.shape[-1] if vectors.size else recent.shape[-1]
        vectors = vectors.reshape(-1, width)
        seen = recent if len(recent) > 1 else vectors
        self._center, self._scale = np.zeros(width, np.float32), np.ones(width, np.float32)
        if method == "default" and len(seen) > 1:
            self._center = seen.mean(axis=0, dtype=np.float32)
            self._scale = seen.std(axis=0, dtype=np.float32) + 1e-3
        kernel = Gaussian.fit(self._points(seen))
        self._gp = GaussianProcess(kernel, self._points(vectors), targets, NOISE)

    def score(self, vectors: Floats) -> Floats:
        """Above 0 is likelier an animal than not, were both equally common."""
        return self._gp.mean(self._points(vectors))

    def variance(self, vectors: Floats) -> Floats:
        """From 0 beside many labels to 1 far from all."""
        return self._gp.variance(self._points(vectors))

    def p_animal(self, vectors: Floats) -> Floats:
        chance: Floats = ndtr(self.score(vectors) / np.sqrt(self.variance(vectors) + NOISE))
        return chance

    def leave_one_out(self) -> Floats:
        """The score of each labelled frame, had its label been left out."""
        return self._gp.leave_one_out()

    def pick(
        self, pool: Floats, count: int, pending: Floats | None = None
    ) -> tuple[Indices, Floats]:
        """The frames best worth a label, and their EMOC. Near-duplicates of `pending` are not."""
        asked = None if pending is None else self._points(pending)
        return emoc.pick(self._gp, self._points(pool), count, NOISE, asked)

    def _points(self, vectors: Floats) -> Floats:
        return (
            vectors.reshape(-1, len(self._center)).astype(np.float32) - self._center
        ) / self._scale
