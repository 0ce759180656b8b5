"""One queue for the whole fleet, from which no two people get the same frame."""

import heapq
import sqlite3
import threading
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from wildsift.hub.store import Database
from wildsift.terms import DAY

CLAIM_S = 300.0  # An open page renews its claims; a closed one's run out.
BASE_VALUE = 0.25  # So a station with the best questions gets at most five times another's turns.
FAIR_OVER_S = DAY / 2


class Claim(NamedTuple):
    holder: str
    station: str
    until: float


def waiting(db: Database, now: float, station: str | None = None) -> int:
    only = "AND station = :station" if station else ""
    query = f"SELECT count(*) FROM questions WHERE open AND ready <= :now {only}"
    return int(db.execute(query, {"now": now, "station": station}).fetchone()[0])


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
        recent = db.execute("SELECT station FROM labels WHERE at > ?", (now - FAIR_OVER_S,))
        turns = Counter(name for (name,) in recent)
        turns.update(claim.station for claim in self._claims.values())

        def best(name: str | None) -> list[tuple[float, int, str]]:
            rows = db.execute(
                "SELECT value, frame_id, name FROM stations JOIN questions ON frame_id = ("
                " SELECT frame_id FROM questions WHERE station = name AND open AND ready <= :now"
                f" AND frame_id NOT IN ({','.join(map(str, self._claims))})"
                f" ORDER BY value DESC LIMIT 1) {'WHERE name = :name' if name else ''}",
                {"now": now, "name": name},
            )
            return [(-(value + BASE_VALUE) / (turns[of] + 1), id_, of) for value, id_, of in rows]

        heap, taken = sorted(best(station)), list[int]()
        while heap and len(taken) < count:
            _, frame_id, name = heapq.heappop(heap)
            self._claims[frame_id] = Claim(holder, name, now + CLAIM_S)
            taken.append(frame_id)
            turns[name] += 1
            for entry in best(name):
                heapq.heappush(heap, entry)
        return taken
