"""Keeps the `files` table true to the folders, and says which file is ready to be read."""

import contextlib
import os
import sqlite3
import stat
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from wildsift.core.bursts import seconds
from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Medium
from wildsift.media.registry import MEDIA
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store
from wildsift.station.ingest.cameras import camera_name
from wildsift.station.ingest.frames import lose_file
from wildsift.station.quarantine.moves import HIDDEN
from wildsift.station.quarantine.recovery import Recovery
from wildsift.station.settings import StationSettings
from wildsift.system.folders import is_medium, walk

# How long a file must stay unchanged. Recorders write in larger, rarer blocks than cameras.
QUIET_S: dict[Medium, float] = {"picture": 1.5, "sound": 5.0}
RETRY_S = 300.0
MAX_HINTS = 2000


def stamp(status: os.stat_result) -> tuple[int, float]:
    """Nanoseconds would overflow SQLite's integers for a file dated 1601 or 2400."""
    return status.st_size, status.st_mtime


class Hints:
    """Where to look before the next timed scan. Any thread may add to it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._files: set[tuple[Folder, bytes]] = set()
        self._folders: set[Folder] = set()

    def add(self, folder: Folder, relative: bytes) -> None:
        with self._lock:
            if len(self._files) < MAX_HINTS:
                self._files.add((folder, relative))
            else:
                self._folders.add(folder)

    def rescan(self, folder: Folder) -> None:
        with self._lock:
            self._folders.add(folder)

    def take(self) -> tuple[set[Folder], set[tuple[Folder, bytes]]]:
        with self._lock:
            taken = self._folders, self._files
            self._folders, self._files = set(), set()
        return taken


class Intake:
    def __init__(
        self,
        store: Store,
        settings: StationSettings,
        folders: Mapping[int, Folder],
    ) -> None:
        self.hints = Hints()
        self._store = store
        self._settings = settings
        self._folders = folders
        self._scan_due = float("-inf")
        ids = ",".join(map(str, folders))  # Files of other folders are no backlog.
        store.write(f"DELETE FROM files WHERE due IS NOT NULL AND folder NOT IN ({ids})")
        self._recovery = Recovery(store, settings.discard)
        for folder in folders.values():
            if folder.medium == "picture":
                self._recovery.check(folder)

    def survey(self) -> Iterator[None]:
        """Look wherever a hint or the timer says, pausing now and then for other work."""
        folders, files = self.hints.take()
        if self._store.clock() >= self._scan_due:
            self._scan_due = self._store.clock() + self._settings.scan_seconds
            folders = set(self._folders.values())
        for folder in folders:
            yield from self._scan(folder)
        for folder, relative in files:
            if folder.id in self._folders:
                self._examine(folder, relative)
            yield

    def next_ready(self, medium: Medium) -> tuple[Folder, sqlite3.Row] | None:
        """The earliest taken of the files that have stopped changing."""
        ids = ",".join(str(f.id) for f in self._folders.values() if f.medium == medium)
        while ids and (
            file := self._store.row(
                "SELECT * FROM files INDEXED BY files_waiting WHERE due IS NOT NULL AND due <= ?"
                f" AND folder IN ({ids}) ORDER BY seconds LIMIT 1",
                self._store.clock(),
            )
        ):
            folder = self._folders[file["folder"]]
            if self.unchanged(folder, file):
                return folder, file
        return None

    def unchanged(self, folder: Folder, file: sqlite3.Row) -> bool:
        """If not, the file has been put back to wait, or forgotten."""
        try:
            status = self._status(folder, file["path"])
            if status and stamp(status) == (file["size"], file["mtime"]):
                return True
            self._update(folder, file["path"], status)
        except OSError as error:
            self.postpone(file, error)
        return False

    def postpone(self, file: sqlite3.Row, error: OSError) -> None:
        """A drive that fails now may answer later."""
        due = self._store.clock() + RETRY_S
        self._store.write("UPDATE files SET due = ? WHERE id = ?", due, file["id"])
        self._store.alert(
            f"read {file['folder']}",
            f"Cannot read some files in {self._folders[file['folder']].path}: {error.strerror}."
            " Check their rights and the drive.",
        )

    def _scan(self, folder: Folder) -> Iterator[None]:
        store = self._store
        # A byte a file, where a set of names would grow the station by tens of megabytes.
        present = bytearray((store.value("SELECT max(id) FROM files") or 0) + 1)
        errors: list[OSError] = []
        prefix = len(os.path.join(folder.path, ""))
        found = 0
        store.alert(f"cameras {folder.id}", None)
        hidden: list[Path] = []
        links: list[str] = []

        def note(skipped: os.DirEntry[str]) -> None:
            if skipped.name.startswith(HIDDEN):
                hidden.append(Path(skipped.path))
            elif skipped.is_symlink():
                links[:] = [skipped.path]

        for found, entry in enumerate(walk(folder.path, errors.append, note), start=1):
            try:
                file = self._update(folder, os.fsencode(entry.path[prefix:]), entry.stat())
            except OSError:
                continue
            if file < len(present):
                present[file] = True
            if found % 64 == 0:
                yield
        for returned in (
            self._recovery.recover(folder, hidden) if folder.medium == "picture" else ()
        ):
            if returned:
                self._examine(folder, bytes(returned.relative_to(folder.path)))
                found += 1
            yield
        known = store.db.execute("SELECT id FROM files WHERE folder = ?", (folder.id,))
        absent = [file for (file,) in known if file < len(present) and not present[file]]
        problem, mounted = None, "Is its drive mounted?"
        if errors:
            problem = f"Cannot list {errors[0].filename}: {errors[0].strerror}. {mounted}"
        elif absent and not found:
            problem = f"{folder.path} has become empty. {mounted}"
        elif links and not found:
            problem = f"{links[0]} is a symlink, so it is skipped. Name it as a folder to watch."
        store.alert(f"scan {folder.id}", problem)
        if not store.row("SELECT 1 FROM files WHERE due IS NOT NULL AND folder = ?", folder.id):
            store.alert(f"read {folder.id}", None)
        # An unplugged drive looks like an empty folder; forgetting it would report all as gone.
        for file in absent if found else ():
            if relative := store.value("SELECT path FROM files WHERE id = ?", file):
                self._examine(folder, relative)
            yield

    def _examine(self, folder: Folder, relative: bytes) -> None:
        with contextlib.suppress(OSError):
            self._update(folder, relative, self._status(folder, relative))

    @staticmethod
    def _status(folder: Folder, relative: bytes) -> os.stat_result | None:
        try:
            status = folder.locate(relative).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status if stat.S_ISREG(status.st_mode) else None

    def _update(self, folder: Folder, relative: bytes, status: os.stat_result | None) -> int:
        """Record a file as it is now, and return its row's id."""
        store = self._store
        old = store.row(
            "SELECT id, size, mtime, frame FROM files WHERE folder = ? AND path = ?",
            folder.id,
            relative,
        )
        if old and status and (old[1], old[2]) == stamp(status):
            return int(old[0])
        if old:
            store.write("DELETE FROM files WHERE id = ?", old["id"])
            if old["frame"]:
                lose_file(store, old["frame"], folder, relative, status and status.st_size)
        if not status:
            return 0
        path = Path(os.fsdecode(relative))
        waiting: tuple[object, ...] = (None,) * 4
        if is_medium(path.name, folder.medium):
            try:
                camera = camera_name(store, folder, path, self._settings.camera_per_subfolder)
            except WildsiftError as error:
                store.alert(f"cameras {folder.id}", str(error))
                return 0
            taken = MEDIA[folder.medium].capture_time(folder.path / path)
            due = store.clock() + QUIET_S[folder.medium]
            waiting = camera, taken.isoformat(), seconds(taken), due
        file = folder.id, relative, *stamp(status), *waiting
        added = store.write("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL)", *file)
        return added.lastrowid or 0
