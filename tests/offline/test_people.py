"""`classify` with the real detector, on real walkers."""

import json
import shutil
from pathlib import Path

import pytest

from testkit.support import wildsift
from tests.station.rig import Rig
from wildsift.cli.sort import sort
from wildsift.core.finding import find
from wildsift.media.picture.detector import PersonDetector
from wildsift.offline.classify.pictures import classify_pictures
from wildsift.offline.runner import Cache
from wildsift.station.db.records import read_records
from wildsift.station.settings import StationSettings


@pytest.fixture
def card(data, model_file, detecting, tmp_path, monkeypatch):
    """Two bursts of a yard, with a man in the second, and the start of an agouti's visit."""
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/models").symlink_to(model_file.parent)
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path / "cache"))
    yard, wood = sorted(data.glob("walkers/arenaW/*")), sorted(data.glob("forests/SEQ75520/*"))
    for camera, files in {"yard": yard[11:13] + yard[38:41], "wood": wood[:3]}.items():
        (tmp_path / "camera" / camera).mkdir(parents=True)
        for file in files:
            shutil.copy(file, tmp_path / "camera" / camera)
    return tmp_path / "camera", {file.name for file in yard[38:41]}


def test_people_are_named_with_boxes_as_on_a_station(card, tmp_path, embedder):
    folder, walkers = card
    flags = {"camera_per_subfolder": True, "questions.per_day": 0}
    rig = Rig(tmp_path, embedder, detectors={"picture": PersonDetector()}, **flags)
    rig.catch_up()
    offline = classify_pictures(folder, rig.settings)

    def people(records):
        found = (one for one in records if find(one, []).observation == "person")
        return {one.file: (one.reason, one.boxes[0]) for one in found}

    assert people(offline.records) == people(read_records(rig.state))
    assert people(offline.records).keys() == walkers
    assert "Bursts that may show a person: 1" in offline.summary


@pytest.mark.parametrize("flags", [[], ["--empties-only"]])
def test_the_command_exports_them_unless_told_not_to_look(card, tmp_path, flags):
    folder, walkers = card
    out = tmp_path / "out.json"
    wildsift("classify", folder, "--out", out, "--format", "megadetector", *flags)
    boxes = {
        image["file"].split("/")[-1]: detection["bbox"]
        for image in json.loads(out.read_text())["images"]
        for detection in image["detections"]
        if detection["category"] == "2" and detection["conf"] > 0.5
    }
    assert boxes.keys() == (set() if flags else walkers)
    assert all(width < 0.3 for _, _, width, _ in boxes.values())


@pytest.mark.parametrize("labelled", [1, 3])
def test_a_dogs_label_does_not_hide_its_owner(card, tmp_path, capsys, monkeypatch, labelled):
    folder, walkers = card
    seen, detect = [], PersonDetector.detect
    monkeypatch.setattr(PersonDetector, "detect", lambda *a: seen.append(a[1].path) or detect(*a))
    rows = [f"yard/{name},dog" for name in sorted(walkers)[:labelled]]
    rows += [f"wood/{file.name},agouti" for file in (folder / "wood").iterdir()]
    (labels := tmp_path / "labels.csv").write_text("\n".join(["file,species", *rows]))

    sort(folder, tmp_path / "out", labels)
    assert "Left out 3 files with people" in capsys.readouterr().out
    assert walkers.isdisjoint(file.name for file in (tmp_path / "out").rglob("*"))
    assert len(list((tmp_path / "out/agouti/wood").iterdir())) == 3
    assert sum(file.parent.name == "wood" for file in seen) == 1

    result = classify_pictures(folder, StationSettings(labels=labels, name_species=False))
    theirs = [one for one in result.records if Path(one.file).name in walkers]
    assert {one.reason for one in theirs} == {"may show a person"}
    assert [find(one, []).observation for one in theirs].count("animal") == labelled
    assert f"may show a person too: {labelled} file" in " ".join(result.summary)


def test_a_burst_with_nothing_new_is_spared_the_detector(
    data, tmp_path, embedder, detecting, monkeypatch
):
    (folder := tmp_path / "camera").mkdir()
    for number in (13, 14, 15, 31, 32, 33):  # An animal, and then the same place with none.
        shutil.copy(data / f"rainforest/EK{number:06}.JPG", folder)
    seen = []
    monkeypatch.setattr(PersonDetector, "detect", lambda _, file: seen.append(file.path) or [[]])
    monkeypatch.setattr(Cache, "get", lambda *_: None)
    rig = Rig(
        tmp_path, embedder, detectors={"picture": PersonDetector()}, **{"questions.per_day": 0}
    )
    rig.catch_up()
    records = classify_pictures(folder, rig.settings).records
    assert {record.verdict for record in records} == {"keep"}
    assert len(seen) == 2 and seen[0] == seen[1] < folder / "EK000016.JPG"
