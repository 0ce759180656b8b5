"""When to ask, how much, and from which frames to choose."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from wildsift.core.terms import DAY, Light
from wildsift.media.base import MediaType
from wildsift.media.registry import MEDIA
from wildsift.station.db import frames, labels, questions
from wildsift.station.db.questions import Candidate
from wildsift.station.db.reserve import has_room_to_spare
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import stack
from wildsift.station.questions.audits import audits_due, draw_audit
from wildsift.station.questions.open_questions import OpenQuestions
from wildsift.station.scoring.learner import Learner, Picks
from wildsift.station.scoring.model_cache import ModelCache
from wildsift.station.settings import StationSettings

BATCH = 5  # More at once would be picked without knowing the first ones' answers.
PATIENCE_S = 60.0  # Unanswered questions hold the next batch back this long, and no longer.
SEARCH_AGAIN_S = 600.0  # After a search in vain, new frames wait this long for the next.
REST_S = 6 * 3600.0  # Without news, only audits and expired questions are left to wake for.
_NEWEST = 300
_SAMPLE = 700
_PENDING = 200


class QuestionSelector:
    """Spends each camera's budget: on rechecks, then audits, then the model's own picks."""

    def __init__(
        self,
        store: Store,
        settings: StationSettings,
        learners: ModelCache,
        open_questions: OpenQuestions,
        rng: np.random.Generator,
    ) -> None:
        self._store = store
        self._settings = settings
        self._learners = learners
        self._open_questions = open_questions
        self._rng = rng
        self._lights: dict[str, set[Light | None]] = defaultdict(set)
        self._due: dict[str, float] = {}
        self._found_nothing: dict[tuple[str, Light | None], str] = {}  # By model id.

    def notice(self, camera: str, light: Light | None) -> None:
        """There are new frames or labels."""
        self._lights[camera].add(light)
        learner = self._learners.of(camera, light)
        # A search costs as much as several frames, so a model that wants nothing looks less often.
        satisfied = self._found_nothing.get(
            (camera, light)
        ) == learner.model and learner.knows_current_scene(camera)
        due = self._store.clock() + SEARCH_AGAIN_S if satisfied else float("-inf")
        self._due[camera] = min(due, self._due.get(camera, due))

    def ask(self, per_day: int) -> bool:
        """Ask what is due. False if nothing was."""
        now, asked = self._store.clock(), 0
        for camera in [camera for camera, due in self._due.items() if due <= now]:
            self._due[camera] = now + REST_S
            # A camera's lights share its budget, and the one that has had less goes first.
            lights = sorted(self._lights[camera], key=str)
            for light in sorted(
                lights, key=lambda light: self._counts(camera, light).today_in_light
            ):
                room = self._room(camera, light, per_day)
                count = sum(islice(filter(None, self._ask_in_turn(camera, light, room)), room))
                if count or not room:
                    self._due[camera] = now + PATIENCE_S
                else:
                    self._found_nothing[camera, light] = self._learners.of(camera, light).model
                asked += count
        return bool(asked)

    def _counts(self, camera: str, light: Light | None) -> questions.Counts:
        now = self._store.clock()
        return questions.count(self._store, camera, light, now - DAY, now - PATIENCE_S)

    def _room(self, camera: str, light: Light | None, per_day: int) -> int:
        medium = self._learners.of(camera, light).scope.medium
        if not has_room_to_spare(self._store) or not self._open_questions.can_ask(medium):
            return 0
        counts = self._counts(camera, light)
        open_room = self._settings.questions.max_open - counts.open
        return max(int(min(per_day - counts.today, open_room, BATCH - counts.fresh_in_light)), 0)

    def _ask_in_turn(self, camera: str, light: Light | None, room: int) -> Iterator[bool]:
        """Try the most pressing question each time that the caller takes one. True if it went."""
        learner = self._learners.of(camera, light)
        medium = MEDIA[learner.scope.medium]
        yield from self._recheck(learner, camera)
        if medium.discards:
            yield from self._audit(camera, light)
        if pool := self._unblocked(medium, self._pool(medium, camera, light)):
            yield from self._ask_picks(medium, pool, learner.seek(pool, room))
        if pool := self._unblocked(medium, pool):
            vectors, learnt = stack(pool), [frame.n for frame in learner.labelled]
            # Their near-duplicates are not worth asking about.
            pending = questions.pending(self._store, learner.scope.cameras, light, learnt, _PENDING)
            strategy, known = self._settings.strategy, stack(pending, vectors.shape[1])
            picks = learner.pick(vectors, room, known, strategy, self._rng)
            yield from self._ask_picks(medium, pool, picks)

    def _recheck(self, learner: Learner, camera: str) -> Iterator[bool]:
        """Ask once more about each label that the others contradict."""
        for doubted in learner.doubted():
            own = frames.numbered(self._store, doubted.n).camera == camera
            if own and not any(questions.of_frame(self._store, doubted.n)):
                yield self._open_questions.ask(doubted.n, 1.0, doubted.revision or 0)

    def _audit(self, camera: str, light: Light | None) -> Iterator[bool]:
        store = self._store
        for _ in range(min(audits_due(store, camera, light), BATCH)):
            if (n := draw_audit(store, camera, light, self._rng)) is None:
                return
            self._learners.mark_changed(camera, light)  # Its answer may be known already.
            answer = labels.find(store, frames.numbered(store, n).id)
            if not (answer and answer.label) and not questions.of_frame(store, n)[0]:
                # A value like any other's, so that an audit is not told apart or left for last.
                yield self._open_questions.ask(n, self._rng.uniform(0.5, 1))

    def _ask_picks(self, medium: MediaType, pool: list[Candidate], picks: Picks) -> Iterator[bool]:
        for index, value in picks:
            for frame in self._unblocked(medium, [pool[index]]):
                yield self._open_questions.ask(frame.n, value)

    def _unblocked(self, medium: MediaType, pool: list[Candidate]) -> list[Candidate]:
        blocked = questions.open_bursts(self._store) if medium.asks_one_per_burst else ()
        return [frame for frame in pool if frame.burst not in blocked]

    def _pool(self, medium: MediaType, camera: str, light: Light | None) -> list[Candidate]:
        """The newest frames and a fresh sample of all; where most hold nothing, of the rest too."""
        numbers = questions.embedded(self._store, camera, light)
        chosen = numbers[-_NEWEST:] + self._sample(numbers[:-_NEWEST])
        if not medium.reports_every_frame:
            chosen += self._sample(questions.embedded(self._store, camera, light, detected=True))
        return questions.candidates(self._store, chosen)

    def _sample(self, numbers: list[int]) -> list[int]:
        return [numbers[index] for index in self._rng.permutation(len(numbers))[:_SAMPLE]]
