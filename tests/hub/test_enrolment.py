"""`hub enroll` and `hub`, with the Mosquitto, certificates and ACL that they set up."""

import threading

import pytest

from testkit.support import free_port, listening, program, wait_for, wildsift
from tests.hub.rig import ScriptedStation, frame_id, record, records
from wildsift.hub.access import certificates
from wildsift.hub.db.records import read_records
from wildsift.mqtt.client import Link
from wildsift.mqtt.messages import Answer
from wildsift.mqtt.topics import topic
from wildsift.station.settings import StationSettings
from wildsift.system.settings import load_settings


def enroll(folder, name, *options):
    done = wildsift("hub", "enroll", name, "--state", folder / "state", *options, cwd=folder)
    assert done.returncode == 0, done.stderr
    return load_settings(StationSettings, folder / name / "station.toml", {})


def refusal(broker):
    link = Link(broker, "refused", topic("north", "down", "#"), threading.Event())
    link.start()
    wait_for(lambda: link.problem or link.connected)
    link.stop()
    return link.problem


def test_the_broker_admits_a_station_to_its_own_topics_only(tmp_path, launch):
    program("mosquitto")
    port, web_port, state = free_port(), free_port(), tmp_path / "state"
    north = enroll(tmp_path, "north", "--host", "localhost", "--port", port)
    hub = launch("hub", "--state", state, "--port", web_port)
    first = ScriptedStation(north.broker, north.name).greet()
    south = enroll(tmp_path, "south")  # While the hub runs.
    second = ScriptedStation(south.broker, south.name).greet()

    wrong_password = north.broker.model_copy(update={"password_file": south.broker.password_file})
    assert "refused the login" in refusal(wrong_password)
    assert "refused the login" in refusal(north.broker.model_copy(update={"username": None}))
    (tmp_path / "other.crt").write_bytes(certificates.authority_certificate(certificates.new_key()))
    for trusted in (tmp_path / "other.crt", None):
        untrusted = north.broker.model_copy(update={"ca_file": trusted})
        assert "certificate verify failed" in refusal(untrusted)

    # South's login, listening to every topic and writing to north's.
    nosy = ScriptedStation(south.broker, "south", subscription="wildsift/#")
    for direction, message in [
        ("up", records(record(1))),
        ("down", Answer(frame=frame_id(1), label="empty")),
    ]:
        nosy.link.publish(topic("north", direction, message.subject), message.payload)
    nosy.send(records(record(2)))
    first.send(records(record(3)))
    nosy.send(records(record(4)))
    assert [(one.camera, one.frame) for one in read_records(state)] == [
        ("north/ridge", frame_id(3)),
        ("south/ridge", frame_id(2)),
        ("south/ridge", frame_id(4)),
    ]
    assert first.heard("label") == []
    assert nosy.overheard == {"south"}

    assert wildsift("hub", "revoke", "south", "--state", state).returncode == 0
    wait_for(lambda: not second.link.connected)
    assert "refused the login" in refusal(south.broker)
    assert first.link.connected

    # Enrolled again, it gets in without a restart once it has the new password.
    wait_for(lambda: "refused the login" in (second.link.problem or ""))
    (tmp_path / "south").rename(tmp_path / "old")
    enroll(tmp_path, "south")
    wait_for(lambda: second.link.connected)

    for station in (first, second, nosy):
        station.link.stop()
    hub.kill()
    wait_for(lambda: not listening(port))


def test_a_hub_that_already_runs_takes_up_its_first_enrolment(tmp_path, launch):
    program("mosquitto")
    port, state = free_port(), tmp_path / "state"
    hub = launch("hub", "--state", state, "--port", free_port())
    wait_for(lambda: "Nobody can log in yet" in hub.log.read_text())
    north = enroll(tmp_path, "north", "--host", "127.0.0.1", "--port", port)
    ScriptedStation(north.broker, north.name).greet().link.stop()
    hub.terminate()
    assert hub.wait(20) == 0
    assert not listening(port)

    secret = north.broker.read_password()
    assert not [p for p in state.rglob("*") if p.is_file() and secret.encode() in p.read_bytes()]
    for path in ("north/password", "state/hub.password", "state/authority.key"):
        assert (tmp_path / path).stat().st_mode & 0o077 == 0


def test_enrolment_never_cuts_off_a_station_in_the_field(tmp_path):
    enroll(tmp_path, "north", "--host", "localhost")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for arguments, cause in [
        (["north"], "already enrolled"),
        (["south", "--port", 9], "port 8883"),
    ]:
        done = wildsift("hub", "enroll", *arguments, "--state", tmp_path / "state", cwd=tmp_path)
        assert cause in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_enrolment_for_a_broker_of_ones_own(tmp_path):
    north = enroll(tmp_path, "north", "--broker", "mqtts://broker.example.org")
    assert (north.broker.url, north.broker.username) == ("mqtts://broker.example.org", "north")
    assert sorted(path.name for path in (tmp_path / "state/broker").iterdir()) == [
        "acl",
        "passwords",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["enroll", "north"], "--host"),
        (["enroll", "north/east", "--host", "localhost"], "letters, digits"),
        (["enroll", "north", "--host", "mqtts://localhost"], "--host"),
        (["revoke", "north"], "no station"),
        (["user", "tester"], "too short"),
    ],
)
def test_mistakes_get_one_line(tmp_path, arguments, cause):
    done = wildsift("hub", *arguments, "--state", tmp_path / "state", cwd=tmp_path, input="short\n")
    assert done.returncode == 1
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1
    assert not list(tmp_path.rglob("password*"))
