"""Keeps every model fitted to today's labels, and every frame scored by today's model."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from wildsift.core.terms import Light
from wildsift.media.registry import MEDIA
from wildsift.station.db.folders import medium_of
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import stack
from wildsift.station.scoring.learner import Learner, Scope

_CHUNK = 500
_COLUMNS = "n, burst, vector, model, looks_empty, opinion, detections"
_NEWEST = 2**62


class ModelCache:
    def __init__(
        self,
        store: Store,
        regions: Mapping[str, Sequence[str]],
        fit: Callable[[Scope], Learner],
        watched: Callable[[str], bool],
    ) -> None:
        self._store = store
        self._regions = {name: tuple(sorted(group)) for group in regions.values() for name in group}
        self._fit = fit
        self._learners: dict[Scope, Learner] = {}
        self._unlearnt: dict[tuple[str, Light | None], int] = defaultdict(int)
        self._rescoring: dict[Scope, int] = {}  # Frames below this n may have an older model.
        self._changed: set[tuple[str, Light | None]] = set()  # Cameras and lights with news.
        self._active: set[tuple[str, Light | None]] = set()
        for camera, light in store.rows("SELECT DISTINCT camera, light FROM vectors"):
            if watched(camera):
                self._active.add((camera, light))
                self.relearn(camera, light)

    def of(self, camera: str, light: Light | None) -> Learner:
        return self._learner(self._scope(camera, light))

    def relearn(self, camera: str, light: Light | None) -> None:
        """The labels have changed."""
        scope = self._scope(camera, light)
        self._refit(scope)
        self._changed |= {(name, light) for name in scope.cameras} & self._active

    def mark_changed(self, camera: str, light: Light | None) -> None:
        """Have this camera's model reported again, and its questions reconsidered."""
        self._changed.add((camera, light))

    def mark_all_changed(self) -> None:
        self._changed |= self._active

    def take_changed(self) -> Iterator[tuple[str, Light | None]]:
        while self._changed:
            yield self._changed.pop()

    def score_new(self, frames: Sequence[int]) -> None:
        """Score frames that have just got their vectors."""
        groups: dict[Scope, list[sqlite3.Row]] = defaultdict(list)
        for frame in self._store.rows(
            f"SELECT {_COLUMNS}, vectors.camera, vectors.light, label FROM vectors"
            " JOIN frames USING (n) LEFT JOIN labels ON frame = id"
            " WHERE n IN (SELECT value FROM json_each(?))",
            json.dumps(frames),
        ):
            key = frame["camera"], frame["light"]
            self._active.add(key)
            self._changed.add(key)
            if frame["label"]:
                self._unlearnt[key] += 1
            groups[self._scope(*key)].append(frame)
        for scope, group in groups.items():
            # Hyperparameters come from the camera's frames, so fit again as those grow.
            if self._learner(scope).outgrown_by(len(group)):
                self._refit(scope)
            self._learner(scope).score(group)

    def learn_arrivals(self, backlog: bool) -> None:
        """Learn the labels that were waiting for their frames: in a backlog, many at a time."""
        for key, count in list(self._unlearnt.items()):
            if not backlog or count > len(self.of(*key).labelled) / 2:
                del self._unlearnt[key]
                self.relearn(*key)

    def rescore(self) -> bool:
        """Bring some frames up to date, newest first. False if all are."""
        for scope, below in list(self._rescoring.items()):
            learner = self._learner(scope)
            rest = "AND n < ? AND model IS NOT ? ORDER BY n DESC LIMIT ?"
            frames = scope.select(self._store, _COLUMNS, rest, below, learner.model, _CHUNK)
            if frames:
                learner.score(frames)
            if len(frames) == _CHUNK:
                self._rescoring[scope] = frames[-1]["n"]
                return True
            del self._rescoring[scope]
        return False

    @property
    def up_to_date(self) -> bool:
        return not (self._rescoring or self._unlearnt)

    def trusted_models(self) -> list[str]:
        """The models whose "empty" is enough to delete a frame."""
        if self._rescoring.keys() - self._learners.keys():  # Its labels may yet hold deletion.
            return []
        return [learner.model for learner in self._current() if learner.may_delete]

    def suggest(self, frame: sqlite3.Row) -> dict[str, str]:
        rows = self._store.rows("SELECT vector FROM vectors WHERE n = ?", frame["n"])
        return self.of(frame["camera"], frame["light"]).suggest(stack(rows)[0]) if rows else {}

    def _current(self) -> Iterator[Learner]:
        behind = {*self._rescoring, *(self._scope(*key) for key in self._unlearnt)}
        return (one for scope, one in self._learners.items() if scope not in behind)

    def _scope(self, camera: str, light: Light | None) -> Scope:
        medium = medium_of(self._store, camera)
        return Scope(self._regions.get(camera, (camera,)), light, medium, MEDIA[medium].tasks[0])

    def _refit(self, scope: Scope) -> None:
        self._learners.pop(scope, None)
        self._rescoring[scope] = _NEWEST

    def _learner(self, scope: Scope) -> Learner:
        if scope not in self._learners:
            self._learners[scope] = self._fit(scope)
            # The same people label every camera, so no model's word is enough meanwhile.
            self._store.hold(f"slips {scope}", self._learners[scope].warning())
        return self._learners[scope]
