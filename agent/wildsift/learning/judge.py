"""What one camera's labels in one light allow a station to discard, and what it should ask."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.learning.classifier import Classifier
from wildsift.learning.kernel import Floats, Indices
from wildsift.learning.metrics import balanced_accuracy
from wildsift.learning.threshold import ANIMAL_BURSTS_TO_DELETE, earned_threshold
from wildsift.terms import Label, Method, Strategy, Verdict

RECENT = 500  # How many of the newest vectors a judge is given.
KEPT_WITH_BURST = "its burst has a kept frame"


class Lessons(NamedTuple):
    """The labelled frames, oldest label first."""

    vectors: Floats
    targets: Floats
    bursts: Indices
    audited_miss: NDArray[np.bool_]


class Assessment(NamedTuple):
    score: float
    p_animal: float
    empty: bool
    reason: str


class Standing(NamedTuple):
    discarding: bool
    may_delete: bool
    accuracy: float | None
    summary: str
    suspect: int | None


class Judge:
    def __init__(self, method: Method, lessons: Lessons, recent: Floats) -> None:
        self._classifier = Classifier(method, lessons.vectors, lessons.targets, recent)
        held_out = self._classifier.leave_one_out()
        animal = lessons.targets > 0
        self._threshold = earned_threshold(held_out[animal], held_out[~animal])
        discarding = self._threshold > -np.inf
        self.standing = Standing(
            discarding,
            discarding and len(set(lessons.bursts[animal])) >= ANIMAL_BURSTS_TO_DELETE,
            balanced_accuracy(lessons.targets, held_out) if discarding else None,
            "Sets empty frames aside." if discarding else "Keeps everything: needs more labels.",
            None,
        )

    def assess(self, vectors: Floats) -> list[Assessment]:
        scores, chances = self._classifier.score(vectors), self._classifier.p_animal(vectors)
        return [
            Assessment(score, chance, score < self._threshold, self._reason(score))
            for score, chance in zip(scores.tolist(), chances.tolist(), strict=True)
        ]

    def pick(
        self,
        pool: Floats,
        count: int,
        pending: Floats,
        strategy: Strategy,
        rng: np.random.Generator,
    ) -> list[tuple[int, float]]:
        indices, values = self._classifier.pick(pool, count, pending)
        return list(zip(indices.tolist(), values.clip(0, 1).tolist(), strict=True))

    def _reason(self, score: float) -> str:
        if not self.standing.discarding:
            return "too few labels"
        if score < self._threshold:
            return "scores as empty"
        return "likely an animal" if score > 0 else "not surely empty"


class Case(NamedTuple):
    """What is known of a frame when its burst is settled."""

    assessment: Assessment | None  # None: it could not be seen.
    label: Label | None = None
    hold: str | None = None  # Why it stays whatever its score: a flaw, an open question, a restore.


def settle(burst: Sequence[Case], keep_whole_bursts: bool = True) -> list[tuple[Verdict, str]]:
    """Each frame's verdict and its reason. "empty" means: set it aside."""
    verdicts = [_settle_alone(case) for case in burst]
    if keep_whole_bursts and any(verdict != "empty" for verdict, _ in verdicts):
        return [
            ("keep", KEPT_WITH_BURST) if verdict == "empty" else (verdict, reason)
            for verdict, reason in verdicts
        ]
    return verdicts


def _settle_alone(case: Case) -> tuple[Verdict, str]:
    if case.assessment is None:
        return "unreadable", case.hold or "cannot be read"
    if case.label not in (None, "empty"):
        return "keep", f"labelled {case.label}"
    if case.hold:
        return "keep", case.hold
    if case.label == "empty" and case.assessment.reason != "too few labels":
        return "empty", "labelled empty"
    return "empty" if case.assessment.empty else "keep", case.assessment.reason
