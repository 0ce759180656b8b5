"""What one camera or recorder has seen and learnt, as its station's page shows it."""

import sqlite3
from collections import Counter, defaultdict
from datetime import date, timedelta
from typing import Literal, NamedTuple

from wildsift.hub.questions import ASKED_BURSTS
from wildsift.hub.store import Database
from wildsift.link.messages import ModelReport
from wildsift.terms import Medium

Shelf = Literal["kept", "animals", "aside", "asked"]

# Frames of a burst with an open question are on a shelf of their own, which betrays no verdict.
_SHELVES: dict[Shelf, str] = {
    "kept": f"NOT aside AND burst NOT IN {ASKED_BURSTS}",
    "animals": f"animal AND NOT aside AND burst NOT IN {ASKED_BURSTS}",
    "aside": f"aside AND burst NOT IN {ASKED_BURSTS}",
    "asked": f"burst IN {ASKED_BURSTS}",
}
_CAMERA = "station = :station AND camera = :camera"


class Camera(NamedTuple):
    station: str
    camera: str


class Daily(NamedTuple):
    days: list[date]
    counts: dict[str, list[int]]  # By shelf or species, one for each day.


def cameras_of(db: Database, station: str) -> dict[str, Medium]:
    query = "SELECT camera, max(light) IS NULL FROM frames WHERE station = ? GROUP BY camera"
    medium = "SELECT medium FROM frames WHERE station = ? AND camera = ? LIMIT 1"
    return {
        camera: db.execute(medium, (station, camera)).fetchone()[0] if unlit else "picture"
        for camera, unlit in db.execute(query, (station,)).fetchall()
    }


def reports(db: Database, camera: Camera) -> dict[str, list[ModelReport]]:
    """By light ("" for sound), oldest first."""
    found = defaultdict(list)
    query = f"SELECT light, report FROM models WHERE {_CAMERA} ORDER BY light, labels"
    for light, report in db.execute(query, camera._asdict()):
        found[light].append(ModelReport.model_validate_json(report))
    return found


def frames_per_day(db: Database, camera: Camera, days: int) -> dict[str, Daily]:
    """By light."""
    counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for light, day, shelf, count in db.execute(
        f"SELECT light, day, CASE WHEN burst IN {ASKED_BURSTS} THEN 'asked' WHEN aside THEN 'aside'"
        f" ELSE 'kept' END, count(*) FROM frames WHERE {_CAMERA} AND light NOT NULL"
        " GROUP BY 1, 2, 3",
        camera._asdict(),
    ):
        counts[light][day, shelf] = count
    return {
        light: _daily(found, ["kept", "aside", "asked"], days) for light, found in counts.items()
    }


def detections_per_day(db: Database, camera: Camera, days: int) -> Daily:
    """The most heard species first."""
    rows = db.execute(
        f"SELECT day, species, count(*) FROM detections WHERE {_CAMERA} AND frame_id NOT IN"
        " (SELECT frame_id FROM questions WHERE station = :station AND open) GROUP BY 1, 2",
        camera._asdict(),
    )
    counts = Counter({(day, species): count for day, species, count in rows})
    daily = _daily(counts, sorted({species for _, species in counts}), days)
    ranked = sorted(daily.counts.items(), key=lambda item: -sum(item[1]))
    return Daily(daily.days, {species: row for species, row in ranked if any(row)})


def _daily(counts: Counter[tuple[str, str]], names: list[str], most: int) -> Daily:
    """The last days that have something, and the quiet days between unless those are too many."""
    days = sorted({date.fromisoformat(day) for day, _ in counts})[-most:]
    if days and (length := (days[-1] - days[0]).days + 1) <= 2 * most:
        days = [days[0] + timedelta(offset) for offset in range(length)][-most:]
    return Daily(days, {name: [counts[day.isoformat(), name] for day in days] for name in names})


def shelf(
    db: Database, camera: Camera, which: Shelf, light: str | None, count: int, skip: int
) -> list[sqlite3.Row]:
    """Newest first."""
    query = (
        "SELECT * FROM frames INDEXED BY frames_taken"
        f" WHERE {_CAMERA} AND (:light IS NULL OR light = :light) AND {_SHELVES[which]}"
        " ORDER BY taken DESC, id DESC LIMIT :count OFFSET :skip"
    )
    names = camera._asdict() | {"light": light, "count": count, "skip": skip}
    return db.execute(query, names).fetchall()


def unseen_animal_bursts(db: Database, camera: Camera, most: int) -> list[sqlite3.Row]:
    """The likeliest frame of each animal burst that has no picture here or coming, newest first."""
    return db.execute(
        "SELECT *, max((label IS 'animal') + coalesce(json_extract(record, '$.p_animal'), 0))"
        f" FROM frames WHERE {_CAMERA} AND {_SHELVES['animals']} AND NOT private AND burst NOT IN"
        " (SELECT burst FROM frames WHERE station = :station AND id IN"
        " (SELECT frame_id FROM media WHERE station = :station UNION SELECT frame_id FROM requests"
        " WHERE station = :station AND kind = 'preview'))"
        " GROUP BY burst ORDER BY taken DESC LIMIT :most",
        camera._asdict() | {"most": most},
    ).fetchall()
