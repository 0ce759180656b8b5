"""When quarantined frames may go for good, and the one function that deletes them."""

import contextlib
import errno
import itertools
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from wildsift.core.terms import DAY
from wildsift.media.picture.extras import extra_content
from wildsift.station.db import places, quarantine
from wildsift.station.db.bursts import pin_burst
from wildsift.station.db.folders import Folder, cameras
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.quarantine.moves import holds
from wildsift.station.quarantine.recovery import burst_was_touched
from wildsift.station.settings import DiscardSettings
from wildsift.station.uplink.drives import note_free_space
from wildsift.system.folders import QUARANTINE

CHECK_S = 30.0
_BATCH = 50


def space_floor(settings: DiscardSettings, disk_bytes: int) -> float:
    return min(settings.free_percent / 100 * disk_bytes, settings.free_gigabytes * 1e9)


class Deleter:
    """Deletes quarantined frames when the disk is low, or after the time that was set."""

    def __init__(
        self,
        store: Store,
        settings: DiscardSettings,
        folders: Mapping[int, Folder],
        trusted_models: Callable[[], Collection[str]],
    ) -> None:
        self._store = store
        self._settings = settings
        self._folders = folders
        self._trusted_models = trusted_models
        self._check_at = float("-inf")
        self._round: Iterator[bool] = iter(())
        self._round_for: object = None

    def make_room(self, allowed: bool) -> bool:
        """Delete some of the frames whose time has come. False if there were none."""
        store, settings = self._store, self._settings
        if store.clock() < self._check_at:
            return False
        if store.holds:
            allowed = False
        else:
            for frame in quarantine.half_deleted(store):
                self._delete(frame, "")
        models = self._trusted_models() if allowed and settings.delete else ()
        short = self._short_disks()
        # A round goes on from call to call, since ranking the quarantine takes a look at all of it.
        if self._round_for != (models, short):
            self._round, self._round_for = self._try_deleting(models, short), (models, short)
        with store.transaction():
            note_free_space(store, self._folders)
            deleted = sum(itertools.islice(filter(None, self._round), _BATCH))
        if deleted < _BATCH:
            self._round_for = None
        store.alert("disk", self._warning(short) if short and not deleted else None)
        self._check_at = store.clock() + (0 if deleted else CHECK_S)
        return bool(deleted)

    def _try_deleting(self, models: Collection[str], short: Collection[str]) -> Iterator[bool]:
        """Goes past frames that cannot be deleted, such as those of a card that is out."""
        settings = self._settings
        if settings.delete_after_days is not None:
            for frame in self._candidates(models, settings.delete_after_days):
                yield self._delete(frame, f"{settings.delete_after_days:g} days in quarantine")
        for frame in self._candidates(models, settings.grace_days, short) if short else ():
            shelf = self._shelf(frame)
            if not os.path.exists(shelf) or self._is_short(shelf):
                yield self._delete(frame, "disk under its free-space floor")

    def _warning(self, short: Mapping[str, Path]) -> str:
        why = "nothing may be deleted yet" if self._settings.delete else "deleting is turned off"
        where = next(iter(short.values()))
        return (
            f"The disk of {where} is nearly full, and {why}. Free space, or pictures will be lost."
        )

    def _is_short(self, path: Path) -> bool:
        try:
            usage = shutil.disk_usage(path)
        except OSError:
            return False
        return usage.free < space_floor(self._settings, usage.total)

    def _short_disks(self) -> dict[str, Path]:
        """The cameras whose own folder or quarantine is under the floor, with that path."""
        return {
            camera.name: path
            for camera in cameras(self._store)
            if (folder := self._folders.get(camera.folder))
            for path in (self._settings.quarantine, folder.path / os.fsdecode(camera.subfolder))
            if path and self._is_short(path)
        }

    def _candidates(
        self, models: Collection[str], days: float, only: Collection[str] | None = None
    ) -> Iterator[Frame]:
        """Only by the word of models that know every label."""
        if models:
            until = self._store.clock() - days * DAY
            yield from quarantine.deletable(self._store, self._folders, models, until, only)

    def _shelf(self, frame: Frame) -> Path:
        return self._folders[frame.folder].path / os.fsdecode(frame.shelf or b"")

    def _delete(self, frame: Frame, reason: str) -> bool:
        """The only place where a picture is deleted. Its ledger row is committed first."""
        store = self._store
        if frame.folder not in self._folders:
            return False
        shelf = self._shelf(frame)
        try:
            if frame.place == "quarantine" and not self._enter_in_ledger(frame, shelf, reason):
                return False
            if holds(shelf, frame.id):
                shelf.unlink()
                store.moved["deleted from quarantine"] += 1
        except OSError as error:
            store.alert(
                "delete", f"Cannot delete in quarantine: {error.strerror}. Check the drive."
            )
            return False
        store.alert("delete", None)
        self._remove_empty_folders(shelf)
        with store.transaction():
            places.finish_deletion(store, frame)
        return True

    def _remove_empty_folders(self, shelf: Path) -> None:
        """Inside the quarantine only: a camera's own folders are not the station's."""
        for depth, root in enumerate(shelf.parents):
            if root.name == QUARANTINE or root == self._settings.quarantine:
                with contextlib.suppress(OSError):
                    for folder in shelf.parents[:depth]:
                        folder.rmdir()
                return

    def _enter_in_ledger(self, frame: Frame, shelf: Path, reason: str) -> bool:
        store = self._store
        if not shelf.exists():  # Committed by `make_room`, as a whole card may be out.
            places.to_gone(store, frame, frame.shelf)
            return False
        if burst_was_touched(store, frame.burst):
            return False
        with store.transaction():
            if not os.access(shelf.parent, os.W_OK):
                raise PermissionError(errno.EROFS, "It is read-only")
            if not holds(shelf, frame.id):  # It is not what the model saw.
                pin_burst(store, frame.burst)
                return False
            # Version 0.1.0 quarantined such pictures. A clip was checked as it was decoded.
            if not frame.clip and (flaw := extra_content(shelf.read_bytes())):
                quarantine.note_flaw(store, frame, flaw)
                return False
            places.to_deleted(store, frame, reason)
        return True
