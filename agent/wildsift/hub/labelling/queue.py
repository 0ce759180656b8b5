"""One queue for the whole fleet, from which no two people get the same frame."""

import sqlite3
import threading
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from wildsift.core.terms import DAY
from wildsift.hub.db.store import Database

CLAIM_S = 300.0  # An open page renews its claims; a closed one's run out.
BASE_VALUE = 0.25  # So a station with the best questions gets at most five times another's turns.
FAIR_OVER_S = DAY / 2


class Claim(NamedTuple):
    holder: str
    station: str
    until: float


def waiting(db: Database, station: str | None = None) -> int:
    query = "SELECT total(waiting) FROM stations WHERE ?1 IS NULL OR name = ?1"
    return int(db.execute(query, (station,)).fetchone()[0])


class Queue:
    """A station's turn comes by its best question's value, divided by the turns it has had."""

    def __init__(self) -> None:
        self._claims: dict[int, Claim] = {}
        self._lock = threading.Lock()

    def take(
        self,
        db: Database,
        holder: str,
        held: Sequence[sqlite3.Row],
        count: int,
        now: float,
        station: str | None = None,
    ) -> tuple[list[sqlite3.Row], list[int]]:
        """Those of `held` that are still the holder's, and the ids of up to `count` more frames.

        The holder's other claims are given up.
        """
        with self._lock:
            self._claims = {
                frame_id: claim
                for frame_id, claim in self._claims.items()
                if claim.until > now and claim.holder != holder
            }
            is_open = "SELECT 1 FROM questions WHERE frame_id = ? AND open"
            kept = [
                frame
                for frame in held
                if frame["id"] not in self._claims
                and not frame["private"]
                and db.execute(is_open, (frame["id"],)).fetchone()
            ]
            for frame in kept:
                self._claims[frame["id"]] = Claim(holder, frame["station"], now + CLAIM_S)
            return kept, self._claim_next(db, holder, count, now, station) if count else []

    def _claim_next(
        self, db: Database, holder: str, count: int, now: float, station: str | None
    ) -> list[int]:
        recent = "SELECT station, count(*) FROM labels WHERE at > ? GROUP BY station"
        turns = Counter(dict(map(tuple, db.execute(recent, (now - FAIR_OVER_S,)))))
        turns.update(claim.station for claim in self._claims.values())

        def best(column: str) -> str:
            return (
                f"(SELECT {column} FROM questions WHERE station = name AND open AND ready = 0"
                f" AND frame_id NOT IN ({','.join(map(str, self._claims))})"
                " ORDER BY value DESC LIMIT 1)"
            )

        def offers(only: str | None) -> dict[str, float | None]:
            query = f"SELECT name, {best('value')} FROM stations WHERE ?1 IS NULL OR name = ?1"
            return dict(map(tuple, db.execute(query, (only,))))

        values, taken = offers(station), list[int]()
        while len(taken) < count:
            priority = {
                name: (value + BASE_VALUE) / (turns[name] + 1)
                for name, value in values.items()
                if value is not None
            }
            if not priority:
                break
            name = max(priority, key=priority.__getitem__)
            query = f"SELECT {best('frame_id')} FROM stations WHERE name = ?"
            if (frame_id := db.execute(query, (name,)).fetchone()[0]) is not None:
                self._claims[frame_id] = Claim(holder, name, now + CLAIM_S)
                taken.append(frame_id)
                turns[name] += 1
            values |= offers(name)
        return taken
