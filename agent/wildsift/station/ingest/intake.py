"""Keeps the `files` table true to the folders, and says which file is ready to be read."""

import contextlib
import logging
import os
import stat
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Medium
from wildsift.media.registry import MEDIA
from wildsift.station.db import files
from wildsift.station.db.files import File
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store
from wildsift.station.ingest.cameras import camera_name
from wildsift.station.ingest.frames import lose_file
from wildsift.station.quarantine.moves import HIDDEN
from wildsift.station.quarantine.recovery import Recovery
from wildsift.station.settings import StationSettings
from wildsift.system.folders import Unread, is_medium, is_skipped, list_kinds, stored_path, walk

log = logging.getLogger(__name__)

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
    """Scans the folders, and hands out each new file once it has stopped changing."""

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
        self._unread: dict[int, Unread] = {}
        files.drop_waiting_outside(store, folders)  # Files of other folders are no backlog.
        self._recovery = Recovery(store, settings.discard)
        for folder in folders.values():
            if MEDIA[folder.medium].discards:
                self._recovery.check(folder)

    def survey(self) -> Iterator[None]:
        """Look wherever a hint or the timer says, pausing now and then for other work."""
        folders, paths = self.hints.take()
        if self._store.clock() >= self._scan_due:
            self._scan_due = self._store.clock() + self._settings.scan_seconds
            folders = set(self._folders.values())
        for folder in folders:
            yield from self._scan(folder)
        for folder, relative in paths:
            if folder.id in self._folders:
                self._examine(folder, relative)
            yield

    def next_ready(self, medium: Medium) -> tuple[Folder, File] | None:
        """The earliest taken of the files that have stopped changing."""
        ids = [folder.id for folder in self._folders.values() if folder.medium == medium]
        while ids and (file := files.next_due(self._store, ids)):
            folder = self._folders[file.folder]
            if self.unchanged(folder, file):
                return folder, file
        return None

    def unchanged(self, folder: Folder, file: File) -> bool:
        """Whether the file is as its row says. If not, the row is updated or postponed."""
        try:
            status = self._status(folder, file.path)
            if status and stamp(status) == (file.size, file.mtime):
                return True
            self._update(folder, file.path, status)
        except OSError as error:
            self.postpone(file, error)
        return False

    def postpone(self, file: File, error: OSError) -> None:
        """A drive that fails now may answer later."""
        files.postpone(self._store, file, self._store.clock() + RETRY_S)
        self._store.alert(
            f"read {file.folder}",
            f"Cannot read some files in {self._folders[file.folder].path}: {error.strerror}."
            " Check their rights and the drive.",
        )

    def _scan(self, folder: Folder) -> Iterator[None]:
        store = self._store
        # One byte for each file: a set of names would take tens of megabytes.
        present = bytearray(files.highest_id(store) + 1)
        errors: list[OSError] = []
        prefix = len(os.path.join(folder.path, ""))
        found = 0
        store.alert(f"cameras {folder.id}", None)
        hidden: list[Path] = []
        links: list[str] = []
        unread = Unread()

        def on_skip(skipped: os.DirEntry[str]) -> None:
            unread.add_skipped(skipped)
            if skipped.name.startswith(HIDDEN):
                hidden.append(Path(skipped.path))
            elif skipped.is_symlink():
                links[:] = [skipped.path]

        for found, entry in enumerate(walk(folder.path, errors.append, on_skip), start=1):
            if not is_medium(entry.name, folder.medium):
                unread.add_file(entry.name)
            try:
                file = self._update(folder, stored_path(entry.path[prefix:]), entry.stat())
            except OSError:
                continue
            if file < len(present):
                present[file] = True
            if found % 64 == 0:
                yield
        self._note_unread(folder, unread)
        for returned in (
            self._recovery.recover(folder, hidden) if MEDIA[folder.medium].discards else ()
        ):
            if returned:
                self._examine(folder, stored_path(returned.relative_to(folder.path)))
                found += 1
            yield
        known = files.ids_in(store, folder.id)
        absent = [file for file in known if file < len(present) and not present[file]]
        problem, mounted = None, "Is its drive mounted?"
        if errors:
            problem = f"Cannot list {errors[0].filename}: {errors[0].strerror}. {mounted}"
        elif absent and not found:
            problem = f"{folder.path} has become empty. {mounted}"
        elif links and not found:
            problem = f"{links[0]} is a symlink, so it is skipped. Name it as a folder to watch."
        store.alert(f"scan {folder.id}", problem)
        if not files.any_waiting(store, folder.id):
            store.alert(f"read {folder.id}", None)
        # An unplugged drive looks like an empty folder; forgetting it would report all as gone.
        for file in absent if found else ():
            if relative := files.path_of(store, file):
                self._examine(folder, relative)
            yield

    def _note_unread(self, folder: Folder, unread: Unread) -> None:
        self._unread[folder.id], total = unread, Unread()
        for counts in self._unread.values():
            total.update(counts)
        kinds, before = total.brief(), self._store.recall("unread", {})
        if kinds != before:
            if kinds.keys() - before.keys():
                log.info("Not read, and left alone: %s.", list_kinds(kinds))
            self._store.remember("unread", kinds)

    def _examine(self, folder: Folder, relative: bytes) -> None:
        with contextlib.suppress(OSError):
            was_there = bool(files.stamp_at(self._store, folder.id, relative))
            change = (
                bool(self._update(folder, relative, self._status(folder, relative))) - was_there
            )
            if change and not is_medium(name := os.fsdecode(relative), folder.medium):
                unread = self._unread.get(folder.id, Unread())
                unread.add_file(name, change)
                self._note_unread(folder, unread)

    @staticmethod
    def _status(folder: Folder, relative: bytes) -> os.stat_result | None:
        if any(map(is_skipped, Path(os.fsdecode(relative)).parts)):
            return None
        try:
            status = folder.locate(relative).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status if stat.S_ISREG(status.st_mode) else None

    def _update(self, folder: Folder, relative: bytes, status: os.stat_result | None) -> int:
        """Record a file as it is now, and return its row's id."""
        store = self._store
        if old := files.stamp_at(store, folder.id, relative):
            file, size, mtime, frame, camera = old
            # Version 0.1.0 passed over clips.
            passed_over = not camera and is_medium(os.fsdecode(relative), folder.medium)
            if status and (size, mtime) == stamp(status) and not passed_over:
                return file
            files.remove(store, file)
            if frame:
                lose_file(store, frame, folder, relative, status and status.st_size)
        if not status:
            return 0
        path, medium, waits = Path(os.fsdecode(relative)), MEDIA[folder.medium], None
        if is_medium(path.name, folder.medium):
            try:
                camera = camera_name(store, folder, path, self._settings.camera_per_subfolder)
            except WildsiftError as error:
                store.alert(f"cameras {folder.id}", str(error))
                return 0
            waits = camera, *medium.capture_time(folder.path / path), store.clock() + medium.quiet_s
        return files.add(store, folder.id, relative, stamp(status), waits)
