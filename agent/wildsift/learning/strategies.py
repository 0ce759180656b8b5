"""Which frames to ask about: five strategies behind one interface, for pictures and sound."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import entr

from wildsift.core.terms import Strategy

Array = NDArray[Any]
Picks = list[tuple[int, float]]  # Index into the pool, and the worth of an answer from 0 to 1.

UNRATED = 0.5  # The worth of a pick whose strategy has no measure of it.
NEIGHBOURS = 20  # Over which TypiClust measures how typical a frame is.
MAX_CLUSTERS = 500
MAX_CLUSTERED = 4000  # TypiClust samples a larger pool, as its memory grows with the square.


@dataclass(frozen=True)
class Pool:
    """The candidates and what a model says of them. The model is asked only if needed."""

    vectors: Array  # [n, d]
    known: Array  # [k, d]: labelled or already asked.
    probabilities: Callable[[], Array]  # [n] or, with several outputs, [n, outputs].
    emoc: Callable[[int], Picks]  # The Gaussian process's own greedy batch of that size.


def pick(strategy: Strategy, pool: Pool, count: int, rng: Generator) -> Picks:
    """Up to `count` distinct candidates, best first."""
    count = min(count, len(pool.vectors))
    return _STRATEGIES[strategy](pool, count, rng) if count > 0 else []


def _emoc(pool: Pool, count: int, rng: Generator) -> Picks:
    return pool.emoc(count)


def _random(pool: Pool, count: int, rng: Generator) -> Picks:
    return [(int(index), UNRATED) for index in rng.choice(len(pool.vectors), count, replace=False)]


def _entropy(pool: Pool, count: int, rng: Generator) -> Picks:
    """The highest mean entropy over the outputs, in bits."""
    p = _probabilities(pool)
    bits = np.minimum((entr(p) + entr(1 - p)).mean(axis=1) / np.log(2), 1)
    shuffled = rng.permutation(len(bits))  # An untrained model ties everywhere.
    best = shuffled[np.argsort(-bits[shuffled], kind="stable")[:count]]
    return [(int(index), float(bits[index])) for index in best]


def _badge(pool: Pool, count: int, rng: Generator) -> Picks:
    """k-means++ seeds among the gradients that the likelier labels would give (Ash et al. 2020).

    A gradient is the outer product of error and vector, so distances need only the two factors.
    """
    p, vectors = _probabilities(pool), pool.vectors.astype(np.float32)
    errors = p - (p > 0.5)
    lengths = (errors**2).sum(axis=1) * (vectors**2).sum(axis=1)

    def distances(i: int) -> Array:
        products = (errors @ errors[i]) * (vectors @ vectors[i])
        return np.asarray(lengths + lengths[i] - 2 * products)

    return [(index, UNRATED) for index in _seeds(distances, int(lengths.argmax()), count, rng)]


def _typiclust(pool: Pool, count: int, rng: Generator) -> Picks:
    """The most typical frame of each of the largest unlabelled clusters (Hacohen et al. 2022)."""
    candidates = rng.permutation(len(pool.vectors))[: max(MAX_CLUSTERED, count)]
    known = pool.known[rng.permutation(len(pool.known))[:MAX_CLUSTERED]]
    distances = _squared_distances(np.concatenate([pool.vectors[candidates], known]))
    clusters = _k_means(distances, min(len(known) + count, MAX_CLUSTERS), rng)
    sizes = np.bincount(clusters)
    taken = np.arange(len(clusters)) >= len(candidates)
    picks = []
    for _ in range(count):
        labels = np.bincount(clusters, weights=taken)
        cluster = np.lexsort((-sizes, labels, labels == sizes))[0]
        members = np.flatnonzero(clusters == cluster)
        free = members[~taken[members]]
        nearest = np.sort(distances[np.ix_(free, members)], axis=1)[:, : NEIGHBOURS + 1]
        typical = free[np.sqrt(nearest).sum(axis=1).argmin()]
        taken[typical] = True
        picks.append((int(candidates[typical]), UNRATED))
    return picks


def _probabilities(pool: Pool) -> Array:
    p = np.asarray(pool.probabilities(), np.float64)
    return p.reshape(len(p), -1) if p.size else np.full((len(p), 1), 0.5)


def _squared_distances(vectors: Array) -> Array:
    """Exactly 0 from each point to itself, so that rounding does not decide TypiClust's ties."""
    centred = vectors.astype(np.float32) - vectors.mean(axis=0, dtype=np.float32)
    distances: Array = centred @ centred.T
    lengths = distances.diagonal().copy()
    distances *= -2
    distances += lengths
    distances += lengths[:, None]
    return np.maximum(distances, 0, out=distances)


def _seeds(distances: Callable[[int], Array], first: int, count: int, rng: Generator) -> list[int]:
    """k-means++: draw each seed in proportion to its squared distance from those before."""
    seeds = [first]
    nearest: Any = np.inf
    while len(seeds) < count:
        # The floor lets exact duplicates be drawn when nothing else is left.
        nearest = np.minimum(nearest, np.maximum(distances(seeds[-1]), 1e-30, dtype=np.float64))
        nearest[seeds[-1]] = 0
        seeds.append(int(rng.choice(len(nearest), p=nearest / nearest.sum())))
    return seeds


def _k_means(distances: Array, count: int, rng: Generator) -> Array:
    """Each point's cluster, by Lloyd's algorithm on squared distances alone."""
    from scipy.sparse import csr_array  # A station that picks by EMOC is spared its memory.

    points = np.arange(len(distances))
    seeds = _seeds(distances.__getitem__, int(rng.choice(points)), count, rng)
    clusters = distances[seeds].argmin(axis=0)
    for _ in range(30):
        _, clusters, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
        averaging = csr_array(((1 / sizes[clusters]).astype(np.float32), (clusters, points)))
        to_members = averaging @ distances
        spreads = np.bincount(clusters, weights=to_members[clusters, points]) / sizes / 2
        nearest = (to_members - spreads[:, None]).argmin(axis=0)
        if (nearest == clusters).all():
            break
        clusters = nearest
    return np.asarray(clusters)


_STRATEGIES: dict[Strategy, Callable[[Pool, int, Generator], Picks]] = {
    "emoc": _emoc,
    "random": _random,
    "entropy": _entropy,
    "typiclust": _typiclust,
    "badge": _badge,
}
