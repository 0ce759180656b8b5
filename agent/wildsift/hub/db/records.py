"""The fleet's records, for export. A camera is named "station/camera"."""

from collections.abc import Iterator
from pathlib import Path

from wildsift.core.deployments import Deployments
from wildsift.core.records import Record
from wildsift.hub.db import deployments, frames
from wildsift.hub.db.store import reading, snapshot


def read_records(state: Path, station: str | None = None) -> Iterator[Record]:
    """Ordered by camera and time, with bursts numbered afresh across stations."""
    with snapshot(state) as db:
        query = "SELECT id FROM frames WHERE ?1 IS NULL OR station = ?1"
        ids = db.execute(f"{query} ORDER BY station, camera, taken, id", (station,)).fetchall()
        bursts: dict[tuple[str, int], int] = {}
        for (id_,) in ids:
            row = frames.get(db, id_)
            record = frames.record_of(db, row)
            record.camera = f"{row.station}/{record.camera}"
            record.burst = bursts.setdefault((record.camera, record.burst), len(bursts) + 1)
            yield record


def read_deployments(state: Path, station: str | None = None) -> Deployments:
    with reading(state) as db:
        return deployments.in_force(db, station)


def read_kept_deployments(state: Path, station: str) -> Deployments:
    """Those given in the dashboard, by the station's own names for its cameras."""
    with reading(state) as db:
        cameras = (name.partition("/")[2] for name in deployments.in_force(db, station))
        return {one: kept for one in cameras if (kept := deployments.kept_for(db, station, one))}
