"""Checks of the way to the broker and the hub, a step at a time, with harmless messages."""

import queue
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import DAY
from wildsift.deploy.needs import Settings
from wildsift.deploy.results import Result
from wildsift.hub.access.broker import broker_for, lacks_broker
from wildsift.mqtt.client import Link
from wildsift.mqtt.messages import Ack, Hello, Json, Records, new_id
from wildsift.mqtt.settings import BrokerSettings
from wildsift.mqtt.tls import cure_for, tls_context
from wildsift.mqtt.topics import topic
from wildsift.station.settings import StationSettings

PATIENCE_S = 15.0


def check_link(settings: Settings) -> Iterator[Result]:
    if not isinstance(settings, StationSettings) and lacks_broker(settings):
        yield Result("warn", "broker", "There is none yet. Run: wildsift hub enroll NAME --host H")
        return
    station = settings.name if isinstance(settings, StationSettings) else None
    broker = settings.broker if isinstance(settings, StationSettings) else broker_for(settings)
    try:
        line = socket.create_connection((broker.host, broker.port), PATIENCE_S)
    except OSError as error:
        cure = "Check broker.url, the network, and that the broker runs."
        if not settings.broker.model_fields_set and station:
            cure = "None is set: see `wildsift hub enroll`. Only `wildsift run` brings its own."
        yield Result("FAIL", "broker", f"Cannot reach {broker.url}: {error}. {cure}")
        return
    yield Result("ok", "broker", f"{broker.url} answers")
    with line:
        yield (tls := _check_tls(line, broker))
    if tls.outcome == "FAIL":
        return

    subscription = topic(station, "down", "ack") if station else topic("+", "up", "ack")
    wake = threading.Event()
    try:
        link = Link(broker, f"doctor-{new_id()}", subscription, wake)
    except WildsiftError as error:
        yield Result("FAIL", "login", str(error))
        return
    link.start()
    try:
        _wait(wake, lambda: link.connected or bool(link.problem))
        if not link.connected:
            yield Result("FAIL", "login", link.problem or "No reply. Check the port in broker.url.")
            return
        yield Result("ok", "login", f"accepted as {broker.username or 'anonymous'}")
        yield (acl := _check_acl(broker, station))
        if station and acl.outcome != "FAIL":
            yield _check_hub(link, wake, station)
    finally:
        link.stop()


def _check_tls(line: socket.socket, broker: BrokerSettings) -> Result:
    if not broker.tls:
        if broker.loopback:
            return Result("ok", "TLS", "not needed on this machine")
        return Result("warn", "TLS", "Nothing is encrypted. Use mqtts:// outside a VPN.")
    try:
        with tls_context(broker).wrap_socket(line, server_hostname=broker.host) as secure:
            expiry = str((secure.getpeercert() or {})["notAfter"])
            with suppress(OSError):  # Or the broker logs an error that a person would chase.
                secure.unwrap()
    except ssl.SSLCertVerificationError as error:
        cause = f"The certificate is not trusted: {error.verify_message.rstrip('.')}"
        return Result("FAIL", "TLS", f"{cause}. {cure_for(error)}")
    except OSError as error:
        return Result("FAIL", "TLS", f"{error}. {cure_for(error)}")
    except WildsiftError as error:
        return Result("FAIL", "TLS", str(error))
    days = (ssl.cert_time_to_seconds(expiry) - time.time()) / DAY
    if days < 30:
        return Result("warn", "TLS", f"The certificate expires in {days:.0f} days. Renew it.")
    return Result("ok", "TLS", f"the certificate is trusted until {expiry}")


def _check_acl(broker: BrokerSettings, station: str | None) -> Result:
    stranger = topic(f"doctor-{new_id()}", "down", Hello.subject)  # Nobody listens there.
    own = topic(station, "up", Ack.subject) if station else stranger
    allowed = _may_publish(broker, {stranger: Hello(), own: Ack()})
    if allowed is None:
        return Result("warn", "ACL", "Only MQTT 5 reports refusals. Check the ACL by hand.")
    if not allowed[own]:
        topics = topic(station, "up", "#") if station else topic("+", "down", "#")
        cure = "Make name the same as broker.username." if station else "Check the broker's ACL."
        return Result("FAIL", "ACL", f"The broker refuses messages to {topics}. {cure}")
    if not station:
        return Result("ok", "ACL", "it may write to the stations")
    if allowed[stranger]:
        cure = "Give the broker the ACL from `wildsift hub enroll`."
        return Result("warn", "ACL", f"This login may write to other stations. {cure}")
    return Result("ok", "ACL", "it may write to its own topics, and not to another station's")


def _may_publish(broker: BrokerSettings, messages: dict[str, Json]) -> dict[str, bool] | None:
    """None if the broker does not say. Under MQTT 3.1.1 a refusal looks like success."""
    replies: queue.Queue[ReasonCode] = queue.Queue()
    client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
    client.username_pw_set(broker.username, broker.read_password())
    if broker.tls:
        client.tls_set_context(tls_context(broker))
    client.on_connect = client.on_publish = lambda _c, _u, _m, code, _p: replies.put(code)
    client.connect_async(broker.host, broker.port)
    client.loop_start()
    try:
        with suppress(queue.Empty):
            if not replies.get(timeout=PATIENCE_S).is_failure:
                allowed = {}
                for name, message in messages.items():
                    client.publish(name, message.payload, qos=1)
                    allowed[name] = not replies.get(timeout=PATIENCE_S).is_failure
                return allowed
        return None
    finally:
        client.disconnect()
        client.loop_stop()


def _check_hub(link: Link, wake: threading.Event, station: str) -> Result:
    """An acknowledgement shows that both directions work from end to end."""
    report = Records(id=(key := new_id()), records=[])
    link.publish(topic(station, "up", report.subject), report.payload)
    if _wait(wake, lambda: any(key.encode() in reply.payload for reply in link.receive())):
        return Result("ok", "hub", "it acknowledged a message")
    return Result(
        "warn",
        "hub",
        "No reply, so questions wait here. Check that the hub runs, and that the ACL lets"
        f" this station read {topic(station, 'down', '#')}.",
    )


def _wait(wake: threading.Event, done: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE_S
    while not done():
        if not wake.wait(deadline - time.monotonic()):
            return False
        wake.clear()
    return True
