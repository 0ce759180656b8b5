"""The tables `folders` and `cameras`."""

import errno
import os
from pathlib import Path
from typing import NamedTuple, Protocol

from wildsift.core.terms import Medium
from wildsift.station.db.store import Store


class Folder(NamedTuple):
    """A folder that the station watches, or once watched."""

    id: int
    path: Path
    medium: Medium

    def locate(self, relative: bytes) -> Path:
        """A path in the folder, unless a symlink has been put in its way."""
        path = self.path / os.fsdecode(relative)
        if os.path.realpath(path) != str(path):
            raise FileNotFoundError(errno.ENOENT, "It lies behind a symlink", str(path))
        return path


class Camera(Protocol):
    name: str
    folder: int
    subfolder: bytes  # Empty where the whole folder is the camera.
    seen: float | None  # When its last frame came in.


def known_folders(store: Store) -> dict[int, Folder]:
    return {
        row.id: Folder(row.id, Path(os.fsdecode(row.path)), row.medium)
        for row in store.rows("SELECT * FROM folders")
    }


def save_folder(store: Store, folder: int | None, path: Path, medium: Medium) -> int:
    """Give a folder a new path or, with None, add one. Returns its id."""
    row = store.write("REPLACE INTO folders VALUES (?, ?, ?)", folder, bytes(path), medium)
    return row.lastrowid or 0


def cameras(store: Store) -> list[Camera]:
    return store.rows("SELECT * FROM cameras ORDER BY name")


def camera_in(store: Store, folder: int, subfolder: bytes) -> str | None:
    query = "SELECT name FROM cameras WHERE folder = ? AND subfolder = ?"
    name: str | None = store.value(query, folder, subfolder)
    return name


def add_camera(store: Store, name: str, folder: int, subfolder: bytes) -> None:
    store.write("INSERT INTO cameras VALUES (?, ?, ?, NULL)", name, folder, subfolder)


def move_camera(store: Store, name: str, subfolder: bytes) -> None:
    store.write("UPDATE cameras SET subfolder = ? WHERE name = ?", subfolder, name)


def folder_of(store: Store, camera: str) -> int | None:
    folder: int | None = store.value("SELECT folder FROM cameras WHERE name = ?", camera)
    return folder


def subfolder_of(store: Store, camera: str) -> bytes:
    return bytes(store.value("SELECT subfolder FROM cameras WHERE name = ?", camera))


def medium_of(store: Store, camera: str) -> Medium:
    query = "SELECT medium FROM cameras JOIN folders ON folder = id WHERE name = ?"
    medium: Medium = store.value(query, camera)
    return medium
