"""Labels in COCO Camera Traps JSON."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from wildsift.core.errors import WildsiftError
from wildsift.formats.read.categories import read_category
from wildsift.formats.read.documents import Document
from wildsift.formats.read.label_table import BY_A_MODEL
from wildsift.formats.read.statements import Remarks, Statement
from wildsift.system.scratch import scratch_database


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


def read_coco_labels(path: Path, remarks: Remarks) -> Iterator[Statement]:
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
        for number, file, site, burst, name, by_model in db.execute(
            "SELECT images.rowid, images.name, site, burst, categories.name, by_model FROM images"
            " CROSS JOIN annotations ON image = images.id"
            " CROSS JOIN categories ON category = categories.id"
        ):
            if by_model:
                remarks.left_out[BY_A_MODEL] += 1
                continue
            label, species = read_category(name)
            remarks.species.update([species] if species else [])
            yield Statement([file], label, number, species, site, burst, may_be_absent=True)
