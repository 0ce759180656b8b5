"""The table `stations`, and which of their concerns the webhook has been told."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Protocol

from wildsift.core.records import Deployment
from wildsift.hub.db.store import Database
from wildsift.mqtt.messages import Answer, Health
from wildsift.mqtt.outbox import Outbox


class Station(Protocol):
    """The schema explains each column."""

    name: str
    online: bool
    revoked: bool
    contact: float | None
    health: str | None
    health_at: float
    problem: str | None
    problem_at: float | None
    waiting: int
    missing: int
    media_bytes: int
    record_bytes: int
    serial: int
    since: int | None
    run: str | None
    instance: str | None
    rival: str | None
    shared_at: float | None
    former_name: str | None


def listed(db: Database, only: str | None = None) -> list[Station]:
    return db.execute("SELECT * FROM stations WHERE ?1 IS NULL OR name = ?1", (only,)).fetchall()


def get(db: Database, name: str) -> Station:
    station: Station = db.execute("SELECT * FROM stations WHERE name = ?", (name,)).fetchone()
    return station


def add(db: Database, name: str) -> Station:
    db.execute("INSERT OR IGNORE INTO stations (name) VALUES (?)", (name,))
    return get(db, name)


def update(db: Database, name: str, **columns: object) -> None:
    changes = ", ".join(f"{column} = ?" for column in columns)
    db.execute(f"UPDATE stations SET {changes} WHERE name = ?", (*columns.values(), name))


# Every page counts the stations that need attention, and their health seldom changes.
_read_health = lru_cache(maxsize=2048)(Health.model_validate_json)


def health_of(station: Station) -> Health | None:
    """Shared between callers, so leave it unchanged."""
    return _read_health(station.health) if station.health else None


def deployments(station: Station) -> dict[str, Deployment]:
    """By camera, as the station's settings give them."""
    cameras = health.cameras if (health := health_of(station)) else []
    return {camera.name: camera.deployment for camera in cameras if camera.deployment}


def raise_serial(db: Database, name: str, run: str, least: int) -> Station:
    """The first time in a run of the hub, `since` notes where the serial stood."""
    station: Station = db.execute(
        "UPDATE stations SET since = iif(hub_run IS ?1, since, coalesce(since, serial)),"
        " hub_run = ?1, serial = max(serial + 1, ?2) WHERE name = ?3 RETURNING *",
        (run, least, name),
    ).fetchone()
    return station


def drop_former_names(db: Database, instance: str | None, name: str) -> list[str]:
    """Detach a station's instance from the other names that it has used, and give those."""
    rows = db.execute(
        "UPDATE stations SET instance = iif(instance = ?1, rival, instance), rival = NULL"
        " WHERE name != ?2 AND ?1 IN (instance, rival) RETURNING name",
        (instance, name),
    )
    return [former for (former,) in rows]


def set_revoked(db: Database, names: set[str]) -> None:
    """A revoked station is not heard or told anything. Let back in, it carries on."""
    before = {name for (name,) in db.execute("SELECT name FROM stations WHERE revoked")}
    for statement in (
        "INSERT OR IGNORE INTO stations (name) VALUES (?)",
        "UPDATE stations SET revoked = 1, online = 0 WHERE name = ?",
        "UPDATE questions SET open = 0 WHERE station = ? AND open",
        "DELETE FROM outbox WHERE station = ?",
        "DELETE FROM requests WHERE station = ? AND state = 'waiting'",
    ):
        db.executemany(statement, [(name,) for name in names - before])
    for name in before - names:
        update(db, name, revoked=False)
        db.execute(
            "UPDATE questions SET open = 1 WHERE station = ?"
            " AND (SELECT label FROM frames WHERE id = frame_id) IS NULL",
            (name,),
        )
        unsent = "SELECT answer FROM labels WHERE station = ? AND state = 'waiting'"
        for (answer,) in db.execute(unsent, (name,)).fetchall():
            Outbox(db, "down").put(name, Answer.model_validate_json(answer))


def announced(db: Database) -> set[tuple[str, str]]:
    """Each is a station's name and a concern's key."""
    return set(map(tuple, db.execute("SELECT station, key FROM announced")))


def note_announced(
    db: Database, new: Iterable[tuple[str, str]], ended: Iterable[tuple[str, str]]
) -> None:
    db.executemany("INSERT INTO announced VALUES (?, ?)", new)
    db.executemany("DELETE FROM announced WHERE station = ? AND key = ?", ended)
