"""Messages wait here, in the sender's own database, until the other end acknowledges them.

A broker's PUBACK proves nothing: it is also sent for messages that the broker drops.
"""

import sqlite3
from collections.abc import Callable, Iterable

from wildsift.core.terms import DAY
from wildsift.mqtt.client import Link
from wildsift.mqtt.messages import MAX_PAYLOAD_BYTES, Message
from wildsift.mqtt.topics import Direction, topic

FIRST_RESEND_S = 30.0


class Outbox:
    """Every method writes within the caller's transaction."""

    def __init__(self, db: sqlite3.Connection, direction: Direction) -> None:
        self._db = db
        self._direction: Direction = direction

    def put(self, station: str, message: Message, rank: int = 0) -> None:
        """Queue a message that has an id. Lower ranks go first."""
        payload = message.payload
        if len(payload) > MAX_PAYLOAD_BYTES:  # A broker's refusal would block all behind it.
            raise ValueError(f"{message.subject} has {len(payload)} bytes")
        self._db.execute(
            "INSERT OR REPLACE INTO outbox (station, id, subject, rank, payload)"
            " VALUES (?, ?, ?, ?, ?)",
            (station, message.id, message.subject, rank, payload),
        )

    def remove(self, station: str, ids: Iterable[str]) -> None:
        self._db.executemany(
            "DELETE FROM outbox WHERE station = ? AND id = ?", ((station, id_) for id_ in ids)
        )

    def holds(self, station: str, id_: str | None) -> bool:
        query = "SELECT 1 FROM outbox WHERE station = ? AND id = ?"
        return self._db.execute(query, (station, id_)).fetchone() is not None

    def subjects(self, station: str) -> set[str]:
        query = "SELECT DISTINCT subject FROM outbox WHERE station = ?"
        return {subject for (subject,) in self._db.execute(query, (station,))}

    def hurry(self, station: str) -> None:
        """The other end is back: send everything again now."""
        self._db.execute(
            "UPDATE outbox SET due = 0, tries = 0 WHERE station = ? AND tries > 0", (station,)
        )

    def send(
        self, link: Link, now: float, spend: Callable[[int, int], bool] = lambda size, rank: True
    ) -> None:
        """Publish what is due, while the link has room and `spend` grants the bytes."""
        # A due time over a day ahead means that the clock was set back.
        due = self._db.execute(
            "SELECT rowid, * FROM outbox WHERE rowid IN (SELECT rowid FROM outbox"
            " WHERE due <= ? OR due > ? ORDER BY rank, tries, rowid LIMIT ?)"
            " ORDER BY rank, tries, rowid",
            (now, now + DAY, link.room),
        ).fetchall()
        for row in due:
            name = topic(row["station"], self._direction, row["subject"])
            if not spend(len(name) + len(row["payload"]), row["rank"]):
                return
            wait = min(FIRST_RESEND_S * 4 ** min(row["tries"], 10), DAY)
            self._db.execute(
                "UPDATE outbox SET tries = tries + 1, due = ? WHERE rowid = ?",
                (now + wait, row["rowid"]),
            )
            link.publish(name, row["payload"])
