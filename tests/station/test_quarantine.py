import os
import shutil
import subprocess

import pytest

from testkit.frames import burst, sha
from testkit.support import wildsift
from wildsift.core.terms import DAY
from wildsift.mqtt.messages import Controls, ModelReport, Restore
from wildsift.station.db.status import read_ledger

SHORT_OF_SPACE = {"discard.free_percent": 100, "discard.free_gigabytes": 1e6}


def discarding(trained, **flags):
    rig = trained(**flags)
    rig.before = rig.contents()
    rig.catch_up()
    assert rig.placed("quarantine")
    return rig


def unlabelled_discard(rig):
    return next(frame for frame in rig.placed("quarantine") if frame["id"] in rig.truth)


def deletable(rig):
    """The quarantined frames of bursts that the cues alone call empty."""
    frames = rig.placed("quarantine")
    spared = {frame["burst"] for frame in frames if not frame["plainly_empty"]}
    return [frame for frame in frames if frame["burst"] not in spared]


def test_empty_bursts_go_to_quarantine_and_animals_stay(trained):
    rig = discarding(trained)
    assert {rig.truth.get(frame["id"], "empty") for frame in rig.placed("quarantine")} == {"empty"}
    assert not any(rig.home(frame).exists() for frame in rig.placed("quarantine"))
    assert rig.contents() == rig.before
    assert rig.status()["frames"] == len(rig.before)
    assert rig.store.moved == {"moved to quarantine": len(rig.placed("quarantine"))}


@pytest.mark.parametrize("paused", [False, True])
def test_a_dry_run_or_a_pause_moves_nothing(trained, paused):
    rig = trained(**{"discard.dry_run": not paused})
    rig.station.receive([Controls(revision=1, discarding_paused=paused)])
    rig.restart()
    rig.catch_up()
    assert rig.status()["empty_in_folder"] > 0
    assert not rig.placed("quarantine")
    why = "discarding is paused" if paused else "this is a dry run"
    assert f"Quarantines nothing, as {why}." in wildsift("status", "--state", rig.state).stdout


def test_the_hub_hears_of_a_pause_and_of_its_end_without_a_new_frame(trained):
    rig = discarding(trained)
    rig.mail()
    for revision, paused in enumerate([True, False], 1):
        rig.station.receive([Controls(revision=revision, discarding_paused=paused)])
        rig.work()
        (report,) = rig.mail(ModelReport)
        assert (report.discarding, "paused" in report.summary) == (not paused, paused)


def test_a_keep_label_brings_the_whole_burst_back(trained):
    rig = discarding(trained)
    frame = unlabelled_discard(rig)
    rig.answer({frame["id"]: "unsure"})
    rig.work()
    mates = rig.store.rows("SELECT * FROM frames WHERE burst = ?", frame["burst"])
    assert all(sha(rig.home(mate).read_bytes()) == mate["id"] for mate in mates)


def test_frames_return_when_the_model_no_longer_stands_by_them(trained):
    rig = discarding(trained)
    labelled = [row["frame"] for row in rig.store.rows("SELECT frame FROM labels")]
    rig.answer(dict.fromkeys(labelled), revision=1)
    rig.work()
    assert not rig.placed("quarantine")
    assert rig.contents() == rig.before


def test_a_frame_with_a_zeroed_tail_stays(trained):
    rig = trained()
    data = burst(100, False)[0].data
    frame = rig.put("cut.jpg", data[: -len(data) // 10] + bytes(len(data) // 10))
    rig.catch_up()
    rig.answer({frame: "empty"})
    rig.work()
    assert rig.frame(frame)["place"] == "folder"


def test_a_restore_pins_the_burst_and_overwrites_nothing(trained):
    rig = discarding(trained)
    frame = unlabelled_discard(rig)
    newer = rig.put(os.fsdecode(frame["path"]), burst(101, True)[0].data)
    rig.station.receive([Restore(frame=frame["id"])])
    rig.answer({frame["id"]: "empty"})
    rig.catch_up()
    assert sha(rig.home(frame).read_bytes()) == newer
    restored = rig.frame(frame["id"])
    assert sha(rig.home(restored).read_bytes()) == frame["id"]
    assert (restored["place"], restored["reason"]) == ("folder", "restored by a person")


def test_the_restore_command_works_without_a_running_station(trained):
    rig = discarding(trained)
    name = os.fsdecode(unlabelled_discard(rig)["path"])
    assert name in wildsift("restore", "--list", "--state", rig.state).stdout
    assert "No quarantined frame" in wildsift("restore", "x.jpg", "--state", rig.state).stderr
    assert "Restored" in wildsift("restore", name.upper(), "--state", rig.state).stdout
    assert (rig.folder / name).exists()
    assert wildsift("restore", "--all", "--state", rig.state).returncode == 0
    rig.restart()
    rig.catch_up()
    assert (rig.placed("quarantine"), rig.contents()) == ([], rig.before)


def test_a_mistyped_restore_does_not_pass_for_an_empty_quarantine(trained):
    rig = discarding(trained)
    for options, cause in [
        (["--camera", "camra"], "no camera 'camra'. This station has 'camera'."),
        (["--since", "2026-05-07", "--until", "2026-05-01"], "is after --until"),
    ]:
        assert cause in wildsift("restore", *options, "--state", rig.state).stderr
    assert ".jpg" in wildsift("restore", "--camera=camera", "--list", "--state", rig.state).stdout


def test_a_file_that_a_sync_brings_back_is_not_counted_twice(trained):
    rig = discarding(trained)
    frame = unlabelled_discard(rig)
    shutil.copy(rig.folder / os.fsdecode(frame["shelf"]), rig.home(frame))
    rig.catch_up()
    status = rig.status()
    assert status["frames"] == len(rig.before)
    assert "coming back" in status["alerts"][0]
    assert rig.home(frame).exists()


def test_a_file_swapped_behind_the_stations_back_is_not_discarded(trained):
    rig = trained()
    frame = rig.store.row("SELECT * FROM frames WHERE verdict = 'empty'")
    home, status = rig.home(frame), rig.home(frame).stat()
    animal = burst(101, True)[0].data[: status.st_size].ljust(status.st_size, b"\0")
    home.write_bytes(animal)
    os.utime(home, ns=(status.st_atime_ns, status.st_mtime_ns))
    rig.catch_up()
    assert home.read_bytes() == animal


def test_nothing_is_deleted_within_the_grace_period_and_the_station_says_so(trained):
    rig = discarding(trained, **SHORT_OF_SPACE)
    rig.work(13.9 * DAY)
    assert rig.contents() == rig.before
    assert "nothing may be deleted" in rig.status()["alerts"][0]


def test_nothing_is_deleted_while_there_is_room(trained):
    rig = discarding(trained, **{"discard.free_gigabytes": 1e-6})
    rig.work(400 * DAY)
    assert rig.contents() == rig.before


@pytest.mark.parametrize("off", [{"discard.delete": False}, {"discard.dry_run": True}])
def test_deleting_can_be_turned_off(trained, off):
    rig = discarding(trained, **SHORT_OF_SPACE)
    rig.restart(**off)
    rig.work(20 * DAY)
    assert rig.contents() == rig.before


def test_deletion_after_a_set_time_leaves_a_ledger_and_keeps_the_model(trained):
    rig = discarding(trained, **{"discard.delete_after_days": 30})
    discards = {frame["id"] for frame in deletable(rig)}
    assert len(discards) > len(rig.placed("quarantine")) * 2 / 3
    model = rig.status()["models"]
    rig.work(29 * DAY)
    assert rig.contents() == rig.before
    rig.work(2 * DAY)
    ledger = list(read_ledger(rig.state))
    assert {row["frame"] for row in ledger} == discards == set(rig.before) - set(rig.contents())
    assert rig.store.moved["deleted from quarantine"] == len(ledger)
    assert all(value is not None for row in ledger for value in row)
    assert wildsift("status", "--ledger", "--state", rig.state).stdout.count("30 days") == len(
        ledger
    )
    rig.restart()
    rig.work()
    assert rig.status()["models"][0]["model"] == model[0]["model"]
    refusal = rig.station.receive([Restore(id="r", frame=ledger[0]["frame"])]).refused
    assert "deleted" in refusal["r"]


def test_a_quarantined_file_that_changed_is_returned_not_deleted(trained):
    rig = discarding(trained, **SHORT_OF_SPACE)
    frame = unlabelled_discard(rig)
    (rig.folder / os.fsdecode(frame["shelf"])).write_bytes(b"something else")
    rig.work(15 * DAY)
    rig.catch_up()
    assert rig.home(frame).read_bytes() == b"something else"


def test_a_low_disk_loses_the_surest_empties_and_only_enough(trained, drive, tmp_path):
    camera = drive(tmp_path / "camera", "-t", "tmpfs", "-o", "size=100m", "tmpfs")
    rig = discarding(trained)
    chances = {frame["id"]: frame["p_animal"] for frame in deletable(rig)}
    usage = shutil.disk_usage(camera)
    short = 3 * rig.placed("quarantine")[0]["size"]
    rig.put("video.avi", bytes(usage.free - usage.total // 10 + short))
    rig.work(15 * DAY)
    deleted = {row["frame"] for row in read_ledger(rig.state)}
    assert 0 < len(deleted) < 6
    assert max(chances[f] for f in deleted) <= min(chances[f] for f in chances.keys() - deleted)
    assert shutil.disk_usage(camera).free >= usage.total // 10


def test_a_read_only_drive_is_reported_and_served_once_writable(trained, drive, tmp_path):
    camera = drive(tmp_path / "camera", "-t", "tmpfs", "tmpfs")
    rig = trained()
    subprocess.run(["mount", "-o", "remount,ro", camera], check=True)
    rig.catch_up()
    assert "read-only" in rig.status()["alerts"][0]
    assert not rig.placed("quarantine")
    subprocess.run(["mount", "-o", "remount,rw", camera], check=True)
    rig.catch_up()
    assert rig.placed("quarantine")
    assert not rig.status()["alerts"]


def test_a_restore_waits_for_an_unplugged_drive(trained, drive, tmp_path):
    rig = discarding(trained)
    frame = unlabelled_discard(rig)
    drive(rig.folder, "-t", "tmpfs", "tmpfs")  # All that shows is a bare mount point.
    rig.station.receive([Restore(frame=frame["id"])])
    rig.catch_up()
    assert not list(rig.folder.iterdir())
    subprocess.run(["umount", rig.folder], check=True)
    rig.catch_up()
    assert sha(rig.home(frame).read_bytes()) == frame["id"]


def test_a_restore_waits_while_another_card_is_in(trained, tmp_path):
    rig = discarding(trained)
    frame = unlabelled_discard(rig)
    rig.folder.rename(tmp_path / "card")
    rig.put("other.txt", b"notes")
    rig.station.receive([Restore(frame=frame["id"])])
    rig.catch_up()
    shutil.rmtree(rig.folder)
    (tmp_path / "card").rename(rig.folder)
    rig.catch_up()
    assert sha(rig.home(frame).read_bytes()) == frame["id"]
    assert not rig.placed("gone")


def test_a_quarantine_on_another_drive_that_fills_up(trained, drive, tmp_path):
    other = drive(tmp_path / "usb", "-t", "tmpfs", "-o", "size=1m", "tmpfs")
    rig = discarding(trained, **{"discard.quarantine": other})
    assert any("No space left" in alert for alert in rig.status()["alerts"])
    assert rig.contents(rig.folder, other) == rig.before
    assert all(rig.home(frame).exists() for frame in rig.placed("folder"))
    rig.station.receive([Restore(frame=frame["id"]) for frame in rig.placed("quarantine")])
    rig.restart(**{"discard.dry_run": True})
    rig.work()
    assert rig.contents() == rig.before
