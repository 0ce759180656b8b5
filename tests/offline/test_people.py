"""`classify` with the real detector, on real walkers."""

import json
import shutil

import pytest

from testkit.support import wildsift
from tests.station.rig import Rig
from wildsift.core.finding import find
from wildsift.media.picture.detector import PersonDetector
from wildsift.offline.classify.pictures import classify_pictures
from wildsift.station.db.records import read_records


@pytest.fixture
def card(data, model_file, detecting, tmp_path, monkeypatch):
    """Two bursts of a yard, with a man in the second, and the start of an agouti's visit."""
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/models").symlink_to(model_file.parent)
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path / "cache"))
    yard, wood = sorted(data.glob("walkers/arenaW/*")), sorted(data.glob("forests/SEQ75520/*"))
    for camera, files in {"yard": yard[11:14] + yard[38:41], "wood": wood[:3]}.items():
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
