"""What one camera or recorder has seen and learnt, as its station's page shows it."""

import json
from collections import defaultdict
from datetime import date, timedelta
from itertools import groupby, islice
from typing import Literal, NamedTuple

from wildsift.core.terms import Medium
from wildsift.hub.db.questions import ASKED_BURSTS
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.mqtt.messages import ModelReport

Group = Literal["kept", "animals", "quarantined", "asked"]

# A burst with an open question is listed only under "asked", so that no list betrays its verdict.
_GROUPS: dict[Group, str] = {
    "kept": f"NOT aside AND burst NOT IN {ASKED_BURSTS}",
    "animals": f"animal AND NOT aside AND burst NOT IN {ASKED_BURSTS}",
    "quarantined": f"aside AND burst NOT IN {ASKED_BURSTS}",  # Or deleted since.
    "asked": f"burst IN {ASKED_BURSTS}",
}
_CAMERA = "station = :station AND camera = :camera"


class Camera(NamedTuple):
    station: str
    camera: str


class Daily(NamedTuple):
    days: list[date]
    counts: dict[str, list[int]]  # By group or species, one for each day.


def cameras_of(db: Database, station: str) -> dict[str, Medium]:
    query = "SELECT camera, medium FROM frames WHERE station = ? AND camera > ? ORDER BY 1 LIMIT 1"
    found, name = {}, ""
    while row := db.execute(query, (station, name)).fetchone():  # One index lookup a camera.
        name = row.camera
        found[name] = row.medium
    return found


def reports(db: Database, camera: Camera) -> dict[str, list[ModelReport]]:
    """By light ("" for sound), oldest first."""
    found = defaultdict(list)
    query = f"SELECT light, report FROM models WHERE {_CAMERA} ORDER BY light, labels"
    for light, report in db.execute(query, camera._asdict()):
        found[light].append(ModelReport.model_validate_json(report))
    return found


def put_report(db: Database, station: str, report: ModelReport) -> None:
    """Keep one report for each number of labels: together they are the learning curve."""
    model = (station, report.camera, report.light or "")
    same = "station = ? AND camera = ? AND light = ?"
    labels = min(report.animal_labels + report.empty_labels, 2**63 - 1)
    newest = db.execute(f"SELECT version FROM models WHERE {same} AND newest", model).fetchone()
    if newest and newest.version > report.version:
        return
    db.execute(f"DELETE FROM models WHERE {same} AND labels >= ?", (*model, labels))
    db.execute(f"UPDATE models SET newest = 0 WHERE {same} AND newest", model)
    db.execute(
        "INSERT INTO models VALUES (?, ?, ?, ?, ?, 1, ?, ?)",
        (*model, labels, report.version, report.scene_changed, report.payload.decode()),
    )


def discarding(db: Database, station: str) -> set[str]:
    """The cameras that quarantine empty frames in at least one light."""
    query = "SELECT camera, report FROM models WHERE station = ? AND newest"
    rows = db.execute(query, (station,))
    return {camera for camera, report in rows if json.loads(report).get("discarding")}


def with_changed_scene(db: Database) -> dict[str, list[str]]:
    """The cameras' names, by station."""
    changed = defaultdict(list)
    query = "SELECT DISTINCT station, camera FROM models WHERE newest AND scene_changed"
    for station, camera in db.execute(query):
        changed[station].append(camera)
    return changed


def frames_per_day(db: Database, camera: Camera, light: str, most: int) -> Daily:
    source = f"frames WHERE {_CAMERA} AND light = :light"
    kind = f"iif(burst IN {ASKED_BURSTS}, 'asked', iif(aside, 'quarantined', 'kept'))"
    days, counts = _per_day(db, source, kind, camera._asdict() | {"light": light}, most)
    return Daily(days, {group: counts[group] for group in ("kept", "quarantined", "asked")})


def detections_per_day(db: Database, camera: Camera, most: int, before: date = date.max) -> Daily:
    source = f"detections WHERE {_CAMERA} AND day < :before"
    return _per_day(db, source, "species", camera._asdict() | {"before": str(before)}, most)


def detection_totals(db: Database, camera: Camera) -> dict[str, int]:
    """Of all days, the most heard species first."""
    query = f"SELECT species, count(*) FROM detections WHERE {_CAMERA} GROUP BY 1 ORDER BY 2 DESC"
    return dict(map(tuple, db.execute(query, camera._asdict())))


def _per_day(db: Database, source: str, kind: str, names: dict[str, str], most: int) -> Daily:
    """Count the last days that have rows, and the quiet days between unless those are too many."""
    days: list[date] = []
    previous = f"SELECT day FROM {source} AND day < :day ORDER BY day DESC LIMIT 1"
    day = "never"  # It sorts after every date.
    while len(days) < most and (row := db.execute(previous, names | {"day": day}).fetchone()):
        days.insert(0, date.fromisoformat(day := row[0]))
    if days and (length := (days[-1] - days[0]).days + 1) <= 2 * most:
        days = [days[0] + timedelta(offset) for offset in range(length)][-most:]

    counts: dict[str, list[int]] = defaultdict(lambda: [0] * len(days))
    query = f"SELECT {kind}, count(*) FROM {source} AND day = :day GROUP BY 1"
    for place, each in enumerate(days):
        for name, count in db.execute(query, names | {"day": each.isoformat()}):
            counts[name][place] = count
    return Daily(days, counts)


def frames_in(
    db: Database, camera: Camera, group: Group, light: str | None, count: int, skip: int
) -> list[Frame]:
    """Newest first."""
    query = (
        "SELECT * FROM frames INDEXED BY frames_taken"
        f" WHERE {_CAMERA} AND (:light IS NULL OR light = :light) AND {_GROUPS[group]}"
        " ORDER BY taken DESC LIMIT :count OFFSET :skip"
    )
    names = camera._asdict() | {"light": light, "count": count, "skip": skip}
    return db.execute(query, names).fetchall()


def unseen_animal_bursts(db: Database, camera: Camera, most: int) -> list[Frame]:
    """The likeliest frame of each animal burst that has no picture here or coming, newest first."""
    unseen = db.execute(
        f"SELECT * FROM frames INDEXED BY frames_taken WHERE {_CAMERA} AND {_GROUPS['animals']}"
        " AND NOT private AND burst NOT IN (SELECT burst FROM frames WHERE id IN"
        " (SELECT frame_id FROM media WHERE station = :station UNION SELECT frame_id FROM requests"
        " WHERE station = :station AND kind = 'preview')) ORDER BY taken DESC",
        camera._asdict(),
    )
    bursts = islice(groupby(unseen, key=lambda frame: frame.burst), most)
    return [max(burst, key=_likelihood) for _, burst in bursts]


def _likelihood(frame: Frame) -> tuple[bool, float]:
    return frame.label == "animal", json.loads(frame.record).get("p_animal", 0)
