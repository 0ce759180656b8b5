"""Named vectors, which the hub passes from the station that saw the animal to all the others."""

import time

from wildsift.core.records import Record
from wildsift.hub.db.store import Database
from wildsift.mqtt.messages import Examples, FleetExample, Learn, new_id
from wildsift.mqtt.outbox import Outbox

MOST_OF_A_SPECIES = 60  # The newest. More would cost bytes and teach little.
_BATCH = 12  # Fits a message with the longest names, and a small budget.
_AFTER_ANSWERS = 2  # A rank in the outbox.
_NEWEST = (
    "SELECT max(coalesce((SELECT max(serial) FROM examples), 0),"
    " coalesce((SELECT max(serial) FROM renames), 0))"
)


def next_serial(db: Database) -> int:
    """From the clock where it can, so that a hub restored from a backup still counts on."""
    return max(int(db.execute(_NEWEST).fetchone()[0]) + 1, int(time.time() * 1000))


def note(db: Database, frame_id: int, record: Record) -> None:
    """Add, correct or withdraw the example that this record carries."""
    naming, example = record.naming, record.example
    old = db.execute("SELECT * FROM examples WHERE frame_id = ?", (frame_id,)).fetchone()
    if example and naming and naming.named_by == "person" and len(naming.species) == 1:
        facts = example.embedder, example.vector, *naming.species
        if not old or facts != (old.embedder, old.vector, old.species):
            serial = next_serial(db)
            row = frame_id, *facts, old.first if old else serial, serial
            db.execute("REPLACE INTO examples VALUES (?, ?, ?, ?, ?, ?)", row)
    elif old and old.species:
        withdraw = (
            "UPDATE examples SET species = NULL, vector = NULL, serial = ? WHERE frame_id = ?"
        )
        db.execute(withdraw, (next_serial(db), frame_id))


def want(db: Database, station: str, request: Learn) -> None:
    """A station asks for more whenever its budget allows, and is answered once there is any."""
    db.execute("REPLACE INTO learners VALUES (?, ?, ?)", (station, request.embedder, request.after))


def pass_on(db: Database) -> None:
    for asked in db.execute(f"SELECT * FROM learners WHERE after < ({_NEWEST})").fetchall():
        message = _news(db, asked.embedder, asked.after)
        if message.examples or message.renames:
            Outbox(db, "down").put(asked.station, message, _AFTER_ANSWERS)
            db.execute("DELETE FROM learners WHERE station = ?", (asked.station,))
        else:
            skip = "UPDATE learners SET after = ? WHERE station = ?"
            db.execute(skip, (message.until, asked.station))


def _news(db: Database, embedder: str | None, after: int) -> Examples:
    """An example that is no longer among the newest is withdrawn if the station may have it."""
    rows = db.execute(
        "SELECT serial, station, frame, vector, CASE WHEN wanted THEN species END AS name"
        " FROM (SELECT *, species NOT NULL AND :most >= row_number() OVER"
        " (PARTITION BY species ORDER BY serial DESC) AS wanted"
        " FROM examples WHERE embedder = :embedder AND serial > :after)"
        " JOIN frames ON id = frame_id WHERE wanted OR first <= :after"
        " UNION ALL SELECT serial, NULL, old, NULL, new FROM renames WHERE serial > :after"
        " ORDER BY serial LIMIT :batch",
        {"embedder": embedder, "after": after, "most": MOST_OF_A_SPECIES, "batch": _BATCH},
    ).fetchall()
    until = rows[-1].serial if len(rows) == _BATCH else db.execute(_NEWEST).fetchone()[0]
    message = Examples(id=new_id(), embedder=embedder, until=until)
    for _, station, key, vector, name in rows:
        if station is None:
            message.renames[key] = name
        else:
            example = FleetExample(station=station, frame=key, species=name, vector=name and vector)
            message.examples.append(example)
    return message
