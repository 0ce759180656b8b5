"""Alerts, up to receivers on loopback."""

import base64
import json
import socket
import sys
import threading
import time
from contextlib import closing
from datetime import datetime, timedelta

import pytest
import requests
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from testkit.receiver import Receiver
from testkit.support import wait_for
from tests.hub.rig import START, RunningHub, ScriptedStation, preview, record, records
from wildsift.core.terms import DAY
from wildsift.core.watchlist import Rules
from wildsift.hub.alerts import delivery
from wildsift.hub.alerts.notices import Notice
from wildsift.hub.alerts.sender import WAIT_FOR_PICTURE_S, Sender
from wildsift.hub.db import alerts, species
from wildsift.hub.db.store import Store
from wildsift.hub.results import Results
from wildsift.hub.settings import HubSettings
from wildsift.hub.sync.inbox import Inbox
from wildsift.mqtt.client import Incoming
from wildsift.mqtt.messages import Health


def animal(number, minutes, *species, **facts):
    taken = START + timedelta(minutes=minutes)
    return records(record(number, taken=taken, label="animal", species=species, **facts))


class QuietHub:
    """A hub's alerts without its threads or a broker. The webhook is the receiver."""

    def __init__(self, state, receiver):
        self.settings = HubSettings(state=state, alerts={"webhook": f"http://{receiver.address}/"})
        self.store, self.receiver, self.now = Store(state), receiver, time.time()

    def want(self, **rules):
        with self.store.writing() as db:
            alerts.set_rules(db, Rules(**rules))

    def hear(self, *messages, wait=WAIT_FOR_PICTURE_S):
        """Gives the texts that went out. A new sender each time stands for a restart."""
        before, results = len(self.receiver.posts), Results(self.store)
        with self.store.writing() as db:
            batch = [Incoming("north", m.subject, m.payload, False) for m in messages]
            Inbox(self.settings.storage).apply(db, batch, self.now)
        results.refresh()
        sender = Sender(self.store, self.settings, results)
        sender.survey(self.now)
        sender.step(self.now)
        self.now += wait + 1
        sender.step(self.now)
        return [post["text"] for post in self.receiver.posts[before:]]


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def quiet(tmp_path, receiver):
    hub = QuietHub(tmp_path, receiver)
    with closing(hub.store):
        yield hub


def test_a_visit_is_told_once_however_long_it_lasts(quiet, receiver):
    quiet.want(species=["Puma"])
    assert quiet.hear(animal(1, 0, "puma"), animal(2, 1, "elk"), wait=0) == []
    assert quiet.hear(preview(1), wait=0) == [
        "Puma at north/ridge, 1 May 2026, 06:00:00. Named by a person."
    ]
    assert base64.b64decode(receiver.posts[0]["alerts"][0]["picture"]) == preview(1).payload
    assert quiet.hear(animal(1, 0, "puma", p_animal=0.9), animal(3, 25, "puma")) == []
    assert quiet.hear(animal(4, 50, "puma")) == []
    assert len(quiet.hear(animal(5, 81, "puma"), animal(6, 81, "puma", camera="ford"))) == 2


def test_any_animal_is_no_news_once_named_but_a_new_species_is(quiet):
    quiet.hear(animal(1, -600, "elk"))
    quiet.want(any_animal=True, new_species=True)
    assert [text[:14] for text in quiet.hear(animal(2, 0))] == ["Unknown animal"]
    assert quiet.hear(animal(2, 0, "elk")) == []
    assert "It is the first at north." in quiet.hear(animal(3, 1, "puma"))[0]


def test_a_herd_uses_up_only_its_own_limit_and_the_digest_tells_of_the_rest(quiet):
    quiet.want(species=["puma"], any_animal=True, per_hour=2)
    herd = [animal(number, 60 * number, "elk") for number in range(5)]
    assert [text[:3] for text in quiet.hear(*herd, animal(9, 600, "puma"))] == ["Elk", "Elk", "Pum"]
    quiet.want(digest_hour=datetime.fromtimestamp(quiet.now).hour)
    assert quiet.hear() == [
        "elk: 5 visits at north/ridge\npuma: 1 visit at north/ridge\n"
        "The hourly limit held back 3 alerts."
    ]
    assert quiet.hear() == []
    quiet.now += DAY + 3 * 3600
    assert "No animal was reported.\nAttention needed: north." in quiet.hear()


def test_a_picture_that_turns_out_to_show_a_person_is_not_sent_again(quiet, receiver):
    quiet.want(any_animal=True)
    receiver.refusals = 1
    assert quiet.hear(animal(1, 0), preview(1), wait=0) == []
    assert quiet.hear(records(record(2, burst=1, label="person"))) == []


def test_an_alert_that_was_cut_off_is_sent_at_the_next_start(quiet, receiver, monkeypatch):
    quiet.want(any_animal=True)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(delivery, "post", lambda *_: sys.exit())
        quiet.hear(animal(1, 0, "puma"), preview(1))
    (stopped := threading.Event()).set()
    Sender(quiet.store, quiet.settings, Results(quiet.store)).run(None, stopped)
    assert [text[:4] for text in quiet.hear()] == ["Puma"]
    assert quiet.hear() == []


def test_the_webhook_hears_of_each_concern_once(quiet, receiver):
    receiver.refusals = 1
    told = [quiet.hear(Health(online=True, days_until_full=days)) for days in (3, 2, 99, 1)]
    assert told == [
        ["north: The disk will be full in 3 days."],
        [],
        [],
        ["north: The disk will be full in 1 day."],
    ]
    assert receiver.posts[0]["alerts"][0]["kind"] == "disk"


@pytest.mark.parametrize(
    "url",
    [
        f"https://discord.com/api/webhooks/1234567890/{'t' * 64}",
        "https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
        "https://host.logic.azure.com/workflows/abc123/triggers/manual/paths/invoke?sig=token",
        "tgram://123456789:token/42",
    ],
)
def test_a_stations_text_stays_text_in_chat_services(url, receiver, monkeypatch):
    send, resolve = requests.Session.send, socket.getaddrinfo

    def to_receiver(session, request, **options):
        request.url = f"http://{receiver.address}/"
        return send(session, request, **options | {"proxies": {}})

    def only_loopback(host, *rest, **options):
        assert host == "127.0.0.1"
        return resolve(host, *rest, **options)

    monkeypatch.setattr(requests.Session, "send", to_receiver)
    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    receiver.reply = b"ok" if "slack" in url else b'{"ok": true}'
    text = "@everyone <!channel> [fox](http://a.example) <b>"
    delivery.notify(url, Notice(title=text, text=text, items=[]), None)
    (body,) = [json.dumps(post, ensure_ascii=False) for post in receiver.posts]
    assert "@everyone" not in body and "token" not in delivery.describe(url)
    assert "[fox](" not in body if "discord" in url or "azure" in url else "<!channel>" not in body


def test_alerts_are_set_up_and_tested_in_the_dashboard(station, client, receiver):
    for refused in ("fox", f"json://{receiver.address}/?template=a.json"):
        assert client.submit("/alerts/addresses", url=refused).status == 422
    assert client.submit("/alerts/addresses", url=f"json://{receiver.address}/secret").status == 303
    receiver.refusals = 1
    assert "did not arrive" in client.submit("/alerts/addresses/1/test").text
    page = client.submit("/alerts/addresses/1/test").text
    assert "took the test" in page and "/secret" not in page
    page = client.submit("/alerts/rules", species="puma, lynx", per_hour=6, digest_hour="").text
    assert "Nobody has named lynx, puma yet" in page

    station.send(animal(1, 0, "puma"), preview(1))
    alert = wait_for(lambda: receiver.posts[1:])[0]
    assert alert["title"] == "Puma at north/ridge"
    assert base64.b64decode(alert["attachments"][0]["base64"]) == preview(1).payload


def test_a_station_is_sent_the_watchlist_whenever_it_has_another(station, client):
    client.submit("/alerts/rules", species="puma", per_hour=6)
    assert station.greet().heard("watch") == []  # One that names none would refuse it.
    (watch,) = wait_for(lambda: station.greet(watchlist=Rules().key).heard("watch"))[:1]
    assert watch.species == ["puma"] and watch.key == Rules(species=["puma"]).key
    station.acknowledge(watch)
    client.submit("/alerts/rules", per_hour=6)
    wait_for(lambda: not station.heard("watch")[-1].active)


def test_a_listed_name_with_a_comma_stays_whole(tmp_path, mosquitto):
    with closing(Store(tmp_path)) as store, store.writing() as db:
        species.count_uses(db, ["Deer, red"], 1)
    hub = RunningHub(tmp_path, mosquitto.url).start()
    try:
        page = (
            hub.client().submit("/alerts/rules", species="Deer, red\r\npuma, lynx", per_hour=6).text
        )
    finally:
        hub.stop()
    assert ">Deer, red\npuma\nlynx</textarea>" in page


def test_home_assistant_discovers_each_station(tmp_path, mosquitto):
    hub = RunningHub(tmp_path, mosquitto.url, home_assistant={"url": mosquitto.url}).start()
    station, heard = ScriptedStation(mosquitto.url, "north.1"), {}
    home = Client(CallbackAPIVersion.VERSION2)
    home.on_message = lambda _, __, message: heard.update({message.topic: message.payload})
    home.connect(hub.settings.broker.host, hub.settings.broker.port)
    home.subscribe([("homeassistant/#", 0), ("wildsift-hub/#", 0)])
    threading.Thread(target=home.loop_forever, daemon=True).start()
    try:
        station.greet(free_bytes=2_500_000_000).send(animal(1, 0, "puma"), preview(1))
        wait_for(lambda: heard.get("wildsift-hub/north.1/picture"))
        configs = [json.loads(text) for name, text in heard.items() if name.endswith("/config")]
        assert not any("." in name for name in heard if name.endswith("/config"))
        assert {c["name"]: heard[c.get("state_topic") or c["image_topic"]] for c in configs} == {
            "Online": b"ON",
            "Free disk": b"2.5",
            "Last species": b"puma",
            "Last picture": preview(1).payload,
        }
        assert heard[configs[0]["availability_topic"]] == b"online"
    finally:
        station.link.stop()
        hub.stop()
    wait_for(lambda: heard["wildsift-hub/status"] == b"offline")
    home.disconnect()
