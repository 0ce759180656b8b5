"""The watched folders, and the names of the cameras in them."""

import contextlib
import itertools
import os
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Medium
from wildsift.station.db import folders, frames, places
from wildsift.station.db.folders import Folder, known_folders
from wildsift.station.db.store import Store
from wildsift.station.quarantine.moves import holds
from wildsift.station.settings import StationSettings
from wildsift.system.folders import camera_folder, check_folder, readable

MAX_CAMERAS = 64  # Their health must fit one message.
_SAMPLE = 10


def watched_folders(store: Store, settings: StationSettings) -> dict[int, Folder]:
    """The folders in the settings. One that was there before may be unplugged now."""
    check_apart(settings)
    wanted = _wanted(settings)
    known = {(folder.path, folder.medium): folder.id for folder in known_folders(store).values()}
    for path, medium in wanted:
        if (path, medium) in known:
            continue
        check_folder(path)
        earlier = (
            old
            for old in known
            if old not in wanted and old[1] == medium
            if (old[0].name == path.name and not old[0].exists()) or _is_in(store, known[old], path)
        )
        old = next(earlier, None)  # It was moved, renamed or copied, and keeps its model.
        old_id = known.pop(old) if old else None
        if old and old_id and old[0].exists():  # A scan finds those that were copied along.
            places.lose_quarantine(store, old_id)
        known[path, medium] = folders.save_folder(store, old_id, path, medium)
    return {known[key]: Folder(known[key], *key) for key in wanted}


def camera_name(store: Store, folder: Folder, relative: Path, per_subfolder: bool) -> str:
    """A camera is named after its folder, with parents added where that name is taken."""
    subfolder = camera_folder(relative, per_subfolder)
    key = folder.id, os.fsencode(subfolder)
    if name := folders.camera_in(store, *key):
        return name
    known = {camera.name: camera.folder for camera in folders.cameras(store)}
    if list(known.values()).count(folder.id) >= MAX_CAMERAS:
        raise WildsiftError(
            f"{folder.path} has more than {MAX_CAMERAS} cameras. Split them among stations."
        )
    parts = [readable(part) for part in (folder.path / subfolder).parts[1:]] or ["camera"]
    names = itertools.chain(
        ("/".join(parts[-depth:])[-100:] for depth in range(1, len(parts) + 1)),
        (f"{parts[-1][-100:]} {number}" for number in itertools.count(2)),
    )
    name = next(name for name in names if name not in known)
    folders.add_camera(store, name, *key)
    return name


def _is_in(store: Store, folder: int, path: Path) -> bool:
    """Whether most of a known folder's latest frames lie under this path."""
    latest = frames.latest_with_files(store, folder, _SAMPLE)
    found = 0
    for frame in latest:
        names = [name for name in (frame.path, frame.shelf) if name and name[:1] != b"/"]
        with contextlib.suppress(OSError):
            found += any(
                holds(path / os.fsdecode(name), frame.content or frame.id) for name in names
            )
    return found > len(latest) / 2


def _wanted(settings: StationSettings) -> list[tuple[Path, Medium]]:
    cameras: list[tuple[Path, Medium]] = [(path.resolve(), "picture") for path in settings.cameras]
    return cameras + [(path.resolve(), "sound") for path in settings.recorders]


def check_apart(settings: StationSettings) -> None:
    """No file may be taken in twice, and none of the station's own at all."""
    if not (wanted := _wanted(settings)):
        raise WildsiftError("There is no folder to watch. Give FOLDER, or set cameras.")
    for (inner, medium), (outer, other) in itertools.permutations(wanted, 2):
        if medium == other and inner.is_relative_to(outer):
            raise WildsiftError(f"{inner} is already watched as part of {outer}. Name only one.")
    own = {"state": settings.state, "discard.quarantine": settings.discard.quarantine}
    for (key, path), (outer, _) in itertools.product(own.items(), wanted):
        if path and path.resolve().is_relative_to(outer):
            steps = path.resolve().relative_to(outer).parts
            if not any(step.startswith(".") for step in steps):
                raise WildsiftError(f"{path} lies in the watched {outer}. Move the {key} folder.")
