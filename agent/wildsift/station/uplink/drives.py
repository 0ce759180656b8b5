"""How fast the watched drives fill, with pictures, videos, the database or anything else."""

import contextlib
import itertools
import math
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from wildsift.core.terms import DAY
from wildsift.station.db.folders import Folder
from wildsift.station.db.quarantine import recent_growth
from wildsift.station.db.store import Store

_READINGS = 30  # One a day.
_LATEST_FRAMES = 2000


class _Drive(NamedTuple):
    folders: list[int]
    free: int
    total: int

    @property
    def key(self) -> str:
        return f"free space {self.folders[0]}"


def note_free_space(store: Store, folders: Mapping[int, Folder]) -> None:
    now = store.clock()
    for drive in _drives(folders):
        readings = _readings(store, drive)
        if not readings or now >= readings[-1][0] + DAY:
            store.remember(drive.key, (drive.total, [*readings, (now, drive.free)][-_READINGS:]))


def first_to_fill(store: Store, folders: Mapping[int, Folder]) -> dict[str, float | None]:
    """The health fields of the drive that will be full first, or else has least room."""
    forecasts = [(_days_left(store, drive), drive.free, drive.total) for drive in _drives(folders)]
    if not forecasts:
        return {}
    days, free, total = min(forecasts)
    days_until_full = round(days, 1) if days < math.inf else None
    return {"free_bytes": free, "disk_bytes": total, "days_until_full": days_until_full}


def _drives(folders: Mapping[int, Folder]) -> Iterator[_Drive]:
    devices: dict[int, list[int]] = defaultdict(list)
    for key in sorted(folders):
        with contextlib.suppress(OSError):
            devices[folders[key].path.stat().st_dev].append(key)
    for keys in devices.values():
        with contextlib.suppress(OSError):
            usage = shutil.disk_usage(folders[keys[0]].path)
            yield _Drive(keys, usage.free, usage.total)


def _readings(store: Store, drive: _Drive) -> list[tuple[float, int]]:
    """Times and free bytes. Those of a card of another size say nothing of this one."""
    total, readings = store.recall(drive.key, (None, []))
    return list(readings) if total == drive.total else []


def _days_left(store: Store, drive: _Drive) -> float:
    now = store.clock()

    def per_day(size: float, since: float) -> float:
        return size / max((now - since) / DAY, 1)

    # A day on which someone freed space does not undo the others.
    readings = [*_readings(store, drive), (now, drive.free)]
    taken = sum(max(old - new, 0) for (_, old), (_, new) in itertools.pairwise(readings))
    # Frames count too, since free space stands still while the station deletes as many as come.
    frames, since = recent_growth(store, drive.folders, _LATEST_FRAMES)
    rate = max(per_day(taken, readings[0][0]), per_day(frames, since))
    return drive.free / rate if rate else math.inf
