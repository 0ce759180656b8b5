"""A question's life: it is posted with its pictures, then answered or given up."""

import json
import sqlite3
from collections.abc import Callable
from typing import get_args

from wildsift.core.terms import DAY
from wildsift.mqtt.messages import Media, Part, Question, new_id
from wildsift.station.db.records import describe
from wildsift.station.db.store import Rank, Store
from wildsift.station.questions.previews import Previews


class OpenQuestions:
    def __init__(
        self,
        store: Store,
        previews: Previews,
        expire_days: float,
        suggest: Callable[[sqlite3.Row], dict[str, str]],
    ) -> None:
        self._store = store
        self._previews = previews
        self._lifetime = expire_days * DAY
        self._suggest = suggest

    def ask(self, n: int, value: float, recheck: int | None = None) -> str | None:
        """Ask about frame `n` and return the question's id; None if it cannot be shown."""
        store, question_id = self._store, new_id()
        frame = store.rows("SELECT * FROM frames WHERE n = ?", n)[0]
        if not self._post(frame, question_id, store.clock(), value, recheck):
            return None
        store.write(
            "INSERT INTO questions (id, n, camera, asked_at, value, recheck)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            *(question_id, n, frame["camera"], store.clock(), value, recheck),
        )
        store.unsettle(frame["burst"])
        return question_id

    def repeat_open(self, since: int) -> None:
        """Post again the open questions that the hub acknowledged after this serial."""
        for row in self._store.rows(
            "SELECT * FROM questions WHERE open AND acknowledged > ?", since
        ):
            frame = self._store.rows("SELECT * FROM frames WHERE n = ?", row["n"])[0]
            self._post(frame, row["id"], row["asked_at"], row["value"], row["recheck"])

    def close(self, frame: sqlite3.Row) -> None:
        """Stop asking about a frame, and stop sending its pictures."""
        store = self._store
        closed = store.rows(
            "UPDATE questions SET open = 0 WHERE n = ? AND open RETURNING id", frame["n"]
        )
        if closed:
            media = [Media(frame["id"], part, b"").id for part in get_args(Part)]
            store.outbox.remove(store.station, [row["id"] for row in closed] + media)
            store.unsettle(frame["burst"])

    def expire(self) -> None:
        """An answer that comes later still counts."""
        for frame in self._store.rows(
            "SELECT frames.* FROM questions JOIN frames USING (n) WHERE open AND asked_at <= ?",
            self._store.clock() - self._lifetime,
        ):
            self.close(frame)

    def _post(
        self,
        frame: sqlite3.Row,
        question_id: str,
        asked_at: float,
        value: float,
        recheck: int | None,
    ) -> bool:
        store = self._store
        parts, comparison = self._previews.for_question(frame)
        if not parts:
            return False
        question = describe(store.db, frame) | {
            "id": question_id,
            "value": round(value, 4),
            "expires_in_s": round(asked_at + self._lifetime - store.clock()),
            "parts": list(parts),
            "focus": json.loads(frame["focus"] or "null"),
            "comparison": comparison,
            "suggestions": self._suggest(frame),
            "recheck": recheck,
        }
        store.post(Question.model_validate(question), Rank.QUESTION)
        for part, data in parts.items():
            store.post(Media(frame["id"], part, data), Rank.QUESTION)
        return True
