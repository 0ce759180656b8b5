"""Labels that people made elsewhere: a CSV, or COCO Camera Traps JSON."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple, get_args

from pydantic import BaseModel, ConfigDict

from wildsift.documents import read_json
from wildsift.errors import WildsiftError
from wildsift.tables import read_table
from wildsift.terms import Label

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


def read_labels(
    path: Path, folder: Path | None = None, away: Collection[Path] = ()
) -> list[LabelRow]:
    """One entry per labelled file. Names are relative to `folder`, else to the labels file.

    `away` are files that may be named although they are no longer there.
    """
    is_json = path.suffix.lower() == ".json"
    unit = "image" if is_json else "row"
    finders = [FileFinder(root, away) for root in (folder, path.parent) if root]
    merged: dict[Path, LabelRow] = {}
    for entry in _read_coco(path) if is_json else _read_csv(path):
        where = f"{path} {unit} {entry.row}"
        file = next(filter(None, (finder.find(str(entry.file)) for finder in finders)), None)
        if file is None:
            raise WildsiftError(
                f"{where}: there is no file {str(entry.file)!r} in {finders[0].root}."
                f" Correct the name or remove the {unit}."
            )
        first = merged.setdefault(file, entry)
        if (first.label == "empty") != (entry.label == "empty"):
            raise WildsiftError(
                f"{where}: {file.name} is {entry.label} here but {first.label} in"
                f" {unit} {first.row}. Remove the wrong one."
            )
        merged[file] = first._replace(
            file=file,
            label=min(first.label, entry.label, key=_PRECEDENCE.index),
            species=tuple(dict.fromkeys(first.species + entry.species)),
        )
    if not merged:
        raise WildsiftError(f"{path} holds no labels. Add some, such as: IMG_0001.JPG,animal")
    return list(merged.values())


class FileFinder:
    """Finds the file that a table means, also if the table was written on another computer."""

    def __init__(self, root: Path, away: Collection[Path] = ()) -> None:
        self.root = Path(os.path.abspath(root))
        self._away = away

    def find(self, name: str) -> Path | None:
        """None unless exactly one file fits."""
        written = PurePosixPath(name.replace("\\", "/"))
        if os.path.isfile(exact := self.root / written):
            return Path(os.path.abspath(exact))
        parts = _fold(str(written)).split("/")
        # Of another computer's path, only folders down to one named like ours may be left out:
        # cameras reuse file names, so a bare name could label another camera's picture.
        names = [_fold(self.root.name), *self._top_folders]
        starts = [0] + [i + (p == names[0]) for i, p in enumerate(parts[:-1]) if p in names]
        for start in starts:
            if len(found := self._files.get("/".join(parts[start:]), [])) == 1:
                return found[0]
        return None

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        here = {Path(folder, name) for folder, _, names in os.walk(self.root) for name in names}
        for file in here.union(file for file in self._away if file.is_relative_to(self.root)):
            files[_fold(file.relative_to(self.root).as_posix())].append(file)
        return files

    @cached_property
    def _top_folders(self) -> set[str]:
        return {name.split("/")[0] for name in self._files if "/" in name}


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _spelling(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", label.casefold()))


def _read_csv(path: Path) -> Iterator[LabelRow]:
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
        yield LabelRow(
            Path(cells["file"]), label, number, site, burst, (species,) if species else ()
        )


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


class _Coco(_Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def _read_coco(path: Path) -> Iterator[LabelRow]:
    coco = read_json(path, _Coco, "COCO Camera Traps JSON", "Export it again.")
    categories = {category.id: category.name for category in coco.categories}
    names = defaultdict(list)
    for number, annotation in enumerate(coco.annotations, 1):
        if annotation.category_id not in categories:
            raise WildsiftError(
                f"{path} annotation {number}: category {annotation.category_id} is not listed."
                " Add it to categories."
            )
        if annotation.decided_by != "model":
            names[annotation.image_id].append(categories[annotation.category_id])
    for number, image in enumerate(coco.images, 1):
        for name in names[image.id]:
            label = _SPELLINGS.get(_spelling(name))  # Every other category is a species.
            species = () if label else (name,)
            file = Path(image.file_name)
            yield LabelRow(file, label or "animal", number, image.location, image.seq_id, species)
