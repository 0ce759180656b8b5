"""Carries messages between the station and its broker, within the day's bytes."""

import contextlib
import threading
import time

from pydantic import ValidationError

from wildsift.mqtt.client import KEEPALIVE_S, WINDOW, Incoming, Link
from wildsift.mqtt.messages import (
    Ack,
    Controls,
    Health,
    Hello,
    Json,
    MalformedError,
    new_id,
    parse_down,
)
from wildsift.mqtt.settings import BrokerSettings
from wildsift.mqtt.topics import topic
from wildsift.station.db.store import Store
from wildsift.station.station import Station
from wildsift.station.uplink.budget import CONNECTION_BYTES, KEEPALIVE_BYTES, Budget
from wildsift.station.uplink.health import unfinished
from wildsift.station.uplink.identity import client_id

HEARTBEAT_S = 3600.0
# A hub greets each connection by asking for everything, so what is sent before would go twice.
GREETING_S = 10.0
METERED_WINDOW = 4  # Even at 5 kB/s these arrive before they are due to be sent again.
# A hub that has been away sends its whole outbox at once; no hub needs more than this.
MESSAGES_PER_S = 100
MESSAGE_BURST = 5000
_CHECK_S = 5.0
_BATCH = 50  # Their acknowledgement must fit one message.


class Uplink:
    """The station's MQTT connection, with its flood limit and its health messages."""

    def __init__(self, broker: BrokerSettings, store: Store, wake: threading.Event) -> None:
        self._name = store.station
        with store.transaction():
            client = client_id(store)
        self._farewell = self._topic(Health.subject), b'{"online":false}'
        subscription = topic(self._name, "down", "#")
        self.link = Link(broker, client, subscription, wake, self._farewell)
        self._inbox: list[Incoming] = []  # Kept until committed, since not every sender resends.
        self._allowance = float(MESSAGE_BURST)
        self._looked_at = time.monotonic()
        self._connections = self._handshakes = self._resent_bytes = 0
        self._send_from = 0.0
        self._saved_at = time.monotonic()
        self._session = ""
        self._urgent: tuple[list[str], Controls | None] = [], None
        self._health_at = float("-inf")
        self._changes = -1
        self._unfinished: set[str] = set()
        self._checked = float("-inf"), -1

    def receive(self, station: Station) -> bool:
        """Apply some of the messages that have come. True if more wait."""
        elapsed, self._looked_at = time.monotonic() - self._looked_at, time.monotonic()
        self._allowance = min(self._allowance + elapsed * MESSAGES_PER_S, MESSAGE_BURST)
        self._charge_upkeep(station.budget, elapsed)
        dropped = 0
        for incoming in self.link.receive():
            station.budget.count(len(incoming.subject) + len(incoming.payload))
            if self._allowance >= 1 and len(self._inbox) < MESSAGE_BURST:
                self._allowance -= 1
                self._inbox.append(incoming)
            else:
                dropped += 1
        if dropped or self._allowance == MESSAGE_BURST:
            text = f"Over {MESSAGES_PER_S} messages a second come in, and the rest are refused."
            station.store.alert("flood", text if dropped else None)
        if self._inbox:
            self._apply(station)
        return bool(self._inbox)

    def send(self, station: Station) -> None:
        store = station.store
        with store.transaction():
            changes = store.changes
            self.link.window = METERED_WINDOW if station.budget.limit else WINDOW
            greeted = time.monotonic() >= self._send_from or not station.budget.limit
            if greeted and self._connections == self.link.connections:
                store.outbox.send(self.link, store.clock(), station.budget.spend)
            if store.changes != changes or time.monotonic() > self._saved_at + HEARTBEAT_S:
                station.budget.save()
                self._saved_at = time.monotonic()

    def tell_health(self, station: Station) -> None:
        """It only reads the database, so it also gets out when the disk is full."""
        store, budget, now = station.store, station.budget, time.monotonic()
        store.alert("broker", self.link.problem, logged=True)
        if not self.link.connected:
            return
        if reconnected := self._connections != self.link.connections:
            self._begin_session()
        # Counts change with every frame, which is not worth a metered link's bytes.
        urgent = list(store.alerts.values()), station.controls
        pause: float = 600 if budget.limit else 2
        if urgent != self._urgent:
            pause = min(pause, 2 if urgent[1] != self._urgent[1] else 30)
        elif self._changes == store.changes:
            pause = HEARTBEAT_S
        if not budget.has_left(1.0) and urgent[1] == self._urgent[1]:
            pause = HEARTBEAT_S  # Even then the hub must be able to tell silence from death.
        if reconnected or now >= self._health_at + pause or self._has_finished(station, now):
            facts = {"session": self._session, "bytes_today": round(budget.spent)}
            self._publish(station, health := station.health().model_copy(update=facts), retain=True)
            self._unfinished = unfinished(health)
            self._health_at, self._urgent, self._changes = now, urgent, store.changes

    def stop(self) -> None:
        """A clean disconnect fires no will."""
        self.link.publish(*self._farewell, retain=True)
        self.link.stop()

    def _has_finished(self, station: Station, now: float) -> bool:
        """Whether work that the hub was last told of is done, which is worth telling at once."""
        checked_at, changes = self._checked
        if not self._unfinished or now < checked_at + _CHECK_S or changes == station.store.changes:
            return False
        self._checked = now, station.store.changes
        return station.budget.has_left(1.0) and not self._unfinished <= unfinished(station.health())

    def _charge_upkeep(self, budget: Budget, elapsed: float) -> None:
        link = self.link
        handshakes, resent = link.handshakes, link.resent_bytes
        budget.charge(CONNECTION_BYTES * (handshakes - self._handshakes))
        budget.charge(resent - self._resent_bytes)
        budget.charge(link.connected * elapsed / KEEPALIVE_S * KEEPALIVE_BYTES)
        self._handshakes, self._resent_bytes = handshakes, resent
        link.spare_bytes(not budget.has_left(1.0))

    def _begin_session(self) -> None:
        self._connections = self.link.connections
        self._session, self._send_from = new_id(), time.monotonic() + GREETING_S

    def _apply(self, station: Station) -> None:
        batch, messages, refused = self._inbox[:_BATCH], [], {}
        with station.store.transaction():
            station.budget.save()
            for incoming in batch:
                try:
                    messages.append(parse_down(incoming.subject, incoming.payload))
                except MalformedError as error:
                    station.store.record_problem(f"Refused a malformed message: {error}")
                    with contextlib.suppress(ValidationError):
                        if message_id := Json.model_validate_json(incoming.payload).id:
                            refused[message_id] = str(error)[:200]
        ack = station.receive(messages)
        del self._inbox[: len(batch)]
        if any(isinstance(message, Hello) for message in messages):
            self._send_from = 0.0
        ack.refused |= refused
        if ack.ids or ack.refused:
            self._publish(station, ack)

    def _publish(self, station: Station, message: Ack | Health, retain: bool = False) -> None:
        station.budget.count(len(message.payload))
        self.link.publish(self._topic(message.subject), message.payload, retain=retain)

    def _topic(self, subject: str) -> str:
        return topic(self._name, "up", subject)
