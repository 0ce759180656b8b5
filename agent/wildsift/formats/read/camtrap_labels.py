"""People's observations in a Camtrap DP, as labels of its pictures."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote, urlsplit

from wildsift.core.bursts import seconds
from wildsift.core.errors import WildsiftError
from wildsift.formats.read.archive import unpacked
from wildsift.formats.read.categories import is_category, spelling
from wildsift.formats.read.label_table import BY_A_MODEL, COLUMNS, findings, is_by_person
from wildsift.formats.read.statements import Remarks, Statement
from wildsift.system.scratch import scratch_database
from wildsift.system.tables import blank_not_given, first_rows, read_table

_TABLES = ("observations.csv", "media.csv")
_COLUMNS = {key: COLUMNS[key] for key in ("label", "species", "decided_by")} | {
    "mediaid": ["media_id"],
    "deploymentid": ["deployment_id"],
    "filepath": ["file_path"],
    "filename": ["file_name"],
    "eventid": ["event_id"],
    "eventstart": ["event_start"],
    "eventend": ["event_end"],
}
_SCHEMA = """
CREATE TABLE media (id PRIMARY KEY, deployment, seconds, path, name, own_label DEFAULT 0);
CREATE INDEX by_time ON media (deployment, seconds);
CREATE INDEX by_name ON media (name);
"""
_MEDIA = (
    "SELECT deployment, path, name, NOT EXISTS (SELECT 1 FROM media AS other"
    " WHERE other.name = media.name AND other.id != media.id) FROM media WHERE "
)


def is_camtrap(path: Path) -> bool:
    """The package as a folder or zip file, its descriptor, or its table of observations."""
    if path.is_dir():
        return all((path / name).is_file() for name in _TABLES)
    if path.suffix.lower() in (".zip", ".json"):
        return path.suffix.lower() == ".zip" or path.name.lower() == "datapackage.json"
    text = spelling(first_rows(path)).replace(" ", "")
    named = "filepath" in text or "filename" in text
    return "observationtype" in text and "mediaid" in text and not named


def read_camtrap_labels(path: Path, remarks: Remarks) -> Iterator[Statement]:
    """An observation of an event holds for those of its pictures that have none of their own."""
    with _tables(path) as (observations, media), scratch_database(_SCHEMA) as db:
        for number, cells in read_table(media, ["mediaid", "filepath"], _COLUMNS):
            other = "SELECT 1 FROM media WHERE id = :mediaid AND path != :filepath"
            if db.execute(other, cells).fetchone():
                raise WildsiftError(
                    f"{media} row {number}: an earlier row gives its mediaID to another file."
                    " Give each its own."
                )
            db.execute(
                "REPLACE INTO media VALUES (?, ?, ?, ?, ?, 0)",
                (
                    *(cells["mediaid"], cells.get("deploymentid"), _seconds(cells, "timestamp")),
                    *(cells["filepath"], cells.get("filename")),
                ),
            )
        for of_events in (False, True):
            for number, cells in read_table(observations, ["label", "mediaid"], _COLUMNS):
                blank_not_given(cells, "mediaid", "eventid")
                kind = spelling(cells["label"])
                unseen = kind == "unclassified" or not is_category(kind)
                if unseen or bool(cells["mediaid"]) == of_events:
                    continue
                if not is_by_person(cells):
                    remarks.left_out[BY_A_MODEL] += 1
                    continue
                found = list(findings(cells, where := f"{observations} row {number}", remarks))
                for deployment, *names in _pictures(db, cells, where, remarks):
                    for label, species in found:
                        yield Statement(
                            _names(deployment, *names),
                            *(label, number, species, deployment, cells.get("eventid") or None),
                            may_be_absent=True,
                        )


def _pictures(
    db: sqlite3.Connection, cells: dict[str, str], where: str, remarks: Remarks
) -> list[sqlite3.Row]:
    if media := cells["mediaid"]:
        if not db.execute("UPDATE media SET own_label = 1 WHERE id = ?", [media]).rowcount:
            raise WildsiftError(f"{where}: media.csv has no mediaID {media[:80]!r}. Add it there.")
        return db.execute(f"{_MEDIA} id = ?", [media]).fetchall()
    span = cells.get("deploymentid"), _seconds(cells, "eventstart"), _seconds(cells, "eventend")
    during = "deployment = ? AND seconds BETWEEN ? AND ?"
    if not db.execute(f"SELECT 1 FROM media WHERE {during}", span).fetchone():
        remarks.left_out["as no picture has the deployment and time of their event"] += 1
    return db.execute(f"{_MEDIA} {during} AND NOT own_label", span).fetchall()


def _names(deployment: str | None, path: str, name: str | None, is_unique: bool) -> list[str]:
    is_online = path.startswith(("http://", "https://"))
    names = [unquote(urlsplit(path).path).lstrip("/")] if is_online else [path, unquote(path)]
    if name:  # Deployments reuse names, so a bare one must be the only one in the package.
        names += [f"{deployment}/{name}", *[name] * (is_online and is_unique)]
    return list(dict.fromkeys(names))


def _seconds(cells: dict[str, str], column: str) -> float | None:
    with suppress(ValueError):
        return seconds(datetime.fromisoformat(cells.get(column, "")))
    return None


@contextmanager
def _tables(path: Path) -> Iterator[tuple[Path, Path]]:
    """The observations and the media."""
    if path.suffix.lower() == ".zip":
        with unpacked(path, _TABLES) as folder:
            yield folder / _TABLES[0], folder / _TABLES[1]
        return
    folder = path if path.is_dir() else path.parent
    if not (folder / "media.csv").is_file():
        raise WildsiftError(f"{path} names its pictures through media.csv. Put that beside it.")
    is_table = path.is_file() and path.suffix.lower() != ".json"
    yield path if is_table else folder / _TABLES[0], folder / _TABLES[1]
