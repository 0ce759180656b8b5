"""One model, fitted to what the store holds: for a camera or region in one light, or a recorder."""

import hashlib
import json
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wildsift.learning.judge import Judge, Lessons
from wildsift.learning.kernel import Floats
from wildsift.link.messages import ModelReport
from wildsift.station.store import Store
from wildsift.station.vectors import stack
from wildsift.terms import TARGETS, Light, Method, Strategy

MAX_LESSONS_A_CLASS = 400
RECENT = 500

Picks = list[tuple[int, float]]


class Scope(NamedTuple):
    cameras: tuple[str, ...]
    light: Light | None  # None for sound.

    def select(self, store: Store, columns: str, rest: str, *values: object) -> list[sqlite3.Row]:
        """Query this scope's frames that have a vector; `rest` goes on from a WHERE clause."""
        return store.rows(
            f"SELECT {columns} FROM vectors JOIN frames USING (n)"
            f" WHERE vectors.camera IN ({','.join('?' * len(self.cameras))})"
            f" AND vectors.light IS ? {rest}",
            *(*self.cameras, self.light, *values),
        )

    def labelled(self, store: Store) -> list[sqlite3.Row]:
        """In the order of the frames, so that the order of the answers leaves no trace."""
        return store.rows(
            "SELECT n, burst, vector, label, revision, species, path FROM labels"
            " CROSS JOIN frames ON id = frame CROSS JOIN vectors USING (n) WHERE label IS NOT NULL"
            " AND vectors.camera IN (SELECT value FROM json_each(?)) AND vectors.light IS ?"
            " ORDER BY n",
            json.dumps(self.cameras),
            self.light,
        )


class Learner(ABC):
    def __init__(self, store: Store, scope: Scope, embedder: str, lessons: list[sqlite3.Row]):
        self.store, self.scope, self.lessons = store, scope, lessons
        # Named after what it has learnt: after a restart, nothing needs scoring again.
        digest = hashlib.sha256(repr((embedder, scope)).encode())
        for lesson in lessons:
            digest.update(lesson["vector"] + f"{lesson['label']}{lesson['species']}".encode())
        self.model = f"{embedder}/{digest.hexdigest()[:10]}"
        self.may_delete = False

    @abstractmethod
    def score(self, frames: Sequence[sqlite3.Row]) -> None:
        """Store this model's opinion of each frame."""

    @abstractmethod
    def pick(
        self,
        pool: Floats,
        count: int,
        pending: Floats,
        strategy: Strategy,
        rng: np.random.Generator,
    ) -> Picks: ...

    @abstractmethod
    def report(self, camera: str) -> ModelReport: ...

    def suggest(self, vector: Floats) -> dict[str, str]:
        """Species that a person may need to name."""
        return {}

    def _report(self, camera: str, **facts: object) -> ModelReport:
        empty = sum(lesson["label"] == "empty" for lesson in self.lessons)
        counts = {"animal_labels": len(self.lessons) - empty, "empty_labels": empty}
        names = {"camera": camera, "light": self.scope.light, "model": self.model}
        return ModelReport.model_validate(names | counts | facts)


class PictureLearner(Learner):
    def __init__(self, store: Store, scope: Scope, embedder: str, method: Method) -> None:
        labelled = [row for row in scope.labelled(store) if row["label"] in TARGETS]
        empty = [row for row in labelled if row["label"] == "empty"][-MAX_LESSONS_A_CLASS:]
        kept = [row for row in labelled if row["label"] != "empty"][-MAX_LESSONS_A_CLASS:]
        super().__init__(store, scope, embedder, sorted(empty + kept, key=lambda row: row["n"]))
        recent = stack(scope.select(store, "vector", "ORDER BY n DESC LIMIT ?", RECENT)[::-1])
        lessons = Lessons(
            stack(self.lessons, recent.shape[1]),
            np.array([TARGETS[row["label"]] for row in self.lessons]),
            np.array([row["burst"] for row in self.lessons], np.intp),
            np.zeros(len(self.lessons), bool),
        )
        self.judge = Judge(method, lessons, recent)
        self.may_delete = self.judge.standing.may_delete

    def score(self, frames: Sequence[sqlite3.Row]) -> None:
        for frame, opinion in zip(frames, self.judge.assess(stack(frames)), strict=True):
            self.store.write(
                "UPDATE frames SET model = ?, score = ?, p_animal = ?, looks_empty = ?, opinion = ?"
                " WHERE n = ?",
                *(self.model, opinion.score, opinion.p_animal, opinion.empty, opinion.reason),
                frame["n"],
            )
            before = frame["model"] is None, frame["looks_empty"], frame["opinion"]
            if before != (False, opinion.empty, opinion.reason):
                self.store.unsettle(frame["burst"])

    def pick(
        self,
        pool: Floats,
        count: int,
        pending: Floats,
        strategy: Strategy,
        rng: np.random.Generator,
    ) -> Picks:
        return self.judge.pick(pool, count, pending, strategy, rng)

    def report(self, camera: str) -> ModelReport:
        standing = self.judge.standing
        return self._report(
            camera,
            accuracy=standing.accuracy,
            discarding=standing.discarding,
            summary=standing.summary,
        )
