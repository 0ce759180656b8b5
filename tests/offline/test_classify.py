import csv
import json
import shutil

import pytest

from testkit.support import wildsift

pytestmark = pytest.mark.usefixtures("remembering")


@pytest.fixture(scope="module")
def card(data, tmp_path_factory):
    """One labelled camera of 150 frames, one unlabelled, a broken picture and a note."""
    folder = tmp_path_factory.mktemp("card")
    with (data / "hillside/labels.csv").open() as file:
        truth = {row["file"]: row["label"] for row in list(csv.DictReader(file))[:150]}
    for camera, names in [("north", list(truth)), ("south", list(truth)[30:40])]:
        (folder / camera).mkdir()
        for name in names:
            picture = (data / "hillside" / name).read_bytes()
            (folder / camera / name).write_bytes(picture + camera.encode())
    (folder / "north/=broken.jpg").write_bytes(b"not a picture")
    (folder / "north/notes.txt").write_bytes(b"a note")
    rows = [f"north\\{name};{label.upper()}\n" for name, label in truth.items()]
    (folder / "labels.csv").write_text("file;label\n" + "".join(rows))
    return folder, truth


def classify(folder, out, *options):
    done = wildsift("classify", folder, "--out", out, "--camera-per-subfolder", *options)
    assert done.returncode == 0, done.stderr
    with out.open() as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def test_without_labels_animals_rank_high_and_nothing_is_empty(card, tmp_path):
    folder, truth = card
    before = sorted(folder.rglob("*"))
    rows = classify(folder, tmp_path / "out.csv")
    assert sorted(folder.rglob("*")) == before
    assert len(rows) == 161
    broken = rows.pop("north/=broken.jpg")
    assert list(broken) == ["file", "light", "p_animal", "verdict", "reason"]
    assert (broken["verdict"], broken["p_animal"]) == ("unreadable", "")
    assert {(row["light"], row["verdict"]) for row in rows.values()} == {("color", "keep")}
    chances = {
        label: [float(rows[f"north/{name}"]["p_animal"]) for name in truth if truth[name] == label]
        for label in ("animal", "empty")
    }
    pairs = [animal > empty for animal in chances["animal"] for empty in chances["empty"]]
    assert sum(pairs) / len(pairs) > 0.85


def test_labels_serve_their_own_camera_and_whole_bursts_stay(card, tmp_path):
    folder, truth = card
    rows = classify(folder, tmp_path / "out.csv", "--labels", folder / "labels.csv")
    names = list(truth)
    for start in range(0, len(names), 5):
        burst = names[start : start + 5]
        expected = "keep" if any(truth[name] == "animal" for name in burst) else "empty"
        assert {rows[f"north/{name}"]["verdict"] for name in burst} == {expected}
    assert {row["reason"] for name, row in rows.items() if "south" in name} == {"too few labels"}


def test_a_region_shares_its_labels(card, tmp_path):
    folder, _ = card
    options = "--labels", folder / "labels.csv", "--region", "north,south"
    rows = classify(folder, tmp_path / "out.csv", *options)
    assert "too few labels" not in {row["reason"] for row in rows.values()}


def test_a_damaged_picture_keeps_its_burst(card, tmp_path):
    folder, truth = card
    shutil.copytree(folder, tmp_path / "card", ignore=shutil.ignore_patterns("south"))
    first = [f"north/{name}" for name in list(truth)[:5]]
    picture = (folder / first[0]).read_bytes()
    (tmp_path / "card" / first[0]).write_bytes(picture[:-2000] + bytes(2000))
    rows = classify(tmp_path / "card", tmp_path / "out.csv", "--labels", folder / "labels.csv")
    assert "empty" not in {rows[name]["verdict"] for name in first}


def test_a_run_can_be_exported(card, tmp_path):
    folder, truth = card
    out = tmp_path / "out.json"
    done = wildsift(
        "classify", folder, "--camera-per-subfolder", "--format=megadetector", "--out", out
    )
    assert done.returncode == 0, done.stderr
    files = {image["file"] for image in json.loads(out.read_text())["images"]}
    assert len(files) == 161
    assert files >= {f"north/{name}" for name in truth}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent", "--out", "out.csv"], "does not exist"),
        (["bare", "--out", "out.csv"], "no pictures or clips"),
        ([".", "--out", "labels.csv", "--labels", "labels.csv"], "holds your labels"),
        ([".", "--out", "a.jpg"], "name of a picture"),
        ([".", "--out", "bare"], "is a folder"),
        ([".", "--out", "out.csv", "--format", "xls"], "no format 'xls'"),
        ([".", "--out", "out.csv", "--region", "east,west"], "no such camera"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(tmp_path, arguments, message):
    (tmp_path / "bare").mkdir()
    (tmp_path / "a.jpg").write_text("picture")
    (tmp_path / "labels.csv").write_text("file,label\na.jpg,empty\n")
    done = wildsift("classify", *arguments, cwd=tmp_path)
    assert done.returncode == 1
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert (tmp_path / "a.jpg").read_text() == "picture"
    assert (tmp_path / "labels.csv").read_text() == "file,label\na.jpg,empty\n"
