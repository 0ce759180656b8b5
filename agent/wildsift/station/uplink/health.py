"""How the station is doing, for the fleet page."""

from collections.abc import Mapping

from wildsift import __version__
from wildsift.mqtt.messages import MAX_PAYLOAD_BYTES, CameraHealth, Controls, Health
from wildsift.station.db import reports
from wildsift.station.db.folders import Folder, cameras
from wildsift.station.db.status import count, read_models
from wildsift.station.db.store import Store
from wildsift.station.settings import StationSettings
from wildsift.station.uplink.drives import first_to_fill
from wildsift.station.uplink.wanted import watchlist_of
from wildsift.system.folders import readable


def check_health(
    store: Store, settings: StationSettings, folders: Mapping[int, Folder], controls: Controls
) -> Health:
    now, models = store.clock(), read_models(store.db)
    known = cameras(store)
    watched = [
        CameraHealth(
            name=camera.name,
            medium=folders[camera.folder].medium,
            silent_s=None if camera.seen is None else round(now - camera.seen),
            deployment=settings.deployments.get(camera.name),
        )
        for camera in known
        if camera.folder in folders
    ]
    # A folder gets its cameras with its first file.
    delivering = {camera.folder for camera in known}
    watched += [
        CameraHealth(name=readable(str(folder.path))[-100:], medium=folder.medium)
        for folder in folders.values()
        if folder.id not in delivering
    ]
    unreported, oldest = reports.unacknowledged(store)
    health = Health.model_validate(
        count(store.db)
        | first_to_fill(store, folders)
        | {
            "online": True,
            "version": __version__,
            "cameras": watched,
            "unreported": unreported,
            "unreported_s": None if oldest is None else round(now - oldest),
            "models": len(models),
            "models_discarding": sum(model["discarding"] for model in models),
            "controls": controls,
            "watchlist": watchlist_of(store).key,
            "unread": store.recall("unread", {}),
            "alerts": [text[:500] for text in store.alerts.values()][:10],
            "alert_keys": [readable(key)[-255:] for key in store.alerts][:10],
        }
    )
    while len(health.payload) > MAX_PAYLOAD_BYTES - 400:  # Room for the session and checkpoint.
        health.cameras.pop()
    return health


def unfinished(health: Health) -> set[str]:
    """What someone who watches the hub would be waiting for."""
    work = {"backlog": health.backlog, "records": health.unreported}
    first_files = {f"first of {one.name}" for one in health.cameras if one.silent_s is None}
    return first_files | {name for name, count in work.items() if count}
