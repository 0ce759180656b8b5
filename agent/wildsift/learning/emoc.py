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
MAX_WITNESSES = 512

# How much the output at each vector matters, from its mean and variance.
Importance = Callable[[Floats, Floats], Floats]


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
    points = np.concatenate([pool, gp.vectors, asked], dtype=pool.dtype)
    candidates = slice(len(pool))
    witnesses = spread(len(pool) + len(gp.vectors), MAX_WITNESSES)

    known = gp.whiten(points)
    mean, variance = gp.mean(points, known), gp.variance(points, known)
    surprise = _expected_surprise(mean[candidates], variance[candidates])
    weights = np.ones(len(witnesses), pool.dtype)
    if importance:
        weights *= importance(mean[witnesses], variance[witnesses])
    weights /= len(witnesses)

    def assume_answered(rows: Indices) -> Floats:
        """The factor that answers at these points take off the covariance."""
        covariance = gp.kernel(points, points[rows]) - known @ known[rows].T
        root = np.linalg.cholesky(covariance[rows] + noise * np.eye(len(rows)))
        factor: Floats = covariance @ np.linalg.inv(root).T.astype(pool.dtype)
        return factor

    if len(asked):
        known = np.hstack([known, assume_answered(np.arange(-len(asked), 0))])
    covariance = gp.kernel(pool, points[witnesses])
    covariance -= known[candidates] @ known[witnesses].T
    scratch = np.empty_like(covariance)

    for turn in range(count):
        if turn:
            factor = assume_answered(indices[turn - 1 : turn])
            known = np.hstack([known, factor])
            covariance -= np.multiply(factor[candidates], factor[witnesses].T, out=scratch)
        reach = np.abs(covariance, out=scratch) @ weights
        change = surprise * reach / (gp.variance(pool, known[candidates]) + noise)
        change[indices[:turn]] = -np.inf
        indices[turn] = change.argmax()
        values[turn] = change[indices[turn]]
    return indices, values


def _expected_surprise(mean: Floats, variance: Floats) -> Floats:
    """The expected |label - mean|, summed over the outputs."""
    mean = mean.reshape(len(mean), -1)
    positive = ndtr(mean / np.sqrt(np.maximum(variance, 1e-12))[:, None])
    surprise: Floats = (positive * abs(1 - mean) + (1 - positive) * abs(1 + mean)).sum(axis=1)
    return surprise
