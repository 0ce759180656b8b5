"""Makes each file's place agree with its verdict. With `deletion`, the only code that moves one."""

import contextlib
import errno
import json
import os
import sqlite3
from collections.abc import Mapping
from pathlib import Path

from wildsift.folders import QUARANTINE, readable
from wildsift.station.cameras import Folder
from wildsift.station.intake import Hints
from wildsift.station.moves import Journey, bring_back, set_aside, tagged
from wildsift.station.store import Store

RETRY_S = 300.0
_BATCH = 20
_MAX_STUCK = 1000


class Keeper:
    def __init__(
        self, store: Store, folders: Mapping[int, Folder], hints: Hints, quarantine: Path | None
    ) -> None:
        self._store = store
        self._folders = {key: f for key, f in folders.items() if f.medium == "picture"}
        self._hints = hints
        self._quarantine = quarantine
        self._stuck: list[int] = []
        self._retry_at = float("-inf")

    def tidy(self, discard: bool) -> bool:
        """Make some of the moves that are due. False if there were none.

        The intent is committed before a file is touched and cleared after, so whatever a crash
        interrupts is found again. Without `discard`, files only come back.
        """
        store = self._store
        with store.transaction():
            if store.clock() >= self._retry_at:
                self._retry()
            frames = self._due(discard)
            journeys = [self._begin(frame) for frame in frames]
        with store.transaction():
            for frame, journey in zip(frames, journeys, strict=True):
                self._move(frame, journey, aside=discard and frame["verdict"] == "empty")
        return bool(frames)

    def shelves(self, camera: str) -> Path:
        """The folder in which a camera's discarded frames lie, as seen from its watched folder."""
        folder, subfolder = self._store.rows(
            "SELECT folder, subfolder FROM cameras WHERE name = ?", camera
        )[0]
        if self._quarantine:
            return self._quarantine / str(folder) / os.fsdecode(subfolder)
        return Path(os.fsdecode(subfolder), QUARANTINE)

    def _retry(self) -> None:
        """Try failed moves again, and look for frames that went missing with their drive."""
        store = self._store
        self._retry_at = store.clock() + RETRY_S
        if not self._stuck:
            store.alert("move", None)
        self._stuck = []
        lost = store.db.execute(
            "SELECT n, id, folder, path, shelf FROM frames WHERE place = 'gone'"
            " AND shelf IS NOT NULL AND folder IN (SELECT value FROM json_each(?))",
            (json.dumps(self._reachable()),),
        )
        found = [
            (frame["n"],)
            for frame in lost
            for journey in [self._journey(frame, frame["shelf"])]
            if os.path.exists(journey.shelf) or os.path.exists(journey.held)
        ]
        store.db.executemany(
            "UPDATE frames SET place = 'quarantine', moving = 1 WHERE n = ?", found
        )

    def _reachable(self) -> list[int]:
        reachable = []
        for folder in self._folders.values():
            writable = os.access(folder.path, os.R_OK | os.W_OK)
            self._store.alert(
                f"write {folder.id}",
                f"{folder.path} is read-only, so nothing is set aside or restored."
                " Check its drive and rights."
                if not writable and os.path.isdir(folder.path)
                else None,
            )
            if writable and not self._unplugged(folder):
                reachable.append(folder.id)
        return reachable

    def _unplugged(self, folder: Folder) -> bool:
        """A bare mount point is writable, but what is put there vanishes under the drive."""
        try:
            with os.scandir(folder.path) as entries:
                bare = not any(entries)
        except OSError:
            return True
        return bare and bool(self._store.row("SELECT 1 FROM files WHERE folder = ?", folder.id))

    def _due(self, discard: bool) -> list[sqlite3.Row]:
        if len(self._stuck) >= _MAX_STUCK:
            return []
        wanted = ["moving AND place != 'deleted'", "place = 'quarantine' AND verdict = 'keep'"]
        wanted += ["place = 'folder' AND verdict = 'empty'"] * discard
        folders = ",".join(map(str, self._reachable()))
        for condition in wanted:
            if frames := self._store.rows(
                f"SELECT * FROM frames WHERE {condition} AND folder IN ({folders})"
                " AND n NOT IN (SELECT value FROM json_each(?))"
                " AND (verdict != 'empty' OR burst NOT IN unsettled) LIMIT ?",
                json.dumps(self._stuck),
                _BATCH,
            ):
                return frames
        return []

    def _journey(self, frame: sqlite3.Row, shelf: bytes) -> Journey:
        root = self._folders[frame["folder"]].path
        return Journey(frame["id"], root / os.fsdecode(frame["path"]), root / os.fsdecode(shelf))

    def _begin(self, frame: sqlite3.Row) -> Journey:
        shelf = frame["shelf"] or bytes(
            self.shelves(frame["camera"]) / tagged(Path(os.fsdecode(frame["path"])), frame["id"])
        )
        self._store.write("UPDATE frames SET moving = 1, shelf = ? WHERE n = ?", shelf, frame["n"])
        return self._journey(frame, shelf)

    def _move(self, frame: sqlite3.Row, journey: Journey, aside: bool) -> None:
        folder = self._folders[frame["folder"]]
        try:
            if os.path.realpath(journey.home.parent) != str(journey.home.parent):
                raise OSError(errno.ELOOP, "Its folder has become a symlink")
            if aside:
                self._set_aside(frame, folder, journey)
            else:
                self._returned(frame, folder, bring_back(journey))
        except OSError as error:
            self._stuck.append(frame["n"])
            self._store.alert(
                "move",
                f"Cannot move files of {readable(folder.path)} to or from quarantine:"
                f" {error.strerror}. Check both drives and their rights.",
            )
            if aside and frame["place"] == "folder":
                with contextlib.suppress(OSError):
                    self._returned(frame, folder, bring_back(journey))

    def _set_aside(self, frame: sqlite3.Row, folder: Folder, journey: Journey) -> None:
        store = self._store
        if self._quarantine and not self._quarantine.is_dir():
            raise FileNotFoundError(errno.ENOENT, f"{self._quarantine} is missing")
        if set_aside(journey):
            store.write(
                "UPDATE frames SET place = 'quarantine', moving = 0, quarantined_at = ?"
                " WHERE n = ?",
                store.clock(),
                frame["n"],
            )
        else:
            self._returned(frame, folder, None)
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
        self._hints.add(folder, relative)
