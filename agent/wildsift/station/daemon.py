"""Runs the station for months: its link, its file events, and getting over whatever fails."""

import contextlib
import logging
import os
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from wildsift.core.errors import WildsiftError
from wildsift.media.detector import Detectors
from wildsift.models.runtime import unload_models, use_cores
from wildsift.station.db.lock import lock_state
from wildsift.station.db.reserve import keep_reserve, open_with_room, spend_reserve
from wildsift.station.db.schema import FILE
from wildsift.station.ingest.cameras import watched_folders
from wildsift.station.ingest.media import load_embedders
from wildsift.station.ingest.watcher import Watcher
from wildsift.station.quarantine.restore import apply_restores
from wildsift.station.settings import StationSettings
from wildsift.station.station import Station
from wildsift.station.uplink.connection import Uplink
from wildsift.system.folders import check_folder
from wildsift.system.host import core_count
from wildsift.system.systemd import Watchdog, notify

log = logging.getLogger(__name__)

IDLE_S = 0.5
# Once nothing has changed for a while it looks for work less often. Messages still wake it at once.
DOZE_AFTER_S, DOZE_S = 5.0, 2.0
RECOVERY_S = 5.0
BACKLOG_AFTER_S = 3.0  # Once it has worked so long without a break, its networks take all cores.


def run_station(
    settings: StationSettings,
    stop: threading.Event,
    on_ready: Callable[[], None] = lambda: notify("READY=1"),
    detectors: Detectors | None = None,
) -> None:
    """Block until `stop`."""
    if not os.path.exists(settings.state / FILE):  # A typo must leave no state behind.
        for folder in (*settings.cameras, *settings.recorders):
            check_folder(folder)
    with lock_state(settings.state), open_with_room(settings.state, settings.name) as store:
        with store.transaction():  # Before a model is fetched for a folder that is not there.
            folders = watched_folders(store, settings)
        wake = threading.Event()
        uplink = Uplink(settings.broker, store, wake)
        embedders = load_embedders(settings)
        build = partial(Station, settings, store, embedders, settings.seed, detectors)
        station = build()
        log.info(
            "Station %s watches %s.",
            settings.name,
            ", ".join(str(f.path) for f in folders.values()),
        )
        uplink.link.start()
        on_ready()
        watchdog = Watchdog()
        try:
            while not stop.is_set():
                try:
                    _work(station, uplink, watchdog, wake, stop)
                except (sqlite3.OperationalError, OSError) as error:
                    station = _recover(station, build, uplink, watchdog, stop, error)
        finally:
            uplink.stop()
            with contextlib.suppress(sqlite3.Error), store.transaction():
                station.budget.save()


def _work(
    station: Station,
    uplink: Uplink,
    watchdog: Watchdog,
    wake: threading.Event,
    stop: threading.Event,
) -> None:
    store, changes, doze_at, idle_at = station.store, -1, 0.0, time.monotonic()
    with contextlib.closing(Watcher(station.folders.values(), station.intake.hints)) as watcher:
        while not stop.is_set():
            if not uplink.link.alive:
                raise WildsiftError("The MQTT thread has ended. Start the station again.")
            watchdog.feed()
            wake.clear()
            watcher.refresh()
            station.takes_frames = keep_reserve(store)
            full = f"The disk of {store.state} is full, so new frames wait. Free some space."
            store.alert("state", None if station.takes_frames else full)
            apply_restores(store)
            use_cores(core_count() if time.monotonic() > idle_at + BACKLOG_AFTER_S else 1)
            # Every waiting answer is applied before anything is moved or deleted.
            busy = uplink.receive(station) or station.step()
            uplink.tell_health(station)
            uplink.send(station)
            store.alert("store", None)
            if changes != store.changes:
                changes, doze_at = store.changes, time.monotonic() + DOZE_AFTER_S
            if not busy:
                _log_moves(store.moved)
                if dozing := time.monotonic() >= doze_at:
                    unload_models()
                wake.wait(DOZE_S if dozing else IDLE_S)
                idle_at = time.monotonic()


def _log_moves(moved: Counter[str]) -> None:
    for fate, count in moved.items():
        log.info("Frames %s: %d.", fate, count)
    moved.clear()


def _recover(
    station: Station,
    build: Callable[[], Station],
    uplink: Uplink,
    watchdog: Watchdog,
    stop: threading.Event,
    error: Exception,
) -> Station:
    """A failed transaction leaves memory ahead of the database, so build the station anew."""
    store = station.store
    while True:
        store.alert(
            "store", f"Cannot write in {store.state}: {error}. Free space or check the card."
        )
        with contextlib.suppress(sqlite3.Error, OSError):
            uplink.tell_health(station)
            spend_reserve(store)
        watchdog.feed()
        if stop.wait(RECOVERY_S):
            return station
        try:
            return build()
        except (sqlite3.OperationalError, OSError) as again:
            error = again
