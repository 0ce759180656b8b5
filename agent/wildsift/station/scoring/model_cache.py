"""Keeps every model fitted to today's labels, and every frame scored by today's model."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from wildsift.core.terms import Light, Task
from wildsift.media.registry import MEDIA
from wildsift.station.db import vectors
from wildsift.station.db.folders import medium_of
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import Scope, Scored, stack
from wildsift.station.scoring.learner import Learner

_CHUNK = 500
_NEWEST = 2**62
# After a label, so many of the newest frames are scored at once. The rest wait for a pause in the
# labelling, since the next label would outdate their scores. Meanwhile their model deletes nothing.
AT_ONCE, PAUSE_S = 2000, 10.0


class ModelCache:
    """Holds one learner for each scope, fits it on demand, and tracks what is out of date."""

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
        self._medium_of = functools.cache(functools.partial(medium_of, store))
        self._learners: dict[Scope, Learner] = {}
        self._unlearnt: dict[tuple[str, Light | None], int] = defaultdict(int)
        self._rescoring: dict[Scope, int] = {}  # Frames below this n may have an older model.
        self._rescored: Counter[Scope] = Counter()  # Since its last fit.
        self._changed: set[tuple[str, Light | None]] = set()  # Cameras and lights with news.
        self._active: set[tuple[str, Light | None]] = set()
        for camera, light in vectors.cameras_and_lights(store):
            if watched(camera):
                self._active.add((camera, light))
                self.relearn(camera, light)
        self._labelled_at = float("-inf")

    def of(self, camera: str, light: Light | None, task: Task | None = None) -> Learner:
        """Without a task, that which chooses the camera's questions."""
        scopes = self._scopes(camera, light)
        return self._learner(next(scope for scope in scopes if task in (None, scope.task)))

    def relearn(self, camera: str, light: Light | None) -> None:
        """Fit and score again, as the labels have changed."""
        self._labelled_at = self._store.clock()
        for scope in self._scopes(camera, light):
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
        groups: dict[Scope, list[Scored]] = defaultdict(list)
        for frame in vectors.numbered(self._store, frames):
            key = frame.camera, frame.light
            self._active.add(key)
            self._changed.add(key)
            if frame.label:
                self._unlearnt[key] += 1
            for scope in self._scopes(*key):
                groups[scope].append(frame)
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
        """Bring some frames up to date, newest first. False if none are due."""
        labelling = 0 <= self._store.clock() - self._labelled_at < PAUSE_S
        for scope, below in list(self._rescoring.items()):
            if labelling and self._rescored[scope] >= AT_ONCE:
                continue
            learner = self._learner(scope)
            frames = vectors.newest(self._store, scope, _CHUNK, below, unless_model=learner.model)
            if frames:
                learner.score(frames)
            if len(frames) == _CHUNK:
                self._rescoring[scope] = frames[-1].n
                self._rescored[scope] += _CHUNK
                return True
            del self._rescoring[scope]
        return False

    @property
    def up_to_date(self) -> bool:
        return not (self._rescoring or self._unlearnt)

    @property
    def discarding(self) -> set[Scope]:
        return {scope for scope, learner in self._learners.items() if learner.discarding}

    def trusted_models(self) -> list[str]:
        """The models whose "empty" is enough to delete a frame."""
        if self._rescoring.keys() - self._learners.keys():  # Its labels may yet hold deletion.
            return []
        return [learner.model for learner in self._current() if learner.may_delete]

    def suggest(self, frame: Frame) -> dict[str, str]:
        rows = vectors.numbered(self._store, [frame.n])
        return self.of(frame.camera, frame.light).suggest(stack(rows)[0]) if rows else {}

    def _current(self) -> Iterator[Learner]:
        behind = {*self._rescoring, *(one for key in self._unlearnt for one in self._scopes(*key))}
        return (one for scope, one in self._learners.items() if scope not in behind)

    def _scopes(self, camera: str, light: Light | None) -> list[Scope]:
        medium, cameras = self._medium_of(camera), self._regions.get(camera, (camera,))
        return [Scope(cameras, light, medium, task) for task in MEDIA[medium].tasks]

    def _refit(self, scope: Scope) -> None:
        self._learners.pop(scope, None)
        self._rescoring[scope], self._rescored[scope] = _NEWEST, 0

    def _learner(self, scope: Scope) -> Learner:
        if scope not in self._learners:
            self._learners[scope] = self._fit(scope)
            # The same people label every camera, so careless labels stop all deletion.
            self._store.hold(f"slips {scope}", self._learners[scope].warning())
        return self._learners[scope]
