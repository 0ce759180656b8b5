"""The station's half of catching up after either end was restored from a backup.

Each end stamps what it sent with the serial of the acknowledgement. After a start, the other end
says which serial its database has reached, and whatever bears a later stamp is sent again.
"""

from wildsift.core.terms import DAY
from wildsift.mqtt.messages import Ack, Checkpoint, new_id
from wildsift.station.db import reports
from wildsift.station.db.store import Store
from wildsift.station.questions.open_questions import OpenQuestions
from wildsift.station.uplink.identity import instance_id
from wildsift.station.uplink.reports import Reports

# Without a word from the hub, deleting waits this long after a start, and once for a day.
START_WAIT_S = 300.0
_UNSTAMPED = 1  # Acknowledged by a hub that gives no serial.

_UNCONFIRMED = "Deletes nothing until the hub confirms that it has all labels, or for a day."
_SHARED = (
    "Another station uses the name {name}, so labels may reach the wrong one and nothing is"
    " deleted. Give each its own name."
)


class CatchUp:
    """Trades checkpoints with the hub, and holds deletion back until the station has caught up."""

    def __init__(self, store: Store, sender: Reports, open_questions: OpenQuestions) -> None:
        self._store, self._reports, self._open_questions = store, sender, open_questions
        self._run, self._instance, self._started_at = new_id(), instance_id(store), store.clock()
        if not store.recall("unconfirmed"):
            store.remember("unconfirmed", (store.recall("version", 0), store.clock()))

    def checkpoint(self) -> Checkpoint:
        store = self._store
        return Checkpoint(
            instance=self._instance,
            run=self._run,
            serial=store.recall("version", 0),
            since=store.recall("unconfirmed", [None])[0],
            caught_up=None if reports.any_lost(store) else store.recall("hub run"),
        )

    def hear(self, hub: Checkpoint) -> None:
        store = self._store
        # Versions then keep rising also on a restored station whose clock is behind.
        store.remember("version", max(store.recall("version", 0), hub.serial))
        store.remember("name shared", store.station if hub.name_shared else None)
        if hub.caught_up == self._run:
            store.forget("unconfirmed")
        if hub.since is not None and hub.run != store.recall("hub run"):
            self.send_again(hub.since)
        store.remember("hub run", hub.run)

    def send_again(self, since: int) -> None:
        """Report once more all that was acknowledged after this serial."""
        reports.mark_lost(self._store, since)
        if self._store.recall("model acknowledged", _UNSTAMPED) > since:
            self._reports.repeat_models()
        self._reports.hurry()
        self._open_questions.repeat_open(since)

    def settle(self, ack: Ack) -> None:
        """Take acknowledged messages out of the outbox, and stamp what they carried."""
        store, ids = self._store, [*ack.ids, *ack.refused]
        reports.stamp(store, ids, ack.checkpoint.serial if ack.checkpoint else _UNSTAMPED)
        store.outbox.remove(store.station, ids)

    def allows_deleting(self) -> bool:
        """Not while the hub may hold a label, restore or pause that this database lacks."""
        store, now = self._store, self._store.clock()
        shared = store.recall("name shared") == store.station
        store.hold("name shared", _SHARED.format(name=store.station) if shared else None)
        unconfirmed = store.recall("hub") and store.recall("unconfirmed")
        starting = now < self._started_at + START_WAIT_S
        waiting = unconfirmed and (starting or now < unconfirmed[1] + DAY)
        store.alert("unconfirmed", _UNCONFIRMED if waiting and not starting else None)
        return not waiting
