"""The formats, and the one way to write them."""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from wildsift.core.deployments import Deployments
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Record
from wildsift.core.terms import Medium
from wildsift.core.words import plural, some
from wildsift.formats.read.project import Project
from wildsift.formats.write.camtrap import DESCRIPTOR, cameras_of, camtrap_notes, write_camtrap
from wildsift.formats.write.coco import write_coco
from wildsift.formats.write.dataset import Dataset
from wildsift.formats.write.megadetector import write_megadetector
from wildsift.formats.write.raven import write_raven
from wildsift.formats.write.table import write_table


class Format(NamedTuple):
    title: str
    suffix: str
    media_type: str
    write: Callable[[Dataset, Path], None]
    media: tuple[Medium, ...] = ("picture",)


FORMATS = {
    "csv": Format("CSV", ".csv", "text/csv", write_table, ("picture", "sound")),
    "megadetector": Format("MegaDetector JSON", ".json", "application/json", write_megadetector),
    "coco": Format("COCO Camera Traps", ".json", "application/json", write_coco),
    "camtrap-dp": Format("Camtrap DP", ".zip", "application/zip", write_camtrap),
    "raven": Format("Raven table", ".txt", "text/tab-separated-values", write_raven, ("sound",)),
}


class Summary(NamedTuple):
    records: int
    notes: list[str]  # What the user should know before relying on the export.


def find_format(name: str) -> Format:
    if name not in FORMATS:
        raise WildsiftError(f"There is no format {name!r}. Choose from {', '.join(FORMATS)}.")
    return FORMATS[name]


def write_export(
    format: str,
    records: Iterable[Record],
    deployments: Deployments,
    project: Project,
    out: Path,
    may_be_empty: bool = False,
) -> Summary:
    """Whatever is at `out` is replaced only once the whole export is on disk."""
    chosen = find_format(format)
    # Renaming onto a device or pipe would replace it.
    if out.exists() and not (out.is_file() or (out.is_dir() and chosen.write is write_camtrap)):
        raise WildsiftError(f"{out} is not a file. Name one, such as export{chosen.suffix}.")
    out = out.resolve()
    try:
        beside = out if out.is_dir() else out.parent  # A rename cannot leave its file system.
        beside.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".wildsift-export-", dir=beside) as scratch:
            staged = Path(scratch, f"export{out.suffix}")
            spool = Path(scratch, "records")
            with closing(Dataset(records, chosen.media, deployments, project, spool)) as dataset:
                is_table = chosen.write in (write_table, write_raven)
                if not dataset.counts and (dataset.left_out or not (may_be_empty and is_table)):
                    raise WildsiftError(_nothing_to_export(chosen, dataset))
                chosen.write(dataset, staged)
            _publish(staged, out)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise WildsiftError(
            f"Cannot write {out}: {cause}. Check the path, its rights and free space."
        ) from error
    return Summary(dataset.counts.total(), list(_notes(chosen, dataset)))


def _publish(staged: Path, out: Path) -> None:
    for file in staged.iterdir() if staged.is_dir() else [staged]:
        with file.open("rb+") as written:
            os.fsync(written.fileno())
    if not (staged.is_dir() and out.is_dir()):
        staged.replace(out)
        return
    # The folder may be the pictures' own, so only the package's files are touched.
    files = sorted(staged.iterdir(), key=lambda file: file.name == DESCRIPTOR)
    taken = [file.name for file in files if (out / file.name).exists()]
    if taken and DESCRIPTOR not in taken:
        raise WildsiftError(f"{out / taken[0]} is not part of an export. Choose another folder.")
    for file in files:
        file.replace(out / file.name)


def _nothing_to_export(chosen: Format, dataset: Dataset) -> str:
    if dataset.left_out:
        return f"{chosen.title} holds only {chosen.media[0]} records and there are none. Try csv."
    return "There are no records to export yet."


def _notes(chosen: Format, dataset: Dataset) -> Iterator[str]:
    unused = set(dataset.without_records)
    if chosen.write is write_camtrap:
        unused -= cameras_of(dataset).keys()
        yield from camtrap_notes(dataset)
    if unused and dataset.counts:
        yield (
            f"The deployment of {some(unused)} is unused, as no record has that camera:"
            f" compare the name with {some(dataset.without_deployment or dataset.counts)}."
        )
    if dataset.left_out:
        yield (
            f"{chosen.title} holds only {chosen.media[0]} records:"
            f" {dataset.left_out.total():,} others are left out, and csv has them."
        )
    if dataset.without_offset and chosen.write in (write_table, write_coco):
        yield (
            f"Times of {some(dataset.without_offset)} have no UTC offset:"
            " give the deployment's time_zone and start."
        )
    if dataset.file_times:
        yield (
            f"No capture time for {plural(dataset.file_times.total(), 'record')} of"
            f" {some(dataset.file_times)}, only the file's, which may be when it was copied."
        )
    for camera, count in dataset.outside.items():
        yield (
            f"{count:,} records of {camera} lie outside its deployment and form no event:"
            " check its start, end and clock_correction_s."
        )
