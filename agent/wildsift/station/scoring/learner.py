"""One model, fitted to what the store holds: for a camera or region in one light, or a recorder."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from wildsift import __version__
from wildsift.core.bursts import MAX_FRAMES
from wildsift.core.terms import TARGETS, Method, Strategy
from wildsift.learning.empties.policy import DiscardPolicy, TrainingSet
from wildsift.learning.kernel import Floats
from wildsift.mqtt.messages import ModelReport
from wildsift.station.db.samples import Sample
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import (
    Labelled,
    Scope,
    Scored,
    Vector,
    labelled,
    newest,
    save_assessment,
    stack,
)
from wildsift.station.questions.audits import audit_findings
from wildsift.system.folders import readable

_LATEST_BURSTS = 5  # The scene has changed when none of so many is familiar.
_NAMED = 3  # So many files fit in an alert.
_SCENE_CHANGED = (
    "The scene has changed. Keeps its frames, and deletes nothing, until some are labelled."
)

Picks = list[tuple[int, float]]


class Learner(ABC):
    """The model of one scope, fitted to its labels. It scores frames and picks questions."""

    def __init__(self, store: Store, scope: Scope, embedder: str, rows: list[Labelled]):
        self.store, self.scope, self.labelled = store, scope, rows
        self._embedder = embedder
        # Stored model ids hash this very text.
        text = f"Scope(cameras={scope.cameras!r}, light={scope.light!r})"
        self._digest = hashlib.sha256(f"({__version__!r}, {embedder!r}, {text})".encode())
        for row in rows:
            facts = row.label, row.species, row.missed, row.burst
            self._digest.update(row.vector + repr(facts).encode())

    @property
    def model(self) -> str:
        """Named after all that its scores depend on, since deletion trusts the name."""
        return f"{self._embedder}/{self._digest.hexdigest()[:10]}"

    @property
    def may_delete(self) -> bool:
        return False

    @abstractmethod
    def score(self, frames: Sequence[Scored]) -> None:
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

    @property
    def discarding(self) -> bool:
        return False

    def outgrown_by(self, frames: int) -> bool:
        """Count new frames. True if it is time to fit again."""
        return False

    def warning(self) -> str | None:
        """Why its labels are not to be trusted."""
        return None

    def knows_current_scene(self, camera: str) -> bool:
        """Whether it has learnt enough, and of what this camera sees now."""
        return False

    def doubted(self) -> list[Labelled]:
        """Labels worth asking again."""
        return []

    def seek(self, pool: Sequence[Vector], count: int) -> Picks:
        """Frames to ask about ahead of the strategy's own picks."""
        return []

    def suggest(self, vector: Floats) -> dict[str, str]:
        """Species that a person may need to name."""
        return {}

    def _report(self, camera: str, **facts: object) -> ModelReport:
        empty = sum(row.label == "empty" for row in self.labelled)
        counts = {"animal_labels": len(self.labelled) - empty, "empty_labels": empty}
        names = {"camera": camera, "light": self.scope.light, "model": self.model}
        return ModelReport.model_validate(names | counts | facts)


class PictureLearner(Learner):
    """Tells empty frames from the rest, by a DiscardPolicy."""

    def __init__(self, store: Store, embedder: str, method: Method, scope: Scope) -> None:
        rows = [row for row in labelled(store, scope) if row.label in TARGETS]
        super().__init__(store, scope, embedder, rows)
        self._sample = Sample(store, scope)
        recent = self._sample.for_labels(self.model)
        self._digest.update(recent.tobytes())
        columns = (
            [row.label for row in rows],
            [row.burst for row in rows],
            [row.missed for row in rows],
        )
        training = TrainingSet.of(stack(rows, recent.shape[1]), *columns)
        self.policy = DiscardPolicy(method, training, recent)

    @property
    def may_delete(self) -> bool:
        return self.policy.status.may_delete and all(
            map(self.knows_current_scene, self.scope.cameras)
        )

    def score(self, frames: Sequence[Scored]) -> None:
        vectors, model = stack(frames), self.model
        assessments, plain = (
            self.policy.assess(vectors),
            self.policy.plainly_empty(vectors).tolist(),
        )
        for frame, assessment, plainly_empty in zip(frames, assessments, plain, strict=True):
            save_assessment(self.store, frame.n, model, assessment, plainly_empty)
            before = frame.model is None, frame.looks_empty, frame.opinion
            if before != (False, assessment.empty, assessment.opinion):
                self.store.unsettle(frame.burst)

    def outgrown_by(self, frames: int) -> bool:
        return self._sample.outgrown_by(frames)

    def warning(self) -> str | None:
        slips = self.policy.status.slips
        if not slips.too_many:
            return None
        names = (readable(self.labelled[index].path)[-60:] for index in slips.labels[:_NAMED])
        return (
            f"Nothing is deleted: {len(slips.labels)} bursts of {', '.join(self.scope.cameras)}"
            " seem to show an animal but are labelled empty. Correct their labels, or choose"
            f" unsure where nothing can be seen. Begin with {', '.join(names)}."
        )

    def knows_current_scene(self, camera: str) -> bool:
        return self.policy.status.discarding and not self._scene_changed(camera)

    def doubted(self) -> list[Labelled]:
        return [self.labelled[index] for index in self.policy.status.doubted]

    def seek(self, pool: Sequence[Vector], count: int) -> Picks:
        return self.policy.seek(stack(pool), np.array([frame.burst for frame in pool]), count)

    def pick(
        self,
        pool: Floats,
        count: int,
        pending: Floats,
        strategy: Strategy,
        rng: np.random.Generator,
    ) -> Picks:
        return self.policy.pick(pool, count, pending, strategy, rng)

    def report(self, camera: str) -> ModelReport:
        standing, scene_changed = self.policy.status, self._scene_changed(camera)
        summary = _SCENE_CHANGED if scene_changed else standing.summary
        if standing.suspect is not None:
            suspect = self.labelled[standing.suspect]
            summary += f" Check the label of {readable(suspect.path)[-200:]}."
        slips = {self.labelled[index].burst for index in standing.slips.labels}
        return self._report(
            camera,
            accuracy=standing.accuracy,
            discarding=standing.discarding,
            scene_changed=scene_changed,
            summary=summary,
            **audit_findings(self.store, camera, self.scope.light, slips, standing.slips.too_many),
        )

    @property
    def discarding(self) -> bool:
        return self.policy.status.discarding

    def _scene_changed(self, camera: str) -> bool:
        scope = self.scope._replace(cameras=(camera,))
        frames = newest(self.store, scope, _LATEST_BURSTS * MAX_FRAMES)
        bursts = list(dict.fromkeys(frame.burst for frame in frames))[:_LATEST_BURSTS]
        return self.policy.scene_changed(stack([row for row in frames if row.burst in bursts]))
