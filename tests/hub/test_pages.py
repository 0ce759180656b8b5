"""The hub between a scripted station and an HTTP client, over Mosquitto."""

import csv
import re
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from testkit.support import free_port, wait_for, wildsift
from tests.hub.rig import START, RunningHub, ScriptedStation, frame_id, question, record, records
from wildsift.core.records import Deployment
from wildsift.core.terms import DAY
from wildsift.hub.access import enrolment
from wildsift.hub.db import cameras
from wildsift.hub.db.records import read_records
from wildsift.hub.db.store import Store, reading
from wildsift.hub.fleet import status
from wildsift.hub.settings import AlertSettings, StorageSettings
from wildsift.hub.sync.inbox import Inbox
from wildsift.mqtt.client import Incoming
from wildsift.mqtt.messages import Ack, CameraHealth, Controls, Health, ModelReport, new_id
from wildsift.mqtt.topics import topic
from wildsift.station.db.store import Store as StationStore

GROUP = "/stations/north/frames?camera=ridge&group="


def api(number):
    return f"/api/frames/north/{frame_id(number)}"


def test_a_label_reaches_a_station_that_was_away_while_the_hub_restarted(hub, station, client):
    station.ask(1)
    client.post(f"{api(1)}/label", label="animal", species=["Red fox"])
    wait_for(lambda: station.heard("label"))
    assert "Waiting for the station" in client.get("/labels").text
    hub.stop()
    hub.start()

    wait_for(lambda: len(station.heard("label")) == 2, timeout=20)  # Before its timer is due.
    first, second = station.heard("label")
    assert first == second
    assert (first.label, first.species, first.by) == ("animal", ["Red fox"], "tester")
    assert len({hello.hub for hello in station.heard("hello")}) == 1
    station.acknowledge(first)
    wait_for(lambda: "Applied by the station" in client.get("/labels").text)


def test_nothing_is_acknowledged_that_was_not_saved(tmp_path, mosquitto, launch):
    process = launch("hub", "--state", tmp_path, "--broker", mosquitto.url, "--port", free_port())
    station = ScriptedStation(mosquitto.url).greet()
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))  # As a full disk.
    message = records(record(1))
    station.publish(message)
    wait_for(lambda: "cannot save" in process.log.read_text())
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)

    station.send(records(record(2)))
    assert message.id not in [id_ for ack in station.heard("ack") for id_ in ack.ids]
    station.send(message)
    station.link.stop()
    process.terminate()
    assert process.wait(20) == 0
    assert len(list(read_records(tmp_path))) == 2


def test_an_empty_queue_says_why(station, client):
    def says(words):
        wait_for(lambda: words in " ".join(client.get("/").text.split()), 10)

    station.greet(backlog=12)
    says("12 files still to be looked at")
    station.greet(controls=Controls(questions_per_day=20))
    says("at most 20 questions a day. You can raise that")
    station.publish(Health(online=False))
    says("No station is online.")
    assert "north is not online." in client.get("/?station=north").text


def test_two_people_get_different_frames(hub, station):
    for number in range(5):
        station.ask(number)
    hands = [hub.client().post("/api/next", more=3).json["cards"] for _ in range(2)]
    assert [len(hand) for hand in hands] == [3, 2]
    assert len({card["key"] for hand in hands for card in hand}) == 5


def test_the_guess_is_hidden_everywhere_until_the_answer(station, client):
    audited = {"burst": 1, "place": "quarantine", "p_animal": 0.13, "reason": "surely nothing"}
    audited["verdict"] = "empty"
    station.send(records(record(1, **audited), record(2, **audited)))
    station.ask(1, value=0.4321)

    def everything():
        pages = [GROUP + group for group in ("kept", "quarantined", "animals", "asked")]
        pages += ["/", "/labels", api(1), *(f"/frames/north/{frame_id(n)}" for n in (1, 2))]
        return "".join(client.get(page).text for page in pages) + client.post("/api/next").text

    telling = ["87%", "surely nothing", "In quarantine", "Restore this"]
    assert not [word for word in [*telling, "0.13", "0.4321"] if word in everything()]
    assert frame_id(2) not in client.get(GROUP + "quarantined").text
    assert frame_id(2) in client.get(GROUP + "asked").text

    assert client.post(f"{api(1)}/label", label="empty").json["guess"] == "empty (87%)"
    assert all(word in everything() for word in telling)
    assert frame_id(2) in client.get(GROUP + "quarantined").text


def test_budgets_show_the_stations_acknowledgement(station, client):
    assert client.submit("/stations/north/controls", megabytes_per_day="0").status == 422
    client.submit(
        "/stations/north/controls", questions_per_day=5, megabytes_per_day="", paused="on"
    )
    (controls,) = wait_for(lambda: station.heard("controls"))
    assert (controls.questions_per_day, controls.megabytes_per_day) == (5, None)
    assert controls.discarding_paused
    assert "Waiting for the station" in client.get("/stations/north").text
    station.publish(Ack(refused={controls.id: "Not on a Sunday."}))
    wait_for(lambda: "Refused: Not on a Sunday." in client.get("/stations/north").text)


def test_animal_bursts_are_fetched_by_their_likeliest_frame_and_once(station, client):
    chances = {1: (1, 0.6), 2: (1, 0.9), 3: (3, 0.1), 4: (4, 0.8), 5: (5, 0.9)}
    station.send(records(*(record(n, burst=b, p_animal=p) for n, (b, p) in chances.items())))
    client.post(f"{api(5)}/label", label="person")
    assert "Fetch 2 animal bursts" in client.get(GROUP + "animals").text
    for _ in range(2):
        client.submit("/stations/north/frames/fetch?camera=ridge&group=animals", bursts="true")
    client.submit("/stations/north/frames/fetch?camera=ridge&group=kept")
    wait_for(lambda: len(station.heard("fetch")) >= 2)
    assert [set(fetch.frames) for fetch in station.heard("fetch")] == [
        {frame_id(2), frame_id(4)},
        {frame_id(1), frame_id(3)},
    ]


def test_detections_follow_the_model_until_a_person_says_otherwise(station, client):
    def segment(number, days):
        taken = START + timedelta(days)
        return record(
            number, medium="sound", light=None, taken=taken, detections={"Buteo buteo": 0.9}
        )

    names = {"Buteo buteo": "Common Buzzard", "Parus major": "Great Tit"}
    station.send(question(3, medium="sound", light=None, suggestions=names))
    station.send(records(segment(1, 0), segment(2, 0), segment(3, 2)))
    client.post(f"{api(3)}/label", label="animal", species=["great  tit"])
    table = client.get("/stations/north").text.partition('<table class="heat">')[2]
    cells = re.findall(r'class="heat\d">(?:<a[^>]*>)?([^<]*)', table)
    assert cells == ["·", "·", "2", "1", "·", "·"]
    assert table.index("Common Buzzard") < table.index("Great Tit") < table.index("Parus major")


def test_an_export_has_the_hubs_labels_and_names_what_it_lacks(station, client):
    station.send(records(record(1), record(2, place="deleted", verdict="empty")))
    client.post(f"{api(1)}/label", label="animal", species=["=Red fox"])
    reply = client.post("/api/export", format="csv", station="north")
    rows = list(csv.DictReader(reply.body.decode("utf-8-sig").splitlines()))
    assert [(row["camera"], row["label"]) for row in rows] == [
        ("north/ridge", "animal"),
        ("north/ridge", ""),
    ]
    assert ",=Red fox" not in reply.text
    assert "time_zone" in reply.headers["Export-Notes"]
    assert "latitude" in client.post("/api/export", format="camtrap-dp").json["detail"]


def test_a_station_that_has_seen_nothing_does_not_hide_the_hubs_export(hub, station, tmp_path):
    station.send(records(record(1)))
    StationStore(hub.state, "trial", time.time).close()
    done = wildsift("export", "--state", hub.state, "--format", "csv", "--out", tmp_path / "a.csv")
    assert "Wrote 1 record " in done.stdout


def test_every_list_and_export_says_what_has_not_arrived(station, client):
    def told():
        pages = ["/stations", "/stations/north", "/export", GROUP + "kept", GROUP + "quarantined"]
        export = client.post("/api/export", format="csv").headers["Export-Notes"]
        return [export, *(client.get(page).text for page in pages)]

    station.greet(unreported=781, unreported_s=3 * 3600)
    station.send(records(record(1)))
    note = "780 new or changed records, the oldest from 3 hours ago."
    assert all(note in text and "Nothing needs attention" not in text for text in told())
    station.greet(frames=3)  # From a station that does not count them itself.
    assert all("2 new or changed records." in text for text in told())
    station.send(records(record(2), record(3)))
    assert not any("Still to arrive" in text for text in told())
    assert "Nothing needs attention" in client.get("/stations").text


def test_the_fleet_page_tells_of_pauses_idle_cameras_and_dead_stations(hub, station, client):
    devices = [CameraHealth(name="ridge", silent_s=60), CameraHealth(name="ford")]
    station.greet(cameras=devices)
    assert "<h2>ridge</h2>" in client.get("/stations/north").text
    page = client.get("/stations").text
    assert "Keeping every new frame of ridge." in page and "has ever come from ford." in page
    station.send(ModelReport(id=new_id(), camera="ridge", light="color", discarding=True))
    assert "Keeping every" not in client.get("/stations").text
    station.greet(controls=Controls(discarding_paused=True))
    assert "Discarding is paused." in client.get("/stations").text

    station.greet(cameras=devices[:1])
    assert "pill good" in client.get("/stations/north").text
    station.publish(Health(online=False))
    wait_for(lambda: "1 offline." in client.get("/stations").text)
    page = client.get("/stations/north").text
    assert "pill good" not in page and "Was quarantining empties when last heard" in page
    assert "Figures from" not in page and "no limit" in page
    with closing(sqlite3.connect(hub.state / "hub.db")) as db, db:
        db.execute("UPDATE stations SET health_at = health_at - ?", (2 * DAY,))
    page = client.get("/stations/north").text
    assert "Figures from 2 days ago" in page and "no limit" not in page


def test_a_restore_is_green_only_once_the_burst_is_back(station, client):
    def after(*places):
        station.send(records(*(record(n, burst=0, place=one) for n, one in enumerate(places))))
        return client.get(f"/frames/north/{frame_id(0)}").text

    after("quarantine", "quarantine")
    client.submit(f"/frames/north/{frame_id(0)}/restore")
    station.acknowledge(wait_for(lambda: station.heard("restore"))[0])
    assert "not yet reported back" in after("quarantine", "quarantine")
    assert "Nothing came back" in after("gone", "deleted")
    assert "Only 1 of 2 came back" in after("folder", "deleted")
    assert "Applied by the station" in after("folder", "folder")


def test_the_bird_table_has_the_days_and_segments_of_an_export(hub, station, client):
    def table():
        with reading(hub.state) as db:
            ridge = cameras.Camera("north", "ridge")
            days, counts = cameras.detections_per_day(db, ridge, 14)
        return {day.day: n for day, n in zip(days, counts["Strix aluco"], strict=True)}

    owl = {"medium": "sound", "light": None, "taken": datetime(2026, 5, 1, 23, 30, tzinfo=UTC)}
    heard = [record(n, **owl, start_s=n * 1200, detections={"Strix aluco": 0.9}) for n in range(4)]
    station.send(records(*heard), question(2, **owl))
    client.post(f"{api(3)}/label", label="unsure")
    assert table() == {1: 2, 2: 1}
    berlin = Deployment(time_zone="Europe/Berlin")
    station.greet(cameras=[CameraHealth(name="ridge", medium="sound", deployment=berlin)])
    assert table() == {2: 3}


def test_odd_messages_break_no_page(station, client):
    for subject, payload in [("query", b"\xff{"), ("nonsense", b"1"), ("health", b"[" * 40_000)]:
        station.link.publish(topic("north", "up", subject), payload)
    ages = [CameraHealth(name=str(age), silent_s=age) for age in (1e308, -5)]
    station.greet(cameras=ages, days_until_full=-1e308, free_bytes=2**62, disk_bytes=0)
    times = [datetime.min, datetime.max, datetime.fromisoformat("0001-01-01T00:00+23:00")]
    station.send(
        records(*(record(n, taken=taken, start_s=1e308) for n, taken in enumerate(times))),
        records(record(4, label="empty", labelled_at=datetime.max, version=2**63 - 1)),
        question(5, recheck=2**63 - 1, expires_in_s=1e308),
        ModelReport(id=new_id(), camera="ridge", light="gray", empty_labels=2**62, accuracy=1),
    )
    pages = ["/", "/stations", "/stations/north?camera=ridge", GROUP + "kept", api(0), api(5)]
    pages += [f"/frames/north/{frame_id(number)}" for number in (0, 1, 2, 4, 5)]
    assert [client.get(page).status for page in pages] == [200] * len(pages)
    assert [client.post(f"{api(n)}/label", label="animal").status for n in (4, 5)] == [200] * 2
    assert "could not use a message" in client.get("/stations").text
    assert client.get("/stations/south").status == client.get(api(9)).status == 404


def test_a_revoked_station_is_not_heard_until_enrolled_again(hub, station, client, mosquitto):
    station.ask(1)
    station.ask(3)
    client.post(f"{api(3)}/label", label="animal")
    wait_for(lambda: station.heard("label"))
    enrolment.revoke(hub.state, "north")
    wait_for(lambda: "Revoked" in client.get("/stations").text)
    station.publish(records(record(2)))
    other = ScriptedStation(mosquitto.url, "south").greet()
    other.link.stop()
    assert [one.frame for one in read_records(hub.state)] == [frame_id(1), frame_id(3)]
    assert client.post("/api/next").json["cards"] == []
    assert client.post(f"{api(1)}/label", label="empty").status == 409

    enrolment.enroll(hub.settings, "north", hub.state / "north", None, None)
    wait_for(lambda: len(station.heard("label")) == 2)
    assert client.post("/api/next").json["waiting"] == 1


def test_the_dashboard_says_when_the_broker_is_out_of_reach(tmp_path):
    hub = RunningHub(tmp_path, f"mqtt://127.0.0.1:{free_port()}").start()
    try:
        client = hub.client()
        wait_for(lambda: "Cannot reach the broker" in client.get("/stations").text)
    finally:
        hub.stop()


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as store:
        yield store


def tell(store, now, retained=False, **messages):
    batch = [Incoming(name, m.subject, m.payload, retained) for name, m in messages.items()]
    with store.writing() as db:
        Inbox(StorageSettings()).apply(db, batch, now)


def test_what_needs_attention_comes_first(store):
    fine = Health(online=True, session="1", cameras=[CameraHealth(name="ridge", silent_s=600)])
    tell(store, 0, silent=fine)
    tell(store, 2 * DAY, retained=True, silent=fine)
    tell(
        store,
        2 * DAY,
        asleep=fine,
        blind=Health(online=True, cameras=[CameraHealth(name="ridge", silent_s=4 * DAY)]),
        full=Health(online=True, days_until_full=3),
        moved=ModelReport(camera="ridge", scene_changed=True),
    )
    tell(store, 2 * DAY + 50, asleep=Health(online=False))
    with reading(store.state) as db:
        found = status.survey(db, store.state, AlertSettings(), 2 * DAY + 60)
    assert [(one.name, one.state, [c.kind for c in one.concerns]) for one in found] == [
        ("blind", "online", ["silent_camera"]),
        ("full", "online", ["disk"]),
        ("moved", "offline", ["scene_changed"]),
        ("silent", "offline", ["silent_station"]),
        ("asleep", "offline", []),
    ]
    assert (found[-1].contact_s, found[-1].frame_s) == (60, 660)


def test_an_alert_is_known_by_its_key_whatever_its_words(store):
    def keys(**alerts):
        tell(store, 0, north=Health(online=True, alerts=[*alerts.values()], alert_keys=[*alerts]))
        with reading(store.state) as db:
            (north,) = status.survey(db, store.state, AlertSettings(), 0)
        return [concern.about for concern in north.concerns]

    assert keys(a="One file is stuck.") == keys(a="Two files are stuck.")
    assert len(set(keys(a="Cannot read cam1.", b="Cannot read cam2."))) == 2


def test_the_hub_loads_no_numerical_library():
    code = "import sys, wildsift.hub.server; print({'numpy', 'scipy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
