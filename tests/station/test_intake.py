import io
import os
import random
import shutil
from itertools import groupby

import pytest
from PIL import ExifTags, Image

from testkit.frames import burst, sha
from tests.station.rig import Rig
from wildsift.core.errors import WildsiftError
from wildsift.media.picture.decode import MAX_FILE_BYTES
from wildsift.mqtt.messages import Records


def bursts_of(rig):
    frames = rig.store.rows("SELECT id, burst FROM frames ORDER BY burst, seconds")
    return sorted([f["id"] for f in group] for _, group in groupby(frames, lambda f: f["burst"]))


def stamped(number, time):
    exif, data = Image.Exif(), io.BytesIO()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = time
    Image.new("RGB", (64, 48), (number * 5, 90, 30)).save(data, "JPEG", exif=exif)
    return data.getvalue()


def test_takes_pictures_in_any_case_and_depth_and_counts_the_rest(rig):
    frames = burst(0, False)
    png = io.BytesIO()
    Image.open(io.BytesIO(frames[2].data)).save(png, "PNG")
    rig.put("DCIM/100/IMG_0001.JPG", frames[0].data)
    rig.put(os.fsdecode(b"caf\xe9.jpeg"), frames[1].data)
    rig.put("a.Png", png.getvalue())
    rig.put("NOTES.TXT", b"notes")
    rig.put("._IMG_0001.JPG", b"a Mac's notes")
    rig.catch_up()
    status = rig.status()
    assert (status["frames"], status["other_files"], status["unreadable"]) == (3, 1, 0)
    files = {record.file for message in rig.mail(Records) for record in message.records}
    assert files == {"DCIM/100/IMG_0001.JPG", "caf\ufffd.jpeg", "a.Png"}


def test_identity_is_the_content(rig):
    first, second = burst(0, False)[0].data, burst(1, True)[0].data
    rig.put("IMG_0001.JPG", first)
    rig.put("backup/copy.jpg", first)
    rig.catch_up()
    rig.put("IMG_0001.JPG", second)
    rig.catch_up()
    assert (rig.status()["frames"], rig.embedded) == (2, 2)
    assert rig.home(rig.frame(sha(first))) == rig.folder / "backup/copy.jpg"
    (rig.folder / "backup").rename(rig.folder / "old")
    rig.catch_up()
    assert rig.frame(sha(first))["path"] == b"old/copy.jpg"
    assert not rig.placed("gone")


def test_waits_for_a_file_that_is_being_written(rig):
    data = burst(0, False)[0].data
    for end in range(1000, len(data), len(data) // 5):
        rig.put("a.jpg", data[:end])
        rig.station.intake.hints.rescan(*rig.station.folders.values())
        rig.work(1)
    assert rig.embedded == 0
    rig.put("a.jpg", data)
    rig.catch_up()
    assert [frame["id"] for frame in rig.placed("folder")] == [sha(data)]


def test_a_writer_that_stalls_leaves_no_trace(rig):
    data = burst(0, False)[0].data
    rig.put("a.jpg", data[: len(data) // 2])
    rig.catch_up()
    assert not rig.mail(Records)
    rig.put("a.jpg", data)
    rig.catch_up()
    assert rig.status()["frames"] == 1
    assert rig.frame(sha(data))["flaw"] is None


def test_a_file_replaced_while_it_is_read_counts_as_what_it_became(rig, monkeypatch):
    old, new = burst(0, False)[0].data, burst(1, True)[0].data
    rig.put("a.jpg", old)

    def torn(path):
        monkeypatch.undo()
        path.write_bytes(new)
        return old[:5000] + new[5000:]

    monkeypatch.setattr("wildsift.station.ingest.pictures.read_picture", torn)
    rig.catch_up()
    assert [frame["id"] for frame in rig.store.rows("SELECT id FROM frames")] == [sha(new)]


def test_bad_and_oversized_files_are_recorded_and_kept(rig):
    rig.put("junk.jpg", b"not a picture")
    with (rig.folder / "huge.jpg").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    good = rig.put("good.jpg", burst(0, False)[0].data)
    rig.catch_up()
    status = rig.status()
    assert (status["frames"], status["unreadable"]) == (3, 2)
    assert any("huge.jpg" in problem["text"] for problem in status["problems"])
    assert rig.frame(good)["p_animal"] is not None
    assert len(list(rig.folder.iterdir())) == 3


def test_symlinks_that_lead_out_are_not_followed(rig, tmp_path):
    outside = tmp_path / "private"
    outside.mkdir()
    (outside / "a.jpg").write_bytes(burst(0, False)[0].data)
    (rig.folder / "folder").symlink_to(outside)
    (rig.folder / "file.jpg").symlink_to(outside / "a.jpg")
    (folder,) = rig.station.folders.values()
    for path in (b"file.jpg", b"folder/a.jpg"):
        rig.station.intake.hints.add(folder, path)
    rig.catch_up()
    assert (rig.status()["frames"], rig.embedded) == (0, 0)


@pytest.mark.parametrize("seed", range(3))
def test_bursts_do_not_depend_on_the_order_of_arrival(rig, seed):
    seconds = [0, 8, 16, 24, 40, 45, 58]
    files = [stamped(n, f"2026:05:01 12:00:{second:02}") for n, second in enumerate(seconds)]
    for data in random.Random(seed).sample(files, len(files)):
        rig.put(f"{sha(data)}.jpg", data)
        rig.catch_up()
    ids = list(map(sha, files))
    assert bursts_of(rig) == sorted([ids[:4], ids[4:6], ids[6:]])
    assert rig.embedded == len(files)


def test_a_stuck_camera_clock_gives_lone_frames(rig):
    for number in range(45):
        rig.put(f"{number}.jpg", stamped(number, "2020:01:01 00:00:00"))
    rig.catch_up()
    assert len(bursts_of(rig)) == 45
    assert all(frame["model"] for frame in rig.placed("folder"))


def test_a_restart_embeds_nothing_twice_even_within_a_burst(rig):
    frames = rig.put_burst(0, True)
    rig.work()
    rig.work(2)
    assert rig.status()["unjudged"] == len(frames)
    rig.restart()
    rig.catch_up()
    assert rig.embedded == len(frames)
    assert all(rig.frame(frame)["model"] for frame in frames)


def test_each_subfolder_can_be_a_camera(tmp_path, embedder):
    rig = Rig(tmp_path, embedder, camera_per_subfolder=True)
    rig.put_burst(0, False, folder="north/DCIM/")
    rig.put_burst(1, False, night=True, folder="south/")
    rig.catch_up()
    models = {(model["camera"], model["light"]) for model in rig.status()["models"]}
    assert models == {("north", "color"), ("south", "gray")}


def test_folders_of_one_name_are_two_cameras(tmp_path, embedder):
    folders = [tmp_path / "a/DCIM", tmp_path / "b/DCIM"]
    for number, folder in enumerate(folders):
        folder.mkdir(parents=True)
        (folder / "1.jpg").write_bytes(burst(number, False)[0].data)
    rig = Rig(tmp_path, embedder, cameras=folders)
    rig.catch_up()
    assert len({model["camera"] for model in rig.status()["models"]}) == 2


def test_a_moved_folder_keeps_its_frames(rig, tmp_path):
    frames = rig.put_burst(0, False)
    rig.catch_up()
    (tmp_path / "mnt").mkdir()
    rig.folder = rig.folder.rename(tmp_path / "mnt/camera")
    rig.restart()
    rig.catch_up()
    assert (len(rig.placed("folder")), rig.embedded) == (len(frames), len(frames))


def test_the_stations_own_folders_may_not_be_watched(rig):
    with pytest.raises(WildsiftError, match=r"discard\.quarantine"):
        rig.restart(**{"discard.quarantine": rig.folder / "empty"})


def test_an_idle_station_writes_nothing(rig):
    rig.put_burst(0, True)
    for _ in range(3):
        rig.catch_up()
        rig.mail()
    changes = rig.store.db.total_changes
    rig.catch_up()
    assert rig.store.db.total_changes == changes


def test_a_missing_drive_is_reported_and_forgets_nothing(rig, tmp_path):
    frames = rig.put_burst(0, False)
    rig.catch_up()
    shutil.move(rig.folder, tmp_path / "away")
    rig.restart()
    rig.catch_up()
    assert "Is its drive mounted?" in rig.status()["alerts"][0]
    shutil.move(tmp_path / "away", rig.folder)
    rig.catch_up()
    assert (rig.status()["alerts"], len(rig.placed("folder"))) == ([], len(frames))
