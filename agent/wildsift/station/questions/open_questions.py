"""A question's life: it is posted with its pictures, then answered or given up."""

from collections.abc import Callable

from wildsift.core.terms import DAY, Medium
from wildsift.mqtt.messages import Question, new_id
from wildsift.station.db import frames, questions
from wildsift.station.db.frames import Frame
from wildsift.station.db.records import describe
from wildsift.station.db.store import Store
from wildsift.station.ingest.frames import focus_of
from wildsift.station.uplink.gate import Gate


class OpenQuestions:
    """The questions that wait for an answer. Their bursts stay in the folder meanwhile."""

    def __init__(
        self,
        store: Store,
        gate: Gate,
        expire_days: float,
        suggest: Callable[[Frame], dict[str, str]],
    ) -> None:
        self._store = store
        self._gate = gate
        self._lifetime = expire_days * DAY
        self._suggest = suggest

    def can_ask(self, medium: Medium) -> bool:
        return not self._gate.is_shut(medium)

    def ask(self, n: int, value: float, recheck: int | None = None) -> bool:
        """False if the frame cannot or may not be shown."""
        store, question_id = self._store, new_id()
        frame = frames.numbered(store, n)
        if posted := self._post(frame, question_id, store.clock(), value, recheck):
            questions.add(store, question_id, frame, value, recheck)
            store.unsettle(frame.burst)
        return posted

    def repeat_open(self, since: int) -> None:
        """Post again the open questions that the hub acknowledged after this serial."""
        for asked in questions.acknowledged_after(self._store, since):
            frame = frames.numbered(self._store, asked.n)
            self._post(frame, asked.id, asked.asked_at, asked.value, asked.recheck)

    def close(self, frame: Frame) -> None:
        """Stop asking about a frame, and stop sending its pictures."""
        store = self._store
        if closed := questions.close(store, frame.n):
            store.outbox.remove(store.station, closed)
            self._gate.withdraw_parts(frame)
            store.unsettle(frame.burst)

    def withdraw_burst(self, burst: int) -> None:
        for frame in frames.of_burst(self._store, burst):
            self.close(frame)
            self._gate.withdraw(frame)

    def expire(self) -> None:
        """An answer that comes later still counts."""
        for frame in questions.open_since(self._store, self._store.clock() - self._lifetime):
            self.close(frame)

    def _post(
        self, frame: Frame, question_id: str, asked_at: float, value: float, recheck: int | None
    ) -> bool:
        question = describe(self._store.db, frame) | {
            "id": question_id,
            "value": round(value, 4),
            "expires_in_s": round(asked_at + self._lifetime - self._store.clock()),
            "focus": focus_of(frame),
            "suggestions": self._suggest(frame),
            "recheck": recheck,
        }
        return self._gate.post_question(frame, Question.model_validate(question))
