"""One queue for the whole fleet, from which no two people get the same frame."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from wildsift.core.terms import DAY
from wildsift.hub.db import labels, questions
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database

CLAIM_S = 300.0  # An open page renews its claims; a closed one's run out.
BASE_VALUE = 0.25  # So a station with the best questions gets at most five times another's turns.
FAIR_OVER_S = DAY / 2


class Claim(NamedTuple):
    holder: str
    station: str
    until: float


class Queue:
    """A station's turn comes by its best question's value, divided by the turns it has had."""

    def __init__(self) -> None:
        self._claims: dict[int, Claim] = {}
        self._lock = threading.Lock()

    def take(
        self,
        db: Database,
        holder: str,
        held: Sequence[Frame],
        count: int,
        now: float,
        station: str | None = None,
    ) -> tuple[list[Frame], list[int]]:
        """Those of `held` that are still the holder's, and the ids of up to `count` more frames.

        The holder's other claims are given up.
        """
        with self._lock:
            self._claims = {
                frame_id: claim
                for frame_id, claim in self._claims.items()
                if claim.until > now and claim.holder != holder
            }
            kept = [
                frame
                for frame in held
                if frame.id not in self._claims
                and not frame.private
                and questions.is_open(db, frame.id)
            ]
            for frame in kept:
                self._claims[frame.id] = Claim(holder, frame.station, now + CLAIM_S)
            return kept, self._claim_next(db, holder, count, now, station) if count else []

    def release(self, session: str) -> None:
        """Give up the claims of all its pages."""
        with self._lock:
            claims = self._claims.items()
            self._claims = {id_: one for id_, one in claims if not one.holder.startswith(session)}

    def _claim_next(
        self, db: Database, holder: str, count: int, now: float, station: str | None
    ) -> list[int]:
        turns = labels.count_since(db, now - FAIR_OVER_S)
        turns.update(claim.station for claim in self._claims.values())
        offers, taken = questions.best(db, self._claims, station), list[int]()
        while offers and len(taken) < count:
            name = max(offers, key=lambda one: (offers[one][1] + BASE_VALUE) / (turns[one] + 1))
            frame_id, _ = offers.pop(name)
            self._claims[frame_id] = Claim(holder, name, now + CLAIM_S)
            taken.append(frame_id)
            turns[name] += 1
            offers |= questions.best(db, self._claims, name)
        return taken
