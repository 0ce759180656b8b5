"""Sends the picture of a wanted animal ahead of all else, so that the hub can alert with it."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from wildsift.core.bursts import seconds
from wildsift.core.events import GAP_MINUTES
from wildsift.core.sightings import UNNAMED, Sighting, best_of, sightings_in
from wildsift.core.terms import DAY
from wildsift.core.watchlist import Reason, Watchlist, quota_of
from wildsift.mqtt.messages import MAX_PAYLOAD_BYTES
from wildsift.station.db import reports
from wildsift.station.db.records import LabelledFrame, as_record, labelled
from wildsift.station.db.store import Rank, Store
from wildsift.station.ingest.frames import DRAFT_S
from wildsift.station.uplink.budget import Budget
from wildsift.station.uplink.gate import Gate
from wildsift.station.uplink.reports import BATCH, Reports

# Pictures stop at this share of the day's bytes, so that a herd leaves room for a lynx.
_SHARES: dict[Reason, float] = {"chosen": 0.95, "new": 0.85, "any": 0.5}
_MOST_WAITING = 12  # Messages. Days without a link must not pile up a day's bytes.
_REMEMBERED = 200
_GAP_S, _HOUR = 60 * GAP_MINUTES, 3600.0


class Visit(NamedTuple):
    camera: str
    species: str
    first: float  # On the camera's clock.
    last: float
    quota: str
    sent: float


def watchlist_of(store: Store) -> Watchlist:
    return Watchlist.model_validate(store.recall("watchlist", {}))


class WantedAnimals:
    """Looks at records before they are reported. A visit sends one picture, through the gate."""

    def __init__(self, store: Store, gate: Gate, sender: Reports, budget: Budget) -> None:
        self._store, self._gate, self._reports, self._budget = store, gate, sender, budget
        self._changes = -1

    def post(self) -> None:
        store = self._store
        if self._changes == store.changes or not (watchlist := watchlist_of(store)).active:
            return
        now = store.clock()
        changed = reports.newest_unreported(store, now - DAY, now - DRAFT_S, BATCH)
        for _, members in groupby(sorted(changed, key=attrgetter("burst")), attrgetter("burst")):
            burst = list(members)
            for seen in sightings_in(as_record(store.db, frame) for frame in burst):
                if seen.species and (reason := self._reason(watchlist, seen)):
                    own = [frame for frame in burst if seen.burst in (str(frame.burst), frame.id)]
                    self._post(own, seen, reason, watchlist.per_hour)
        self._changes = store.changes

    def _reason(self, watchlist: Watchlist, seen: Sighting) -> Reason | None:
        """Only the hub knows what was here before the watchlist, so "new" errs towards sending."""
        name, known = seen.species or UNNAMED, self._store.recall("species seen", [])
        if is_new := name not in known:
            self._store.remember("species seen", [*known, name])
        return watchlist.reason(name, lambda: is_new)

    def _post(self, burst: list[LabelledFrame], seen: Sighting, reason: Reason, most: int) -> None:
        store, name, start = self._store, seen.species or UNNAMED, seconds(seen.time)
        quota, now = quota_of(reason, name), store.clock()
        visit = Visit(seen.camera, name, start, start + seen.length_s, quota, now)
        visits = [Visit(*one) for one in store.recall("wanted visits", []) if one[-1] > now - DAY]
        if (index := _continued(visits, visit)) is not None:
            known = visits[index]
            first, last = min(known.first, visit.first), max(known.last, visit.last)
            visits[index] = known._replace(first=first, last=last)
        elif sum(one.quota == quota and one.sent > now - _HOUR for one in visits) < most:
            if not self._send(burst, reason):
                return
            visits.append(visit)
        store.remember("wanted visits", visits[-_REMEMBERED:])

    def _send(self, burst: list[LabelledFrame], reason: Reason) -> bool:
        """Where the picture may not or cannot go, the records still do."""
        store, share = self._store, _SHARES[reason]
        if reports.waiting(store, Rank.ALERT) >= _MOST_WAITING or not self._budget.has_left(share):
            return False
        best = burst[best_of([as_record(store.db, frame) for frame in burst])]
        allowed = self._gate.allows(best)
        burst = [labelled(store.db, frame.n) for frame in burst]  # With what the detector found.
        self._reports.post_at_once(burst)
        if not any(seen.species for seen in sightings_in(as_record(store.db, f) for f in burst)):
            return False
        if allowed and self._budget.has_left(share, MAX_PAYLOAD_BYTES):
            self._gate.post_preview(best, Rank.ALERT)
        return True


def _continued(visits: list[Visit], new: Visit) -> int | None:
    """Of the visit that this is a part of."""
    for index, one in enumerate(visits):
        near = one.first - _GAP_S <= new.last and new.first <= one.last + _GAP_S
        # A visit is often reported before it is named.
        alike = one.species == new.species or (
            new.quota == "any" and UNNAMED in (one.species, new.species)
        )
        if one.camera == new.camera and near and alike:
            return index
    return None
