"""The station tells the hub what its pages need in order to be true."""

import pytest

from tests.station.rig import Rig
from wildsift.core.terms import DAY
from wildsift.learning.empties.verdict import KEPT_WITH_BURST, Opinion
from wildsift.mqtt.messages import Answer, Fetch, Media, ModelReport, Question, Records, Restore
from wildsift.station import station as station_module
from wildsift.station.db import bursts
from wildsift.station.db.store import Rank
from wildsift.station.uplink.health import unfinished


@pytest.fixture
def rig(tmp_path, embedder):
    rig = Rig(tmp_path, embedder, megabytes_per_day=5)
    yield rig
    rig.store.close()


def reported(rig):
    return {record.frame: record for one in rig.mail(Records) for record in one.records}


def test_fetched_pictures_cannot_starve_records_and_what_waits_is_told(rig):
    budget = rig.station.budget
    while budget.spend(30_000, Rank.PREVIEW):
        pass
    first = rig.put_burst(1, animal=True)
    rig.catch_up()
    assert rig.station.health().unreported == len(first)
    assert reported(rig).keys() == first.keys()
    assert rig.station.health().unreported == 0

    while budget.spend(30_000, Rank.QUESTION):
        pass
    second = rig.put_burst(2, animal=False)
    rig.catch_up()
    rig.work(3600)
    health = rig.station.health()
    assert not reported(rig)
    assert health.unreported >= len(second) and health.unreported_s >= 3600
    assert health.alert_keys == ["records"]

    rig.station.receive([Restore(frame=next(iter(first)))])
    rig.work(1)
    assert {frame for frame, one in reported(rig).items() if one.restored} == first.keys()
    rig.work(DAY)
    assert reported(rig).keys() >= second.keys()
    assert rig.station.health().alerts == []


def test_a_backlog_of_records_leaves_room_for_fetched_pictures(rig):
    budget = rig.station.budget
    while budget.has_left_for_records():
        budget.note_records(20_000)
        budget.spend(20_000, Rank.REPORT)
    assert all(budget.spend(30_000, Rank.PREVIEW) for _ in range(25))


def test_a_new_stations_first_frames_are_work_that_the_hub_hears_the_end_of(rig):
    (waiting,) = (health := rig.station.health()).cameras
    assert waiting.silent_s is None and unfinished(health)
    rig.put_burst(1, animal=True)
    rig.catch_up()
    rig.mail()
    assert not unfinished(rig.station.health())


def test_reasons_and_discarding_are_reported_as_they_change(rig, monkeypatch):
    truth = {}
    for number in range(36):
        truth |= dict(list(rig.put_burst(number, animal=number % 2 == 1).items())[:1])
    rig.catch_up()
    told = {}

    def hear():
        for _ in range(4):
            rig.work(61)
            told.update(reported(rig))

    hear()
    assert "too few labels" in {record.reason for record in told.values()}
    monkeypatch.setattr(station_module, "ASK_DESPITE_BACKLOG_S", DAY)
    with monkeypatch.context() as patch:
        patch.setattr(rig.station, "_take_frames", lambda: True)  # An endless backlog.
        rig.answer(truth)
        for _ in range(5):
            rig.station.step()
        assert rig.placed("quarantine")
        mail = rig.mail()
        told.update({one.frame: one for sent in mail for one in getattr(sent, "records", [])})
        assert [message.discarding for message in mail if isinstance(message, ModelReport)] == [
            True
        ]
    hear()
    assert "too few labels" not in {record.reason for record in told.values()}


def test_a_new_reason_is_reported_unless_both_are_of_doubt(rig):
    rig.put_burst(1, animal=False)
    rig.catch_up()
    rig.work(61)
    rig.mail()
    for reason, news in (Opinion.DOUBTFUL, 1), (KEPT_WITH_BURST, 0), (Opinion.UNFAMILIAR, 1):
        rig.store.write("UPDATE frames SET unreported = 0")
        bursts.set_verdict(rig.store, 1, "keep", reason)
        assert rig.station.health().unreported == news


def test_a_question_whose_pictures_were_erased_gets_its_close_up_again(rig):
    rig.put_burst(1, animal=True)
    rig.catch_up()
    frame = next(one.frame for one in rig.mail(Question) if "crop" in one.parts)
    labels = [
        Answer(frame=frame, label="person", revision=1),
        Answer(frame=frame, label=None, revision=2),
    ]
    rig.station.receive([*labels, Fetch(frames=[frame])])
    rig.work(1)
    assert {one.part for one in rig.mail(Media) if one.frame == frame} >= {"preview", "crop"}
