"""Cards as the field brings them, through a station and through `classify`."""

import csv
import io
import json
import os
import shutil

import pytest
from PIL import Image

from testkit.frames import burst, sha
from testkit.support import wildsift
from tests.station.rig import Rig
from wildsift.formats.read.labels import read_labels
from wildsift.mqtt.messages import Chunk, Fetch, Restore
from wildsift.station.db.records import read_records


def without_exif(data):
    file = io.BytesIO()
    Image.open(io.BytesIO(data)).save(file, "JPEG")
    return file.getvalue()


def tagged(data, tag=b"Deer"):
    return data[:2] + b"\xff\xfe" + (len(tag) + 2).to_bytes(2) + tag + data[2:]


def classify(folder, *flags):
    out = folder.parent / "out.csv"
    result = wildsift("classify", folder, "--format", "csv", "--out", out, *flags, check=True)
    with out.open(encoding="utf-8-sig") as file:
        return {row["file"]: row for row in csv.DictReader(file)}, result.stdout + result.stderr


def test_file_times_make_no_burst_and_other_files_are_counted(rig):
    names = ["a.jpg", "b.jpg", "20250307_214509.jpg", "20250307_214511.jpg"]
    for number, name in enumerate(names):
        rig.put(name, without_exif(burst(number, False)[0].data))
    rig.put("@eaDir/a.jpg/THUMB.jpg", burst(9, False)[0].data)
    rig.put("a.CR2", b"raw")
    rig.catch_up()
    rows, said = classify(rig.folder)
    of_station = {one.file: (one.time_source, one.burst) for one in read_records(rig.state)}
    of_classify = {file: (row["time_source"], row["burst"]) for file, row in rows.items()}
    for found in (of_station, of_classify):
        assert [found[name][0] for name in names] == ["file", "file", "name", "name"]
        assert (len(found), len(set(found.values()))) == (4, 3)
    assert "Without a capture time: 2." in said
    status = rig.status()
    assert (status["file_times"], status["unread"]) == (2, {".cr2": 1, "@eaDir folder": 1})
    for text in (said, wildsift("status", "--state", rig.state).stdout):
        assert ".cr2: 1" in text
    rig.put("b.NEF", b"raw")  # Between two scans.
    rig.station.intake.hints.add(*rig.station.folders.values(), b"b.NEF")
    rig.work(1)
    assert rig.status()["unread"][".nef"] == 1


@pytest.mark.parametrize("how", ["in place", "renamed", "from format 1"])
def test_a_retagged_picture_keeps_its_record_label_and_restore(rig, how):
    data = burst(1, True)[0].data
    frame = rig.put("a.jpg", data)
    rig.catch_up()
    rig.answer({frame: "animal"}, species=["Elk"])
    rig.station.receive([Restore(frame=frame)])
    if how == "from format 1":
        rig.store.write("UPDATE frames SET pixels = NULL")
    for tag in (b"Elk", b"Elk, calf"):
        name = "b.jpg" if how == "renamed" else "a.jpg"
        (rig.folder / "a.jpg").unlink(missing_ok=True)
        content = rig.put(name, tagged(data, tag))
        rig.catch_up()
        [record] = read_records(rig.state)
        assert (record.frame, record.content, record.file) == (frame, content, name)
        assert (record.place, record.species, record.restored) == ("folder", ["Elk"], True)
    rig.station.receive([Fetch(frames=[frame], original=True)])
    rig.work()
    assert sha(b"".join(chunk.payload for chunk in rig.mail(Chunk))) == content


def test_another_picture_under_the_same_name_and_time_is_no_retagging(rig):
    first = burst(1, False)[0].data
    rig.put("a.jpg", first)
    rig.catch_up()
    other = io.BytesIO()
    Image.open(io.BytesIO(burst(2, True)[0].data)).save(
        other, "JPEG", exif=Image.open(io.BytesIO(first)).getexif()
    )
    rig.put("a.jpg", other.getvalue())
    rig.catch_up()
    assert sorted(record.place for record in read_records(rig.state)) == ["folder", "gone"]


def test_a_retagged_empty_picture_stays_in_its_folder(trained):
    rig = trained(**{"discard.dry_run": True})
    rig.catch_up()
    frame = next(one for one in rig.placed("folder") if one["verdict"] == "empty")
    rig.home(frame).write_bytes(tagged(rig.home(frame).read_bytes()))
    rig.catch_up()
    rig.restart(**{"discard.dry_run": False})
    rig.catch_up()
    assert rig.placed("quarantine")
    assert (rig.home(frame).exists(), rig.frame(frame["id"])["reason"]) == (
        True,
        "its tags were edited",
    )


def test_an_export_works_as_labels_also_for_frames_in_quarantine(trained, tmp_path, embedder):
    rig, export = trained(), tmp_path / "export.csv"
    rig.catch_up()
    labels = {one.frame: one.label for one in read_records(rig.state) if one.label}
    assert labels.keys() & {frame["id"] for frame in rig.placed("quarantine")}
    wildsift("export", "--state", rig.state, "--format", "csv", "--out", export, check=True)

    found = read_labels(export, rig.folder)
    assert {sha(row.file.read_bytes()): row.label for row in found} == labels
    (tmp_path / "new").mkdir()
    fresh = Rig(tmp_path / "new", embedder, labels=export)
    assert dict(map(tuple, fresh.store.rows("SELECT frame, label FROM labels"))) == labels


def test_copies_sorted_into_folders_label_their_originals(rig, tmp_path):
    elk, blank = (rig.put(f"{n}.jpg", burst(n, n == 1)[0].data) for n in (1, 2))
    for name in ("Elk", "empty"):
        os.makedirs(tmp_path / "sorted" / name)
    shutil.copy(rig.folder / "1.jpg", tmp_path / "sorted/Elk/copy.jpg")
    rig.restart(labels=tmp_path / "sorted")
    shutil.copy(rig.folder / "2.jpg", tmp_path / "sorted/empty")
    rig.catch_up()
    records = {one.frame: (one.label, one.species) for one in read_records(rig.state)}
    assert records == {elk: ("animal", ["Elk"]), blank: ("empty", [])}
    rows, said = classify(rig.folder, "--labels", tmp_path / "sorted")
    assert [rows[name]["label"] for name in ("1.jpg", "2.jpg")] == ["animal", "empty"]
    assert "Taken as species: Elk." in said


def test_a_listed_picture_that_comes_later_gets_its_label(rig, tmp_path):
    coco = {
        "images": [{"id": n, "file_name": f"{n}.jpg"} for n in (1, 2, 3)],
        "categories": [{"id": 1, "name": "Elk"}],
        "annotations": [{"image_id": n, "category_id": 1} for n in (1, 2, 3)],
    }
    (labels := tmp_path / "coco.json").write_text(json.dumps(coco))
    rig.put("1.jpg", burst(1, True)[0].data)
    rig.restart(labels=labels)
    rig.catch_up()
    rig.restart(labels=labels)
    rig.put("2.jpg", burst(2, True)[0].data)
    rig.catch_up()
    rig.work(600)
    assert [one.label for one in read_records(rig.state)] == ["animal", "animal"]
