"""Gaussian process label regression in closed form (Auer et al. 2021, section 3.1)."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wildsift.learning.kernel import Floats, Indices, Kernel

Prior = float | Callable[[Floats], Floats]


class _Factors(NamedTuple):
    root: Floats  # L, where K + noise = L Lᵀ.
    whitener: Floats  # L⁻¹

    @classmethod
    def of(cls, covariance: Floats, noise: float | Floats) -> "_Factors":
        covariance[np.diag_indices_from(covariance)] += noise
        root = np.linalg.cholesky(covariance)
        return cls(root, np.linalg.inv(root))  # SciPy's triangular solver keeps 6 MB resident.


class GaussianProcess:
    """The posterior after n labels, where n may be 0.

    Targets are [n] or, for several outputs that share one factorization, [n, outputs]. `noise` is
    the variance of all labels or of each. `prior` is the mean before any label. Predictions have
    the precision of the vectors asked about; the factorization is always in float64.
    """

    def __init__(
        self,
        kernel: Kernel,
        vectors: Floats,
        targets: Floats,
        noise: float | Floats,
        prior: Prior = 0.0,
    ) -> None:
        self.kernel = kernel
        self._prior = prior
        self.vectors = vectors[:0]
        self.targets: Floats = np.empty((0, *targets.shape[1:]))
        self._noise: Floats = np.empty(0)
        self._factors = _Factors(np.empty((0, 0)), np.empty((0, 0)))
        self._residuals = self.targets  # L⁻¹ (targets - prior). It and the factors grow by rows.
        self.add(vectors, targets, noise)

    def add(self, vectors: Floats, targets: Floats, noise: float | Floats) -> None:
        """Learn more labels, in O(n²) each."""
        if not len(vectors):
            return
        exact = vectors.astype(np.float64)
        known = self.whiten(exact)
        root, corner = _Factors.of(self.kernel(exact, exact) - known @ known.T, noise)
        surprise = targets - self.mean(exact, known)
        above = np.zeros((len(self.vectors), len(vectors)))
        below = -corner @ (known @ self._whitener)
        self._factors = _Factors(
            np.block([[self._factors.root, above], [known, root]]),
            np.block([[self._factors.whitener, above], [below, corner]]),
        )
        self._residuals = np.concatenate([self._residuals, corner @ surprise])
        self.vectors = np.concatenate([self.vectors, vectors])
        self.targets = np.concatenate([self.targets, targets])
        self._noise = np.append(self._noise, np.broadcast_to(noise, len(vectors)))
        self.__dict__.pop("_weights", None)

    def set_prior(self, prior: Prior) -> None:
        """Change the prior mean, in O(n²)."""
        self._prior = prior
        self._residuals = self._whitener @ (self.targets - self._prior_at(self.vectors))
        self.__dict__.pop("_weights", None)

    def rest(self) -> None:
        """Give up the factors' n² numbers until they are needed again. Means do without them."""
        self._weights  # noqa: B018
        self.__dict__.pop("_factors", None)

    def whiten(self, vectors: Floats) -> Floats:
        """Rows whose products are the share of the prior covariance that the labels explain."""
        whitened: Floats = self._similarity(vectors) @ self._whitener.T.astype(vectors.dtype)
        return whitened

    def whiten_labelled(self) -> Floats:
        """`whiten(self.vectors)` without the kernel: K L⁻ᵀ = (L Lᵀ - noise) L⁻ᵀ."""
        whitened: Floats = self._factors.root - self._noise[:, None] * self._whitener.T
        return whitened

    def mean(self, vectors: Floats, whitened: Floats | None = None) -> Floats:
        """The posterior mean. A caller that has `whiten(vectors)` can save computing it again."""
        if whitened is None:
            learned = self._similarity(vectors) @ self._weights
        else:
            learned = whitened @ self._residuals
        mean: Floats = learned + self._prior_at(vectors)
        return mean

    def variance(self, vectors: Floats, whitened: Floats | None = None) -> Floats:
        """The posterior variance of the latent function, without label noise."""
        whitened = self.whiten(vectors) if whitened is None else whitened
        explained = np.einsum("ij,ij->i", whitened, whitened)
        variance: Floats = np.maximum(self.kernel.diagonal(vectors) - explained, 0)
        return variance

    def leave_one_out(self, groups: Indices | None = None) -> Floats:
        """The mean at each labelled vector, had its label, or all of its group's, been left out."""
        precision = np.einsum("ij,ij->j", self._whitener, self._whitener)
        errors = (self._weights.T / precision).T
        if groups is not None:
            names, sizes = np.unique(groups, return_counts=True)
            for name in names[sizes > 1]:
                rows = np.flatnonzero(groups == name)
                columns = self._whitener[:, rows]
                errors[rows] = np.linalg.solve(columns.T @ columns, self._weights[rows])
        means: Floats = self.targets - errors
        return means

    @cached_property
    def _factors(self) -> _Factors:
        exact = self.vectors.astype(np.float64)
        return _Factors.of(self.kernel(exact, exact), self._noise)

    @property
    def _whitener(self) -> Floats:
        return self._factors.whitener

    @cached_property
    def _weights(self) -> Floats:
        return self._whitener.T @ self._residuals

    def _similarity(self, vectors: Floats) -> Floats:
        return self.kernel(vectors, self.vectors.astype(vectors.dtype, copy=False))

    def _prior_at(self, vectors: Floats) -> float | Floats:
        return self._prior(vectors) if callable(self._prior) else self._prior
