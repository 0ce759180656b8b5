"""A labels file that changes while the station runs."""

import os
import time

import pytest

from testkit.frames import burst
from tests.station.test_quarantine import SHORT_OF_SPACE, discarding, unlabelled_discard
from wildsift.core.errors import WildsiftError
from wildsift.core.terms import DAY
from wildsift.hub.db.store import Store as HubStore
from wildsift.hub.settings import StorageSettings
from wildsift.hub.sync.inbox import Inbox
from wildsift.mqtt.client import Incoming
from wildsift.mqtt.messages import Media, Question


@pytest.fixture
def labels(tmp_path):
    (file := tmp_path / "labels.csv").write_text("file,label\n001-0.jpg,animal\n")
    return file


def add(labels, name, label):
    labels.write_text(f"{labels.read_text()}{os.fsdecode(name)},{label}\n")


def label_of(rig, frame):
    return rig.store.value("SELECT label FROM labels WHERE frame = ?", frame)


def test_a_row_added_just_before_a_deletion_saves_its_frame(trained, labels):
    rig = discarding(trained, labels=labels, **SHORT_OF_SPACE)
    frame = unlabelled_discard(rig)
    rig.now += 15 * DAY
    add(labels, frame["path"], "unsure")
    rig.work()
    assert not rig.placed("deleted")  # The file may be half saved.
    rig.catch_up()
    assert rig.home(frame).exists()
    assert rig.placed("deleted")


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("row", [("003-0.jpg", "anmial"), ("typo.jpg", "animal"), None])
def test_a_bad_or_missing_file_holds_deletion_until_it_is_mended(trained, labels, row, restart):
    rig = discarding(trained, labels=labels, **SHORT_OF_SPACE)
    good = labels.read_text()
    add(labels, *row) if row else labels.unlink()
    if restart:
        rig.restart()
    rig.catch_up()
    rig.work(15 * DAY)
    assert not rig.placed("deleted")
    assert any(str(labels) in alert for alert in rig.status()["alerts"])
    labels.write_text(good)
    rig.catch_up()
    rig.work(60)
    assert rig.placed("deleted")


def test_a_bad_file_stops_the_first_start(rig, labels):
    with pytest.raises(WildsiftError, match="row 2"):
        rig.restart(labels=labels)


def test_a_row_may_come_before_its_picture_and_outlast_its_name(rig, labels):
    rig.put_burst(1, True)
    rig.restart(labels=labels)
    rig.catch_up()
    (rig.folder / "001-0.jpg").rename(rig.folder / "fox.jpg")
    add(labels, "late.jpg", "animal")
    rig.catch_up()
    assert rig.store.holds
    late = rig.put("late.jpg", burst(3, True)[0].data)
    rig.catch_up()
    assert (label_of(rig, late), rig.store.holds) == ("animal", set())


def test_an_edit_does_not_undo_a_correction_from_the_hub(rig, labels):
    corrected, *_ = rig.put_burst(1, True)
    added, *_ = rig.put_burst(3, True)
    rig.restart(labels=labels)
    rig.catch_up()
    rig.answer({corrected: "empty"}, revision=1)
    add(labels, "003-0.jpg", "animal")
    rig.catch_up()
    assert (label_of(rig, corrected), label_of(rig, added)) == ("empty", "animal")


def test_a_name_that_two_discards_had_keeps_both(trained, labels):
    rig = discarding(trained, labels=labels)
    older = unlabelled_discard(rig)
    newer = rig.put(os.fsdecode(older["path"]), burst(100, False)[0].data)
    rig.catch_up()
    assert rig.frame(newer)["place"] == "quarantine"
    add(labels, older["path"], "unsure")
    rig.catch_up()
    assert {rig.frame(frame)["place"] for frame in (older["id"], newer)} == {"folder"}


def test_a_person_in_the_file_closes_the_question_and_clears_the_hub(rig, labels, tmp_path):
    hub, inbox = HubStore(tmp_path / "hub"), Inbox(StorageSettings())

    def pictures_on_hub():
        mail = [Incoming("rig", one.subject, one.payload, False) for one in rig.mail()]
        with hub.writing() as db:
            inbox.apply(db, mail, time.time())
            return db.execute("SELECT count(*) FROM media").fetchone()[0]

    rig.put("001-0.jpg", burst(1, True)[0].data)
    rig.restart(labels=labels)
    rig.put_burst(3, True)
    rig.catch_up()
    (asked,) = rig.store.rows("SELECT path FROM questions JOIN frames USING (n) WHERE open")
    assert pictures_on_hub()
    add(labels, asked["path"], "person")
    rig.work()
    assert (rig.status()["open_questions"], pictures_on_hub()) == (0, 0)
    assert not rig.mail(Question | Media)
    hub.close()
