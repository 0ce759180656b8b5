"""Which visits to ask about: the model's picks, and random checks of the names that it gives."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from wildsift.core.terms import DAY
from wildsift.learning.species.visits import unpack
from wildsift.mqtt.messages import VisitQuestion, new_id
from wildsift.station.db import frames, previews, questions, visits
from wildsift.station.db.records import describe
from wildsift.station.db.reserve import has_room_to_spare
from wildsift.station.db.store import Store
from wildsift.station.db.visits import Visit
from wildsift.station.questions.selector import BATCH, PATIENCE_S, REST_S
from wildsift.station.scoring.visits import VisitNamer
from wildsift.station.settings import StationSettings
from wildsift.station.uplink.gate import Gate

SHARE = 0.5  # Of a camera's questions at most, so that empties and their audits keep the rest.
CHECK_EVERY = 5  # Questions. Once the model wants nothing more, one check a day.
_NEWEST, _SAMPLE, _PENDING = 200, 400, 200


class SpeciesQuestions:
    """Spends each camera's share of the budget, if the hub takes such questions."""

    def __init__(
        self,
        store: Store,
        settings: StationSettings,
        namer: VisitNamer,
        gate: Gate,
        is_watched: Callable[[str], bool],
        rng: np.random.Generator,
    ) -> None:
        self._store = store
        self._settings = settings
        self._namer = namer
        self._gate = gate
        self._is_watched = is_watched
        self._rng = rng
        self._lifetime = settings.questions.expire_days * DAY
        self._due = -math.inf
        namer.on_settled = self.close

    def ask(self, per_day: int) -> bool:
        """Ask what is due. False if nothing was."""
        store, namer, now = self._store, self._namer, self._store.clock()
        if not (namer.has_news or now >= self._due) or not namer.up_to_date:
            return False
        namer.has_news, self._due = False, now + REST_S
        self.close(None, asked_until=now - self._lifetime)
        if not (namer.embedder and store.recall("hub takes visits") and has_room_to_spare(store)):
            return False
        if self._gate.is_shut("picture"):
            self._due = now + PATIENCE_S
            return False
        asked = 0
        for camera in filter(self._is_watched, visits.cameras(store)):
            own = visits.count_questions(store, camera, now - DAY, now - PATIENCE_S)
            room = self._room(camera, own, per_day)
            count = sum(islice(filter(None, self._ask_in_turn(camera, own, room)), room))
            if count or not room:
                self._due = now + PATIENCE_S
            asked += count
        return bool(asked)

    def close(self, burst: int | None, asked_until: float = -math.inf) -> None:
        store = self._store
        for asked in visits.close_questions(store, burst, asked_until):
            store.outbox.remove(store.station, [asked.id])
            if not questions.of_frame(store, asked.n)[0]:
                self._gate.withdraw_parts(frames.numbered(store, asked.n))

    def _room(self, camera: str, own: visits.Counts, per_day: int) -> int:
        now, max_open = self._store.clock(), self._settings.questions.max_open
        shared = questions.count(self._store, camera, None, now - DAY, now)
        rooms: list[float] = [per_day - shared.today, max_open - shared.open, BATCH - own.fresh]
        rooms += [SHARE * per_day - own.today, SHARE * max_open - own.open]
        return max(int(min(rooms)), 0)

    def _ask_in_turn(self, camera: str, own: visits.Counts, room: int) -> Iterator[bool]:
        store, embedder = self._store, self._namer.embedder or ""
        if not (bursts := visits.askable(store, camera, embedder)):
            return
        sample = self._rng.permutation(bursts)[:_SAMPLE].tolist()
        pool = visits.numbered(store, bursts[-_NEWEST:] + sample)
        pending = unpack([row.vector or "" for row in visits.pending(store, embedder, _PENDING)])
        vectors, strategy = unpack([row.vector or "" for row in pool]), self._settings.strategy
        picks = self._namer.model.pick(vectors, room, pending, strategy, self._rng)
        passes_a_turn = (own.ever + len(picks)) // CHECK_EVERY > own.ever // CHECK_EVERY
        check = None
        if passes_a_turn or not (picks or own.checks_today):
            check = self._draw([row for row in pool if row.burst in sample])
        if check:  # With a value like any other's, so that it is not told apart or left for last.
            value = max((value for _, value in picks), default=0.5) * self._rng.uniform(0.5, 1)
            yield self._post(check, value, *visits.naming_of(check).species)
        for index, value in picks:
            if pool[index] is not check:
                yield self._post(pool[index], value)

    def _draw(self, sample: list[Visit]) -> Visit | None:
        """A species at random, so that rare ones are checked too, then any visit of that name."""
        named = defaultdict(list)
        for visit in sample:
            for species in visits.naming_of(visit).species:
                named[species].append(visit)
        if not named:
            return None
        group = list(named.values())[self._rng.integers(len(named))]
        return group[self._rng.integers(len(group))]

    def _post(self, visit: Visit, value: float, check: str | None = None) -> bool:
        store, question_id = self._store, new_id()
        best, *others = visits.frames_of(visit)
        frame = frames.numbered(store, best)
        likeliest = self._namer.model.suggest(unpack([visit.vector or ""])[0])
        question = describe(store.db, frame) | {
            "id": question_id,
            "value": round(value, 4),
            "expires_in_s": round(self._lifetime),
            "suggestions": {name: name for name in likeliest},
            "check": check,
        }
        posted = self._gate.post_question(frame, VisitQuestion.model_validate(question))
        visits.add_question(store, question_id, best, visit.camera, posted, check is not None)
        if posted and others:
            previews.add_transfer(store, others[0], original=False)
        return posted
