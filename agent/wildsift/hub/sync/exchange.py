"""The thread that trades messages with all stations."""

import logging
import secrets
import sqlite3
import threading
import time
from contextlib import ExitStack

from wildsift.core.errors import WildsiftError
from wildsift.hub.access.broker import broker_for, lacks_broker
from wildsift.hub.access.enrolment import own_address, revoked_stations
from wildsift.hub.db import questions, stations
from wildsift.hub.db.store import Store
from wildsift.hub.settings import HubSettings
from wildsift.hub.sync.inbox import Inbox
from wildsift.mqtt.client import Link
from wildsift.mqtt.outbox import Outbox
from wildsift.mqtt.topics import topic

log = logging.getLogger(__name__)

NO_BROKER = (
    "There is no broker yet. `wildsift hub enroll NAME --host HOST` sets one up,"
    " or give your own with --broker."
)
_TICK_S = 1.0
_STUCK_S = 60.0
_HEAD_START_S = 0.5  # For the hub's own Mosquitto, or every start would log a failure to connect.


class Exchange:
    """Receives from all stations and sends their outbox, with one transaction a turn."""

    def __init__(self, store: Store, settings: HubSettings) -> None:
        self._store = store
        self._inbox = Inbox(settings.storage)
        self._idle = lacks_broker(settings)
        self._head_start_s = _HEAD_START_S if own_address(settings) else 0
        self._revoked: set[str] | None = None
        self._disk_problem: str | None = None
        self._turned = time.monotonic()
        # Whoever guessed the client id could throw the hub off the broker.
        client_id = f"hub-{secrets.token_hex(9)}"
        self.link = Link(broker_for(settings), client_id, topic("+", "up", "#"), store.wake)

    @property
    def problem(self) -> str | None:
        """Why the hub hears nothing from its stations."""
        return self._disk_problem or (NO_BROKER if self._idle else self.link.problem)

    @property
    def working(self) -> bool:
        return time.monotonic() - self._turned < _STUCK_S

    def run(self, stop: threading.Event) -> None:
        with ExitStack() as stack:
            if self._idle:
                log.warning(NO_BROKER)
            else:
                stop.wait(self._head_start_s)
                self.link.start()
                stack.callback(self.link.stop)
            while not stop.is_set():
                if not (self._idle or self.link.alive):
                    raise WildsiftError("The MQTT thread has ended. Start the hub again.")
                self._turn()
                self._store.wake.wait(_TICK_S)
                self._store.wake.clear()

    def _turn(self) -> None:
        self._turned = time.monotonic()
        try:
            self._step(time.time())
            self._disk_problem = None
        except (sqlite3.OperationalError, OSError) as error:
            # Nothing was acknowledged, so the stations will send it all again.
            if not self._disk_problem:
                self._disk_problem = f"The hub cannot save: {error}. Check its disk."
                log.error(self._disk_problem)

    def _step(self, now: float) -> None:
        batch = list(self.link.receive())
        revoked = revoked_stations(self._store.state)
        with self._store.writing() as db:
            if revoked != self._revoked:
                stations.set_revoked(db, revoked)
            receipts = self._inbox.apply(db, batch, now)
            questions.pass_time(db, now)
            Outbox(db, "down").send(self.link, now)
        self._revoked = revoked

        for station, receipt in receipts.items():  # Only now is it all on disk.
            for message in receipt.replies(self._store.id):
                self.link.publish(topic(station, "down", message.subject), message.payload)
