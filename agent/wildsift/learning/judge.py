"""What the labels of one camera and light allow a station to discard, and what it should ask."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.learning import strategies
from wildsift.learning.classifier import Classifier
from wildsift.learning.familiarity import WITNESSES, Distance, KnownScenes
from wildsift.learning.kernel import Floats, Indices, squared_distances
from wildsift.learning.metrics import balanced_accuracy
from wildsift.learning.strategies import Picks
from wildsift.learning.threshold import (
    ANIMAL_BURSTS_TO_DELETE,
    MIN_ANIMAL_BURSTS,
    MIN_EMPTY_BURSTS,
    earn_threshold,
)
from wildsift.learning.verdict import UNFAMILIAR, UNTRAINED, Assessment
from wildsift.terms import Method, Strategy

RECENT = 500  # How many of the newest vectors a judge is given.
MAX_LESSONS_A_CLASS = 400
LEAST_CHANGE = 0.03  # The EMOC under which an answer is not worth a person's time.
_SOUGHT = 0.9  # The worth of an answer that discarding waits for.
_CHUNK = 1000


class Lessons(NamedTuple):
    """The labelled frames, oldest first."""

    vectors: Floats
    targets: Floats
    bursts: Indices
    audited_miss: NDArray[np.bool_]

    def only(self, kept: Indices) -> "Lessons":
        return Lessons(
            self.vectors[kept], self.targets[kept], self.bursts[kept], self.audited_miss[kept]
        )


class Standing(NamedTuple):
    discarding: bool
    may_delete: bool
    accuracy: float | None  # Balanced, on bursts held out in turn.
    summary: str
    suspect: int | None  # The lesson that blocks discarding.
    doubted: list[int]  # Lessons worth asking again, worst first.


def worth_keeping(targets: Floats, bursts: Indices, audited_miss: NDArray[np.bool_]) -> Indices:
    """Which lessons a bounded model learns: misses, then one of each burst, newest first."""
    kept = []
    for target in (-1, 1):
        newest = np.flatnonzero(targets == target)[::-1]
        repeat = np.ones(len(newest), bool)
        repeat[np.unique(bursts[newest], return_index=True)[1]] = False
        kept.append(newest[np.lexsort((repeat, ~audited_miss[newest]))[:MAX_LESSONS_A_CLASS]])
    return np.sort(np.concatenate(kept))


class Judge:
    def __init__(self, method: Method, lessons: Lessons, recent: Floats) -> None:
        kept = worth_keeping(lessons.targets, lessons.bursts, lessons.audited_miss)
        vectors, targets, bursts, missed = self._lessons = lessons.only(kept)
        self._classifier = Classifier(method, vectors, targets, recent)
        self._held_out = self._classifier.leave_one_out()
        self._threshold, blocker, doubted = earn_threshold(self._held_out, targets, bursts, missed)
        empty = targets < 0
        self._scene_distance: Distance = lambda a, b: np.sqrt(squared_distances(a, b))
        self._scenes = KnownScenes(self._scene_distance, vectors[empty], bursts[empty])
        self._animal_bursts, self._empty_bursts = (
            np.unique(bursts[~empty]),
            np.unique(bursts[empty]),
        )

        discarding = self._threshold > -np.inf
        self.standing = Standing(
            discarding,
            discarding and blocker is None and len(self._animal_bursts) >= ANIMAL_BURSTS_TO_DELETE,
            balanced_accuracy(targets, self._held_out) if discarding else None,
            self._summary(blocked=blocker is not None),
            None if blocker is None else int(kept[blocker]),
            kept[doubted].tolist(),
        )

    def assess(self, vectors: Floats) -> list[Assessment]:
        assessments = []
        for start in range(0, len(vectors), _CHUNK):
            chunk = vectors[start : start + _CHUNK].astype(np.float32)
            scores, chances = self._classifier.score(chunk), self._classifier.p_animal(chunk)
            facts = zip(scores.tolist(), chances.tolist(), self._scenes.include(chunk), strict=True)
            assessments += [self._assess(*frame) for frame in facts]
        return assessments

    def scene_changed(self, latest: Floats) -> bool:
        """Whether none of a camera's latest frames shows a scene that was labelled empty."""
        return (
            self.standing.discarding and len(latest) > 0 and not self._scenes.include(latest).any()
        )

    def seek(self, pool: Floats, bursts: Indices, count: int) -> Picks:
        """Frames whose labels discarding waits for, whatever they would teach the model."""
        scores = self._classifier.score(pool)
        ranked = np.argsort(scores, kind="stable")
        ranked = ranked[~np.isin(bursts[ranked], self._lessons.bursts)]
        sought: list[int] = []
        if len(self._empty_bursts) < MIN_EMPTY_BURSTS:
            sought += ranked[:1].tolist()
        if self.standing.discarding:
            sought += self._new_scene(pool, bursts, scores)
        if len(self._animal_bursts) < ANIMAL_BURSTS_TO_DELETE:
            # Each false hope raises this bar, so a camera without animals is left in peace.
            empties = self._held_out[self._lessons.targets < 0]
            likely = ranked[
                scores[ranked] > (np.quantile(empties, 0.9) if len(empties) else -np.inf)
            ]
            firsts = np.sort(np.unique(bursts[likely[::-1]], return_index=True)[1])
            sought += likely[::-1][firsts][: (count + 1) // 2].tolist()
        return [(index, _SOUGHT) for index in list(dict.fromkeys(sought))[:count]]

    def pick(
        self,
        pool: Floats,
        count: int,
        pending: Floats,
        strategy: Strategy,
        rng: np.random.Generator,
    ) -> Picks:
        """Fewer than `count`, then none, once answers would barely change the model."""
        indices, changes = self._classifier.pick(pool, count, pending)
        worthwhile = [
            (index, change / (change + LEAST_CHANGE))
            for index, change in zip(indices.tolist(), changes.tolist(), strict=True)
            if change >= LEAST_CHANGE or not self.standing.discarding
        ]
        known = np.concatenate([self._lessons.vectors, pending])
        candidates = strategies.Pool(
            pool, known, lambda: self._classifier.p_animal(pool), lambda _: worthwhile
        )
        return strategies.pick(strategy, candidates, len(worthwhile), rng)

    def _assess(self, score: float, chance: float, familiar: bool) -> Assessment:
        if not self.standing.discarding:
            reason = UNTRAINED
        elif score >= self._threshold:
            reason = "likely an animal" if score > 0 else "not surely empty"
        else:
            return Assessment(
                score, chance, bool(familiar), "looks empty" if familiar else UNFAMILIAR
            )
        return Assessment(score, chance, False, reason)

    def _new_scene(self, pool: Floats, bursts: Indices, scores: Floats) -> list[int]:
        """The emptiest frame of the unfamiliar scene that most bursts show, if it recurs at all."""
        strange = np.flatnonzero(~self._scenes.include(pool))
        strange = strange[np.argsort(scores[strange], kind="stable")]
        strange = strange[np.sort(np.unique(bursts[strange], return_index=True)[1])]
        strange = strange[scores[strange] < 0]
        alike = (self._scene_distance(pool[strange], pool[strange]) <= self._scenes.reach).sum(
            axis=1
        )
        return [int(strange[alike.argmax()])] if alike.max(initial=0) > WITNESSES else []

    def _summary(self, blocked: bool) -> str:
        animals, empties = len(self._animal_bursts), len(self._empty_bursts)
        needs = {"an animal": MIN_ANIMAL_BURSTS - animals, "nothing": MIN_EMPTY_BURSTS - empties}
        if wanted := [f"{count} more with {what}" for what, count in needs.items() if count > 0]:
            return f"Keeps everything until more bursts are labelled: {' and '.join(wanted)}."
        if blocked:
            return (
                "Sets little aside and deletes nothing: a frame labelled as an animal looks empty."
            )
        if (short := ANIMAL_BURSTS_TO_DELETE - animals) > 0:
            return f"Sets empty frames aside. Labels of {short} more animal bursts allow deleting."
        return "Sets empty frames aside."
