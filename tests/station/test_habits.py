"""What people do to cards, folders and settings while a station looks after them."""

import os
import shutil
import threading
from datetime import datetime, timedelta

import pytest

from testkit.frames import burst, sha
from tests.station.rig import Rig
from tests.station.test_quarantine import SHORT_OF_SPACE, deletable, discarding, unlabelled_discard
from wildsift.core.errors import WildsiftError
from wildsift.core.terms import DAY
from wildsift.mqtt.messages import Fetch, Media, Question, Records, Restore
from wildsift.station.daemon import run_station
from wildsift.station.db.status import read_ledger
from wildsift.station.quarantine import quarantine
from wildsift.station.settings import StationSettings
from wildsift.system.folders import QUARANTINE


def restored(rig, frame):
    rig.station.receive([Restore(frame=frame["id"])])
    rig.catch_up()
    return rig.home(rig.frame(frame["id"]))


def test_a_quarantine_that_moves_with_its_folder_is_found_again(trained):
    rig = discarding(trained)
    frame = unlabelled_discard(rig)
    (rig.folder / "May 2026").mkdir()
    for path in set(rig.folder.iterdir()) - {rig.folder / "May 2026"}:
        path.rename(rig.folder / "May 2026" / path.name)
    home = restored(rig, frame)
    assert home == rig.folder / "May 2026" / os.fsdecode(frame["path"])
    assert sha(home.read_bytes()) == frame["id"]
    assert (rig.placed("gone"), rig.contents()) == ([], rig.before)


def test_a_renamed_folder_keeps_its_model_and_quarantine(trained, tmp_path):
    rig = discarding(trained)
    rig.folder = rig.folder.rename(tmp_path / "north ridge")
    rig.restart()
    frame = unlabelled_discard(rig)
    assert sha(restored(rig, frame).read_bytes()) == frame["id"]
    assert [camera.name for camera in rig.station.health().cameras] == ["camera"]


def test_a_trial_on_a_copy_carries_over_to_the_original(trained, tmp_path):
    rig = trained()
    original = shutil.copytree(rig.folder, tmp_path / "original")
    rig.catch_up()
    discards = len(rig.placed("quarantine"))
    rig.folder = original
    rig.restart()
    rig.catch_up()
    assert len(rig.contents(original / QUARANTINE)) == discards > 0
    assert not rig.status()["alerts"]


def test_a_restore_reaches_a_folder_that_is_no_longer_watched(trained, tmp_path):
    rig = discarding(trained)
    (tmp_path / "second").mkdir()
    rig.restart(cameras=[tmp_path / "second"])
    frame = unlabelled_discard(rig)
    assert sha(restored(rig, frame).read_bytes()) == frame["id"]
    assert rig.status()["backlog"] == 0


def test_a_frame_taken_out_of_quarantine_by_hand_is_restored_with_its_burst(trained):
    rig = discarding(trained)
    frame = unlabelled_discard(rig)
    shutil.move(rig.folder / os.fsdecode(frame["shelf"]), rig.folder)
    rig.catch_up()
    mates = rig.store.rows("SELECT * FROM frames WHERE burst = ?", frame["burst"])
    assert all(sha(rig.home(mate).read_bytes()) == mate["id"] for mate in mates)
    assert not rig.status()["alerts"]


def test_discards_on_a_card_that_is_out_do_not_hold_up_deletion(trained, monkeypatch):
    monkeypatch.setattr("wildsift.station.quarantine.deletion._BATCH", 3)
    rig = discarding(trained, **SHORT_OF_SPACE)
    surest = sorted(deletable(rig), key=lambda frame: (frame["p_animal"], frame["score"]))
    out = {frame["burst"] for frame in surest[:10]}
    for frame in (frame for frame in surest if frame["burst"] in out):
        rig.store.write("UPDATE frames SET shelf = ? WHERE n = ?", b"card/a.jpg", frame["n"])
        (rig.folder / os.fsdecode(frame["shelf"])).unlink()
    rig.work(15 * DAY)
    others = {frame["id"] for frame in surest if frame["burst"] not in out}
    assert {row["frame"] for row in read_ledger(rig.state)} == others != set()


def test_moves_that_fail_do_not_hold_up_a_restore(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(quarantine, "_MAX_STUCK", 1)
    rig = trained()
    rig.station.step()
    frame = rig.placed("quarantine")[0]
    rig.restart(**{"discard.quarantine": tmp_path / "unplugged"})
    rig.work()
    assert "is missing" in rig.status()["alerts"][0]
    rig.station.receive([Restore(frame=frame["id"])])
    rig.work()
    assert rig.home(frame).exists()


def test_a_late_animal_brings_its_quarantined_burst_back(trained):
    rig = discarding(trained)
    frame = unlabelled_discard(rig)
    taken = datetime.fromisoformat(frame["taken"]) + timedelta(seconds=1)
    animal = next(one.data for one in burst(101, True) if one.label == "animal")
    stamp = (datetime(2026, 5, 1) + timedelta(hours=101)).strftime("%Y:%m:%d %H:%M").encode()
    late = rig.put("late.jpg", animal.replace(stamp, taken.strftime("%Y:%m:%d %H:%M").encode()))
    rig.catch_up()
    assert rig.frame(late)["burst"] == frame["burst"]
    assert rig.home(frame).exists()


def test_a_folder_of_symlinks_is_explained(rig, tmp_path):
    (tmp_path / "card").mkdir()
    (rig.folder / "north").symlink_to(tmp_path / "card")
    rig.catch_up()
    assert "symlink" in rig.status()["alerts"][0]


def test_a_folder_whose_name_is_not_text_can_be_watched_and_missed(tmp_path, embedder):
    folder = tmp_path / os.fsdecode(b"for\xeat 2")
    folder.mkdir()
    (folder / os.fsdecode(b"\xff.jpg")).write_bytes(b"no picture")
    rig = Rig(tmp_path, embedder, cameras=[folder])
    rig.catch_up()
    shutil.rmtree(folder)
    rig.catch_up()
    assert b"mounted" in rig.station.health().payload
    assert rig.mail(Records)[0].records[0].camera == "for\ufffdt 2"


@pytest.mark.parametrize("year", [1902, 2400])
def test_a_file_of_any_date_is_taken_in(rig, year):
    frame = rig.put("a.jpg", burst(0, False)[0].data)
    os.utime(rig.folder / "a.jpg", (0, (year - 1970) * 365.25 * DAY))
    rig.catch_up()
    assert rig.frame(frame)["model"]


def test_a_question_about_a_broken_picture_is_passed_over(rig):
    """An audit draws any member of a burst."""
    frame = rig.put("a.jpg", b"no picture")
    rig.catch_up()
    rig.work(DAY)
    assert rig.station._open_questions.ask(rig.frame(frame)["n"], 1.0) is False


def test_a_labels_file_may_grow_or_go_after_its_frames_are_set_aside(trained, tmp_path):
    rig = discarding(trained)
    frame, labels = unlabelled_discard(rig), tmp_path / "labels.csv"
    labels.write_text(f"file,label\n{os.fsdecode(frame['path'])},animal\n")
    rig.restart(labels=labels)
    rig.work()
    assert rig.home(frame).exists()
    labels.unlink()
    rig.restart()
    rig.work()
    assert "labels.csv" in rig.status()["alerts"][0]


def test_after_weeks_offline_the_hub_gets_every_record_and_open_question(rig):
    frames = {}
    for week in range(6):
        frames |= rig.put_burst(week, animal=week % 2 == 1)
        rig.catch_up()
        rig.work(7 * DAY)
    mail = []
    while more := rig.mail():
        mail += more
        rig.work(60)
    records = [record for one in mail if isinstance(one, Records) for record in one.records]
    assert {record.frame for record in records} == frames.keys()
    asked = {one.id for one in mail if isinstance(one, Question)}
    assert asked == {row["id"] for row in rig.store.rows("SELECT id FROM questions WHERE open")}
    assert asked


def test_no_picture_that_is_sent_carries_exif(rig):
    frames = rig.put_burst(1, True)
    assert all(b"Exif" in frame.data for frame in burst(1, True))
    rig.catch_up()
    rig.station.receive([Fetch(frames=list(frames))])
    rig.work()
    sent = rig.mail(Media)
    assert {media.part for media in sent} >= {"preview", "comparison"}
    assert not any(b"Exif" in media.payload for media in sent)


def test_a_renamed_camera_subfolder_gives_its_frames_back_in_place(rig):
    rig.restart(camera_per_subfolder=True, **{"questions.per_day": 0})
    frame, *_ = rig.put_burst(0, False, folder="north/DCIM/")
    rig.catch_up()
    with rig.store.transaction():
        rig.store.write("UPDATE frames SET verdict = 'empty'")
    rig.work()
    assert len(rig.contents(rig.folder / "north" / QUARANTINE / "DCIM")) == len(burst(0, False))
    (rig.folder / "north").rename(rig.folder / "ridge")
    assert restored(rig, rig.frame(frame)) == rig.folder / "ridge/DCIM/000-0.jpg"
    assert not (rig.folder / "north").exists()


def camera_of_new_burst(rig, number, folder):
    frame, *_ = rig.put_burst(number, False, folder=folder)
    rig.catch_up()
    return rig.frame(frame)["camera"]


@pytest.mark.parametrize("quarantined", [None, "inside", "outside"])
def test_a_renamed_subfolder_keeps_its_camera(rig, tmp_path, quarantined):
    (tmp_path / "shelf").mkdir()
    flags = {"discard.quarantine": tmp_path / "shelf"} if quarantined == "outside" else {}
    rig.restart(camera_per_subfolder=True, **{"questions.per_day": 0} | flags)
    kept, *_ = rig.put_burst(1, True, folder="north/")
    for number in (2, 4):
        camera_of_new_burst(rig, number, "north/")
    if quarantined:
        with rig.store.transaction():
            burst_kept = rig.frame(kept)["burst"]
            rig.store.write("UPDATE frames SET verdict = 'empty' WHERE burst != ?", burst_kept)
        rig.work()
        assert len(rig.placed("quarantine")) == len(burst(2, False) + burst(4, False))
    (rig.folder / "north").rename(rig.folder / "ridge")
    assert camera_of_new_burst(rig, 6, "ridge/") == "north"
    assert [camera.name for camera in rig.station.health().cameras] == ["north"]
    assert rig.home(rig.frame(kept)) == rig.folder / "ridge/001-0.jpg"
    assert not rig.placed("gone")


def test_a_subfolder_that_is_filed_away_leaves_its_camera_to_the_old_name(rig):
    rig.restart(camera_per_subfolder=True, **{"questions.per_day": 0})
    camera_of_new_burst(rig, 0, "north/")
    (rig.folder / "north").rename(rig.folder / "May")
    rig.catch_up()
    assert camera_of_new_burst(rig, 2, "north/") == "north"
    assert camera_of_new_burst(rig, 4, "May/") == "May"


def test_neither_a_copy_nor_a_stranger_takes_a_subfolders_camera(rig, tmp_path):
    rig.restart(camera_per_subfolder=True, **{"questions.per_day": 0})
    camera_of_new_burst(rig, 0, "north/")
    shutil.copytree(rig.folder / "north", rig.folder / "copy")
    assert camera_of_new_burst(rig, 2, "copy/") == "copy"
    (rig.folder / "north").rename(tmp_path / "elsewhere")
    for index, frame in enumerate(burst(4, False)):  # Under the same file names.
        stranger = rig.put(f"south/000-{index}.jpg", frame.data)
    rig.catch_up()
    assert rig.frame(stranger)["camera"] == "south"


def test_undoing_a_wrong_empty_brings_the_frame_back(trained):
    rig = discarding(trained)
    animals = [frame for frame, label in rig.truth.items() if label == "animal"]
    mates = rig.store.rows("SELECT * FROM frames WHERE burst = ?", rig.frame(animals[0])["burst"])
    rig.answer({mate["id"]: "empty" for mate in mates}, revision=1)
    rig.work()
    assert not any(rig.home(mate).exists() for mate in mates)
    rig.answer({mate["id"]: None for mate in mates}, revision=2)
    rig.work()
    assert all(rig.home(mate).exists() for mate in mates)


def test_another_method_moves_nothing_on_the_word_of_the_old_one(trained, monkeypatch):
    monkeypatch.setattr("wildsift.station.station.SLICE_S", 0)
    rig = trained(method="paper")
    rig.station.step()
    assert not rig.placed("quarantine")


def test_a_mistyped_folder_leaves_no_state(tmp_path):
    settings = StationSettings(state=tmp_path / "state", cameras=[tmp_path / "typo"])
    with pytest.raises(WildsiftError, match="does not exist"):
        run_station(settings, threading.Event())
    assert not list(tmp_path.iterdir())
