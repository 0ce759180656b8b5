"""Backups of either end, and stations that share a name or a card."""

import shutil

import pytest

from tests.station.fleet import Fleet
from tests.station.rig import Rig
from wildsift.core.terms import DAY
from wildsift.hub.db.records import read_records
from wildsift.mqtt.messages import Answer
from wildsift.station.db.records import read_records as read_station_records
from wildsift.station.uplink.identity import client_id, instance_id

SHORT_OF_SPACE = {"discard.free_percent": 100, "discard.free_gigabytes": 1e6}


@pytest.fixture
def linked(trained, tmp_path):
    """A station with frames in quarantine, and a hub that knows all about it."""
    rig = trained()
    rig.catch_up()
    fleet = Fleet(tmp_path, rig)
    fleet.settle()
    return rig, fleet


def one_of_each_burst(rig):
    return list({frame["burst"]: frame["id"] for frame in rig.placed("quarantine")}.values())


def facts(records):
    return {r.frame: (r.label, r.place, r.verdict, r.restored) for r in records}


def test_a_restored_card_hears_what_it_missed_before_it_deletes(linked):
    rig, fleet = linked
    rig.work(20 * DAY)
    backup = fleet.back_up(rig, with_pictures=True)
    unsure, asked_back, *others = one_of_each_burst(rig)
    fleet.label(unsure, "unsure")
    fleet.ask_back(asked_back)
    fleet.settle()

    rig.flags |= SHORT_OF_SPACE
    fleet.restore(rig, backup)
    rig.work(60)
    assert not rig.placed("deleted")
    fleet.settle()
    rig.work(60)
    assert {rig.frame(frame)["place"] for frame in (unsure, asked_back)} == {"folder"}
    assert "deleted" in {rig.frame(frame)["place"] for frame in others}
    fleet.settle()
    assert facts(fleet.records().values()) == facts(read_station_records(rig.state))


def test_a_restored_station_is_paused_again(linked):
    rig, fleet = linked
    backup = fleet.back_up(rig)
    fleet.pause(True)
    fleet.settle()
    fleet.restore(rig, backup)
    assert not rig.station.controls.discarding_paused
    fleet.settle()
    assert rig.station.controls.discarding_paused


def test_without_its_hub_a_restarted_station_deletes_after_a_day(linked):
    rig, _ = linked
    rig.work(20 * DAY)
    rig.restart(**SHORT_OF_SPACE)
    rig.work(DAY / 2)
    assert not rig.placed("deleted")
    assert any("until the hub confirms" in alert for alert in rig.status()["alerts"])
    rig.work(DAY)
    assert rig.placed("deleted")


def test_a_restored_hub_is_sent_what_it_lacks_and_little_else(linked):
    rig, fleet = linked
    everything = fleet.bytes
    backup = fleet.back_up_hub()
    later = rig.put_burst(90, True)
    rig.catch_up()
    fleet.settle()
    fleet.label(next(iter(later)), "vehicle")
    fleet.settle()

    fleet.restart_hub(backup)
    assert not later.keys() & fleet.records().keys()
    fleet.bytes = 0
    fleet.settle()
    assert facts(fleet.records().values()) == facts(read_station_records(rig.state))
    assert fleet.bytes < everything / 5


def test_a_plain_restart_of_both_ends_repeats_nothing(linked):
    rig, fleet = linked
    fleet.label(one_of_each_burst(rig)[0], "unsure")
    fleet.settle()
    versions = {frame: record.version for frame, record in fleet.records().items()}
    heard = []
    fleet.on_delivery = lambda message: heard.append(message.subject)
    rig.restart()
    fleet.restart_hub()
    fleet.settle()
    assert {frame: record.version for frame, record in fleet.records().items()} == versions
    assert set(heard) <= {"hello", "ack"}


def test_both_ends_let_the_same_label_win_whatever_the_clocks_say(linked):
    rig, fleet = linked
    frame = one_of_each_burst(rig)[0]
    given = fleet.label(frame, "unsure")
    fleet.settle()
    long_ago, far_ahead = "1970-01-02T00:00:00Z", "2099-01-01T00:00:00Z"
    for label, step, at in (("vehicle", 1, long_ago), ("empty", -1, far_ahead)):
        rig.station.receive(
            [Answer(frame=frame, label=label, revision=given.revision + step, at=at)]
        )
        fleet.settle()
        assert fleet.records()[frame].label == "vehicle"
    assert facts(fleet.records().values()) == facts(read_station_records(rig.state))


def test_two_stations_of_one_name_are_told_and_lose_no_label(tmp_path, embedder):
    rigs = []
    for number in (1, 2):
        (tmp_path / str(number)).mkdir()
        rigs.append(rig := Rig(tmp_path / str(number), embedder))
        rig.own = next(iter(rig.put_burst(number, True)))
        rig.catch_up()
    first, second = rigs
    fleet = Fleet(tmp_path, first)
    fleet.settle()
    fleet.rigs = [second]
    fleet.label(first.own, "animal")
    fleet.settle()
    for rig in rigs:
        fleet.rigs = [rig]
        fleet.settle()
        assert any("Another station uses the name rig" in a for a in rig.station.health().alerts)
        assert rig.store.holds
    assert first.status()["labels"] == 1

    fleet.rigs = [first]
    fleet.label(second.own, "vehicle")
    fleet.settle()
    second.restart(name="south")
    fleet.rigs = [second, first]
    fleet.settle()
    assert not first.store.holds and not second.store.holds
    assert {r.frame: r.label for r in read_station_records(second.state)}[second.own] == "vehicle"
    cameras = [(r.frame, r.camera) for r in read_records(tmp_path / "hub")]
    assert len(dict(cameras)) == len(cameras)
    assert dict(cameras)[first.own] == "rig/camera"
    assert dict(cameras)[second.own] == "south/camera"


def test_a_cloned_card_gets_a_client_id_of_its_own(rig, tmp_path, embedder, monkeypatch):
    def ids(one):
        return client_id(one.store), instance_id(one.store)

    own = ids(rig)
    rig.restart()
    assert ids(rig) == own
    shutil.copytree(rig.state, tmp_path / "copy/state")
    assert not set(ids(Rig(tmp_path / "copy", embedder))) & set(own)
    rig.restart(name="renamed")
    assert (ids(rig)[0] == own[0], ids(rig)[1] == own[1]) == (False, True)
    monkeypatch.setattr("uuid.getnode", lambda: 0xB827EB000001)
    rig.restart(name="rig")
    assert not set(ids(rig)) & set(own)
