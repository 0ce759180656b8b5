"""Finds quarantined frames again after their card was out, or their folder was moved."""

import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from wildsift.folders import QUARANTINE, walk
from wildsift.station.cameras import Folder, known_folders
from wildsift.station.store import Store

_SHELVED = re.compile(r"\.([0-9a-f]{12})\.\w+$")
_HELD = re.compile(r"\.wildsift-([0-9a-f]{16})")


def recover_frames(store: Store, folder: Folder, hidden: list[Path]) -> Iterator[None]:
    """Look through the hidden things that a scan passed by, pausing now and then."""
    strangers = None
    for path in hidden:
        if held := _HELD.fullmatch(path.name):  # Its card left in the middle of a move.
            store.write(
                "UPDATE frames SET place = 'quarantine', moving = 1 WHERE id BETWEEN ?1"
                " AND ?1 || 'g' AND +place = 'gone' AND shelf IS NOT NULL",
                held[1],
            )
        if path.name != QUARANTINE:
            continue
        for count, entry in enumerate(walk(path, on_error=lambda _: None), start=1):
            tag = _SHELVED.search(entry.name)
            query = "SELECT * FROM frames WHERE id BETWEEN ?1 AND ?1 || 'g'"
            if tag and (frame := store.row(query, tag[1])):
                _find(store, frame, folder, path, entry.path)
            elif tag:
                strangers = (
                    f"{path} holds pictures that were set aside under another state folder."
                    " Move them out of it to have them judged again."
                )
            if count % 64 == 0:
                yield
    store.alert(f"strangers {folder.id}", strangers)


def is_shelved(store: Store, frame: sqlite3.Row) -> bool:
    """Whether a quarantined frame lies where the records say."""
    return os.path.lexists(known_folders(store)[frame["folder"]].path / os.fsdecode(frame["shelf"]))


def _find(store: Store, frame: sqlite3.Row, folder: Folder, quarantine: Path, file: str) -> None:
    shelf = os.fsencode(file.removeprefix(os.path.join(folder.path, "")))
    if frame["moving"] or frame["place"] in ("folder", "deleted"):
        return
    if frame["place"] == "quarantine" and (
        (frame["folder"], frame["shelf"]) == (folder.id, shelf) or is_shelved(store, frame)
    ):
        return
    # A quarantine mirrors the folder that it lies in.
    home = quarantine.parent / Path(file).parent.relative_to(quarantine)
    path = home.relative_to(folder.path) / os.path.basename(os.fsdecode(frame["path"]))
    store.write(
        "UPDATE frames SET place = 'quarantine', folder = ?, path = ?, shelf = ?,"
        " quarantined_at = coalesce(quarantined_at, ?) WHERE n = ?",
        *(folder.id, bytes(path), shelf, store.clock(), frame["n"]),
    )
