"""What the hub knows of each frame: the station's newest record, and the newest label."""

import json
from functools import partial

from wildsift.core import finding
from wildsift.core.bursts import seconds
from wildsift.core.deployments import Schedule
from wildsift.core.names import rename_in
from wildsift.core.records import Naming, Record
from wildsift.hub.db import deployments, examples, privacy, species
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.hub.traits import TRAITS
from wildsift.mqtt.messages import Answer, VisitAnswer
from wildsift.mqtt.precedence import answer_in, supersedes

UNREPORTED = -1  # The version of a frame that only a question tells of.


def find(db: Database, station: str, frame: str) -> Frame | None:
    query = "SELECT * FROM frames WHERE station = ? AND frame = ?"
    row: Frame | None = db.execute(query, (station, frame)).fetchone()
    return row


def get(db: Database, frame_id: int) -> Frame:
    row: Frame = db.execute("SELECT * FROM frames WHERE id = ?", (frame_id,)).fetchone()
    return row


def of_burst(db: Database, station: str, burst: str, most: int = -1) -> list[Frame]:
    query = "SELECT * FROM frames WHERE station = ? AND burst = ? ORDER BY taken, id LIMIT ?"
    return db.execute(query, (station, burst, most)).fetchall()


def exist(db: Database) -> bool:
    return db.execute("SELECT 1 FROM frames").fetchone() is not None


def count_reported(db: Database, station: str) -> int:
    query = "SELECT count(*) FROM frames WHERE station = ? AND version >= 0"
    return int(db.execute(query, (station,)).fetchone()[0])


def changed_since(db: Database, station: str, serial: int) -> list[str]:
    query = "SELECT frame FROM frames WHERE station = ? AND version > ?"
    return [frame for (frame,) in db.execute(query, (station, serial))]


def decided_since(db: Database, station: str, serial: int) -> list[Frame]:
    """Those with a label or restore that the station had not acknowledged by this serial."""
    unsure = "station = :station AND (state = 'refused' OR coalesce(acknowledged, 0) > :since)"
    return db.execute(
        "SELECT * FROM frames WHERE station = :station AND version > :since AND (label NOT NULL"
        " OR json_extract(record, '$.revision') OR json_extract(record, '$.restored'))"
        f" UNION SELECT * FROM frames WHERE id IN (SELECT frame_id FROM labels WHERE {unsure}"
        f" UNION SELECT frame_id FROM requests WHERE kind = 'restore' AND {unsure})",
        {"station": station, "since": serial},
    ).fetchall()


def put(db: Database, station: str, record: Record, version: int) -> None:
    """Keep a record unless a newer one is here."""
    before = find(db, station, record.frame)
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
            f"{record.burst}/{record.camera}" if TRAITS[record.medium].by_burst else record.frame,
            record.taken.date().isoformat(),
            seconds(record.taken),
            record.place in ("quarantine", "deleted"),
            record.model_dump_json(exclude_defaults=True),
        ),
    ).fetchone()
    if row:
        if before and before.private and json.loads(before.record).get("withheld"):
            privacy.lift(db, station, row.burst)
        refresh(db, row)
        if before and before.label and before.burst != row.burst:
            count_burst(db, station, before.burst)


def hand_over(db: Database, former_name: str, station: str, frame: str) -> None:
    """A frame follows its station to a new name, so that it is not counted twice."""
    if row := find(db, former_name, frame):
        for table in (
            "questions",
            "visit_questions",
            "media",
            "chunks",
        ):  # The station sends those again.
            db.execute(f"DELETE FROM {table} WHERE frame_id = ?", (row.id,))
        for table in ("labels", "requests", "detections"):
            db.execute(f"UPDATE {table} SET station = ? WHERE frame_id = ?", (station, row.id))
        db.execute("UPDATE frames SET station = ? WHERE id = ?", (station, row.id))


def answers(db: Database, frame_id: int) -> list[Answer]:
    """The labels given here, newest first."""
    rows = db.execute(
        "SELECT answer FROM labels WHERE frame_id = ? ORDER BY revision DESC", (frame_id,)
    )
    return [Answer.model_validate_json(row.answer) for row in rows]


def visit_answers(db: Database, row: Frame) -> list[VisitAnswer]:
    """Those given here about the frame's burst, newest first."""
    rows = db.execute(
        "SELECT answer FROM frames CROSS JOIN namings ON frame_id = id"
        " WHERE station = ? AND burst = ? ORDER BY revision DESC",
        (row.station, row.burst),
    )
    return [VisitAnswer.model_validate_json(answer) for (answer,) in rows]


def record_of(db: Database, row: Frame) -> Record:
    """The station's record, with the hub's answers unless later ones were given elsewhere."""
    record = Record.model_validate_json(row.record)
    given = answers(db, row.id)
    if given and supersedes(answer := given[0], answer_in(record)):
        record.revision = answer.revision
        record.label, record.species = answer.label, answer.species
        author = (answer.by, answer.at) if answer.label else (None, None)
        record.labelled_by, record.labelled_at = author
    for newest in visit_answers(db, row)[:1]:
        if newest.revision > (record.naming.revision if record.naming else 0):
            record.naming = newest.naming
    return rename_in(record, partial(species.current, db))


def refresh(db: Database, row: Frame) -> None:
    """Bring all that follows from a frame's record and label up to date."""
    record = record_of(db, row)
    if record.label != row.label:
        db.execute("UPDATE frames SET label = ? WHERE id = ?", (record.label, row.id))
    if record.label and not row.label:
        db.execute(  # It may have been answered elsewhere.
            "UPDATE questions SET open = 0"
            " WHERE frame_id = ? AND json_extract(question, '$.recheck') IS NULL",
            (row.id,),
        )
    if record.label or row.label:
        count_burst(db, row.station, row.burst)
    else:
        _count(db, row, record, _burst_labels(db, row.station, row.burst))
    if row.label == "person" != record.label:
        privacy.lift(db, row.station, row.burst)
    privacy.enforce(db, row.station, row.burst)


def recount(db: Database) -> None:
    """Once after an upgrade from format 1, which counted by a rule of its own."""
    if db.execute("UPDATE hub SET recounted = 1 WHERE NOT recounted").rowcount:
        query = "SELECT id FROM frames WHERE animal OR json_extract(record, '$.detections') NOTNULL"
        _count_each(db, db.execute(query).fetchall())


def redate(db: Database, station: str, camera: str) -> None:
    """Its deployment has changed, and with it the day of a detection."""
    query = "SELECT DISTINCT frame_id FROM detections WHERE station = ? AND camera = ?"
    _count_each(db, db.execute(query, (station, camera)).fetchall())


def count_species_again(db: Database, name: str) -> None:
    query = "SELECT frame_id FROM detections WHERE species = ?"
    _count_each(db, db.execute(query, (name,)).fetchall())


def _count_each(db: Database, ids: list[tuple[int]]) -> None:
    for (frame_id,) in ids:
        row = get(db, frame_id)
        _count(db, row, record_of(db, row), _burst_labels(db, row.station, row.burst))


def _burst_labels(db: Database, station: str, burst: str) -> list[str]:
    query = "SELECT DISTINCT label FROM frames WHERE station = ? AND burst = ? AND label NOT NULL"
    return [label for (label,) in db.execute(query, (station, burst))]


def count_burst(db: Database, station: str, burst: str) -> None:
    """A label also says what the model saw in the burst's other frames."""
    labels = _burst_labels(db, station, burst)
    for row in of_burst(db, station, burst):
        _count(db, row, record_of(db, row), labels)


def _count(db: Database, row: Frame, record: Record, burst_labels: list[str]) -> None:
    """Store the finding where pages filter and count by it."""
    found = finding.find(record, burst_labels)
    if (animal := found.observation == "animal") != row.animal:
        db.execute("UPDATE frames SET animal = ? WHERE id = ?", (animal, row.id))
    if TRAITS[row.medium].by_burst:
        _note_visit(db, row, record, found)
    db.execute("DELETE FROM detections WHERE frame_id = ?", (row.id,))
    if found.species:
        # The day of the call itself by the corrected clock, as in exports.
        schedule = Schedule(deployments.of_camera(db, row.station, row.camera))
        time = schedule.place(record.taken, record.start_s or 0)[1]
        place = row.station, row.camera, time.date().isoformat()
        db.executemany(
            "INSERT INTO detections VALUES (?, ?, ?, ?, ?)",
            [(row.id, name, *place) for name in found.species],
        )


def _note_visit(db: Database, row: Frame, record: Record, found: finding.Finding) -> None:
    examples.note(db, row.id, record)
    naming = record.naming or Naming()
    if found.observation == "animal" and "person" not in (naming.named_by, found.named_by):
        guess = next(iter(found.species.items()), (None, 0))
        visit = f"{row.station}/{row.burst}"
        db.execute("REPLACE INTO unconfirmed VALUES (?, ?, ?, ?)", (row.id, visit, *guess))
    else:
        db.execute("DELETE FROM unconfirmed WHERE frame_id = ?", (row.id,))
