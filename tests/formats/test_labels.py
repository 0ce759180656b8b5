import json

import pytest

from wildsift.core.errors import WildsiftError
from wildsift.formats.read.labels import read_labels

CLEAN = "file,label\nnorth/a.jpg,empty\nnorth/é.jpg,animal\n"


@pytest.fixture
def card(tmp_path):
    for name in ["north/a.jpg", "north/é.jpg", "south/a.jpg"]:
        (tmp_path / "card" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "card" / name).touch()
    return tmp_path / "card"


def read(card, text, name="labels.csv"):
    (card / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_labels(card / name)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("empty", "Blank").replace("animal", "ANIMAL"),
        CLEAN.replace("file,label", "File Name,Class"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("north/", "D:\\Season 3\\card\\north\\"),
        CLEAN.replace("north/", "E:\\north\\"),
        CLEAN.replace("a.jpg", "A.JPG").replace("é", "e\u0301"),
        "Labels, spring\n\n" + CLEAN.replace("\n", "\n,\n\n"),
        CLEAN + CLEAN,
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN + "south/a.jpg,\n",
    ],
)
def test_files_as_people_save_them_equal_a_clean_one(card, text):
    found = [(entry.file, entry.label) for entry in read(card, text)]
    assert found == [(card / "north/a.jpg", "empty"), (card / "north/é.jpg", "animal")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n" + CLEAN + "south/a.jpg,emtpy\n", "row 5: unknown label 'emtpy'"),
        (CLEAN + "\nsouth/b.jpg,empty\n", "row 5: there is no file 'south/b.jpg'"),
        (CLEAN + "D:\\west\\a.jpg,empty\n", "row 4: there is no file"),
        (CLEAN + "north/a.jpg,animal\n", "row 4: a.jpg is animal here but empty in row 2"),
        (CLEAN + "south/a,b.jpg,empty\n", "row 4 has more cells"),
        ("file,note\nnorth/a.jpg,x\n", "no column named label"),
        ("file,label,Label\n", "two columns named label"),
        ("file,label,site,Site\n", "two columns named site"),
        ("filename,label,filename\n", "two columns named file"),
        ("file,label\n", "holds no labels"),
        ("", "no column named file"),
    ],
)
def test_a_fault_is_named_with_its_row(card, text, message):
    with pytest.raises(WildsiftError, match=message):
        read(card, text)


def test_another_cameras_path_does_not_label_a_file_of_the_same_name(card):
    with pytest.raises(WildsiftError, match="there is no file"):
        read(card / "north", "file,label\nD:\\card\\west\\a.jpg,empty\n")


def test_names_are_relative_to_the_folder(card, tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\na.jpg,person\n")
    assert read_labels(tmp_path / "labels.csv", card / "south")[0].file == card / "south/a.jpg"


def test_odd_spaces_make_no_second_site_or_species(card):
    text = "file,label,site,species\nnorth/a.jpg,animal,Old  oak,Vulpes\N{NO-BREAK SPACE}vulpes\n"
    [row] = read(card, text)
    assert (row.site, row.species) == ("Old oak", ("Vulpes vulpes",))


@pytest.mark.parametrize("order", [1, -1])
def test_a_walker_with_a_dog_is_a_person_and_the_dog_is_reported(card, caplog, order):
    rows = ["north/a.jpg,animal,dog", "north/a.jpg,person,"][::order]
    (row,) = read(card, "\n".join(["file,label,species", *rows]))
    assert (row.label, row.species) == ("person", ())
    assert "also show a person: 1." in caplog.text


def test_coco_categories_are_species_and_an_animal_outranks_a_vehicle(card):
    coco = {
        "images": [
            {"id": 1, "file_name": "north/a.jpg", "location": 7, "seq_id": "s"},
            {"id": "2", "file_name": "south/a.jpg"},
            {"id": "unlabelled", "file_name": "absent.jpg"},
        ],
        "categories": [{"id": i, "name": n} for i, n in enumerate(["empty", "vehicle", "Red fox"])],
        "annotations": [{"image_id": i, "category_id": c} for i, c in [(1, 1), (1, 2), (2, 0)]],
    }
    assert read(card, json.dumps(coco), "labels.json") == [
        (card / "north/a.jpg", "animal", 1, "7", "s", ("Red fox",), None),
        (card / "south/a.jpg", "empty", 2, None, None, (), None),
    ]
    with pytest.raises(WildsiftError, match=r"not COCO Camera Traps JSON \(categories"):
        read(card, '{"images": []}', "labels.json")
