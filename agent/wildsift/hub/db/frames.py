"""What the hub knows of each frame: the station's newest record, and the newest label."""

import sqlite3
from collections.abc import Iterable

from wildsift.core.bursts import seconds
from wildsift.core.finding import LIKELY
from wildsift.core.records import Record
from wildsift.hub.db import privacy
from wildsift.hub.db.store import Database
from wildsift.mqtt.messages import Answer
from wildsift.mqtt.precedence import answer_in, supersedes

UNREPORTED = -1


def find(db: Database, station: str, frame: str) -> sqlite3.Row | None:
    query = "SELECT * FROM frames WHERE station = ? AND frame = ?"
    row: sqlite3.Row | None = db.execute(query, (station, frame)).fetchone()
    return row


def put(db: Database, station: str, record: Record, version: int) -> None:
    """Keep a record unless a newer one is here."""
    row = db.execute(
        "INSERT INTO frames"
        " (station, frame, version, camera, medium, light, burst, day, taken, aside, record)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (station, frame) DO UPDATE SET"
        " (version, camera, medium, light, burst, day, taken, aside, record) = (excluded.version,"
        " excluded.camera, excluded.medium, excluded.light, excluded.burst, excluded.day,"
        " excluded.taken, excluded.aside, excluded.record)"
        " WHERE excluded.version > version RETURNING *",
        (
            station,
            record.frame,
            version,
            record.camera,
            record.medium,
            record.light,
            record.frame if record.medium == "sound" else f"{record.burst}/{record.camera}",
            record.taken.date().isoformat(),
            seconds(record.taken),
            record.place in ("quarantine", "deleted"),
            record.model_dump_json(exclude_defaults=True),
        ),
    ).fetchone()
    if row:
        refresh(db, row)


def hand_over(db: Database, former_name: str, station: str, frame: str) -> None:
    """A frame follows its station to a new name, so that it is not counted twice."""
    if row := find(db, former_name, frame):
        for table in ("questions", "media", "chunks"):  # The station sends those again.
            db.execute(f"DELETE FROM {table} WHERE frame_id = ?", (row["id"],))
        for table in ("labels", "requests", "detections"):
            db.execute(f"UPDATE {table} SET station = ? WHERE frame_id = ?", (station, row["id"]))
        db.execute("UPDATE frames SET station = ? WHERE id = ?", (station, row["id"]))


def answers(db: Database, frame_id: int) -> list[Answer]:
    """The labels given here, newest first."""
    rows = db.execute(
        "SELECT answer FROM labels WHERE frame_id = ? ORDER BY revision DESC", (frame_id,)
    )
    return [Answer.model_validate_json(row["answer"]) for row in rows]


def record_of(db: Database, row: sqlite3.Row) -> Record:
    """The station's record, with the hub's label unless a later one was given elsewhere."""
    record = Record.model_validate_json(row["record"])
    given = answers(db, row["id"])
    if not given or not supersedes(answer := given[0], answer_in(record)):
        return record
    record.revision = answer.revision
    record.label, record.species = answer.label, answer.species
    record.labelled_by, record.labelled_at = (answer.by, answer.at) if answer.label else (None,) * 2
    return record


def species_of(record: Record) -> Iterable[str]:
    if record.label in (None, "unsure"):
        return [name for name, chance in record.detections.items() if chance >= LIKELY]
    return dict.fromkeys(record.species)


def refresh(db: Database, row: sqlite3.Row) -> None:
    """Bring all that follows from a frame's record and label up to date."""
    record = record_of(db, row)
    species = species_of(record)
    if record.label in (None, "unsure"):
        animal = bool(species) or (record.p_animal or 0) > LIKELY
    else:
        animal = record.label == "animal"
    if (record.label, animal) != (row["label"], row["animal"]):
        update = "UPDATE frames SET label = ?, animal = ? WHERE id = ?"
        db.execute(update, (record.label, animal, row["id"]))
    if record.label and not row["label"]:
        db.execute(  # It may have been answered elsewhere.
            "UPDATE questions SET open = 0"
            " WHERE frame_id = ? AND json_extract(question, '$.recheck') IS NULL",
            (row["id"],),
        )

    db.execute("DELETE FROM detections WHERE frame_id = ?", (row["id"],))
    db.executemany(
        "INSERT INTO detections VALUES (?, ?, ?, ?, ?)",
        [(row["id"], name, row["station"], row["camera"], row["day"]) for name in species],
    )

    if row["label"] == "person" != record.label:
        privacy.lift(db, row["station"], row["burst"])
    privacy.enforce(db, row["station"], row["burst"])
