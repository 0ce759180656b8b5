import threading
from contextlib import closing

from testkit.support import Mosquitto, wait_for
from tests.station.rig import Rig
from wildsift.mqtt.client import Link
from wildsift.mqtt.settings import BrokerSettings
from wildsift.station.uplink.budget import CONNECTION_BYTES
from wildsift.station.uplink.connection import Uplink


def test_only_the_network_thread_writes_and_all_arrives_in_order(mosquitto, monkeypatch):
    link = Link(BrokerSettings(url=mosquitto.url), "oak", "wildsift/oak/up/#", threading.Event())
    writers, send = set(), link._client._sock_send

    def spy(data):
        writers.add(threading.current_thread())
        return send(data)

    monkeypatch.setattr(link._client, "_sock_send", spy)
    link.start()
    wait_for(lambda: link.connected)
    for number in range(10):
        link.publish("wildsift/oak/up/query", bytes([number]))
    heard = []
    wait_for(lambda: heard.extend(link.receive()) or len(heard) == 10)
    link.stop()
    assert [message.payload[0] for message in heard] == list(range(10))
    assert len(writers) == 1
    assert not link.alive


def test_a_refused_login_is_named_and_paid_for(tmp_path, embedder):
    broker, rig = Mosquitto(tmp_path, "allow_anonymous false").start(), Rig(tmp_path, embedder)
    with closing(rig.store):
        uplink = Uplink(BrokerSettings(url=broker.url), rig.store, threading.Event())
        uplink.link.start()
        try:
            assert "refused the login" in wait_for(lambda: uplink.link.problem)
            uplink.receive(rig.station)
            assert rig.station.budget.spent >= CONNECTION_BYTES
        finally:
            uplink.stop()
            broker.stop()
