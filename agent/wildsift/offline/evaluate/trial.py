"""One model learning from an oracle, a question at a time (Auer et al. 2021, section 5.2)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wildsift.core.terms import Method, Strategy
from wildsift.learning import strategies
from wildsift.learning.empties.classifier import Classifier, fit_kernel
from wildsift.learning.empties.layout import CUES
from wildsift.learning.empties.policy import RECENT
from wildsift.learning.kernel import Floats, Indices, Kernel, spread
from wildsift.offline.evaluate.splits import Split

MAX_POOL = 4000  # Of a larger pool, a random part is offered.
_BLOCK = 256  # Frames worked on at once, which bounds the scratch arrays.


class Trial(NamedTuple):
    curve: Floats  # Accuracy on the test set at the start and after each query.
    scores: Floats  # Of the held-out frames, at the end.
    chances: Floats  # Their p_animal.


class Simulation:
    """A method on one split. Only the oracle's answers and the final marking read `targets`."""

    def __init__(self, method: Method, vectors: Floats, targets: Floats, split: Split) -> None:
        self._method: Method = method
        pool = split.pool[:MAX_POOL]
        frames = np.concatenate([split.start, pool, split.held])
        training = len(split.start) + len(pool)
        self._start = np.arange(len(split.start))
        self._pool = np.arange(len(split.start), training)
        self._held = np.arange(training, len(frames))
        self._test = self._held[np.isin(split.held, split.test)]

        self._targets = targets[frames]
        self._vectors = vectors[frames].astype(np.float32)
        recent = spread(training, RECENT)
        kernel = fit_kernel(method, self._vectors[recent])
        self._kernel = _Table(kernel, self._vectors, training)
        numbers = np.arange(len(frames))
        self._rows = np.column_stack([self._vectors[:, : CUES.start], numbers]).astype(np.float32)
        self._recent = self._rows[recent]

    def ask(self, strategy: Strategy, queries: int, rng: np.random.Generator) -> Trial:
        """Once the pool is used up, the curve stays level."""
        known, pool = self._start, self._pool
        model = self._fit(known)
        curve = [self._accuracy(model)]
        for _ in range(min(queries, len(pool))):
            place = self._choose(strategy, model, known, pool, rng)
            known, pool = np.append(known, pool[place]), np.delete(pool, place)
            model.learn(self._rows[known[-1:]], self._targets[known[-1:]], self._recent)
            curve.append(self._accuracy(model))
        held = self._rows[self._held]
        level = np.pad(curve, (0, queries + 1 - len(curve)), "edge")
        return Trial(level, _in_blocks(model.score, held), _in_blocks(model.p_animal, held))

    def accuracy_with_all_labels(self) -> float:
        return self._accuracy(self._fit(np.concatenate([self._start, self._pool])))

    def _choose(
        self,
        strategy: Strategy,
        model: Classifier,
        known: Indices,
        pool: Indices,
        rng: np.random.Generator,
    ) -> int:
        rows = self._rows[pool]
        # Copying whole vectors would take longer than the picks that do not read them.
        vectors = self._rows if strategy in ("emoc", "random") else self._vectors
        candidates = strategies.Pool(
            vectors[pool],
            vectors[known],
            probabilities=lambda: model.p_animal(rows),
            emoc=lambda count: list(zip(*model.pick(rows, count), strict=True)),
        )
        return strategies.pick(strategy, candidates, 1, rng)[0][0]

    def _fit(self, frames: Indices) -> Classifier:
        rows, targets = self._rows[frames], self._targets[frames]
        return Classifier(self._method, rows, targets, self._recent, self._kernel)

    def _accuracy(self, model: Classifier) -> float:
        says_animal = _in_blocks(model.score, self._rows[self._test]) > 0
        return float((says_animal == (self._targets[self._test] > 0)).mean())


class _Table:
    """A kernel computed once and then looked up, by the frame's number in a row's last column.

    EMOC reads nearly every pair of training frames. Held-out frames, which come after those and
    grow with the data set, are compared only with the few that get a label.
    """

    def __init__(self, kernel: Kernel, vectors: Floats, training: int) -> None:
        self._kernel, self._training, self._held = kernel, vectors[:training], vectors[training:]
        self._pairs = np.empty((training, training), np.float32)
        for at in range(0, training, _BLOCK):
            self._pairs[at : at + _BLOCK] = kernel(self._training[at : at + _BLOCK], self._training)
        self._to_held: dict[int, Floats] = {}
        self._diagonal = kernel.diagonal(vectors)

    def __call__(self, left: Floats, right: Floats, /) -> Floats:
        """`left` is either training or held-out frames, and `right` training frames."""
        frames, known = _numbers(left), _numbers(right)
        if (frames < len(self._training)).all():
            values = self._pairs.take(known, axis=0).take(frames, axis=1)
        else:
            values = self._against_held(known.tolist(), frames - len(self._training))
        return np.ascontiguousarray(values.T, left.dtype)

    def diagonal(self, vectors: Floats, /) -> Floats:
        return self._diagonal[_numbers(vectors)].astype(vectors.dtype)

    def _against_held(self, known: list[int], held: Indices) -> Floats:
        new = [frame for frame in known if frame not in self._to_held]
        for at in range(0, len(new), _BLOCK):
            block = new[at : at + _BLOCK]
            values = self._kernel(self._training[block], self._held)
            self._to_held.update(zip(block, values, strict=True))
        return np.array([self._to_held[frame][held] for frame in known])


def _numbers(rows: Floats) -> Indices:
    return rows[:, -1].astype(np.intp)


def _in_blocks(function: Callable[[Floats], Floats], rows: Floats) -> Floats:
    return np.concatenate([function(rows[at : at + _BLOCK]) for at in range(0, len(rows), _BLOCK)])
