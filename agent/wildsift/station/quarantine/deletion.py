"""When quarantined frames may go for good, and the one function that deletes them."""

import contextlib
import errno
import itertools
import json
import os
import shutil
import sqlite3
from array import array
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from wildsift.core.terms import DAY
from wildsift.media.picture.extras import extra_content
from wildsift.station.db.bursts import pin_burst
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store, calendar_time
from wildsift.station.quarantine.moves import holds
from wildsift.station.quarantine.recovery import burst_was_touched
from wildsift.station.settings import DiscardSettings
from wildsift.station.uplink.drives import note_free_space
from wildsift.system.folders import QUARANTINE, readable

CHECK_S = 30.0
_BATCH = 50

# A label may set a frame aside, but it deletes none: the model and the cues must agree with it,
# and a second question about it must have had its answer. One doubtful frame spares its burst.
_DOUBTFUL_MATES = """
    SELECT 1 FROM frames AS mate INDEXED BY frames_burst WHERE mate.burst = frames.burst
    AND mate.verdict = 'empty' AND mate.place != 'deleted'
    AND (NOT mate.plainly_empty OR mate.score > 0 OR EXISTS (
        SELECT 1 FROM questions JOIN labels ON frame = mate.id
        WHERE questions.n = mate.n AND recheck >= coalesce(revision, 0)))
"""
# Of frames set aside by time ?1, on the word of the models ?2, from the cameras ?3 or any.
_DELETABLE = f"""
    place = 'quarantine' AND verdict = 'empty' AND NOT moving AND quarantined_at <= ?1
    AND model IN (SELECT value FROM json_each(?2))
    AND (?3 IS NULL OR camera IN (SELECT value FROM json_each(?3)))
    AND burst NOT IN unsettled AND burst NOT IN (SELECT burst FROM open_bursts)
    AND NOT EXISTS (SELECT 1 FROM frames WHERE embed AND medium = 'picture')
    AND (id NOT IN (SELECT frame FROM labels) OR n IN (SELECT n FROM keepsakes))
    AND NOT EXISTS ({_DOUBTFUL_MATES})
"""


def space_floor(settings: DiscardSettings, disk_bytes: int) -> float:
    return min(settings.free_percent / 100 * disk_bytes, settings.free_gigabytes * 1e9)


class Deleter:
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
            for frame in store.rows(
                "SELECT * FROM frames INDEXED BY frames_moving WHERE moving AND place = 'deleted'"
            ):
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
            camera["name"]: path
            for camera in self._store.rows("SELECT * FROM cameras")
            if (folder := self._folders.get(camera["folder"]))
            for path in (self._settings.quarantine, folder.path / os.fsdecode(camera["subfolder"]))
            if path and self._is_short(path)
        }

    def _candidates(
        self, models: Collection[str], days: float, cameras: Collection[str] | None = None
    ) -> Iterator[sqlite3.Row]:
        """Most surely empty first, and only by the word of models that know every label."""
        if not models:
            return
        store = self._store
        due = f"{_DELETABLE} AND +folder IN ({','.join(map(str, self._folders))})"
        values = (
            store.clock() - days * DAY,
            json.dumps(list(models)),
            cameras and json.dumps(list(cameras)),
        )
        ranked = store.db.execute(
            f"SELECT n FROM frames WHERE {due} ORDER BY p_animal, score", values
        )
        for n in array("q", (n for (n,) in ranked)):  # Much may change before a frame's turn.
            yield from store.rows(f"SELECT * FROM frames WHERE {due} AND n = ?4", *values, n)

    def _shelf(self, frame: sqlite3.Row) -> Path:
        return self._folders[frame["folder"]].path / os.fsdecode(frame["shelf"])

    def _delete(self, frame: sqlite3.Row, reason: str) -> bool:
        """The only place where a picture is deleted. Its ledger row is committed first."""
        store = self._store
        if frame["folder"] not in self._folders:
            return False
        shelf, n = self._shelf(frame), frame["n"]
        try:
            if frame["place"] == "quarantine" and not self._enter_in_ledger(frame, shelf, reason):
                return False
            if holds(shelf, frame["id"]):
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
            store.write("UPDATE frames SET moving = 0, shelf = NULL WHERE n = ?", n)
            store.write(
                "DELETE FROM vectors WHERE n = ? AND NOT EXISTS"
                " (SELECT 1 FROM labels WHERE frame = ?)",
                n,
                frame["id"],
            )
        return True

    def _remove_empty_folders(self, shelf: Path) -> None:
        """Inside the quarantine only: a camera's own folders are not the station's."""
        for depth, root in enumerate(shelf.parents):
            if root.name == QUARANTINE or root == self._settings.quarantine:
                with contextlib.suppress(OSError):
                    for folder in shelf.parents[:depth]:
                        folder.rmdir()
                return

    def _enter_in_ledger(self, frame: sqlite3.Row, shelf: Path, reason: str) -> bool:
        store = self._store
        if not shelf.exists():  # Committed by `make_room`, as a whole card may be out.
            store.write("UPDATE frames SET place = 'gone' WHERE n = ?", frame["n"])
            return False
        if burst_was_touched(store, frame["burst"]):
            return False
        with store.transaction():
            if not os.access(shelf.parent, os.W_OK):
                raise PermissionError(errno.EROFS, "It is read-only")
            if not holds(shelf, frame["id"]):  # It is not what the model saw.
                pin_burst(store, frame["burst"])
                return False
            if flaw := extra_content(shelf.read_bytes()):  # Version 0.1.0 set such files aside.
                store.write("UPDATE frames SET flaw = ? WHERE n = ?", flaw, frame["n"])
                store.unsettle(frame["burst"])
                return False
            store.write(
                "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                *(frame["id"], frame["camera"], readable(frame["path"]), frame["taken"]),
                *(calendar_time(), frame["score"], frame["model"], reason),
            )
            store.write("UPDATE frames SET place = 'deleted', moving = 1 WHERE n = ?", frame["n"])
        return True
