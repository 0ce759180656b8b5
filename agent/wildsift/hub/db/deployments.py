"""Deployments that people keep on the hub. A camera is named "station/camera"."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from wildsift.core.deployments import Deployments, folded, match_names
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment
from wildsift.hub.db import stations
from wildsift.hub.db.store import Database

_LIST = TypeAdapter(list[Deployment])


def in_force(db: Database, station: str | None = None) -> Deployments:
    """Every camera that the hub knows of: with the hub's deployments, or else its station's."""
    known: dict[str, Sequence[Deployment]] = {
        f"{owner}/{camera}": []
        for owner, camera in db.execute("SELECT DISTINCT station, camera FROM sightings")
    }
    for row in stations.listed(db):
        for camera in health.cameras if (health := stations.health_of(row)) else []:
            known[f"{row.name}/{camera.name}"] = [camera.deployment] if camera.deployment else []
    given = kept(db)
    try:  # A table may be loaded before its cameras report, and without their stations.
        meant = match_names(given, known)
    except WildsiftError:
        meant = {}
    known |= {meant.get(name, name): several for name, several in given.items()}
    return {name: known[name] for name in sorted(known) if station in (None, name.split("/")[0])}


def of_camera(db: Database, station: str, camera: str) -> Sequence[Deployment]:
    """As `in_force`, and quick enough to ask for each record."""
    if given := kept_for(db, station, camera):
        return given
    own = stations.deployments(stations.get(db, station)).get(camera)
    return [own] if own else []


def kept_for(db: Database, station: str, camera: str) -> Sequence[Deployment]:
    query = "SELECT deployments FROM deployments WHERE camera COLLATE NOCASE IN (?, ?)"
    row = db.execute(query, (f"{station}/{camera}", camera)).fetchone()
    return _LIST.validate_json(row[0]) if row else []


def kept(db: Database) -> Deployments:
    rows = db.execute("SELECT camera, deployments FROM deployments")
    return {camera: _LIST.validate_json(text) for camera, text in rows}


def keep(db: Database, camera: str, deployments: Sequence[Deployment]) -> None:
    """Without any, the station's own settings hold again."""
    for name in kept(db):
        if name == camera or folded(name) == folded(camera).partition("/")[2]:
            db.execute("DELETE FROM deployments WHERE camera = ?", (name,))
    if deployments:
        text = _LIST.dump_json(list(deployments), exclude_defaults=True).decode()
        db.execute("INSERT INTO deployments VALUES (?, ?)", (camera, text))
