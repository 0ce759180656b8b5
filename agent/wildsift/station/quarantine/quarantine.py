"""Makes each file's place agree with its verdict."""

import contextlib
import errno
import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from wildsift.media.registry import MEDIA
from wildsift.station.db import places, quarantine
from wildsift.station.db.files import is_unplugged
from wildsift.station.db.folders import Folder, known_folders, subfolder_of
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.ingest.intake import Hints
from wildsift.station.quarantine.moves import (
    Move,
    bring_back,
    check_way,
    move_to_quarantine,
    tagged,
)
from wildsift.system.folders import QUARANTINE, stored_path

RETRY_S = 300.0
_MAX_RETRY_S = 3600.0
_BATCH = 20
_MAX_STUCK = 100  # After so many failures a camera's moves in that direction wait for the retry.


class Quarantine:
    """Moves empty frames out of the watched folders, and brings wanted ones back to any."""

    def __init__(
        self, store: Store, watched: Collection[int], hints: Hints, quarantine: Path | None
    ) -> None:
        self._store = store
        self._folders = {
            key: f for key, f in known_folders(store).items() if MEDIA[f.medium].discards
        }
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
                inward = discard and frame.verdict == "empty" and frame.folder in self._watched
                self._move(frame, move, inward)
        return bool(frames)

    def _new_shelf(self, frame: Frame) -> bytes:
        """Where a frame will lie in quarantine, as seen from its watched folder."""
        path = tagged(Path(os.fsdecode(frame.path)), frame.id)
        if self._quarantine:
            return stored_path(self._quarantine / str(frame.folder) / path)
        subfolder = os.fsdecode(subfolder_of(self._store, frame.camera))
        if not path.is_relative_to(subfolder):  # It has been moved out of its camera's folder.
            subfolder = ""
        return stored_path(Path(subfolder, QUARANTINE, path.relative_to(subfolder)))

    def _retry(self) -> None:
        """Try failed moves again, and look for frames that went missing with another drive."""
        store = self._store
        self._pause = min(2 * self._pause, _MAX_RETRY_S) if self._stuck else RETRY_S
        self._retry_at = store.clock() + self._pause
        if not self._stuck:
            store.alert("move", None)
        self._stuck.clear()
        # The scan finds those whose quarantine lies in the watched folder.
        lost = quarantine.lost_outside(store)
        for frame in [frame for frame in lost if os.path.exists(frame.shelf or b"")]:
            since = store.clock() if frame.quarantined_at is None else frame.quarantined_at
            places.to_quarantine(store, frame, frame.folder, frame.path, frame.shelf, since)

    def _reachable(self) -> list[int]:
        reachable = []
        for folder in self._folders.values():
            writable = os.access(folder.path, os.R_OK | os.W_OK)
            self._store.alert(
                f"write {folder.id}",
                f"{folder.path} is read-only, so nothing is quarantined or restored."
                " Check its drive and rights."
                if not writable and folder.id in self._watched and os.path.isdir(folder.path)
                else None,
            )
            if writable and not is_unplugged(self._store, folder):
                reachable.append(folder.id)
        return reachable

    def _due(self, discard: bool) -> list[Frame]:
        stuck = [n for numbers in self._stuck.values() for n in numbers]
        jammed = ["".join(key) for key, failed in self._stuck.items() if len(failed) >= _MAX_STUCK]
        discarding = self._watched if discard else ()
        folders = self._reachable()
        return quarantine.due_to_move(self._store, folders, discarding, stuck, jammed, _BATCH)

    def _begin(self, frame: Frame) -> Move:
        root, shelf = self._folders[frame.folder].path, frame.shelf or self._new_shelf(frame)
        places.begin_move(self._store, frame, shelf)
        return Move(frame.id, root / os.fsdecode(frame.path), root / os.fsdecode(shelf))

    def _move(self, frame: Frame, move: Move, inward: bool) -> None:
        folder = self._folders[frame.folder]
        try:
            check_way(move.home)
            if inward:
                self._move_in(frame, folder, move)
            else:
                self._returned(frame, folder, bring_back(move))
        except OSError as error:
            self._stuck[frame.camera, frame.verdict].append(frame.n)
            self._store.alert(
                "move",
                f"Cannot move files of {folder.path} to or from quarantine:"
                f" {error.strerror}. Check both drives and their rights.",
            )
            if inward and frame.place == "folder":
                with contextlib.suppress(OSError):
                    self._returned(frame, folder, bring_back(move))

    def _move_in(self, frame: Frame, folder: Folder, move: Move) -> None:
        store = self._store
        if self._quarantine and not self._quarantine.is_dir():
            raise FileNotFoundError(errno.ENOENT, f"{self._quarantine} is missing")
        if move_to_quarantine(move):
            shelf = frame.shelf or self._new_shelf(frame)
            places.to_quarantine(store, frame, frame.folder, frame.path, shelf, store.clock())
            store.moved["moved to quarantine"] += 1
        else:  # If it never got to the quarantine, nobody took it out of there.
            places.to_gone(store, frame, frame.shelf if frame.place != "folder" else None)
        quarantine.forget_file(store, frame)
        self._hints.add(folder, frame.path)

    def _returned(self, frame: Frame, folder: Folder, file: Path | None) -> None:
        if not file:
            places.to_gone(self._store, frame, frame.shelf or self._new_shelf(frame))
            return
        relative = stored_path(file.relative_to(folder.path))
        places.to_folder(self._store, frame, folder.id, relative)
        if frame.place == "quarantine":
            self._store.moved["brought back"] += 1
        self._hints.add(folder, relative)
