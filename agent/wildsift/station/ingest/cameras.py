"""The watched folders, and the names of the cameras in them."""

import contextlib
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Medium
from wildsift.station.db import folders, frames, places
from wildsift.station.db.folders import Folder, known_folders
from wildsift.station.db.frames import Frame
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
    if subfolder and (name := _follow_rename(store, folder, subfolder)):
        return name
    parts = [readable(part) for part in (folder.path / subfolder).parts[1:]] or ["camera"]
    names = itertools.chain(
        ("/".join(parts[-depth:])[-100:] for depth in range(1, len(parts) + 1)),
        (f"{parts[-1][-100:]} {number}" for number in itertools.count(2)),
    )
    name = next(name for name in names if name not in known)
    folders.add_camera(store, name, *key)
    return name


def _follow_rename(store: Store, folder: Folder, subfolder: str) -> str | None:
    """Give a new subfolder the camera whose own has vanished, if it holds that one's frames."""
    new = os.fsencode(subfolder)
    # A camera may go on writing to the old name, if its folder was only renamed to file it away.
    name: str | None = store.recall(_former_key(folder, new))
    for camera in () if name else folders.cameras(store):
        old = camera.subfolder
        if camera.folder != folder.id or os.path.lexists(folder.path / os.fsdecode(old)):
            continue
        latest = frames.latest_of_camera(store, camera.name, _SAMPLE)
        if _mostly_under(folder.path / subfolder, latest, skip=1):
            store.remember(_former_key(folder, old), name := camera.name)
            break
    if name:
        folders.move_camera(store, name, new)
        store.forget(_former_key(folder, new))
    return name


def _former_key(folder: Folder, subfolder: bytes) -> str:
    return f"former camera of {folder.id} {subfolder.hex()}"


def _is_in(store: Store, folder: int, path: Path) -> bool:
    return _mostly_under(path, frames.latest_with_files(store, folder, _SAMPLE))


def _mostly_under(path: Path, sample: Sequence[Frame], skip: int = 0) -> bool:
    """Whether most of these frames lie under a path, less the first `skip` parts of their own."""
    found = 0
    for frame in sample:
        names = [name for name in (frame.path, frame.shelf) if name and name[:1] != b"/"]
        files = (path.joinpath(*Path(os.fsdecode(name)).parts[skip:]) for name in names)
        with contextlib.suppress(OSError):
            found += any(holds(file, frame.content or frame.id) for file in files)
    return found > len(sample) / 2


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
