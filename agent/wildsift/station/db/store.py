"""The station's one writing connection, with what every part of the station needs of it."""

import contextlib
import enum
import json
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wildsift.mqtt.messages import Message
from wildsift.mqtt.outbox import Outbox
from wildsift.station.clock import Clock, SteadyClock
from wildsift.station.db.schema import FILE, MIGRATIONS
from wildsift.station.db.status import read_fact
from wildsift.system.database import open_database
from wildsift.system.folders import readable

log = logging.getLogger(__name__)

MAX_PROBLEMS = 1000


class Rank(enum.IntEnum):
    """What goes out first."""

    ALERT = -1
    REPORT = 0
    QUESTION = 1
    PREVIEW = 2
    ORIGINAL = 3


def calendar_time() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Store:
    """station.db, its clock, its outbox and the alerts in force. Queries are for this package."""

    def __init__(self, state: Path, station: str, clock: Clock | None = None) -> None:
        self.db = open_database(state / FILE, MIGRATIONS)
        # Debian's SQLite zeroes what is deleted, which would write all old features once more.
        self.db.execute("PRAGMA secure_delete = OFF")
        self.state = state
        self.station = station
        self.outbox = Outbox(self.db, "up")
        self.clock = clock or SteadyClock(*self.recall("clock", (0.0, None)))
        with self.db:  # What waits for the hub follows a station that was given another name.
            self.write("UPDATE outbox SET station = ?1 WHERE station != ?1", station)
        self.alerts: dict[str, str] = {}
        self.holds: set[str] = set()  # The alerts that stop all deletion.
        self.moved = Counter[str]()  # What became of how many files, until the log has said so.

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit on leaving. The clock is saved along, so no stored time is ever ahead of it."""
        changes = self.db.total_changes
        with self.db:
            if not self.db.in_transaction:  # Else each query would lock and unlock the file.
                self.db.execute("BEGIN IMMEDIATE")
            yield
            if self.db.total_changes != changes:
                self.remember("clock", (self.clock(), time.time()))

    @property
    def changes(self) -> int:
        """Rises with every row that is written."""
        return self.db.total_changes

    def close(self) -> None:
        self.db.close()

    def row(self, query: str, *values: object) -> Any:
        return self.db.execute(query, values).fetchone()

    def rows(self, query: str, *values: object) -> list[Any]:
        return self.db.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        row = self.row(query, *values)
        return row[0] if row else None

    def write(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self.db.execute(statement, values)

    def recall(self, key: str, default: Any = None) -> Any:
        return read_fact(self.db, key, default)

    def remember(self, key: str, value: object) -> None:
        """Store a fact, without touching the card if it is unchanged."""
        text = json.dumps(value)
        if text != self.value("SELECT value FROM facts WHERE key = ?", key):
            self.write("REPLACE INTO facts VALUES (?, ?)", key, text)

    def forget(self, key: str) -> None:
        self.write("DELETE FROM facts WHERE key = ?", key)

    def post(self, message: Message, rank: Rank) -> None:
        self.outbox.put(self.station, message, rank)

    def unsettle(self, burst: int) -> None:
        """Have a burst's verdicts decided again."""
        self.write("INSERT OR IGNORE INTO unsettled VALUES (?)", burst)

    def alert(self, key: str, text: str | None, logged: bool = False) -> None:
        """Raise, or clear with None, a condition that needs a person."""
        if text is None:
            self.alerts.pop(key, None)
        elif (text := readable(text)) != self.alerts.get(key):
            self.alerts[key] = text
            if not logged:
                log.warning("%s", text)

    def hold(self, key: str, text: str | None) -> None:
        """Raise, or clear with None, an alert under which nothing is deleted.

        Holds are not stored: whoever owns one raises it again at a start, before any deletion.
        """
        self.alert(key, text)
        if text is None:
            self.holds.discard(key)
        else:
            self.holds.add(key)

    def record_problem(self, text: str) -> None:
        """Note one bad file or message, for `wildsift status`."""
        text = readable(text)
        log.warning("%s", text)
        n = self.write("INSERT INTO problems VALUES (NULL, ?, ?)", calendar_time(), text).lastrowid
        self.write("DELETE FROM problems WHERE n <= ? - ?", n, MAX_PROBLEMS)
