from datetime import datetime

import pytest

from testkit.frames import burst
from testkit.support import wildsift
from tests.formats.validators import read_csv
from wildsift.cli import sort as command
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Naming, Record
from wildsift.media.detector import DetectorError
from wildsift.offline.sort import copy_sorted, plan_copies

LYNX = {"p_animal": 0.9, "naming": Naming(species={"Lynx lynx": 0.9})}
BURSTS = [
    [LYNX, {"p_animal": 0.1}],
    [{"label": "animal", "species": ["../elk", "fox"]}],
    [{"p_animal": 0.8}, {"verdict": "unreadable"}],
    [{"p_animal": 0.2}, {"verdict": "empty"}],
    [{"p_animal": 0.9, "detected": "person"}, {"label": "animal", "species": ["dog"]}],
    [{"label": "vehicle"}],
    [{"verdict": "unreadable"}],
]


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


@pytest.fixture
def sort(tmp_path):
    (card := tmp_path / "card").mkdir()
    records = []
    for number, frames in enumerate(BURSTS):
        for index, facts in enumerate(frames):
            (card / (file := f"{number}{index}.jpg")).write_text(file)
            place = {"camera": "card", "file": file, "burst": number, "taken": datetime(2026, 5, 1)}
            records.append(Record(frame="0" * 64, **place, **facts))

    def sort(with_people=False):
        plan = plan_copies(card, records, per_subfolder=False)
        return " ".join(copy_sorted(card, plan, tmp_path / "out", with_people))

    return sort


def test_bursts_stay_whole_and_people_stay_out(sort, tmp_path):
    assert "Left out 2 files with people" in sort()
    assert sorted(before := files(tmp_path / "out")) == [
        *("Lynx lynx/00.jpg", "Lynx lynx/01.jpg", "_elk/10.jpg", "fox/10.jpg"),
        *("probably empty/30.jpg", "probably empty/31.jpg"),
        *("unknown animal/20.jpg", "unknown animal/21.jpg", "unreadable/60.jpg", "vehicles/50.jpg"),
    ]
    sort(with_people=True)
    assert files(tmp_path / "out").keys() - before == {"people/40.jpg", "people/41.jpg"}


def test_nothing_is_overwritten_or_copied_twice(sort, tmp_path):
    (tmp_path / "out/fox").mkdir(parents=True)
    (tmp_path / "out/fox/10.jpg").write_text("mine")
    for _ in range(2):
        assert "1 file got a number" in sort()
        assert files(tmp_path / "out/fox") == {"10.jpg": b"mine", "10 (2).jpg": b"10.jpg"}


def test_the_command_sorts_without_labels_and_leaves_the_card_alone(remembering, data, tmp_path):
    (card := tmp_path / "card/DCIM").mkdir(parents=True)
    labels = {row["file"]: row["label"] for row in read_csv(data / "hillside/labels.csv")[:10]}
    for name in labels:
        (card / name).write_bytes((data / "hillside" / name).read_bytes())
    folders = {"animal": "unknown animal", "empty": "probably empty"}
    before = files(card)
    assert "would mix" in wildsift("sort", card.parent, "--out", card / "sorted").stderr
    assert wildsift("sort", card.parent, "--out", tmp_path / "out").returncode == 0
    assert files(card) == before
    assert files(tmp_path / "out") == {
        f"{folders[label]}/DCIM/{name}": before[name] for name, label in labels.items()
    }


def test_nothing_is_copied_where_people_could_not_be_looked_for(remembering, tmp_path, monkeypatch):
    def fail(*_):
        raise DetectorError("It is missing.")

    monkeypatch.setattr("wildsift.offline.classify.people._detect", fail)
    (card := tmp_path / "card").mkdir()
    (card / "0.jpg").write_bytes(burst(0, animal=True)[0].data)
    with pytest.raises(WildsiftError, match=r"not looked for.*Nothing is copied"):
        command.sort(card, tmp_path / "out")
    assert not (tmp_path / "out").exists()
