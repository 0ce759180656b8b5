"""What each burst shows, kept ready so that results need not read every record."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from wildsift.core.sightings import Sighting, sightings_in
from wildsift.hub.db import frames
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database

_FIELDS = Sighting._fields[: Sighting._fields.index("camera_time")]
_COLUMNS = ", ".join(_FIELDS)
_BURSTS = "station = ? AND burst IN (SELECT value FROM json_each(?))"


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


def _sighting(camera: str, row: Sequence[Any]) -> Sighting:
    return Sighting(camera, datetime.fromisoformat(row[1]), *row[2:])


def _read_burst(db: Database, station: str, burst: str) -> tuple[int | None, Iterable[Sighting]]:
    """Its best frame and its sightings. A frame that only a question tells of is no record yet."""
    rows = [row for row in frames.of_burst(db, station, burst) if row.version >= 0 or row.label]
    records = {row.id: frames.record_of(db, row) for row in rows}
    best = max(
        records,
        key=lambda id_: (records[id_].label == "animal", records[id_].p_animal or 0),
        default=None,
    )
    return best, [one._replace(burst=burst) for one in sightings_in(records.values())]
