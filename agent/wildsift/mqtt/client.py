"""The MQTT connection. It promises nothing: the outbox and acknowledgements do."""

import logging
import queue
import ssl
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from wildsift.core.errors import WildsiftError
from wildsift.mqtt.messages import MAX_MESSAGE_BYTES
from wildsift.mqtt.settings import BrokerSettings
from wildsift.mqtt.tls import cure_for, tls_context
from wildsift.mqtt.topics import parse_topic

log = logging.getLogger(__name__)

KEEPALIVE_S = 120
WINDOW = 20  # paho's own queue is unbounded and in memory, so it gets only this many.
INBOX = 500  # When this many wait, the network thread stops reading until there is room.


class Incoming(NamedTuple):
    station: str
    subject: str
    payload: bytes
    retained: bool


class Link:
    """Connects in the background, for ever, and sets `wake` when there is something to do."""

    def __init__(
        self,
        broker: BrokerSettings,
        client_id: str,
        subscription: str,
        wake: threading.Event,
        will: tuple[str, bytes] | None = None,
    ) -> None:
        self.connected = False  # True once subscribed, so that no reply can be missed.
        self.connections = 0
        self.handshakes = 0  # Refused ones too, as they cost the same bytes.
        self.resent_bytes = 0  # paho repeats what was under way when a connection broke.
        self.window = WINDOW
        self.problem: str | None = None  # Why it is not connected, with the cure.
        self._broker = broker
        self._subscription = subscription
        self._wake = wake
        self._inbox: queue.Queue[Incoming] = queue.Queue(INBOX)
        self._unconfirmed: deque[int] = deque()  # Sizes; a broker confirms in order.
        self._stopping = False
        self._thread: threading.Thread | None = None
        self._refused = self._thrifty = False
        self._waits: tuple[int, int] | None = None

        # A clean session: brokers lose queues, and amqtt mishandles resumed sessions.
        client = self._client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=True)
        client.connect_timeout = 20
        self._pace()
        if broker.username:
            client.username_pw_set(broker.username, broker.read_password())
        if broker.tls:
            client.tls_set_context(tls_context(broker))
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.on_pre_connect = self._read_password_again
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_subscribe = self._on_subscribe
        client.on_disconnect = self._on_disconnect
        client.on_publish = self._on_publish
        client.on_message = self._on_message

    def start(self) -> None:
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_S)
        # Only with its own thread does paho leave all writing to it. Two writers corrupt TLS.
        self._client.loop_start()
        self._thread = self._client._thread

    def stop(self) -> None:
        self._stopping = True
        self._client.disconnect()
        if self._thread:
            self._thread.join(timeout=2)

    def spare_bytes(self, thrifty: bool) -> None:
        """Be slow to connect again, or no longer."""
        self._thrifty = thrifty
        self._pace()

    @property
    def alive(self) -> bool:
        """An error in a callback ends the network thread."""
        return bool(self._thread and self._thread.is_alive())

    @property
    def room(self) -> int:
        """How many more messages it takes now."""
        return max(self.window - len(self._unconfirmed), 0) if self.connected else 0

    def publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        if self.connected:
            self._unconfirmed.append(len(payload))
            self._client.publish(topic, payload, qos=1, retain=retain)

    def receive(self) -> Iterator[Incoming]:
        """The messages that have come in so far."""
        for _ in range(self._inbox.qsize()):
            yield self._inbox.get_nowait()

    def _pace(self) -> None:
        """Trying a broker that is out of reach is free; each handshake is paid for."""
        waits = 600 if self._thrifty else 1, 1800 if self._refused or self._thrifty else 120
        if waits != self._waits:  # Setting them starts the doubling anew.
            self._waits = waits
            self._client.reconnect_delay_set(*waits)

    def _shook_hands(self, refused: bool) -> None:
        self.handshakes += 1
        self._refused = refused
        self._pace()

    def _fail(self, problem: str) -> None:
        self.connected = False
        if problem != self.problem and not self._stopping:
            self.problem = problem
            log.warning("%s Trying again.", problem)
            self._wake.set()

    def _read_password_again(self, *_: object) -> None:
        """A station that was enrolled anew gets in once its password file is replaced."""
        if self._refused and self._broker.username:
            with suppress(WildsiftError):
                self._client.username_pw_set(self._broker.username, self._broker.read_password())

    def _on_connect(self, _c: Client, _u: object, _f: object, code: ReasonCode, _p: object) -> None:
        self._shook_hands(refused=code.is_failure)
        if code.is_failure:
            self._fail(
                f"The broker at {self._broker.url} refused the login ({code})."
                " Check broker.username and its password."
            )
        else:
            self.resent_bytes += sum(self._unconfirmed.copy())
            self._client.subscribe(self._subscription, qos=1)

    def _on_connect_fail(self, *_: object) -> None:
        error = sys.exception()  # paho calls this while handling the error, and passes none.
        if isinstance(error, ssl.SSLCertVerificationError):
            self._shook_hands(refused=True)
        cure = "Check broker.url and that it runs."
        if isinstance(error, ssl.SSLError):
            cure = cure_for(error)
        self._fail(f"Cannot reach the broker at {self._broker.url}: {error}. {cure}")

    def _on_subscribe(
        self, _c: Client, _u: object, _m: int, codes: list[ReasonCode], _p: object
    ) -> None:
        if codes[0].is_failure:
            self._fail(f"The broker refused a subscription to {self._subscription}. Check its ACL.")
            return
        log.info("Connected to the broker at %s.", self._broker.url)
        self.problem = None
        self.connections += 1
        self.connected = True
        self._wake.set()

    def _on_disconnect(self, *_: object) -> None:
        self._fail(
            self.problem
            or f"The broker at {self._broker.url} closed the connection."
            " If this lasts, check mqtt:// against mqtts://, that names are unique,"
            " and broker.cert_file if the broker asks for a certificate."
        )

    def _on_publish(self, *_: object) -> None:
        self._unconfirmed.popleft()
        if len(self._unconfirmed) in (0, self.window // 2):
            self._wake.set()

    def _on_message(self, _c: Client, _u: object, message: MQTTMessage) -> None:
        if address := parse_topic(message.topic):
            # One byte over the limit is enough for the parser to refuse it.
            payload = bytes(message.payload[: MAX_MESSAGE_BYTES + 1])
            self._inbox.put(Incoming(*address, payload, bool(message.retain)))
            self._wake.set()
