"""Labels that people made elsewhere: a CSV, or COCO Camera Traps JSON."""

import json
import os
import re
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple, get_args

from pydantic import BaseModel, ConfigDict

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Label
from wildsift.formats.read.documents import Document
from wildsift.system.scratch import scratch_database
from wildsift.system.tables import read_table

_COLUMNS = {
    "file": ["file_name", "filename", "file_path", "filepath", "path", "image"],
    "label": ["labels", "class", "category", "observationtype"],
    "site": ["location", "camera", "deployment", "deploymentid"],
    "burst": ["seq_id", "sequence", "sequence_id", "event", "eventid"],
    "species": ["scientific_name", "scientificname"],
}
_SPELLINGS: dict[str, Label] = {
    **{label: label for label in get_args(Label)},
    "blank": "empty",
    "nothing": "empty",
    "background": "empty",
    "false trigger": "empty",
    "misfire": "empty",
    "animals": "animal",
    "human": "person",
    "people": "person",
    "car": "vehicle",
    "unknown": "unsure",
    "unclassified": "unsure",
}
# A frame that shows several things takes the first of these.
_PRECEDENCE: list[Label] = ["animal", "person", "vehicle", "unsure", "empty"]


class LabelRow(NamedTuple):
    file: Path  # Absolute, spelled as on disk.
    label: Label
    row: int  # In a JSON file, the image's place in the list.
    site: str | None = None
    burst: str | None = None
    species: tuple[str, ...] = ()


class _Statement(NamedTuple):
    """One thing that a labels file says of a picture."""

    name: str
    label: Label
    row: int
    site: str | None
    burst: str | None
    species: str | None


def read_labels(
    path: Path, folder: Path | None = None, away: Iterable[Path] = ()
) -> list[LabelRow]:
    return list(iter_labels(path, folder, away))


def iter_labels(
    path: Path, folder: Path | None = None, away: Iterable[Path] = ()
) -> Iterator[LabelRow]:
    """One entry per labelled file. Names are relative to `folder`, else to the labels file.

    `away` are files that may be named although they are no longer there. The whole file is
    checked before the first entry comes, and memory does not grow with it.
    """
    is_json = path.suffix.lower() == ".json"
    unit = "image" if is_json else "row"
    schema = "CREATE TABLE labels (file UNIQUE, label, row, site, burst, species)"
    with scratch_database(schema) as db, ExitStack() as stack:
        roots = dict.fromkeys(root for root in (folder, path.parent) if root)
        finders = [stack.enter_context(FileFinder(root, away)) for root in roots]
        for name, label, row, site, burst, species in (_read_coco if is_json else _read_csv)(path):
            file = next(filter(None, (finder.find(name) for finder in finders)), None)
            if file is None:
                raise WildsiftError(
                    f"{path} {unit} {row}: there is no file {name!r} in {finders[0].root}."
                    f" Correct the name or remove the {unit}."
                )
            query = "SELECT label, row, species FROM labels WHERE file = ?"
            before, first, named = db.execute(query, [bytes(file)]).fetchone() or (label, row, "[]")
            if (before == "empty") != (label == "empty"):
                raise WildsiftError(
                    f"{path} {unit} {row}: {file.name} is {label} here but {before} in"
                    f" {unit} {first}. Remove the wrong one."
                )
            if species:
                named = json.dumps(list(dict.fromkeys([*json.loads(named), species])))
            db.execute(
                "INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (file)"
                " DO UPDATE SET label = excluded.label, species = excluded.species",
                (bytes(file), min(before, label, key=_PRECEDENCE.index), row, site, burst, named),
            )
        if not db.total_changes:
            raise WildsiftError(f"{path} holds no labels. Add some, such as: IMG_0001.JPG,animal")
        for file, label, row, site, burst, named in db.execute("SELECT * FROM labels"):
            yield LabelRow(Path(os.fsdecode(file)), label, row, site, burst, (*json.loads(named),))


class FileFinder(ExitStack):
    """Finds the file that a table means, also if the table was written on another computer."""

    def __init__(self, root: Path, away: Iterable[Path] = ()) -> None:
        super().__init__()
        self.root = Path(os.path.abspath(root))
        self._away = away

    def find(self, name: str) -> Path | None:
        """None unless exactly one file fits."""
        written = name.replace("\\", "/")
        if os.path.isfile(exact := os.path.join(self.root, written)):
            return Path(os.path.abspath(exact))
        parts = _fold(str(PurePosixPath(written))).split("/")
        # Of another computer's path, only folders down to one named like ours may be left out:
        # cameras reuse file names, so a bare name could label another camera's picture.
        names = [_fold(self.root.name), *self._top_folders]
        starts = [0] + [i + (p == names[0]) for i, p in enumerate(parts[:-1]) if p in names]
        for start in starts:
            query = "SELECT path FROM files WHERE folded = ? LIMIT 2"
            found = self._files.execute(query, [os.fsencode("/".join(parts[start:]))]).fetchall()
            if len(found) == 1:
                return self.root / os.fsdecode(found[0][0])
        return None

    @cached_property
    def _files(self) -> sqlite3.Connection:
        schema = "CREATE TABLE files (folded, path, PRIMARY KEY (folded, path)) WITHOUT ROWID"
        db, root = self.enter_context(scratch_database(schema)), os.path.join(self.root, "")
        here = (os.path.join(top, name) for top, _, names in os.walk(root) for name in names)
        paths = (p[len(root) :] for p in chain(here, map(str, self._away)) if p.startswith(root))
        db.executemany(
            "INSERT OR IGNORE INTO files VALUES (?, ?)",
            ((os.fsencode(_fold(path.replace(os.sep, "/"))), os.fsencode(path)) for path in paths),
        )
        return db

    @cached_property
    def _top_folders(self) -> set[str]:
        names = (os.fsdecode(name) for (name,) in self._files.execute("SELECT folded FROM files"))
        return {name.split("/")[0] for name in names if "/" in name}


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(256)
def _spelling(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", label.casefold()))


def _read_csv(path: Path) -> Iterator[_Statement]:
    for number, cells in read_table(path, ["file", "label"], _COLUMNS):
        if not cells["label"]:
            continue  # Not looked at yet.
        if (label := _SPELLINGS.get(_spelling(cells["label"]))) is None:
            raise WildsiftError(
                f"{path} row {number}: unknown label {cells['label'][:80]!r}. Use one of"
                f" {', '.join(get_args(Label))}; species go in a column named species."
            )
        site, burst, species = (
            " ".join(cells.get(name, "").split()) or None for name in ("site", "burst", "species")
        )
        yield _Statement(cells["file"], label, number, site, burst, species)


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Image(_Entry):
    id: str
    file_name: str
    location: str | None = None
    seq_id: str | None = None


class _Category(_Entry):
    id: str
    name: str


class _Annotation(_Entry):
    image_id: str
    category_id: str
    decided_by: str | None = None  # wildsift's own exports mark the model's guesses.


_COCO_TABLES = """
CREATE TABLE images (id, name, site, burst);
CREATE TABLE categories (id PRIMARY KEY, name);
CREATE TABLE annotations (image, category, by_model);
CREATE INDEX by_image ON annotations (image);
"""


def _read_coco(path: Path) -> Iterator[_Statement]:
    document = Document(path, "COCO Camera Traps JSON", "Export it again.")
    with scratch_database(_COCO_TABLES) as db:
        for entry in document.entries(["images", "categories", "annotations"]):
            if entry.key == "images":
                image = document.parse(entry, _Image)
                facts = (image.id, image.file_name, image.location, image.seq_id)
                db.execute("INSERT INTO images VALUES (?, ?, ?, ?)", facts)
            elif entry.key == "categories":
                category = document.parse(entry, _Category)
                db.execute("REPLACE INTO categories VALUES (?, ?)", (category.id, category.name))
            elif entry.key == "annotations":
                note = document.parse(entry, _Annotation)
                link = (note.image_id, note.category_id, note.decided_by == "model")
                db.execute("INSERT INTO annotations VALUES (?, ?, ?)", link)
        if unlisted := db.execute(
            "SELECT rowid, category FROM annotations"
            " WHERE category NOT IN (SELECT id FROM categories)"
        ).fetchone():
            raise WildsiftError(
                f"{path} annotation {unlisted[0]}: category {unlisted[1]} is not listed."
                " Add it to categories."
            )
        for number, file, site, burst, name in db.execute(
            "SELECT images.rowid, images.name, site, burst, categories.name FROM images"
            " CROSS JOIN annotations ON image = images.id"
            " CROSS JOIN categories ON category = categories.id WHERE NOT by_model"
        ):
            label = _SPELLINGS.get(_spelling(name))  # Every other category is a species.
            yield _Statement(file, label or "animal", number, site, burst, None if label else name)
