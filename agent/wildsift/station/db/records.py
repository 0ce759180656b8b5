"""A station's frames as records, for the hub and for exports."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Protocol

from wildsift.core.clips import parse_clip
from wildsift.core.deployments import Deployments
from wildsift.core.finding import reported_boxes
from wildsift.core.names import rename_in
from wildsift.core.records import Deployment, Record
from wildsift.core.terms import Label
from wildsift.station.db.frames import Frame, boxes_of, foreground_of
from wildsift.station.db.schema import FILE, MIGRATIONS
from wildsift.station.db.status import read_fact
from wildsift.system.database import read_database
from wildsift.system.folders import readable

WITH_LABELS = (
    "SELECT frames.*, label, revision, species, labelled_by, labelled_on"
    " FROM frames LEFT JOIN labels ON frame = id"
)
_AS_STORED = ("camera", "medium", "light", "burst", "taken", "start_s")
_ALSO_AS_STORED = ("size", "width", "height", "end_s", "verdict", "reason", "place", "label")


class LabelledFrame(Frame, Protocol):
    """A row of WITH_LABELS."""

    label: Label | None
    revision: int | None
    species: str | None
    labelled_by: str | None
    labelled_on: str | None


def labelled(db: sqlite3.Connection, n: int) -> LabelledFrame:
    frame: LabelledFrame = db.execute(f"{WITH_LABELS} WHERE frames.n = ?", (n,)).fetchone()
    return frame


def describe(db: sqlite3.Connection, frame: Frame) -> dict[str, object]:
    """What questions and records both say of a frame."""
    query = "SELECT subfolder FROM cameras WHERE name = ?"
    (subfolder,) = db.execute(query, (frame.camera,)).fetchone()
    file = readable(frame.path.removeprefix(subfolder + b"/"))
    return {"frame": frame.id, "file": file} | {key: getattr(frame, key) for key in _AS_STORED}


def as_record(db: sqlite3.Connection, frame: LabelledFrame, version: int = 0) -> Record:
    boxes = [*(foreground_of(frame) if frame.detected else ()), *boxes_of(frame)]
    record = Record.model_validate(
        describe(db, frame)
        | _visit_facts(db, frame)
        | {key: getattr(frame, key) for key in _ALSO_AS_STORED}
        | {
            "version": version,
            "time_source": frame.time_source,
            "content": frame.content,
            "clip": parse_clip(frame.clip),
            "model": frame.model or "",
            "p_animal": frame.p_animal and round(frame.p_animal, 4),
            "detections": json.loads(frame.detections or "{}"),
            "detected": frame.detected,
            "withheld": frame.withheld,
            "boxes": reported_boxes(boxes, frame.label, frame.p_animal),
            "restored": bool(frame.pinned),
            "revision": frame.revision or (0 if frame.labelled_on else None),
            "species": json.loads(frame.species or "[]"),
            "labelled_by": frame.labelled_by,
            "labelled_at": frame.labelled_on,
        }
    )
    return rename_in(record, partial(_current_name, db))


def _visit_facts(db: sqlite3.Connection, frame: Frame) -> dict[str, object]:
    """The best frame of a visit that a person has named carries its example."""
    visit = db.execute("SELECT * FROM visits WHERE burst = ?", (frame.burst,)).fetchone()
    if not visit or not (naming := json.loads(visit.naming)):
        return {}
    teaches = naming.get("named_by") == "person" and len(naming.get("species", ())) == 1
    is_best = visit.vector and json.loads(visit.frames)[0] == frame.n
    if teaches and is_best and _may_leave(db, visit.frames):
        return {"naming": naming, "example": {"embedder": visit.embedder, "vector": visit.vector}}
    return {"naming": naming}


def _may_leave(db: sqlite3.Connection, frames: str) -> bool:
    """Whether the vector of these frames may. A label does not tell that they show no person."""
    doubtful = (
        "SELECT 1 FROM frames WHERE n IN (SELECT value FROM json_each(?))"
        " AND (withheld OR checked IS NULL)"
    )
    return not (read_fact(db, "withhold_people") and db.execute(doubtful, (frames,)).fetchone())


def _current_name(db: sqlite3.Connection, species: str) -> str:
    row = db.execute("SELECT new FROM renames WHERE old = ?", (species,)).fetchone()
    return str(row[0]) if row else species


def read_records(state: Path) -> Iterator[Record]:
    with contextlib.closing(read_database(state / FILE, MIGRATIONS)) as db:
        for frame in db.execute(f"{WITH_LABELS} ORDER BY camera, seconds, n"):
            yield as_record(db, frame)


def read_deployments(state: Path) -> Deployments:
    """As they were in the station's settings when it last started."""
    with contextlib.closing(read_database(state / FILE, MIGRATIONS)) as db:
        stored = read_fact(db, "deployments", {})
    return {camera: [Deployment.model_validate(facts)] for camera, facts in stored.items()}
