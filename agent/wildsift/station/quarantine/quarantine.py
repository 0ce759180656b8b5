"""Makes each file's place agree with its verdict."""

import contextlib
import errno
import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from wildsift.station.db.files import is_unplugged
from wildsift.station.db.folders import Folder, known_folders
from wildsift.station.db.store import Store
from wildsift.station.ingest.intake import Hints
from wildsift.station.quarantine.moves import (
    Move,
    bring_back,
    check_way,
    move_to_quarantine,
    tagged,
)
from wildsift.system.folders import QUARANTINE

RETRY_S = 300.0
_MAX_RETRY_S = 3600.0
_BATCH = 20
_MAX_STUCK = 100  # After so many failures a camera's moves in that direction wait for the retry.


class Quarantine:
    """Sets frames aside in the watched folders, and returns them to any."""

    def __init__(
        self, store: Store, watched: Collection[int], hints: Hints, quarantine: Path | None
    ) -> None:
        self._store = store
        self._folders = {key: f for key, f in known_folders(store).items() if f.medium == "picture"}
        self._watched = watched
        self._hints = hints
        self._quarantine = quarantine
        self._stuck: dict[tuple[str, str], list[int]] = defaultdict(list)  # By camera and verdict.
        self._retry_at = float("-inf")
        self._pause = RETRY_S

    def make_moves(self, discard: bool) -> bool:
        """Make some of the moves that are due. False if there were none.

        The intent is committed before a file is touched and cleared after, so whatever a crash
        interrupts is found again. Without `discard`, files only come back.
        """
        store = self._store
        with store.transaction():
            if store.clock() >= self._retry_at:
                self._retry()
            frames = self._due(discard)
            moves = [self._begin(frame) for frame in frames]
        with store.transaction():
            for frame, move in zip(frames, moves, strict=True):
                aside = discard and frame["verdict"] == "empty" and frame["folder"] in self._watched
                self._move(frame, move, aside)
        return bool(frames)

    def _new_shelf(self, frame: sqlite3.Row) -> bytes:
        """Where a frame will lie in quarantine, as seen from its watched folder."""
        path = tagged(Path(os.fsdecode(frame["path"])), frame["id"])
        if self._quarantine:
            return bytes(self._quarantine / str(frame["folder"]) / path)
        query = "SELECT subfolder FROM cameras WHERE name = ?"
        subfolder = os.fsdecode(self._store.value(query, frame["camera"]))
        if not path.is_relative_to(subfolder):  # It has been moved out of its camera's folder.
            subfolder = ""
        return bytes(Path(subfolder, QUARANTINE, path.relative_to(subfolder)))

    def _retry(self) -> None:
        """Try failed moves again, and look for frames that went missing with another drive."""
        store = self._store
        self._pause = min(2 * self._pause, _MAX_RETRY_S) if self._stuck else RETRY_S
        self._retry_at = store.clock() + self._pause
        if not self._stuck:
            store.alert("move", None)
        self._stuck.clear()
        # The scan finds those whose quarantine lies in the watched folder.
        lost = store.db.execute(
            "SELECT n, shelf FROM frames WHERE place = 'gone' AND substr(shelf, 1, 1) = ?", (b"/",)
        )
        found = [(n,) for n, shelf in lost if os.path.exists(shelf)]
        store.db.executemany("UPDATE frames SET place = 'quarantine' WHERE n = ?", found)

    def _reachable(self) -> list[int]:
        reachable = []
        for folder in self._folders.values():
            writable = os.access(folder.path, os.R_OK | os.W_OK)
            self._store.alert(
                f"write {folder.id}",
                f"{folder.path} is read-only, so nothing is set aside or restored."
                " Check its drive and rights."
                if not writable and folder.id in self._watched and os.path.isdir(folder.path)
                else None,
            )
            if writable and not is_unplugged(self._store, folder):
                reachable.append(folder.id)
        return reachable

    def _due(self, discard: bool) -> list[sqlite3.Row]:
        wanted = ["moving AND place != 'deleted'", "place = 'quarantine' AND verdict = 'keep'"]
        if discard:
            watched = ",".join(map(str, self._watched))
            wanted.append(
                f"place = 'folder' AND verdict = 'empty' AND +folder IN ({watched})"
                " AND NOT embed AND burst NOT IN (SELECT burst FROM open_bursts)"
            )
        folders = ",".join(map(str, self._reachable()))
        jammed = ["".join(key) for key, stuck in self._stuck.items() if len(stuck) >= _MAX_STUCK]
        for condition in wanted:
            if frames := self._store.rows(
                f"SELECT * FROM frames WHERE {condition} AND folder IN ({folders})"
                " AND n NOT IN (SELECT value FROM json_each(?))"
                " AND camera || verdict NOT IN (SELECT value FROM json_each(?))"
                " AND (verdict != 'empty' OR burst NOT IN unsettled) LIMIT ?",
                json.dumps([n for stuck in self._stuck.values() for n in stuck]),
                json.dumps(jammed),
                _BATCH,
            ):
                return frames
        return []

    def _begin(self, frame: sqlite3.Row) -> Move:
        root, shelf = self._folders[frame["folder"]].path, frame["shelf"] or self._new_shelf(frame)
        self._store.write("UPDATE frames SET moving = 1, shelf = ? WHERE n = ?", shelf, frame["n"])
        return Move(frame["id"], root / os.fsdecode(frame["path"]), root / os.fsdecode(shelf))

    def _move(self, frame: sqlite3.Row, move: Move, aside: bool) -> None:
        folder = self._folders[frame["folder"]]
        try:
            check_way(move.home)
            if aside:
                self._set_aside(frame, folder, move)
            else:
                self._returned(frame, folder, bring_back(move))
        except OSError as error:
            self._stuck[frame["camera"], frame["verdict"]].append(frame["n"])
            self._store.alert(
                "move",
                f"Cannot move files of {folder.path} to or from quarantine:"
                f" {error.strerror}. Check both drives and their rights.",
            )
            if aside and frame["place"] == "folder":
                with contextlib.suppress(OSError):
                    self._returned(frame, folder, bring_back(move))

    def _set_aside(self, frame: sqlite3.Row, folder: Folder, move: Move) -> None:
        store = self._store
        if self._quarantine and not self._quarantine.is_dir():
            raise FileNotFoundError(errno.ENOENT, f"{self._quarantine} is missing")
        if move_to_quarantine(move):
            store.write(
                "UPDATE frames SET place = 'quarantine', moving = 0, quarantined_at = ?"
                " WHERE n = ?",
                store.clock(),
                frame["n"],
            )
            store.moved["set aside in quarantine"] += 1
        else:
            self._returned(frame, folder, None)
            if frame["place"] == "folder":  # It never got there, so nobody took it out.
                store.write("UPDATE frames SET shelf = NULL WHERE n = ?", frame["n"])
        store.write("DELETE FROM files WHERE frame = ? AND path = ?", frame["n"], frame["path"])
        self._hints.add(folder, frame["path"])

    def _returned(self, frame: sqlite3.Row, folder: Folder, file: Path | None) -> None:
        if not file:  # The shelf stays on record: its drive may come back.
            self._store.write(
                "UPDATE frames SET place = 'gone', moving = 0 WHERE n = ?", frame["n"]
            )
            return
        relative = bytes(file.relative_to(folder.path))
        self._store.write(
            "UPDATE frames SET place = 'folder', path = ?, moving = 0, shelf = NULL WHERE n = ?",
            relative,
            frame["n"],
        )
        if frame["place"] == "quarantine":
            self._store.moved["brought back"] += 1
        self._hints.add(folder, relative)
