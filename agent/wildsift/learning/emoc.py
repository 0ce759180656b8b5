"""Expected model output change (Auer et al. 2021, section 3.3), exact and without refitting.

A label y at x' moves the mean at x by c(x, x') (y - m(x')) / (v(x') + noise), for posterior mean m,
variance v and covariance c. Under L1 loss the expectation over y therefore has a closed form.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from wildsift.learning.gp import GaussianProcess
from wildsift.learning.kernel import Floats, Indices, spread

# The change is averaged over at most this many vectors, so that work is linear in the pool.
MAX_REFERENCES = 512

# How much the output at each vector matters, from its mean and variance.
Importance = Callable[[Floats, Floats], Floats]


def changes(gp: GaussianProcess, pool: Floats, noise: float) -> Floats:
    """The EMOC of each vector in the pool, averaged over the pool and the labelled vectors."""
    return _Posterior(gp, pool, noise, pool[:0], None).changes()


def pick(
    gp: GaussianProcess,
    pool: Floats,
    count: int,
    noise: float,
    pending: Floats | None = None,
    importance: Importance | None = None,
) -> tuple[Indices, Floats]:
    """Up to `count` indices into the pool, best first, and the EMOC of each.

    Asking shrinks the covariance whatever the answer will be. Each pick allows for those before it
    and for the `pending` vectors, which keeps near-duplicates out of a batch.
    """
    count = min(count, len(pool))
    indices, values = np.empty(count, np.intp), np.empty(count)
    if not count:
        return indices, values
    asked = pool[:0] if pending is None else pending.reshape(-1, pool.shape[1])
    posterior = _Posterior(gp, pool, noise, asked, importance)
    for turn in range(count):
        if turn:
            posterior.ask(indices[turn - 1 : turn])
        change = posterior.changes()
        change[indices[:turn]] = -np.inf
        indices[turn] = change.argmax()
        values[turn] = change[indices[turn]]
    return indices, values


class _Posterior:
    """The posterior covariance of candidates and references, as questions shrink it."""

    def __init__(
        self,
        gp: GaussianProcess,
        pool: Floats,
        noise: float,
        pending: Floats,
        importance: Importance | None,
    ) -> None:
        self._kernel, self._noise = gp.kernel, noise
        self._points = points = np.concatenate([pool, gp.vectors, pending], dtype=pool.dtype)
        self._candidates = candidates = slice(len(pool))
        self._references = references = spread(len(pool) + len(gp.vectors), MAX_REFERENCES)
        whitened = [gp.whiten(pool), gp.whiten_labelled()]
        whitened += [gp.whiten(pending)] if len(pending) else []
        self._known = known = np.concatenate(whitened, dtype=pool.dtype)

        mean, variance = gp.mean(points, known), gp.variance(points, known)
        self._variance = variance[candidates]
        self._surprise = _expected_surprise(mean[candidates], self._variance)
        self._weights = np.full(len(references), 1 / len(references), pool.dtype)
        if importance:
            self._weights *= importance(mean[references], variance[references])
        self._covariance = gp.kernel(pool, points[references])
        self._scratch = known[candidates] @ known[references].T
        self._covariance -= self._scratch
        if len(pending):
            self.ask(np.arange(-len(pending), 0))

    def changes(self) -> Floats:
        reach = np.abs(self._covariance, out=self._scratch) @ self._weights
        change: Floats = self._surprise * reach / (self._variance + self._noise)
        return change

    def ask(self, rows: Indices) -> None:
        """Take off the covariance what answers at these points will explain."""
        points, known = self._points, self._known
        covariance = self._kernel(points, points[rows]) - known @ known[rows].T
        root = np.linalg.cholesky(covariance[rows] + self._noise * np.eye(len(rows)))
        factor = covariance @ np.linalg.inv(root).T.astype(points.dtype)
        self._known = np.hstack([known, factor])
        self._variance -= np.square(factor[self._candidates]).sum(axis=1)
        np.dot(factor[self._candidates], factor[self._references].T, out=self._scratch)
        self._covariance -= self._scratch


def _expected_surprise(mean: Floats, variance: Floats) -> Floats:
    """The expected |label - mean|, summed over the outputs."""
    mean = mean.reshape(len(mean), -1)
    positive = ndtr(mean / np.sqrt(np.maximum(variance, 1e-12))[:, None])
    surprise: Floats = (positive * abs(1 - mean) + (1 - positive) * abs(1 + mean)).sum(axis=1)
    return surprise
