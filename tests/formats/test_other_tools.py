"""Labels as other tools write them."""

import hashlib
import json
import shutil

import openpyxl
import pytest

from wildsift.core.errors import WildsiftError
from wildsift.formats.read.annotations import are_of_sound, read_notes
from wildsift.formats.read.labels import iter_labels

QUARANTINED = ".wildsift-quarantine/May/c.0123456789ab.jpg"


@pytest.fixture
def card(tmp_path):
    for name in ["a.jpg", "May/a.jpg", "May/b.jpg", QUARANTINED, "dusk.wav", "dawn.wav"]:
        (tmp_path / "card" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "card" / name).write_text(name)
    return tmp_path / "card"


def write(card, name, text):
    (path := card.parent / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def read(path, folder):
    remarks = []
    rows = list(iter_labels(path, folder, remark=remarks.append))
    found = {row.file.relative_to(folder).as_posix(): (row.label, *row.species) for row in rows}
    return found, " ".join(remarks)


@pytest.mark.parametrize(
    "text",
    [
        "RootFolder,File,RelativePath,Species\ncard,a.jpg,May,Empty\ncard,a.jpg,,Elk\ncard,b.jpg,May,",
        "File,RelativePath,Folder,Empty,Species\na.jpg,May,card,true,\na.jpg,,card,false,Elk",
        "Directory,FileName,Species\nD:\\card\\May,a.jpg,blank\nD:\\card,a.jpg,Elk",
        "file,label,species,decided_by\nMay/a.jpg,empty,NA,person\na.jpg,,Elk,Human\n"
        "May/b.jpg,empty,,model",
    ],
)
def test_a_row_labels_the_picture_in_its_own_subfolder(card, text):
    found, _ = read(write(card, "table.csv", text), card)
    assert found == {"May/a.jpg": ("empty",), "a.jpg": ("animal", "Elk")}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("animal,Homo sapiens", ("person",)),
        ("animal,unknown", ("animal",)),
        ("person,Surveyor", ("person", "Surveyor")),
        ("unsure,Elk", ("unsure", "Elk")),
    ],
)
def test_a_label_and_its_species(card, cells, expected):
    path = write(card, "table.csv", f"file,label,species\na.jpg,{cells}")
    assert read(path, card)[0] == {"a.jpg": expected}


def test_an_empty_picture_has_no_species(card):
    with pytest.raises(WildsiftError, match="empty here but animal"):
        read(write(card, "table.csv", "file,label,species\na.jpg,empty,Elk"), card)


def test_coco_categories_that_are_no_species_and_pictures_that_are_not_there(card):
    pairs = [("a.jpg", "Homo sapiens"), ("May/a.jpg", "Motorcycle"), ("May/b.jpg", "snow_on_lens")]
    pairs += [("May/b.jpg", "empty"), ("May/c.jpg", "Elk"), ("private.jpg", "human")]
    coco = {
        "images": [{"id": name, "file_name": name} for name in dict(pairs)],
        "categories": [{"id": name, "name": name} for _, name in pairs],
        "annotations": [{"image_id": image, "category_id": name} for image, name in pairs],
    }
    found, remarks = read(write(card, "coco.json", json.dumps(coco)), card)
    assert list(found.values()) == [("person",), ("vehicle",), ("unsure",), ("animal", "Elk")]
    assert QUARANTINED in found
    assert "Taken as species: Elk." in remarks
    assert "listed but not there: 1." in remarks


@pytest.mark.parametrize("given", ["dp", "dp/datapackage.json", "dp/observations.csv", "dp.zip"])
def test_camtrap_dp_gives_only_what_people_saw(card, given):
    write(card, "dp/datapackage.json", "{}")
    write(
        card,
        "dp/media.csv",
        "mediaID,deploymentID,timestamp,filePath,fileName\n"
        "1,May,2025-05-01T10:00:00+02:00,https://example.org/1,a.jpg\n"
        "2,May,2025-05-01T10:00:01+02:00,May/b.jpg,b.jpg\n"
        "3,June,2025-05-01T10:00:01+02:00,a.jpg,a.jpg\n",
    )
    write(
        card,
        "dp/observations.csv",
        "deploymentID,mediaID,eventStart,eventEnd,observationType,scientificName,"
        "classificationMethod\n"
        "May,NA,2025-05-01T08:00:00Z,2025-05-01T08:00:05Z,animal,Alces alces,human\n"
        "May,2,,,blank,,human\nJune,3,,,blank,,machine\nMay,1,,,NA,NA,human\n",
    )
    shutil.make_archive(card.parent / "dp", "zip", card.parent / "dp")
    found, remarks = read(card.parent / given, card)
    assert found == {"May/a.jpg": ("animal", "Alces alces"), "May/b.jpg": ("empty",)}
    assert "no person is known to have given them: 1." in remarks
    assert not are_of_sound(card.parent / given)


@pytest.mark.parametrize("site", ["", "Ridge/", "site 2/"])
def test_folders_named_by_species(card, site):
    for name in ["Red_fox/100EK/x.jpg", "Empty/y.jpg", "z.jpg"]:
        write(card, f"sorted/{site}{name}", name)
    remarks = []
    rows = sorted(iter_labels(card.parent / "sorted", card, remark=remarks.append))
    assert [(row.label, row.species) for row in rows] == [("empty", ()), ("animal", ("Red fox",))]
    assert rows[0].frame == hashlib.sha256(b"Empty/y.jpg").hexdigest()
    assert "no species' folder: 1." in remarks[-1]


def test_a_cameras_own_folders_are_no_species(card):
    write(card, "raw/DCIM/100EK113/x.jpg", "")
    with pytest.raises(WildsiftError, match="holds no labels"):
        read(card.parent / "raw", card)


def test_a_workbook_is_read_like_a_table(card):
    book, path = openpyxl.Workbook(), card.parent / "labels.xlsx"
    book.active.append(["Notes on the season"])
    sheet = book.create_sheet("May")
    for row in [["Spring"], [], ["File", "Label", "Site"], ["a.jpg", "Animal", 7], [None, None]]:
        sheet.append(row)
    book.save(path)
    assert [row[1:4] for row in iter_labels(path, card)] == [("animal", 4, "7")]
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(WildsiftError, match="in each of May, May Copy"):
        read(path, card)
    path.write_text("file,label")
    with pytest.raises(WildsiftError, match="Cannot read"):
        read(path, card)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_accent_far_down_a_table_survives(card, encoding):
    text = "file,species\n" + f"{' ' * 5000},\n" * 60 + "a.jpg,Rådjur\n"
    (path := card.parent / "table.csv").write_text(text, encoding)
    assert read(path, card)[0] == {"a.jpg": ("animal", "Rådjur")}


def test_audacity_tracks(card):
    text = "0,500000\t2,000000\tStrix aluco\n\\\t300,0\t900,0\n7.0\t7.0\t\n"
    track = write(card, "tracks/dusk.txt", text)
    write(card, "tracks/readme.txt", "Heard in May")
    for given in (track, track.parent):
        assert are_of_sound(given)
        notes = read_notes(given, card)[card / "dusk.wav"]
        assert [note[1:4] for note in notes] == [(0.5, 2, {"Strix aluco"}), (7, 7, None)]
    with pytest.raises(WildsiftError, match="model's guess"):
        read_notes(write(card, "dawn.BirdNET.results.txt", "0.0\t3.0\tStrix aluco\t0.81\n"), card)


def test_recordings_in_folders_named_by_species(card):
    owl, quiet = write(card, "calls/Strix aluco/1.wav", ""), write(card, "calls/Noise/2.wav", "")
    notes = read_notes(card.parent / "calls")
    assert (notes[owl][0].species, notes[quiet][0].species) == ({"Strix aluco"}, set())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dusk.txt", '"5e-1"\t"2"\t"Strix\xa0aluco"\n'),
        (
            "dusk.selections.txt",
            "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t0.5\t2\tStrix  aluco\nChecked\n",
        ),
    ],
)
def test_a_track_or_table_that_went_through_a_spreadsheet(card, name, text):
    notes = read_notes(write(card, name, text), card)[card / "dusk.wav"]
    assert [note[1:4] for note in notes] == [(0.5, 2, {"Strix aluco"})]


def test_camtrap_dp_may_not_give_two_files_one_id(card):
    write(card, "dp/media.csv", "mediaID,filePath\n1,May/a.jpg\n1,May/a.jpg\n1,May/b.jpg\n")
    write(card, "dp/observations.csv", "mediaID,observationType\n1,blank\n")
    with pytest.raises(WildsiftError, match="row 4: an earlier row gives its mediaID"):
        read(card.parent / "dp", card)
