"""The fleet's season, counted anew only for the cameras that have changed."""

import logging
import sqlite3
import threading
import time
from collections.abc import Collection
from pathlib import Path

from wildsift.core.events import GAP_MINUTES
from wildsift.core.terms import Medium
from wildsift.hub.db import deployments, sightings, species, stations
from wildsift.hub.db.store import Database, Store, snapshot
from wildsift.hub.fleet.status import read_missing_note
from wildsift.results.camera import CameraSeason, camera_season
from wildsift.results.season import Season, Source

log = logging.getLogger(__name__)

BURSTS_AT_ONCE = 200  # The exchange and people's answers wait for this many at most.
COUNTING = "The hub is still counting some records."
_WARM_EVERY_S = 20.0
_HOUR = 3600


class Results:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        # By camera and whether the gap is the usual one: what it was counted from, and the result.
        self._counted: dict[tuple[str, bool], tuple[object, CameraSeason]] = {}

    def run(self, stop: threading.Event) -> None:
        """Keep the sightings current, and the season ready for whoever opens it."""
        warmed = float("-inf")
        while not stop.is_set():
            try:
                if self.refresh():
                    stop.wait(0.01)  # Lets other writers in.
                    continue
                if time.monotonic() > warmed + _WARM_EVERY_S:
                    self.season()
                    warmed = time.monotonic()
            except sqlite3.OperationalError as error:  # The exchange tells people of a full disk.
                log.debug("Cannot count the records: %s.", error)
            stop.wait(1)

    def refresh(self) -> bool:
        """True if more is left to do."""
        with self._store.writing() as db:
            return sightings.refresh(db, BURSTS_AT_ONCE)

    def season(self, gap_minutes: float = GAP_MINUTES, station: str | None = None) -> Season:
        with self._lock, snapshot(self._store.state) as db:
            revisions = sightings.revisions(db)
            source = _source(db, station, sightings.stale_stations(db, BURSTS_AT_ONCE))
            now, cameras = time.time() // _HOUR * _HOUR, []
            for name, own in source.deployments.items():
                until = source.heard_until_s.get(name, now) if any(d.end for d in own) else 0
                facts = own, gap_minutes, until, source.media.get(name)
                key, basis = (name, gap_minutes == GAP_MINUTES), (revisions.get(name), facts)
                if key not in self._counted or self._counted[key][0] != basis:
                    counted = camera_season(name, sightings.of_camera(db, name), *facts)
                    self._counted[key] = basis, counted
                cameras.append(self._counted[key][1])
            return Season(cameras, gap_minutes, source)


def read_source(state: Path) -> Source:
    """For a report beside the hub, which may be running or not."""
    with snapshot(state) as db:
        source = _source(db, None, ())._replace(sightings=list(sightings.everything(db)))
    return source._replace(notes=[note] if (note := read_missing_note(state)) else [])


def _source(db: Database, only: str | None, uncounted: Collection[str]) -> Source:
    in_force = deployments.in_force(db, only)
    incomplete, heard_until = {}, {}
    media: dict[str, Medium] = {}
    rows = {row.name: row for row in stations.listed(db, only)}
    missing = dict.fromkeys(uncounted, COUNTING)
    for station, row in rows.items():
        if health := stations.health_of(row):
            media |= {f"{station}/{camera.name}": camera.medium for camera in health.cameras}
            if health.backlog or row.missing:
                missing[station] = "Some records have not reached the hub yet."
    for name in in_force:
        station = name.partition("/")[0]
        if station in missing:
            incomplete[name] = missing[station]
        if station in rows and (contact := rows[station].contact):
            heard_until[name] = contact // _HOUR * _HOUR
        elif in_force[name]:
            incomplete[name] = "A camera with a deployment has never reported."
    names = {name: species.common_name(db, name) for name in sightings.species_seen(db)}
    return Source((), in_force, (), names, incomplete, heard_until, media)
