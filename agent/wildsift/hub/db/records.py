"""The fleet's records, for export. A camera is named "station/camera"."""

from collections.abc import Iterator
from pathlib import Path

from wildsift.core.records import Deployment, Record
from wildsift.hub.db.frames import record_of
from wildsift.hub.db.store import reading
from wildsift.mqtt.messages import Health


def read_records(state: Path, station: str | None = None) -> Iterator[Record]:
    """Ordered by camera and time, with bursts numbered afresh across stations."""
    with reading(state) as db:
        db.execute("BEGIN")
        query = "SELECT id FROM frames WHERE ?1 IS NULL OR station = ?1"
        ids = db.execute(f"{query} ORDER BY station, camera, taken, id", (station,)).fetchall()
        bursts: dict[tuple[str, int], int] = {}
        for (id_,) in ids:
            row = db.execute("SELECT * FROM frames WHERE id = ?", (id_,)).fetchone()
            record = record_of(db, row)
            record.camera = f"{row['station']}/{record.camera}"
            record.burst = bursts.setdefault((record.camera, record.burst), len(bursts) + 1)
            yield record


def read_deployments(state: Path, station: str | None = None) -> dict[str, Deployment]:
    with reading(state) as db:
        stations = db.execute("SELECT name, health FROM stations WHERE health NOT NULL").fetchall()
    return {
        f"{name}/{camera.name}": camera.deployment
        for name, health in stations
        if station in (None, name)
        for camera in Health.model_validate_json(health).cameras
        if camera.deployment
    }
