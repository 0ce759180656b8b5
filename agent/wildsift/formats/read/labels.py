"""Labels that people gave to pictures elsewhere, in whichever form they come."""

import json
import logging
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Label
from wildsift.formats.read.camtrap_labels import is_camtrap, read_camtrap_labels
from wildsift.formats.read.coco_labels import read_coco_labels
from wildsift.formats.read.finder import FileFinder
from wildsift.formats.read.label_table import read_label_table
from wildsift.formats.read.species_folders import read_species_folders
from wildsift.formats.read.statements import Remarks, Statement
from wildsift.system.scratch import scratch_database

log = logging.getLogger(__name__)

# A frame that shows several things takes the first of these, so that no person is ever shared.
_PRECEDENCE: list[Label] = ["person", "animal", "vehicle", "unsure", "empty"]
_ABSENT = "as their pictures are listed but not there"
_BESIDE_A_PERSON = "of animals, as their pictures also show a person"
_SCHEMA = """
CREATE TABLE labels (file, label, row, site, burst, species, frame, said_empty, said_animal);
CREATE UNIQUE INDEX by_file ON labels (file, frame);
"""


class LabelRow(NamedTuple):
    file: Path  # Absolute, spelled as on disk.
    label: Label
    row: int  # In a JSON file, the image's place in the list.
    site: str | None = None
    burst: str | None = None
    species: tuple[str, ...] = ()
    frame: str | None = None  # The SHA-256 of the picture that is meant, if that is known.


def read_labels(path: Path, folder: Path | None = None) -> list[LabelRow]:
    return list(iter_labels(path, folder))


def iter_labels(
    path: Path,
    folder: Path | None = None,
    away: Iterable[Path] = (),
    remark: Callable[[str], None] = log.warning,
    by_content: bool = False,
    on_absent: Callable[[], None] = lambda: None,
) -> Iterator[LabelRow]:
    """One entry per labelled file. Names are relative to `folder`, else to the labels file.

    `away` are files that may be named although they are no longer there. With `by_content`, an
    entry that has a `frame` needs no file. `on_absent` hears of pictures that are listed but not
    there. All of `path` is checked before the first entry comes, and memory does not grow with it.
    """
    remarks = Remarks()
    unit, statements = _read(path, remarks)
    with scratch_database(_SCHEMA) as db, ExitStack() as stack:
        roots = dict.fromkeys(root for root in (folder, path if path.is_dir() else path.parent))
        finders = [stack.enter_context(FileFinder(root, away)) for root in roots if root]
        missed, last_missed = "", None
        for statement in statements:
            found = (finder.find(name) for finder in finders for name in statement.names)
            if file := next(filter(None, found), None):
                _merge(db, file, statement, f"{path} {unit}", unit)
            elif by_content and statement.frame:
                _merge(db, finders[0].root / statement.names[-1], statement, f"{path} {unit}", unit)
            else:
                missed = missed or (
                    f"{path} {unit} {statement.row}: there is no file {statement.names[-1]!r}"
                    f" in {finders[0].root}."
                )
                if not statement.may_be_absent:
                    raise WildsiftError(f"{missed} Correct the name or remove the {unit}.")
                remarks.left_out[_ABSENT] += statement.names != last_missed
                last_missed = statement.names
        if not db.total_changes:
            if missed:
                raise WildsiftError(f"{missed} Nor is any other there. Check the folder.")
            cure = " ".join(remarks) or "Add some, such as: IMG_0001.JPG,animal"
            raise WildsiftError(f"{path} holds no labels. {cure}")
        if missed:
            on_absent()
        mixed = db.execute(
            "UPDATE labels SET species = '[]' WHERE label = 'person' AND said_animal"
        )
        remarks.left_out += Counter({_BESIDE_A_PERSON: mixed.rowcount})
        for text in remarks:
            remark(f"{path.name}: {text}")
        for name, label, row, site, burst, named, frame, *_ in db.execute("SELECT * FROM labels"):
            species = tuple(json.loads(named))
            yield LabelRow(Path(os.fsdecode(name)), label, row, site, burst, species, frame or None)


def _read(path: Path, remarks: Remarks) -> tuple[str, Iterator[Statement]]:
    """What the format's entries are called, and the entries."""
    if is_camtrap(path):
        return "row", read_camtrap_labels(path, remarks)
    if path.is_dir():
        return "picture", read_species_folders(path, remarks)
    if path.suffix.lower() == ".json":
        return "image", read_coco_labels(path, remarks)
    return "row", read_label_table(path, remarks)


def _merge(db: sqlite3.Connection, file: Path, new: Statement, where: str, unit: str) -> None:
    key = bytes(file), new.frame or ""
    query = "SELECT label, row, species, said_empty FROM labels WHERE file = ? AND frame = ?"
    before, first, named, said_empty = db.execute(query, key).fetchone() or ("empty", 0, "[]", 0)
    label = next(one for one in _PRECEDENCE if one in (before, new.label))
    if (said_empty or new.label == "empty") and label not in ("empty", "unsure"):
        raise WildsiftError(
            f"{where} {new.row}: {file.name} is {new.label} here but"
            f" {'empty' if said_empty else before} in {unit} {first}. Remove the wrong one."
        )
    if new.species:
        named = json.dumps(list(dict.fromkeys([*json.loads(named), new.species])))
    said_empty = said_empty or new.label == "empty"
    db.execute(
        "INSERT INTO labels VALUES (?1, ?3, ?4, ?5, ?6, ?7, ?2, ?8, ?9) ON CONFLICT (file, frame)"
        " DO UPDATE SET label = ?3, species = ?7, said_empty = ?8, said_animal = said_animal OR ?9",
        (*key, label, new.row, new.site, new.burst, named, said_empty, new.label == "animal"),
    )
