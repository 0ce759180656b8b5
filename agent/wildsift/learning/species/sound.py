"""Which species are in a segment of sound, and which segments to ask a person about."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from wildsift.core.terms import Label, Method, Strategy
from wildsift.learning import strategies
from wildsift.learning.gp import GaussianProcess
from wildsift.learning.kernel import Floats, Gaussian
from wildsift.learning.logistic import Odds
from wildsift.learning.species.head import Head
from wildsift.learning.species.prior import SUSPECTED, Prior
from wildsift.learning.species.process import fit_process, pick_by_emoc, presence, worth_keeping
from wildsift.learning.strategies import Picks

THRESHOLD = 0.5  # A detection is likelier right than wrong.
BANDWIDTH = 0.6  # Between embeddings of unit length.
NOISE = 0.3
SOFTENING = 0.4  # Of the prior's log odds, so that faint calls move the process's mean too.
SUGGESTIONS = 12
MAX_DETECTIONS = 20  # In one segment.
MAX_LABELS = 800  # Memory grows with the square of the labels learned from.

# From the process's log odds to calibrated ones, until labels say otherwise: for a species that a
# person has named at this site, and for any other.
NAMED, UNNAMED = Odds(2.0, 1.0), Odds(1 / SOFTENING, -0.5)
DOUBT = Odds(0.5, 0.5)

_CHUNK = 256


def species_in(label: Label, species: Iterable[str]) -> set[str] | None:
    """The species that a label says are in its segment. None if it cannot be learned from."""
    if label == "empty":
        return set()
    # "A bird" without a name would be learned as the absence of every species.
    return set(species) or None if label == "animal" else None


class SpeciesModel:
    """One recorder's classifier. A label names every species in its segment, maybe none.

    The default is a Gaussian process with one output a species, which learns where the prior is
    wrong at this site. The paper's method is a linear head that knows only the labels; `expected`
    gives it outputs for species that no label names yet. `absent` species do not occur at the
    site, and are not detected unless a label names them.
    """

    def __init__(
        self,
        method: Method,
        vectors: Floats,
        species: Sequence[Set[str]],
        prior: Prior,
        expected: Iterable[str] = (),
        absent: Set[str] = frozenset(),
    ) -> None:
        kept = worth_keeping(species, MAX_LABELS)
        self._method = method
        self._vectors, self._labels = vectors[kept], [species[index] for index in kept]
        self.named = sorted(set(expected).union(*species))
        self._prior = prior.renamed(self._vectors, self._labels).without(absent - set(self.named))

    def detect(self, vectors: Floats) -> list[dict[str, float]]:
        """For each segment, the species that reach the threshold, likeliest first."""
        detections = []
        for start in range(0, len(vectors), _CHUNK):
            chunk = vectors[start : start + _CHUNK]
            species = self._candidates(chunk)
            for row in self.probabilities(chunk, species):
                found = np.argsort(-row, kind="stable")[:MAX_DETECTIONS]
                found = found[row[found] >= THRESHOLD]
                detections.append({species[i]: round(float(row[i]), 3) for i in found})
        return detections

    def probabilities(self, vectors: Floats, species: Sequence[str]) -> Floats:
        """[segments, species]"""
        if self._method == "paper":
            learned = self._head.probabilities(self._prior.embeddings(vectors))
            return _overlay(np.zeros((len(vectors), len(species))), species, learned, self.named)
        learned = self._process.mean(self._rows(vectors, self._outputs))
        mean = _overlay(self._prior_mean(vectors, species), species, learned, self._outputs)
        slope, offset = self._calibration[np.isin(species, self.named).astype(int)].T
        return np.asarray(expit(slope * _log_odds(mean) + offset))

    def suggest(self, vector: Floats) -> list[str]:
        """Species that a person may need to name, in an order that gives nothing away."""
        best = self._prior.best_log_odds(vector[None])
        species = sorted({*self.named, *sorted(best, key=best.__getitem__)[-SUGGESTIONS:]})
        likeliest = np.argsort(-self.probabilities(vector[None], species)[0])[:SUGGESTIONS]
        return sorted(species[i] for i in likeliest)

    def pick(
        self, pool: Floats, count: int, pending: Floats, strategy: Strategy, rng: Generator
    ) -> Picks:
        """`pending` is already asked about. What the prior takes for speech is never picked."""
        allowed = np.flatnonzero(self._prior.voice_log_odds(pool) < SUSPECTED)
        if not len(allowed):
            return []
        pool = pool[allowed]
        pending = pending.reshape(-1, pool.shape[1])
        candidates = strategies.Pool(
            vectors=self._prior.embeddings(pool),
            known=self._prior.embeddings(np.concatenate([self._vectors, pending])),
            probabilities=lambda: self.probabilities(pool, self._candidates(pool)),
            emoc=lambda size: self._emoc(pool, size, pending),
        )
        picks = strategies.pick(strategy, candidates, count, rng)
        return [(int(allowed[index]), value) for index, value in picks]

    def _emoc(self, pool: Floats, count: int, pending: Floats) -> Picks:
        # With no candidate species, an output that stands for a new one lets variance decide.
        species = self._candidates(pool) or [""]
        rows, asked = self._rows(pool, species), self._rows(pending, species)
        return pick_by_emoc(self._fit(species), rows, count, NOISE, asked)

    def _candidates(self, vectors: Floats) -> list[str]:
        if self._method == "paper":
            return self.named
        best = self._prior.best_log_odds(vectors)
        return sorted({*self.named, *(name for name in best if best[name] > SUSPECTED)})

    def _prior_mean(self, vectors: Floats, species: Sequence[str]) -> Floats:
        if self._method == "paper":
            return np.full((len(vectors), len(species)), -1.0)
        return np.asarray(2 * expit(SOFTENING * self._prior.log_odds(vectors, species)) - 1)

    def _rows(self, vectors: Floats, species: Sequence[str]) -> Floats:
        """What the process takes: the prior means, then the embedding at unit length."""
        embeddings = self._prior.embeddings(vectors)
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-12
        return np.hstack([self._prior_mean(vectors, species), embeddings], dtype=np.float32)

    def _fit(self, species: Sequence[str]) -> GaussianProcess:
        outputs, rows = len(species), self._rows(self._vectors, species)
        kernel = _Kernel(outputs)
        return fit_process(kernel, rows, self._labels, species, NOISE, lambda x: x[:, :outputs])

    @cached_property
    def _outputs(self) -> list[str]:
        """The species that labels confirm or deny. For the rest, the prior stands."""
        return self._candidates(self._vectors)

    @cached_property
    def _process(self) -> GaussianProcess:
        return self._fit(self._outputs)

    @cached_property
    def _head(self) -> Head:
        embeddings = self._prior.embeddings(self._vectors)
        return Head(
            embeddings, presence(self._labels, self.named), np.random.default_rng(len(embeddings))
        )

    @cached_property
    def _calibration(self) -> Floats:
        """Rows for unnamed and named species, fitted to each label as if it had been left out."""
        present = presence(self._labels, self._outputs)
        scores = _log_odds(self._process.leave_one_out())
        named = present.sum(axis=0) > present
        # Below this level a species has an output only because it was there, which would bias.
        unnamed = ~named & (self._prior.log_odds(self._vectors, self._outputs) > SUSPECTED)
        return np.array(
            [
                odds.refit(scores[group], 2 * present[group] - 1, DOUBT)
                for group, odds in [(unnamed, UNNAMED), (named, NAMED)]
            ]
        )


@dataclass(frozen=True)
class _Kernel:
    """Gaussian, on the part of each row that follows its prior means."""

    outputs: int

    def __call__(self, left: Floats, right: Floats, /) -> Floats:
        return Gaussian(BANDWIDTH)(left[:, self.outputs :], right[:, self.outputs :])

    def diagonal(self, rows: Floats, /) -> Floats:
        return np.ones(len(rows), rows.dtype)


def _overlay(base: Floats, species: Sequence[str], values: Floats, names: Sequence[str]) -> Floats:
    """`base`, whose columns are `species`, with those that `values` has under `names` replaced."""
    columns = {name: column for column, name in enumerate(names)}
    shared = [column for column, name in enumerate(species) if name in columns]
    base[:, shared] = values[:, [columns[species[column]] for column in shared]]
    return base


def _log_odds(mean: Floats) -> Floats:
    """Of a mean between -1 and 1. Past either end, where a mean can stray, they keep its order."""
    return np.asarray(np.log(np.logaddexp(0, 20 + 20 * mean) / np.logaddexp(0, 20 - 20 * mean)))
