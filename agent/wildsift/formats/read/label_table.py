"""Labels in a table: a person's own, Timelapse's, or wildsift's export."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Label
from wildsift.formats.read.categories import is_category, known_label, read_category, spelling
from wildsift.formats.read.statements import Remarks, Statement
from wildsift.system.tables import blank_not_given, read_table

COLUMNS = {
    "file": ["file_name", "filename", "file_path", "filepath", "path", "image"],
    "subfolder": ["relativepath", "relative_path", "directory", "folder"],
    "label": ["labels", "class", "category", "observationtype", "observation_type"],
    "site": ["location", "camera", "deployment", "deploymentid"],
    "burst": ["seq_id", "sequence", "sequence_id", "event", "eventid"],
    "species": ["scientific_name", "scientificname"],
    "decided_by": ["classificationmethod", "classification_method"],
    "person": ["human", "people"],
    "animal": ["wildlife"],
}
BY_A_MODEL = "as no person is known to have given them"

_CHECKBOXES: tuple[Label, ...] = ("animal", "person", "vehicle", "empty")  # Timelapse's flags.
_TICKED = {"true", "yes", "1", "x"}
_FRAME = re.compile(r"[0-9a-f]{64}")


def read_label_table(path: Path, remarks: Remarks) -> Iterator[Statement]:
    required = ["file", "|".join(["label", "species", *_CHECKBOXES])]
    for number, cells in read_table(path, required, COLUMNS):
        blank_not_given(cells, "burst", "start_s")
        exported = cells.keys() >= {"stored", "frame", "decided_by"}
        by_person = is_by_person(cells)
        # A label may have been typed beside the model's species, in an export or classify's table.
        if (exported or cells.keys() >= {"p_animal", "verdict"}) and not by_person:
            cells["species"], by_person = "", True
        if not (found := list(findings(cells, f"{path} row {number}", remarks))):
            continue  # Not looked at yet.
        if not by_person or (exported and cells.get("start_s")):
            remarks.left_out["as they are of sound" if by_person else BY_A_MODEL] += 1
            continue
        site, burst = (" ".join(cells.get(name, "").split()) or None for name in ("site", "burst"))
        frame = cells["frame"].lower() if exported else ""
        for label, species in found:
            yield Statement(
                _names(cells, site if exported else None),
                *(label, number, species, site, burst),
                frame if _FRAME.fullmatch(frame) else None,
                may_be_absent=exported,
            )


def is_by_person(cells: dict[str, str]) -> bool:
    return spelling(cells.get("decided_by", "person")) in ("person", "human")


def findings(
    cells: dict[str, str], where: str, remarks: Remarks
) -> Iterator[tuple[Label, str | None]]:
    """The labels that a row gives, each with its species."""
    labels = [name for name in _CHECKBOXES if spelling(cells.get(name, "")) in _TICKED]
    if is_category(text := cells.get("label", "")):
        if not (label := known_label(text)):
            raise WildsiftError(
                f"{where}: unknown label {text[:80]!r}. Use one of"
                f" {', '.join(get_args(Label))}; species go in a column named species."
            )
        labels = [label]
    if is_category(name := cells.get("species", "")):
        label, species = read_category(name)
        if species and not labels:
            remarks.species.add(species)
        if label == "person":  # Some tools file people under animals.
            labels = [other for other in labels if other != "animal"]
        if species and labels and not {"animal", "empty"}.intersection(labels):
            label = labels[0]  # Such as "unsure" with a guess.
        if species or label == "person" or not labels:
            yield label, species
    yield from ((label, None) for label in labels)


def _names(cells: dict[str, str], camera: str | None) -> list[str]:
    name, subfolder = cells["file"], cells.get("subfolder", "").replace("\\", "/").rstrip("/")
    if subfolder and not re.search(r"[/\\]", name):
        name = subfolder if f"/{subfolder}".endswith(f"/{name}") else f"{subfolder}/{name}"
    # The folder that is being read may be the one above the camera's.
    above = cells.get("rootfolder") or camera
    return [f"{above}/{name}", name] if above else [name]
