"""The table `files`: what the watched folders held when last seen."""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Protocol

from wildsift.core.bursts import seconds
from wildsift.core.terms import TimeSource
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store

_Stamp = tuple[int, int, float, int | None, str | None]


class File(Protocol):
    """A file of another kind than its folder's has no camera and no times, and never waits."""

    id: int
    folder: int
    path: bytes
    size: int
    mtime: float
    camera: str
    taken: str
    seconds: float
    time_source: TimeSource | None
    frame: int | None


def add(
    store: Store,
    folder: int,
    path: bytes,
    stamp: tuple[int, float],
    waits: tuple[str, datetime, TimeSource, float] | None,
) -> int:
    """`waits` are its camera, its capture time and source, and when it may be read."""
    facts: tuple[object, ...] = (None,) * 5
    if waits:
        camera, taken, source, due = waits
        facts = camera, taken.isoformat(), seconds(taken), source, due
    columns = "folder, path, size, mtime, camera, taken, seconds, time_source, due"
    statement = f"INSERT INTO files ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
    return store.write(statement, folder, path, *stamp, *facts).lastrowid or 0


def remove(store: Store, file: int) -> None:
    store.write("DELETE FROM files WHERE id = ?", file)


def stamp_at(store: Store, folder: int, path: bytes) -> _Stamp | None:
    """A file's id, size, mtime, frame and camera. A scan asks this of every file."""
    query = "SELECT id, size, mtime, frame, camera FROM files WHERE folder = ? AND path = ?"
    row: _Stamp | None = store.row(query, folder, path)
    return row


def path_of(store: Store, file: int) -> bytes | None:
    path: bytes | None = store.value("SELECT path FROM files WHERE id = ?", file)
    return path


def highest_id(store: Store) -> int:
    return store.value("SELECT max(id) FROM files") or 0


def ids_in(store: Store, folder: int) -> Iterator[int]:
    return (
        file for (file,) in store.db.execute("SELECT id FROM files WHERE folder = ?", (folder,))
    )


def holding(store: Store, n: int) -> list[File]:
    """A frame's file and its copies."""
    return store.rows("SELECT * FROM files WHERE frame = ?", n)


def link(store: Store, file: File, n: int, finished: bool = True) -> None:
    """Record the frame that a file holds. Unless `finished`, it still waits to be read."""
    store.write(f"UPDATE files SET {'due = NULL,' * finished} frame = ? WHERE id = ?", n, file.id)


def postpone(store: Store, file: File, due: float) -> None:
    store.write("UPDATE files SET due = ? WHERE id = ?", due, file.id)


def next_due(store: Store, folders: Iterable[int]) -> File | None:
    """The earliest taken of those that may be read now."""
    file: File | None = store.row(
        "SELECT * FROM files INDEXED BY files_waiting WHERE due IS NOT NULL AND due <= ?"
        f" AND folder IN ({','.join(map(str, folders))}) ORDER BY seconds LIMIT 1",
        store.clock(),
    )
    return file


def any_waiting(store: Store, folder: int) -> bool:
    return bool(store.row("SELECT 1 FROM files WHERE due IS NOT NULL AND folder = ?", folder))


def count_waiting(store: Store, camera: str, start: float, end: float, limit: int) -> int:
    """Up to `limit`, of those taken between two times."""
    count: int = store.value(
        "SELECT count(*) FROM (SELECT 1 FROM files INDEXED BY files_waiting WHERE due IS"
        " NOT NULL AND seconds BETWEEN ? AND ? AND camera = ?"
        " AND time_source IS NOT 'file' LIMIT ?)",
        *(start, end, camera, limit),
    )
    return count


def drop_waiting_outside(store: Store, folders: Iterable[int]) -> None:
    ids = ",".join(map(str, folders))
    store.write(f"DELETE FROM files WHERE due IS NOT NULL AND folder NOT IN ({ids})")


def is_unplugged(store: Store, folder: Folder) -> bool:
    """A bare mount point is writable, but what is put there vanishes under the drive."""
    try:
        with os.scandir(folder.path) as entries:
            bare = not any(entries)
    except OSError:
        return True
    return bare and bool(store.row("SELECT 1 FROM files WHERE folder = ?", folder.id))
