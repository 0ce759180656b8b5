"""The records and the quarantine disagree: after a restore by hand, a backup or a lost state."""

import itertools
import os
import shutil

import pytest

from testkit.frames import burst, sha
from testkit.support import wildsift
from tests.station.rig import Rig
from tests.station.test_moves import FRAME, NEWER, Disk, PowerCut
from tests.station.test_quarantine import SHORT_OF_SPACE, discarding
from wildsift.core.terms import DAY
from wildsift.mqtt.messages import Restore
from wildsift.station.db.lock import lock_state
from wildsift.station.quarantine.restore import apply_restores
from wildsift.system.folders import QUARANTINE


def discarded_burst(rig):
    frames = [frame for frame in rig.placed("quarantine") if frame["id"] in rig.truth]
    bursts = [list(mates) for _, mates in itertools.groupby(frames, lambda frame: frame["burst"])]
    return next(mates for mates in bursts if len(mates) > 1)


def shelf(rig, frame):
    return rig.folder / os.fsdecode(frame["shelf"])


def at_home(rig, frame_id):
    home = rig.home(rig.frame(frame_id))
    return home.is_file() and sha(home.read_bytes()) == frame_id


def back_up(rig):
    rig.store.close()
    shutil.copytree(rig.state, rig.state.with_name("backup"))
    rig.restart()


def go_back(rig, **flags):
    rig.store.close()
    shutil.rmtree(rig.state)
    rig.state.with_name("backup").rename(rig.state)
    rig.restart(**flags)


def lose_state(rig):
    rig.store.close()
    shutil.rmtree(rig.state)


def tree(folder):
    return {path: sha(path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def put_stray(rig, name, data):
    return rig.put(f"{QUARANTINE}/{name}.{sha(data)[:12]}.jpg", data)


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("moved", [1, None], ids=["one frame", "the burst"])
def test_a_restore_by_hand_outlasts_a_start_on_a_low_disk(trained, moved, renamed):
    rig = discarding(trained)
    mates = discarded_burst(rig)
    for frame in mates[:moved]:
        shutil.move(shelf(rig, frame), rig.home(frame) if renamed else rig.folder)
    rig.now += 15 * DAY
    rig.restart(**SHORT_OF_SPACE)
    for _ in range(2):
        rig.catch_up()
        rig.work(15 * DAY)
    assert rig.placed("deleted")
    assert all(at_home(rig, frame["id"]) for frame in mates)


def test_a_frame_that_is_moved_before_it_is_set_aside_is_not_taken_for_restored(trained):
    rig = trained()
    rig.station.takes_frames = False
    frame = rig.store.row("SELECT * FROM frames WHERE verdict = 'empty'")
    rig.home(frame).rename(rig.folder / "moved.jpg")
    rig.work()
    rig.station.takes_frames = True
    rig.catch_up()
    assert rig.frame(frame["id"])["place"] == "quarantine"


@pytest.mark.parametrize("outside", [False, True])
def test_frames_set_aside_since_a_backup_are_judged_afresh(trained, tmp_path, outside):
    (usb := tmp_path / "usb").mkdir()
    rig = discarding(trained, **{"discard.quarantine": usb} if outside else {})
    back_up(rig)
    later = rig.put_burst(100, False)
    rig.catch_up()
    assert {rig.frame(frame)["place"] for frame in later} == {"quarantine"}
    everything = rig.contents(rig.folder, usb)
    rig.now += 15 * DAY
    go_back(rig, **SHORT_OF_SPACE)
    assert rig.store.holds
    rig.catch_up()
    rig.work(13 * DAY)
    assert not rig.store.holds
    assert rig.contents(rig.folder, usb) == everything
    assert [rig.frame(frame)["path"][:4] for frame in later] == [b"100-"] * len(later)
    rig.work(2 * DAY)
    assert {rig.frame(frame)["place"] for frame in later} == {"deleted"}


def test_a_frame_that_the_backup_has_in_the_folder_is_found_in_quarantine(trained):
    rig = trained()
    back_up(rig)
    rig.catch_up()
    mates = discarded_burst(rig)
    go_back(rig)
    rig.answer({mates[0]["id"]: "animal"})
    rig.catch_up()
    assert all(at_home(rig, frame["id"]) for frame in mates)
    assert not rig.placed("gone")


def test_a_restore_that_the_backup_lacks_still_counts(trained):
    rig = discarding(trained)
    back_up(rig)
    mates = discarded_burst(rig)
    rig.station.receive([Restore(frame=mates[0]["id"])])
    rig.catch_up()
    rig.now += 15 * DAY
    go_back(rig, **SHORT_OF_SPACE)
    rig.catch_up()
    rig.work(15 * DAY)
    assert all(at_home(rig, frame["id"]) for frame in mates)


def test_a_stray_that_cannot_come_back_holds_all_deletion(trained, tmp_path):
    rig = discarding(trained, **SHORT_OF_SPACE)
    (tmp_path / "elsewhere").mkdir()
    (rig.folder / "day").symlink_to(tmp_path / "elsewhere")
    stray = put_stray(rig, "day/a", burst(101, True)[0].data)
    rig.catch_up()
    rig.work(20 * DAY)
    assert not rig.placed("deleted")
    assert any("cannot come back" in alert for alert in rig.status()["alerts"])
    (rig.folder / "day").unlink()
    rig.catch_up()
    rig.work(60)
    assert at_home(rig, stray)
    assert rig.placed("deleted")


def test_only_a_name_that_a_person_brought_from_quarantine_pins(rig):
    older, newer, by_hand, cut_short = (burst(number, False)[0].data for number in (0, 2, 4, 6))
    put_stray(rig, "a", older)
    rig.put("a.jpg", newer)
    rig.put(f"b.{sha(by_hand)[:12]}.jpg", by_hand)
    rig.put(f".wildsift-{sha(cut_short)[:16]}", cut_short)
    rig.catch_up()
    frames = [sha(data) for data in (older, newer, by_hand, cut_short)]
    assert all(at_home(rig, frame) for frame in frames)
    assert [rig.frame(frame)["pinned"] for frame in frames] == [0, 0, 1, 0]


def test_a_dry_run_names_strays_and_leaves_them(rig):
    put_stray(rig, "a", burst(0, False)[0].data)
    before = tree(rig.folder)
    rig.restart(**{"discard.dry_run": True})
    rig.catch_up()
    assert tree(rig.folder) == before
    assert "did not put there" in rig.status()["alerts"][0]


def test_an_outside_quarantine_is_not_handed_to_a_guessed_camera(tmp_path, embedder):
    data = burst(0, False)[0].data
    for folder in ("usb/1", "second"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / f"usb/1/a.{sha(data)[:12]}.jpg").write_bytes(data)
    cameras = [tmp_path / "camera", tmp_path / "second"]
    rig = Rig(tmp_path, embedder, cameras=cameras, **{"discard.quarantine": tmp_path / "usb"})
    rig.catch_up()
    assert rig.store.holds and not rig.contents(*cameras)
    command = rig.status()["alerts"][0].split("wildsift ")[1].replace("FOLDER", str(cameras[1]))
    assert "Restored 1 frame" in wildsift(*command.split(), "--state", rig.state).stdout
    rig.catch_up()
    assert (cameras[1] / "a.jpg").read_bytes() == data
    assert not rig.store.holds


def test_restore_all_needs_no_state(trained):
    before = tree((rig := trained()).folder)
    rig.catch_up()
    discards = rig.placed("quarantine")
    lose_state(rig)
    assert "restore --all FOLDER" in wildsift("restore", "--all", "--state", rig.state).stderr
    listed = wildsift("restore", "--list", rig.folder, "--state", rig.state).stdout
    assert listed.count("no record") == len(discards)
    said = wildsift("restore", "--all", rig.folder, "--state", rig.state).stdout
    assert f"Restored {len(discards)} frames" in said
    assert tree(rig.folder) == before
    rig.restart()
    apply_restores(rig.store)
    rig.catch_up()
    pinned = {frame["id"] for frame in rig.placed("folder") if frame["pinned"]}
    assert pinned == {frame["id"] for frame in discards}


def test_restore_all_covers_what_a_backup_does_not_know(trained):
    rig = discarding(trained)
    put_stray(rig, "later", burst(100, False)[0].data)
    count = len(rig.placed("quarantine")) + 1
    assert f"Restored {count} " in wildsift("restore", "--all", "--state", rig.state).stdout
    assert not rig.contents(rig.folder / QUARANTINE)
    put_stray(rig, "last", burst(101, True)[0].data)
    with lock_state(rig.state):
        assert "Stop it" in wildsift("restore", "--all", "--state", rig.state).stderr


@pytest.mark.parametrize("links", [False, True])
@pytest.mark.parametrize("two_drives", [False, True])
def test_a_power_cut_while_a_stray_returns_loses_nothing(tmp_path, monkeypatch, two_drives, links):
    from wildsift.station.quarantine.moves import hand_back

    disk = Disk(monkeypatch, two_drives, links and not two_drives)
    for steps in itertools.count():
        root = tmp_path / str(steps)
        (root / "shelf").mkdir(parents=True)
        stray, home = root / "shelf/a.jpg", root / "a.jpg"
        stray.write_bytes(FRAME)
        home.write_bytes(NEWER)
        disk.steps_left, finished = steps, True
        try:
            hand_back(stray, home)
        except PowerCut:
            finished = False
        disk.steps_left = -1
        if stray.exists():
            hand_back(stray, home)
        assert tree(root) == {home: sha(NEWER), root / f"a.{sha(FRAME)[:12]}.jpg": sha(FRAME)}
        if finished:
            assert steps > 1
            return
