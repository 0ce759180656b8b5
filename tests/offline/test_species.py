"""Species on a card, in exports and in an evaluation."""

import csv
import json

import pytest

from testkit.frames import burst, bursts_of
from testkit.support import wildsift
from tests.station.rig import Rig
from wildsift.core.records import Naming, Record
from wildsift.formats.read.labels import read_labels
from wildsift.formats.read.project import Project
from wildsift.formats.write.export import write_export
from wildsift.station.db.records import read_records

DEER = bursts_of("deer", 3)


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def card(tmp_path, remembering, monkeypatch):
    """Three visits at two cameras. One frame of the first is labelled."""
    monkeypatch.delenv("WILDSIFT_NAME_SPECIES")
    monkeypatch.setenv("WILDSIFT_CAMERA_PER_SUBFOLDER", "true")
    for camera, number in zip("abb", DEER, strict=True):
        (tmp_path / "camera" / camera).mkdir(parents=True, exist_ok=True)
        for index, frame in enumerate(burst(number, True)):
            (tmp_path / f"camera/{camera}/{number}-{index}.jpg").write_bytes(frame.data)
    (tmp_path / "labels.csv").write_text(f"file,label,species\na/{DEER[0]}-1.jpg,animal,deer\n")
    return tmp_path / "camera", "--labels", tmp_path / "labels.csv", "--out", tmp_path / "out.csv"


def test_a_label_names_the_visits_of_other_cameras_as_a_station_would(card, tmp_path, embedder):
    assert "visits: 3, named by the model: 2" in wildsift("classify", *card).stdout
    rows = table(card[-1])
    assert {row["species"] for row in rows} == {"deer"}
    assert [row["decided_by"] for row in rows] == ["person"] * 3 + ["model"] * 6
    assert {row.file.parent.name for row in read_labels(card[-1], card[0])} == {"a"}

    station = Rig(tmp_path, embedder, name_species=True, labels=card[2])
    station.catch_up()
    chances = {f"b/{one.file}": one.naming.species["deer"] for one in read_records(station.state)}
    assert all(float(row["probability"]) == chances[row["file"]] for row in rows[3:])

    wildsift("classify", *card, "--empties-only", check=True)
    assert "species" not in table(card[-1])[0]


def test_exports_carry_the_species_its_probability_and_who_decided(tmp_path):
    def record(number, burst, naming, **facts):
        where = {"camera": "ridge", "file": f"{number}.jpg", "taken": f"2026-05-01T0{number}:00"}
        facts = {"p_animal": 0.8, "width": 64, "height": 48} | facts
        return Record(frame=str(number) * 64, burst=burst, naming=naming, **where, **facts)

    guessed = Naming(species={"Lynx rufus": 0.93})
    said = Naming(species={"elk": 1}, named_by="person", by="ana", count=2, frame="3" * 64)
    records = [record(1, 1, guessed, label="animal"), record(2, 1, guessed, p_animal=0.1)]
    records += [record(3, 2, said), record(4, 2, said)]
    for name in ("csv", "coco", "megadetector"):
        write_export(name, records, {}, Project(), tmp_path / name)

    columns = "species", "probability", "decided_by", "named_by", "count"
    rows = table(tmp_path / "csv")
    assert [tuple(row[key] for key in columns) for row in rows] == [
        ("Lynx rufus", "0.93", "model", "model", ""),
        ("", "", "model", "", ""),
        ("elk", "", "person", "person", "2"),
        ("elk", "0.8", "model", "person", "2"),
    ]
    assert rows[2]["decider"] == "ana"
    coco = json.loads((tmp_path / "coco").read_text())
    names = {one["id"]: one["name"] for one in coco["categories"]}
    first = coco["annotations"][0]
    assert (names[first["category_id"]], first["score"]) == ("Lynx rufus", 0.93)
    detector = json.loads((tmp_path / "megadetector").read_text())
    ((number, chance),) = detector["images"][0]["detections"][0]["classifications"]
    assert (detector["classification_categories"][number], chance) == ("Lynx rufus", 0.93)
