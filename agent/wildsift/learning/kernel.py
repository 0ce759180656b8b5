"""Similarity between vectors. Results have the precision of the inputs."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

_BANDWIDTH_SAMPLE = 300


class Kernel(Protocol):
    def __call__(self, left: Floats, right: Floats, /) -> Floats:
        """The similarity of every row of `left` to every row of `right`."""

    def diagonal(self, vectors: Floats, /) -> Floats:
        """The similarity of each row to itself."""


@dataclass(frozen=True)
class Gaussian:
    """exp(-distance² / (2 bandwidth²)), equation 1 of Auer et al."""

    bandwidth: float

    @classmethod
    def fit(cls, vectors: Floats) -> "Gaussian":
        """The kernel whose bandwidth is the median distance between distinct vectors."""
        sample = vectors[spread(len(vectors), _BANDWIDTH_SAMPLE)].astype(np.float64)
        squares = squared_distances(sample, sample)[np.triu_indices(len(sample), 1)]
        squares = squares[squares > 1e-9]
        return cls(float(np.sqrt(np.median(squares))) if len(squares) else 1.0)

    def __call__(self, left: Floats, right: Floats, /) -> Floats:
        similarity = squared_distances(left, right)
        similarity *= -0.5 / self.bandwidth**2
        np.exp(similarity, out=similarity)
        return similarity

    def diagonal(self, vectors: Floats, /) -> Floats:
        return np.ones(len(vectors), vectors.dtype)


@dataclass(frozen=True)
class Blend:
    """The mean of Gaussian kernels that each read their own columns, at their own bandwidths."""

    parts: tuple[tuple[slice, float | Floats], ...]

    def __call__(self, left: Floats, right: Floats, /) -> Floats:
        total = np.zeros((len(left), len(right)), left.dtype)
        for columns, bandwidths in self.parts:
            widths = np.asarray(bandwidths, left.dtype)
            total += Gaussian(1)(left[:, columns] / widths, right[:, columns] / widths)
        total /= len(self.parts)
        return total

    def diagonal(self, vectors: Floats, /) -> Floats:
        return np.ones(len(vectors), vectors.dtype)


def squared_distances(left: Floats, right: Floats) -> Floats:
    squares: Floats = left @ right.T
    squares *= -2
    squares += np.einsum("ij,ij->i", left, left)[:, None]
    squares += np.einsum("ij,ij->i", right, right)
    np.maximum(squares, 0, out=squares)
    return squares


def spread(total: int, limit: int) -> Indices:
    """At most `limit` evenly spaced indices below `total`."""
    count = min(total, limit)
    return np.arange(count, dtype=np.intp) * total // max(count, 1)
