"""What each burst shows, kept ready so that results need not read every record."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from wildsift.core.sightings import Sighting, best_of, sightings_in
from wildsift.hub.db import frames
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database

_FIELDS = Sighting._fields[: Sighting._fields.index("camera_time")]
_COLUMNS = ", ".join(_FIELDS)
_BURSTS = "station = ? AND burst IN (SELECT value FROM json_each(?))"


class Stored(NamedTuple):
    id: int
    station: str
    arrived: float
    frame_id: int
    seen: Sighting


def refresh(db: Database, most: int) -> bool:
    """Bring stale bursts up to date, the newest first. True if more may be left."""
    stale = db.execute("SELECT * FROM stale_bursts ORDER BY rowid DESC LIMIT ?", (most,)).fetchall()
    for station, burst, since in reversed(stale):
        key, where = (station, burst), "WHERE station = ? AND burst = ?"
        before = db.execute(f"SELECT arrived, frame_id, {_COLUMNS} FROM sightings {where}", key)
        old = [tuple(row) for row in before]
        best, found = _read_burst(db, station, burst)
        arrived = old[0][0] if old else since
        new = [(arrived, best, one.camera, one.time.isoformat(), *one[2:-1]) for one in found]
        if new != old:
            db.execute(f"DELETE FROM sightings {where}", key)
            db.executemany(
                f"INSERT INTO sightings (station, arrived, frame_id, {_COLUMNS})"
                f" VALUES (?, ?, ?{', ?' * len(_FIELDS)})",
                [(station, *row) for row in new],
            )
        db.execute(f"DELETE FROM stale_bursts {where}", key)
    return len(stale) == most


def stale_stations(db: Database, least: int = 1) -> list[str]:
    query = "SELECT station FROM stale_bursts GROUP BY station HAVING count(*) >= ?"
    return [station for (station,) in db.execute(query, (least,))]


def revisions(db: Database) -> dict[str, tuple[int, int]]:
    """By "station/camera": a value that changes whenever its sightings do."""
    query = "SELECT station, camera, count(*), max(id) FROM sightings GROUP BY station, camera"
    return {f"{station}/{camera}": (n, last) for station, camera, n, last in db.execute(query)}


def of_camera(db: Database, name: str) -> Iterator[Sighting]:
    station, _, camera = name.partition("/")
    query = f"SELECT {_COLUMNS} FROM sightings WHERE station = ? AND camera = ?"
    return (_sighting(name, row) for row in db.execute(query, (station, camera)))


def everything(db: Database) -> Iterator[Sighting]:
    """Up to date without writing, for a reader beside the hub."""
    fresh = "(station, burst) NOT IN (SELECT station, burst FROM stale_bursts)"
    for row in db.execute(f"SELECT {_COLUMNS}, station FROM sightings WHERE {fresh}"):
        yield _sighting(f"{row[-1]}/{row[0]}", row[:-1])
    for station, burst in db.execute("SELECT station, burst FROM stale_bursts"):
        for one in _read_burst(db, station, burst)[1]:
            yield one._replace(camera=f"{station}/{one.camera}")


def animals(db: Database, after_id: int, arrived_since: float, most: int = -1) -> list[Stored]:
    return _stored(db, "id > ? AND arrived >= ? ORDER BY id LIMIT ?", after_id, arrived_since, most)


def latest_animal(db: Database, station: str) -> Stored | None:
    """The last to arrive and, among those, to be taken."""
    found = _stored(db, "station = ? ORDER BY arrived DESC, time DESC LIMIT 1", station)
    return found[0] if found else None


def last_id(db: Database) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM sightings").fetchone()[0])


def is_first(db: Database, one: Stored) -> bool:
    """Whether its station has reported its species in no earlier burst."""
    return not db.execute(
        "SELECT 1 FROM sightings WHERE station = ? AND species = ? AND (arrived, id) < (?, ?)",
        (one.station, one.seen.species, one.arrived, one.id),
    ).fetchone()


def shows_person(db: Database, station: str, burst: str) -> bool:
    query = "SELECT 1 FROM sightings WHERE station = ? AND burst = ? AND observation = 'person'"
    return bool(db.execute(query, (station, burst)).fetchone())


def species_seen(db: Database) -> list[str]:
    query = "SELECT DISTINCT species FROM sightings WHERE species NOT NULL ORDER BY species"
    return [name for (name,) in db.execute(query)]


def covers(db: Database, station: str, bursts: Sequence[str]) -> list[Frame]:
    """Frames that can stand for these bursts: those with a preview here, then each one's best."""
    key = station, json.dumps(list(bursts))
    pictured = "EXISTS (SELECT 1 FROM media WHERE frame_id = f.id AND part = 'preview')"
    best = "id IS (SELECT frame_id FROM sightings WHERE station = f.station AND burst = f.burst)"
    return db.execute(
        f"SELECT * FROM frames f INDEXED BY frames_burst WHERE {_BURSTS} AND ({pictured} OR {best})"
        f" ORDER BY private, NOT {pictured}, NOT animal, NOT {best}, taken",
        key,
    ).fetchall()


def frames_of(
    db: Database, station: str, bursts: Sequence[str], most: int, skip: int
) -> list[Frame]:
    return db.execute(
        f"SELECT * FROM frames INDEXED BY frames_burst WHERE {_BURSTS}"
        " ORDER BY taken, json_extract(record, '$.start_s'), id LIMIT ? OFFSET ?",
        (station, json.dumps(list(bursts)), most, skip),
    ).fetchall()


def _stored(db: Database, where: str, *values: object) -> list[Stored]:
    query = f"SELECT id, station, arrived, frame_id, {_COLUMNS} FROM sightings"
    rows = db.execute(f"{query} WHERE species NOT NULL AND {where}", values)
    return [Stored(row[0], row[1], row[2], row[3], _sighting(row[4], row[4:])) for row in rows]


def _sighting(camera: str, row: Sequence[Any]) -> Sighting:
    return Sighting(camera, datetime.fromisoformat(row[1]), *row[2:])


def _read_burst(db: Database, station: str, burst: str) -> tuple[int | None, Iterable[Sighting]]:
    """Its best frame and its sightings. A frame that only a question tells of is no record yet."""
    rows = [row for row in frames.of_burst(db, station, burst) if row.version >= 0 or row.label]
    records = [frames.record_of(db, row) for row in rows]
    best = rows[best_of(records)].id if rows else None
    return best, [one._replace(burst=burst) for one in sightings_in(records)]
