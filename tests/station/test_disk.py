"""A disk that something else fills, and deleting at scale."""

import contextlib
import itertools
import shutil

import pytest

from testkit.labeller import Labeller
from testkit.support import wait_for, wildsift
from tests.station.rig import Rig
from tests.station.test_quarantine import SHORT_OF_SPACE, deletable, discarding
from wildsift.core.errors import WildsiftError
from wildsift.core.terms import DAY
from wildsift.mqtt.messages import Restore
from wildsift.station.db.status import read_status
from wildsift.system.database import open_database
from wildsift.system.folders import QUARANTINE


def film(folder):
    """One more video takes all the space that there is."""
    with contextlib.suppress(OSError), (folder / "video.avi").open("ab", 0) as video:
        while True:
            video.write(bytes(4096))


def test_videos_that_fill_the_states_disk_stop_neither_labels_nor_deletion(
    trained, drive, tmp_path, launch, mosquitto
):
    disk = drive(tmp_path / "disk", "-t", "tmpfs", "-o", "size=120m", "tmpfs")
    rig = discarding(trained, root=disk)
    kept = [frame["id"] for frame in rig.placed("folder") if rig.truth.get(frame["id"]) == "animal"]
    labels, discards = rig.status()["labels"], rig.status()["quarantined"]
    with rig.store.transaction():
        rig.store.write("UPDATE frames SET quarantined_at = quarantined_at - ?", 15 * DAY)
    rig.store.close()

    def start(**env):
        flags = "--broker", mosquitto.url, "--name", "rig", "--state", rig.state
        station = launch(
            "station", rig.folder, *flags, env={"WILDSIFT_QUESTIONS_PER_DAY": "0"} | env
        )
        wait_for(lambda: "watches" in station.log.read_text() or station.poll())
        assert station.poll() is None, station.log.read_text()
        return station

    with contextlib.closing(Labeller(mosquitto, "rig")) as hub:
        for frame in kept[:2]:  # The second start is on a full disk.
            station = start(WILDSIFT_DISCARD_DELETE="false")
            hub.next("health", lambda health: health["online"])
            film(rig.folder)
            wait_for(lambda: any("new frames wait" in text for text in rig.status()["alerts"]))
            film(rig.folder)
            hub.send("label", {"frame": frame, "label": "animal"})
            labels += 1
            wait_for(lambda labels=labels: rig.status()["labels"] == labels)
            station.terminate()
            station.wait()
            hub.next("health", lambda health: not health["online"])
            film(rig.folder)
            assert "In quarantine" in wildsift("status", "--state", rig.state).stdout
    start()
    film(rig.folder)
    wait_for(lambda: read_status(rig.state)["deleted"] > discards / 2)


def test_days_until_full_counts_videos_too(tmp_path, embedder, drive):
    camera = drive(tmp_path / "camera", "-t", "tmpfs", "-o", "size=200m", "tmpfs")
    rig = Rig(tmp_path, embedder)
    rig.put_burst(0, False)
    rig.catch_up()
    for day in range(10):
        rig.put(f"{day}.avi", bytes(2_000_000))
        rig.work(DAY)
    rig.restart()
    days = shutil.disk_usage(camera).free / 2_000_000
    assert rig.station.health().days_until_full == pytest.approx(days, rel=0.02)
    for video in camera.glob("*.avi"):  # Emptying the card does not slow the camera down.
        video.unlink()
    assert rig.station.health().days_until_full == pytest.approx(days + 10, rel=0.02)


def test_a_full_disk_is_not_taken_for_a_damaged_database(tmp_path, drive):
    disk = drive(tmp_path / "disk", "-t", "tmpfs", "-o", "size=1m", "tmpfs")
    open_database(disk / "x.db", ["CREATE TABLE t (x)"]).close()
    with contextlib.suppress(OSError):
        (disk / "video.avi").write_bytes(bytes(2_000_000))
    with pytest.raises(WildsiftError, match=r"disk is full\. Free some space\.$"):
        open_database(disk / "x.db", ["CREATE TABLE t (x)"])


@pytest.mark.parametrize("elsewhere", [False, True])
def test_deleting_leaves_no_empty_folders_in_quarantine(trained, tmp_path, elsewhere):
    quarantine = tmp_path / ("usb" if elsewhere else f"camera/{QUARANTINE}")
    quarantine.mkdir(parents=True)
    flags = {"discard.quarantine": quarantine} if elsewhere else {}
    rig = discarding(trained, **SHORT_OF_SPACE, **flags)
    frames = rig.put_burst(100, False, folder="DCIM/100/")
    rig.catch_up()
    rig.work(15 * DAY)
    assert {rig.frame(frame)["place"] for frame in frames} == {"deleted"}
    assert all(any(path.iterdir()) for path in quarantine.rglob("*") if path.is_dir())
    assert quarantine.is_dir()
    assert (rig.folder / "DCIM/100").is_dir()


def stock(rig, count):
    """Fill the quarantine with copies of one frame's record, each with a small file."""
    rig.store.write("PRAGMA synchronous = OFF")
    frame = dict(deletable(rig)[0])
    with rig.store.transaction():
        for n in range(10_000, 10_000 + count):
            shelf = f"{QUARANTINE}/{n}.jpg"
            copy = frame | {"n": n, "burst": n, "shelf": shelf.encode()}
            copy["id"] = rig.put(shelf, str(n).encode())
            rig.store.write(
                f"INSERT INTO frames VALUES ({','.join('?' * len(copy))})", *copy.values()
            )


def test_the_work_of_deleting_grows_with_the_frames_and_no_faster(trained, tmp_path):
    def instructions(count):
        rig = discarding(trained, root=tmp_path / str(count), **SHORT_OF_SPACE)
        stock(rig, count)
        rig.now += 15 * DAY
        ticks = itertools.count()
        rig.store.db.set_progress_handler(lambda: next(ticks) < 0, 100)
        while rig.station._deleter.make_room(allowed=True):
            pass
        assert len(rig.placed("deleted")) > count
        return next(ticks)

    assert instructions(2000) < 5 * instructions(500)


def test_a_restore_in_the_middle_of_a_long_deletion_is_heard(trained):
    rig = discarding(trained, **SHORT_OF_SPACE)
    stock(rig, 200)
    rig.now += 15 * DAY
    rig.station.step()
    assert rig.placed("deleted")
    last = rig.placed("quarantine")[-1]
    rig.station.receive([Restore(frame=last["id"])])
    rig.work()
    assert last["id"] in rig.contents()
