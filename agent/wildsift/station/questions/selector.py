"""When to ask, how much, and from which frames to choose."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from wildsift.core.terms import DAY, Light
from wildsift.learning.kernel import Floats, Indices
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
CONTENT_S = 600.0  # After a search in vain, new frames wait this long for the next.
REST_S = 6 * 3600.0  # Without news, only audits and expired questions are left to wake for.
_NEWEST = 300
_SAMPLE = 700
_MAX_PENDING = 200

# A burst with a person in it is not shown again.
_NO_PERSON = (
    "burst NOT IN (SELECT burst FROM labels CROSS JOIN frames ON id = frame WHERE label = 'person')"
)


class QuestionSelector:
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
        self._content: dict[tuple[str, Light | None], str] = {}  # Models that searched in vain.

    def notice(self, camera: str, light: Light | None) -> None:
        """There are new frames or labels."""
        self._lights[camera].add(light)
        learner = self._learners.of(camera, light)
        # A search costs as much as several frames, so a model that wants nothing looks less often.
        content = self._content.get(
            (camera, light)
        ) == learner.model and learner.knows_current_scene(camera)
        due = self._store.clock() + CONTENT_S if content else float("-inf")
        self._due[camera] = min(due, self._due.get(camera, due))

    def ask(self, per_day: int) -> bool:
        """Ask what is due. False if nothing was."""
        now, asked = self._store.clock(), 0
        for camera in [camera for camera, due in self._due.items() if due <= now]:
            self._due[camera] = now + REST_S
            # A camera's lights share its budget, and the one that has had less goes first.
            lights = sorted(self._lights[camera], key=str)
            for light in sorted(lights, key=lambda light: self._counts(camera, light)["own"]):
                room = self._room(camera, light, per_day)
                count = sum(1 for _ in islice(self._ask_in_turn(camera, light, room), room))
                if count or not room:
                    self._due[camera] = now + PATIENCE_S
                else:
                    self._content[camera, light] = self._learners.of(camera, light).model
                asked += count
        return bool(asked)

    def _counts(self, camera: str, light: Light | None) -> sqlite3.Row:
        now = self._store.clock()
        return self._store.rows(
            "SELECT total(asked_at > ?1) AS today, total(asked_at > ?1 AND light IS ?4) AS own,"
            " total(open) AS waiting, total(open AND asked_at > ?2 AND light IS ?4) AS fresh"
            " FROM questions CROSS JOIN frames USING (n) WHERE questions.camera = ?3"
            " AND (open OR asked_at > ?1)",
            *(now - DAY, now - PATIENCE_S, camera, light),
        )[0]

    def _room(self, camera: str, light: Light | None, per_day: int) -> int:
        if not has_room_to_spare(self._store):
            return 0
        counts = self._counts(camera, light)
        open_room = self._settings.questions.max_open - counts["waiting"]
        return max(int(min(per_day - counts["today"], open_room, BATCH - counts["fresh"])), 0)

    def _ask_in_turn(self, camera: str, light: Light | None, room: int) -> Iterator[str]:
        """Ask the most pressing question each time that the caller takes one, and give its id."""
        learner = self._learners.of(camera, light)
        yield from self._recheck(learner, camera)
        if light:
            yield from self._audit(camera, light)
        if pool := self._unblocked(self._pool(camera, light)):
            yield from self._ask_picks(pool, learner.seek(pool, room))
        if pool := self._unblocked(pool):
            vectors, pending = stack(pool), self._pending(learner, pool)
            picks = learner.pick(vectors, room, pending, self._settings.strategy, self._rng)
            yield from self._ask_picks(pool, picks)

    def _recheck(self, learner: Learner, camera: str) -> Iterator[str]:
        """Ask once more about each label that the others contradict."""
        for lesson in learner.doubted():
            if self._store.row(
                f"SELECT 1 FROM frames WHERE n = ?1 AND camera = ?2 AND {_NO_PERSON} AND NOT EXISTS"
                " (SELECT 1 FROM questions WHERE n = ?1 AND (open OR recheck IS NOT NULL))",
                *(lesson["n"], camera),
            ) and (question := self._open_questions.ask(lesson["n"], 1.0, lesson["revision"] or 0)):
                yield question

    def _audit(self, camera: str, light: Light) -> Iterator[str]:
        for _ in range(min(audits_due(self._store, camera, light), BATCH)):
            if (n := draw_audit(self._store, camera, light, self._rng)) is None:
                return
            self._learners.mark_changed(camera, light)  # Its answer may be known already.
            unanswered = self._store.row(
                f"SELECT 1 FROM frames LEFT JOIN labels ON frame = id WHERE n = ?1 AND {_NO_PERSON}"
                " AND label IS NULL AND NOT EXISTS (SELECT 1 FROM questions WHERE n = ?1 AND open)",
                n,
            )
            # A value like any other's, so that an audit is neither told apart nor left for last.
            if unanswered and (question := self._open_questions.ask(n, self._rng.uniform(0.5, 1))):
                yield question

    def _ask_picks(self, pool: list[sqlite3.Row], picks: Picks) -> Iterator[str]:
        for index, value in picks:
            for frame in self._unblocked([pool[index]]):
                if question := self._open_questions.ask(frame["n"], value):
                    yield question

    def _unblocked(self, frames: list[sqlite3.Row]) -> list[sqlite3.Row]:
        """One picture of a burst is asked at a time, since its answer tells of the others."""
        waiting = self._store.rows(
            "SELECT burst FROM questions CROSS JOIN frames USING (n) WHERE open AND light NOTNULL"
        )
        blocked = {row["burst"] for row in waiting}
        return [frame for frame in frames if frame["burst"] not in blocked]

    def _pool(self, camera: str, light: Light | None) -> list[sqlite3.Row]:
        """The newest frames, and a fresh sample of all. Most of a recorder's are silence."""
        numbers = self._numbers("vectors WHERE camera = ? AND light IS ?", camera, light)
        chosen = [numbers[-_NEWEST:], self._sample(numbers[:-_NEWEST])]
        if not light:
            heard = "vectors JOIN frames USING (n) WHERE vectors.camera = ? AND detections NOTNULL"
            chosen.append(self._sample(self._numbers(heard, camera)))
        return self._store.rows(
            "SELECT n, burst, vector FROM vectors CROSS JOIN frames USING (n)"
            " WHERE n IN (SELECT value FROM json_each(?)) AND place IN ('folder', 'quarantine')"
            f" AND flaw IS NULL AND {_NO_PERSON} AND n NOT IN (SELECT n FROM questions)"
            " AND id NOT IN (SELECT frame FROM labels) ORDER BY n DESC",
            json.dumps(np.concatenate(chosen).tolist()),
        )

    def _numbers(self, rows: str, *values: object) -> Indices:
        listed = self._store.value(f"SELECT json_group_array(n) FROM {rows}", *values)
        return np.sort(np.array(json.loads(listed), np.intp))

    def _sample(self, numbers: Indices) -> Indices:
        return self._rng.permutation(numbers)[:_SAMPLE]

    def _pending(self, learner: Learner, pool: list[sqlite3.Row]) -> Floats:
        """Frames whose near-duplicates are not worth asking: open, or answered to no effect."""
        taught = json.dumps([lesson["n"] for lesson in learner.labelled])
        frames = learner.scope.select(
            self._store,
            "vector",
            "AND n IN (SELECT n FROM questions WHERE open UNION SELECT n FROM labels"
            " CROSS JOIN frames ON id = frame WHERE label IS NOT NULL)"
            " AND n NOT IN (SELECT value FROM json_each(?)) ORDER BY n DESC LIMIT ?",
            *(taught, _MAX_PENDING),
        )
        return stack(frames, stack(pool[:1]).shape[1])
