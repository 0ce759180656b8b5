"""Frames are known by their content. This ties them to the files that come and go."""

import errno
import json
import os
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wildsift.core.terms import DAY
from wildsift.media.base import Original
from wildsift.station.db.bursts import pin_burst
from wildsift.station.db.folders import Folder
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.quarantine.recovery import was_restored, was_taken_out
from wildsift.system.folders import readable

# A file that cannot be read in full may only be waiting for its writer.
DRAFT_S = 120.0


def add_frame(store: Store, file: sqlite3.Row, frame_id: str, **facts: object) -> int:
    """Add a frame of this file, in a burst of its own unless `facts` names one."""
    shared = ("folder", "path", "camera", "taken", "seconds", "size")
    row = {key: file[key] for key in shared} | {"id": frame_id, "seen": store.clock()} | facts
    row["pinned"] = was_restored(store, frame_id, file["path"])
    marks = ", ".join("?" * len(row))
    added = store.write(f"INSERT INTO frames ({', '.join(row)}) VALUES ({marks})", *row.values())
    n = added.lastrowid or 0
    store.write("UPDATE frames SET burst = n WHERE n = ? AND burst IS NULL", n)
    store.write("UPDATE cameras SET seen = ? WHERE name = ?", row["seen"], file["camera"])
    return n


def add_unreadable(
    store: Store, file: sqlite3.Row, frame_id: str, cause: str, **facts: object
) -> int:
    cause = readable(cause)[:1000]
    store.record_problem(f"{file['camera']}: {readable(file['path'])} is kept unread: {cause}")
    return add_frame(store, file, frame_id, flaw=cause, verdict="unreadable", reason=cause, **facts)


def finish_file(store: Store, file: sqlite3.Row, n: int) -> None:
    store.write("UPDATE files SET due = NULL, frame = ? WHERE id = ?", n, file["id"])


def meet_again(store: Store, frame: sqlite3.Row, file: sqlite3.Row) -> None:
    """A file holds a known frame: it was moved, copied, restored, or brought back by a sync."""
    finish_file(store, file, frame["n"])
    if frame["moving"]:
        return
    restored = file["path"] != frame["path"] and was_restored(store, frame["id"], file["path"])
    if (taken_out := was_taken_out(store, frame)) or restored:
        pin_burst(store, frame["burst"])
    if taken_out:
        _place(store, frame, "folder", file["folder"], file["path"])
    elif frame["place"] in ("quarantine", "deleted"):
        store.remember("returned_at", store.clock())
        store.record_problem(
            f"{file['camera']}: {readable(file['path'])} was discarded and has come back."
            " It is left alone."
        )
    elif frame["place"] == "gone" or not store.row(
        "SELECT 1 FROM files JOIN frames ON frame = n AND files.path = frames.path"
        " AND files.folder = frames.folder WHERE n = ?",
        frame["n"],
    ):
        _place(store, frame, "folder", file["folder"], file["path"])


def lose_file(store: Store, n: int, folder: Folder, relative: bytes, new_size: int | None) -> None:
    """The file that held frame `n` is gone, or holds something else of `new_size` bytes."""
    frame = store.row(
        "SELECT * FROM frames WHERE n = ? AND folder = ? AND path = ?"
        " AND place = 'folder' AND NOT moving",
        n,
        folder.id,
        relative,
    )
    if not frame:
        return
    if copy := store.row("SELECT folder, path FROM files WHERE frame = ?", n):
        _place(store, frame, "folder", *copy)
        return
    _place(store, frame, "gone", folder.id, relative)
    if new_size is None or store.clock() - frame["seen"] > DAY:  # Later, it is a reused name.
        return
    if frame["flaw"] or (frame["medium"] == "sound" and new_size > frame["size"]):
        _forget_draft(store, frame)


def file_of(frame: Any, folders: Mapping[int, Folder]) -> Path:
    """Where the frame's file should be now."""
    folder = folders.get(frame["folder"])
    if folder and frame["place"] == "folder":
        return folder.locate(frame["path"])
    if folder and frame["place"] == "quarantine":
        return folder.path / os.fsdecode(frame["shelf"])
    raise FileNotFoundError(errno.ENOENT, "The station no longer has the file")


def original_of(frame: Frame, folders: Mapping[int, Folder]) -> Original:
    """Raises OSError if the station no longer has the file."""
    focus = json.loads(frame.focus or "null")
    path = file_of(frame, folders)
    return Original(path, frame.id, frame.start_s, frame.end_s, focus and tuple(focus))


def _of_file(frame: sqlite3.Row) -> str:
    """Selects the frames that share this one's file: a recording's segments are one burst."""
    return f"burst = {frame['burst']:d}" if frame["medium"] == "sound" else f"n = {frame['n']:d}"


def _place(store: Store, frame: sqlite3.Row, place: str, folder: int, path: bytes) -> None:
    store.write(
        f"UPDATE frames SET place = ?, folder = ?, path = ?, shelf = NULL WHERE {_of_file(frame)}",
        place,
        folder,
        path,
    )


def _forget_draft(store: Store, frame: sqlite3.Row) -> None:
    """Its writer had only paused, so it was never a frame of its own."""
    drafts = (
        f"SELECT n FROM frames WHERE {_of_file(frame)} AND id NOT IN (SELECT frame FROM labels)"
        " AND n NOT IN (SELECT n FROM questions)"
    )
    for table in ("scenes", "vectors", "transfers", "frames"):
        store.write(f"DELETE FROM {table} WHERE n IN ({drafts})")
    store.forget(f"listening {frame['id']}")
    store.unsettle(frame["burst"])
