"""How the station is doing, for the fleet page."""

import contextlib
import shutil
from collections.abc import Mapping

from wildsift import __version__
from wildsift.link.messages import MAX_PAYLOAD_BYTES, CameraHealth, Controls, Health
from wildsift.station.cameras import Folder
from wildsift.station.settings import StationSettings
from wildsift.station.status import count, read_models
from wildsift.station.store import Store
from wildsift.terms import DAY

_GROWTH_FRAMES = 2000


def check_health(
    store: Store, settings: StationSettings, folders: Mapping[int, Folder], controls: Controls
) -> Health:
    now, models = store.clock(), read_models(store.db)
    cameras = [
        CameraHealth(
            name=camera["name"],
            medium=folders[camera["folder"]].medium,
            silent_s=None if camera["seen"] is None else round(now - camera["seen"]),
            deployment=settings.deployments.get(camera["name"]),
        )
        for camera in store.rows("SELECT * FROM cameras")
        if camera["folder"] in folders
    ]
    health = Health.model_validate(
        count(store.db)
        | _disk(store, folders)
        | {
            "online": True,
            "version": __version__,
            "cameras": cameras,
            "models": len(models),
            "models_discarding": sum(model["discarding"] for model in models),
            "controls": controls,
            "alerts": [text[:500] for text in store.alerts.values()][:10],
        }
    )
    while len(health.payload) > MAX_PAYLOAD_BYTES - 100:
        health.cameras.pop()
    return health


def _disk(store: Store, folders: Mapping[int, Folder]) -> dict[str, float | None]:
    """Of the fullest drive, at the rate at which the latest frames came."""
    drives = []
    for folder in folders.values():
        with contextlib.suppress(OSError):
            drives.append(shutil.disk_usage(folder.path))
    if not drives:
        return {}
    drive = min(drives, key=lambda usage: usage.free)
    size, since = store.rows(
        "SELECT sum(size), min(seen) FROM (SELECT size, seen FROM frames ORDER BY n DESC LIMIT ?)",
        _GROWTH_FRAMES,
    )[0]
    days = size and round(drive.free / size * max((store.clock() - since) / DAY, 1), 1)
    return {"free_bytes": drive.free, "disk_bytes": drive.total, "days_until_full": days or None}
