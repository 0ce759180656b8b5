"""Makes the records and the quarantine agree, after cards, folders or backups were swapped."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from wildsift.media.registry import MEDIA
from wildsift.station.db import frames, places
from wildsift.station.db.files import is_unplugged
from wildsift.station.db.folders import Folder, known_folders
from wildsift.station.db.frames import Frame
from wildsift.station.db.quarantine import restart_grace
from wildsift.station.db.store import Store
from wildsift.station.quarantine.moves import content_id, hand_back, untagged
from wildsift.station.quarantine.strays import (
    QuarantinedFile,
    hidden_in,
    quarantined_among,
    quarantined_in,
)
from wildsift.station.settings import DiscardSettings
from wildsift.system.folders import stored_path


class Recovery:
    """Finds quarantined frames again, and brings back strays.

    A stray lies in quarantine, though by the records it was never moved there. So the records are
    older than the quarantine, and may lack what people have said since.
    """

    def __init__(self, store: Store, settings: DiscardSettings) -> None:
        self._store = store
        self._settings = settings

    def check(self, folder: Folder) -> None:
        """At a start, since deleting does not wait for the first scan."""
        files = itertools.chain(quarantined_among(hidden_in(folder.path)), self._outside(folder))
        if any(_is_stray(self._frame(found)) for found in files):
            self._hold(folder, "They are being brought back.")

    def recover(self, folder: Folder, hidden: list[Path]) -> Iterator[Path | None]:
        """Look through what a scan passed by. Yields each file that came back; None is a pause."""
        why_not = "A dry run leaves them: see wildsift restore." if self._settings.dry_run else None
        stuck = False
        for files, refusal in (
            (quarantined_among(hidden), why_not),
            (self._outside(folder), why_not or self._doubt(folder)),
        ):
            for count, found in enumerate(files, start=1):
                if (frame := self._frame(found)) and not _is_stray(frame):
                    _find(self._store, frame, folder, found)
                elif os.path.lexists(found.file):  # Else it was moved during a pause.
                    if not stuck:
                        self._hold(folder, refusal or "They are being brought back.")
                    home = None if refusal else self._bring_back(folder, found)
                    stuck |= not home
                    yield home
                if count % 64 == 0:
                    yield None
        if not stuck:
            self._store.hold(f"strays {folder.id}", None)

    def _frame(self, found: QuarantinedFile) -> Frame | None:
        return frames.find(self._store, found.tag)

    def _outside(self, folder: Folder) -> Iterator[QuarantinedFile]:
        if quarantine := self._settings.quarantine:
            yield from quarantined_in(quarantine / str(folder.id), folder.path)

    def _doubt(self, folder: Folder) -> str | None:
        """An outside quarantine goes by folders' numbers, which a new state may give otherwise."""
        if not (quarantine := self._settings.quarantine):
            return None
        if is_unplugged(self._store, folder):
            return "They wait for the camera's drive."
        numbers = {f.id for f in known_folders(self._store).values() if MEDIA[f.medium].discards}
        if len({path.name for path in quarantine.glob("[0-9]*")} | set(map(str, numbers))) == 1:
            return None
        known = map(self._frame, self._outside(folder))
        if any(frame and frame.folder == folder.id for frame in known):
            return None
        return (
            "Stop the station, and say whose they are:"
            f" wildsift restore --all FOLDER --quarantine {quarantine / str(folder.id)}"
        )

    def _bring_back(self, folder: Folder, stray: QuarantinedFile) -> Path | None:
        try:
            frame = content_id(stray.file)
            home = hand_back(stray.file, stray.home)
        except OSError as error:
            self._hold(folder, f"They cannot come back: {error.strerror}. Check the drive.")
            return None
        if untagged(home.name):
            self._store.remember(f"renamed {frame}", True)
        self._store.moved["brought back"] += 1
        return home

    def _hold(self, folder: Folder, outlook: str) -> None:
        store, key = self._store, f"strays {folder.id}"
        if key not in store.holds:  # The hub gets a whole grace period to tell what was missed.
            restart_grace(store)
            store.record_problem(
                f"The records are older than the quarantine of {folder.path}."
                " All quarantined frames begin their wait again."
            )
        store.hold(
            key,
            f"The quarantine of {folder.path} holds pictures that this state did not put there,"
            f" so nothing is deleted. {outlook}",
        )


def lies_in_quarantine(store: Store, frame: Frame) -> bool:
    """Whether a quarantined frame lies where the records say."""
    return os.path.lexists(
        known_folders(store)[frame.folder].path / os.fsdecode(frame.shelf or b"")
    )


def was_taken_out(store: Store, frame: Frame) -> bool:
    """Whether a frame has left the quarantine, and not by the station's hand."""
    if frame.place == "gone":
        return frame.shelf is not None
    return frame.place == "quarantine" and not lies_in_quarantine(store, frame)


def was_restored(store: Store, frame_id: str, path: bytes) -> bool:
    """A name from the quarantine tells of a restore by hand, unless the station gave it."""
    named = untagged(os.fsdecode(path))
    if not (named and frame_id.startswith(named[1])):
        return False
    return not store.recall(f"renamed {frame_id}")


def burst_was_touched(store: Store, burst: int) -> bool:
    """Someone may want a burst that lacks a frame, long before that frame is taken in again."""
    return any(was_taken_out(store, frame) for frame in frames.of_burst(store, burst))


def _is_stray(frame: Frame | None) -> bool:
    return frame is None or (frame.place == "folder" and not frame.moving)


def _find(store: Store, frame: Frame, folder: Folder, found: QuarantinedFile) -> None:
    if frame.moving or frame.place == "deleted":
        return
    if found.held:  # `Quarantine` finishes the move.
        places.resume_move(store, frame)
        return
    shelf = stored_path(str(found.file).removeprefix(os.path.join(folder.path, "")))
    if frame.place == "quarantine" and (
        (frame.folder, frame.shelf) == (folder.id, shelf) or lies_in_quarantine(store, frame)
    ):
        return
    name = os.path.basename(os.fsdecode(frame.path))
    path = found.home.parent.relative_to(folder.path) / name
    since = frame.quarantined_at if frame.shelf else None
    places.to_quarantine(
        store, frame, folder.id, stored_path(path), shelf, store.clock() if since is None else since
    )
