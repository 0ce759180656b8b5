"""The day's bytes on a metered link, in both directions and with their wrapping."""

from wildsift.core.terms import DAY
from wildsift.station.db.store import Rank, Store

# Estimates of what MQTT, TLS and TCP add, on the generous side.
MESSAGE_OVERHEAD = 300  # Headers, the broker's PUBACK and TCP's acknowledgements.
PACKET_OVERHEAD = 1.08
CONNECTION_BYTES = 8000
KEEPALIVE_BYTES = 300

# Each rank stops at this share of the day's bytes, which leaves the rest to those above it.
_SHARES: dict[int, float] = {
    Rank.ALERT: 1.0,
    Rank.REPORT: 1.0,
    Rank.QUESTION: 0.85,
    Rank.PREVIEW: 0.7,
    Rank.ORIGINAL: 0.7,
}
_RECORDS_SHARE = 0.75
# Records stop once they alone have used this share, and fetched pictures once all but records
# have. So neither starves the other, whichever comes first.
_OWN_SHARE = 0.5


class Budget:
    """Counts the bytes of each 24 hours, and says whether a message still fits."""

    def __init__(self, store: Store) -> None:
        self.limit: float | None = None
        self._store = store
        self._day_began: float
        self._spent: float
        self._day_began, self._spent = store.recall("budget", (store.clock(), 0.0))
        self._on_records: float = store.recall("budget for records", 0.0)

    @property
    def spent(self) -> float:
        if (elapsed := self._store.clock() - self._day_began) >= DAY:
            self._day_began += elapsed - elapsed % DAY
            self._spent = self._on_records = 0.0
        return self._spent

    def has_left(self, share: float, size: float = 0) -> bool:
        """Whether `size` more bytes stay within this share of the day's limit."""
        return self.limit is None or self.spent + size <= share * self.limit

    def has_left_for_records(self) -> bool:
        if self.limit is None:
            return True
        return self.has_left(_RECORDS_SHARE) and self._on_records <= _OWN_SHARE * self.limit

    def note_records(self, size: int) -> None:
        """A message of records is posted. Like any other, it is charged when it is sent."""
        self._on_records += _on_the_wire(size)

    def charge(self, size: float) -> None:
        self._spent = self.spent + size

    def count(self, size: int) -> None:
        """Charge a message that cannot be held back."""
        self.charge(_on_the_wire(size))

    def spend(self, size: int, rank: int) -> bool:
        """Charge a message if its rank may still send today."""
        cost = _on_the_wire(size)
        allowed = self.has_left(_SHARES[rank], cost)
        if rank in (Rank.PREVIEW, Rank.ORIGINAL):
            allowed &= self.has_left(_OWN_SHARE, cost - self._on_records)
        if allowed:
            self.count(size)
        return allowed

    def save(self) -> None:
        self._store.remember("budget", (self._day_began, self._spent))
        self._store.remember("budget for records", self._on_records)


def _on_the_wire(size: int) -> float:
    return size * PACKET_OVERHEAD + MESSAGE_OVERHEAD
