"""Which species a visit shows, how likely that is, and which visits to ask a person about."""

import base64
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from wildsift.core.terms import Strategy
from wildsift.learning import strategies
from wildsift.learning.kernel import Floats, Gaussian, Indices
from wildsift.learning.logistic import Odds
from wildsift.learning.species.process import fit_process, pick_by_emoc, presence, worth_keeping
from wildsift.learning.strategies import Picks

DEPTH = 384  # The length of the second look's vectors.
THRESHOLD = 0.5  # A name is given if it is likelier right than wrong.
BANDWIDTH = 0.9  # Three quarters of the median distance between visits' unit vectors.
NOISE = 0.02
MAX_EXAMPLES = 600  # Memory grows with their square.
SUGGESTIONS = 9
LITTLE_CHANGE = 0.03  # An answer that is expected to change less is not asked for.

# The log odds that a species is right, from: its output; the cosine to its nearest example; the
# share of examples that are the only one of their species, which estimates how often a visit is of
# an unseen one (Good 1953); and 1. `benchmarks/species.py` fits them.
WEIGHTS = (3.5, 7.8, -0.8, -4.4)
DOUBT = Odds(0.3, 0.7)  # How far a station's own examples may move those odds.


def pack(looks: Floats) -> str:
    """A visit's vector from those of its crops, in signed bytes as Base64: as stored and sent."""
    mean = _unit(looks).mean(axis=0)
    return base64.b64encode(np.round(127 * mean / abs(mean).max()).astype(np.int8)).decode()


def is_packed(text: str) -> bool:
    return len(data := base64.b64decode(text)) == DEPTH and any(data)


def unpack(packed: Sequence[str]) -> Floats:
    values = np.frombuffer(b"".join(map(base64.b64decode, packed)), np.int8)
    return _unit(values.reshape(-1, DEPTH).astype(np.float64))


class VisitModel:
    """Learns from examples, oldest first, that each show one species."""

    def __init__(
        self, vectors: Floats, species: Sequence[str], weights: Sequence[float] = WEIGHTS
    ) -> None:
        kept = worth_keeping([{name} for name in species], MAX_EXAMPLES)
        labels = [{species[index]} for index in kept]
        self.species = sorted(set().union(*labels))
        self._weights = np.array(weights)
        self._vectors, self._present = vectors[kept], presence(labels, self.species)
        # Without any example, an output that stands for a new species lets variance pick.
        outputs = self.species or [""]
        self._process = fit_process(Gaussian(BANDWIDTH), self._vectors, labels, outputs, NOISE, -1)

    def name(self, vectors: Floats) -> list[dict[str, float]]:
        """Each visit's species with its probability, or nothing for an unknown animal."""
        return [{name: round(p, 3)} if p >= THRESHOLD else {} for name, p in self.guess(vectors)]

    def guess(self, vectors: Floats) -> list[tuple[str, float]]:
        """Each visit's likeliest species, however unlikely."""
        if not self.species:
            return [("", 0.0)] * len(vectors)
        best, evidence = self.evidence(vectors)
        odds = evidence @ self._weights
        # The examples may lower the odds, as where two species look alike, but never raise them:
        # people confirm what the model got right, and have not yet named what it has never seen.
        odds = np.minimum(odds, self._calibration.at(odds))
        return [(self.species[i], float(p)) for i, p in zip(best, expit(odds), strict=True)]

    def evidence(self, vectors: Floats) -> tuple[Indices, Floats]:
        """The index of each visit's likeliest species, and what WEIGHTS apply to."""
        return self._evidence(self._process.mean(vectors), vectors @ self._vectors.T)

    def suggest(self, vector: Floats) -> list[str]:
        """The likeliest species, in an order that gives nothing away."""
        outputs = self._process.mean(vector[None])[0, : len(self.species)]
        return sorted(self.species[index] for index in np.argsort(-outputs)[:SUGGESTIONS])

    def pick(
        self, pool: Floats, count: int, pending: Floats, strategy: Strategy, rng: Generator
    ) -> Picks:
        """`pending` is already asked about. EMOC gives fewer once answers would change little."""
        candidates = strategies.Pool(
            vectors=pool,
            known=np.concatenate([self._vectors, pending]),
            probabilities=lambda: np.clip((self._process.mean(pool) + 1) / 2, 0, 1),
            emoc=lambda size: self._emoc(pool, size, pending),
        )
        return strategies.pick(strategy, candidates, count, rng)

    def _emoc(self, pool: Floats, count: int, pending: Floats) -> Picks:
        """EMOC is a mean over all visits, so it would leave a lone new species for last."""
        unknown = np.flatnonzero([not found for found in self.name(pool)])
        nearest = (pool[unknown] @ np.concatenate([self._vectors, pending]).T).max(1, initial=-1)
        first = unknown[np.argsort(nearest)[:1]] if self.species else unknown[:0]
        rest = np.setdiff1d(np.arange(len(pool)), first)
        pending = np.concatenate([pending, pool[first]])
        picks = pick_by_emoc(self._process, pool[rest], count - len(first), NOISE, pending)
        worthwhile = [(int(rest[index]), value) for index, value in picks if value >= LITTLE_CHANGE]
        return [(int(index), strategies.UNRATED) for index in first] + worthwhile

    def _evidence(self, outputs: Floats, cosines: Floats) -> tuple[Indices, Floats]:
        nearest = np.column_stack([cosines[:, own > 0].max(axis=1) for own in self._present.T])
        unseen = (self._present.sum(axis=0) == 1).sum() / len(self._present)
        evidence = np.stack(np.broadcast_arrays(outputs, nearest, unseen, 1.0), axis=-1)
        best = (evidence @ self._weights).argmax(axis=1)
        return best, evidence[np.arange(len(best)), best]

    @cached_property
    def _calibration(self) -> Odds:
        """Fitted to each example as if it had been left out."""
        cosines = self._vectors @ self._vectors.T
        np.fill_diagonal(cosines, 0)
        best, evidence = self._evidence(self._process.leave_one_out(), cosines)
        right = self._present[np.arange(len(best)), best]
        return Odds(1, 0).refit(evidence @ self._weights, 2 * right - 1, DOUBT)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
