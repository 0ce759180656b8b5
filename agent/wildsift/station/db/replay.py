"""What `replay` reads of its station: the unsent mail, and the fate of every frame."""

from typing import Protocol

from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store


class Fate(Frame, Protocol):
    asked: bool


def skip_syncing(store: Store) -> None:
    """For a scratch state, which need not survive a power cut."""
    store.write("PRAGMA synchronous = OFF")


def mail(store: Store) -> list[tuple[str, str, bytes]]:
    return [
        tuple(row) for row in store.rows("SELECT id, subject, payload FROM outbox ORDER BY rowid")
    ]


def fates(store: Store) -> list[Fate]:
    asked = "n IN (SELECT n FROM questions) AS asked"
    return store.rows(f"SELECT *, {asked} FROM frames WHERE burst NOT NULL")


def count_audits_and_rechecks(store: Store) -> tuple[int, int]:
    audits = store.value(
        "SELECT count(DISTINCT id) FROM questions JOIN audits USING (n)"
        " WHERE asked_at = drawn_at AND recheck IS NULL"
    )
    return audits, store.value("SELECT count(recheck) FROM questions")
