"""One queue for the whole fleet, from which no two people get the same frame or visit."""

from collections.abc import Iterable, Sequence
from itertools import islice

from wildsift.core.terms import DAY
from wildsift.hub.db import labels, questions
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.hub.labelling.claims import Claim, Claims

BASE_VALUE = 0.25  # So a station with the best questions gets at most five times another's turns.
FAIR_OVER_S = DAY / 2


class Queue:
    """A station's turn comes by its best question's value, divided by the turns it has had."""

    def __init__(self) -> None:
        self._frames, self._visits = Claims[int](), Claims[tuple[str, str]]()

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
        with self._frames.renewing(holder, now) as claims:
            kept = [
                frame
                for frame in held
                if frame.id not in claims and not frame.private and questions.is_open(db, frame.id)
            ]
            claims |= {frame.id: Claim(holder, frame.station, now) for frame in kept}
            return kept, _claim_next(db, claims, holder, count, now, station) if count else []

    def take_visits(
        self, holder: str, offers: Iterable[Frame], count: int, now: float
    ) -> list[Frame]:
        """The first visits that nobody else holds. The holder's earlier claims are given up."""
        with self._visits.renewing(holder, now) as claims:
            taken = []
            for frame in islice((f for f in offers if (f.station, f.burst) not in claims), count):
                claims[frame.station, frame.burst] = Claim(holder, frame.station, now)
                taken.append(frame)
            return taken

    def release(self, session: str) -> None:
        self._frames.release(session)
        self._visits.release(session)


def _claim_next(
    db: Database, claims: dict[int, Claim], holder: str, count: int, now: float, station: str | None
) -> list[int]:
    turns = labels.count_since(db, now - FAIR_OVER_S)
    turns.update(claim.station for claim in claims.values())
    offers, taken = questions.best(db, claims, station), list[int]()
    while offers and len(taken) < count:
        name = max(offers, key=lambda one: (offers[one][1] + BASE_VALUE) / (turns[one] + 1))
        frame_id, _ = offers.pop(name)
        claims[frame_id] = Claim(holder, name, now)
        taken.append(frame_id)
        turns[name] += 1
        offers |= questions.best(db, claims, name)
    return taken
