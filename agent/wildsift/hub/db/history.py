"""The labels in force that were given here, as History lists them."""

from datetime import date
from typing import NamedTuple

from wildsift.hub.db.labels import Given
from wildsift.hub.db.store import Database

_IN_FORCE = "state != 'replaced' AND json_extract(answer, '$.label') NOT NULL"
_CONDITIONS = {
    "species": "EXISTS (SELECT 1 FROM detections d WHERE d.frame_id = f.id AND species = :species)",
    "camera": "f.station || '/' || camera = :camera",
    "start": "day >= :start",
    "end": "day <= :end",
    "by": "json_extract(answer, '$.by') = :by",
}


class Selection(NamedTuple):
    species: str = ""
    camera: str = ""
    start: date | None = None  # Of the frame, by its camera's own clock.
    end: date | None = None
    by: str = ""

    @property
    def values(self) -> dict[str, str]:
        return {name: str(value) for name, value in self._asdict().items() if value}

    @property
    def source(self) -> str:
        where = " AND ".join([_IN_FORCE, *(_CONDITIONS[name] for name in self.values)])
        joined = " CROSS JOIN frames f ON f.id = frame_id" if self.values else ""
        return f"labels{joined} WHERE {where}"


def newest(db: Database, selection: Selection, count: int, skip: int) -> list[Given]:
    query = f"SELECT labels.* FROM {selection.source} ORDER BY labels.rowid DESC"
    return db.execute(f"{query} LIMIT {count:d} OFFSET {skip:d}", selection.values).fetchall()


def totals(db: Database, selection: Selection) -> dict[str, int]:
    """By label, the commonest first."""
    query = f"SELECT json_extract(answer, '$.label'), count(*) FROM {selection.source}"
    return dict(map(tuple, db.execute(f"{query} GROUP BY 1 ORDER BY 2 DESC", selection.values)))


def labellers(db: Database) -> list[str]:
    query = "SELECT DISTINCT json_extract(answer, '$.by') AS name FROM labels WHERE name NOT NULL"
    return sorted(name for (name,) in db.execute(query))
