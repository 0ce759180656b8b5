"""Frames are known by their content. This ties them to the files that come and go."""

import errno
import os
from collections.abc import Mapping

from wildsift.core.clips import parse_clip
from wildsift.core.terms import DAY
from wildsift.media.base import Original, Window
from wildsift.media.picture.preview import close_up
from wildsift.media.registry import MEDIA
from wildsift.station.db import files, frames, places
from wildsift.station.db.bursts import pin_burst
from wildsift.station.db.files import File
from wildsift.station.db.folders import Folder
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.quarantine.recovery import was_restored, was_taken_out
from wildsift.system.folders import readable

# A file that cannot be read in full may only be waiting for its writer.
DRAFT_S = 120.0
WAITING = "waits for its burst"


def add_frame(store: Store, file: File, frame_id: str, **facts: object) -> int:
    pinned = was_restored(store, frame_id, file.path)
    return frames.add(store, file, frame_id, pinned=pinned, **facts)


def add_unreadable(store: Store, file: File, frame_id: str, cause: str, **facts: object) -> int:
    cause = readable(cause)[:1000]
    store.record_problem(f"{file.camera}: {readable(file.path)} is kept unread: {cause}")
    return add_frame(store, file, frame_id, flaw=cause, verdict="unreadable", reason=cause, **facts)


def link_known_frame(store: Store, frame: Frame, file: File) -> None:
    """A file holds a known frame: it was moved, copied, restored, or brought back by a sync."""
    files.link(store, file, frame.n)
    if frame.moving:
        return
    restored = file.path != frame.path and was_restored(store, frame.id, file.path)
    if (taken_out := was_taken_out(store, frame)) or restored:
        pin_burst(store, frame.burst)
    if taken_out:
        places.to_folder(store, frame, file.folder, file.path)
    elif frame.place in ("quarantine", "deleted"):
        store.remember("returned_at", store.clock())
        store.record_problem(
            f"{file.camera}: {readable(file.path)} was discarded and has come back."
            " It is left alone."
        )
    elif frame.place == "gone" or not any(
        (copy.folder, copy.path) == (frame.folder, frame.path)
        for copy in files.holding(store, frame.n)
    ):
        places.to_folder(store, frame, file.folder, file.path)


def lose_file(store: Store, n: int, folder: Folder, relative: bytes, new_size: int | None) -> None:
    """The file that held frame `n` is gone, or holds something else of `new_size` bytes."""
    if not (frame := frames.at_home(store, n, folder.id, relative)):
        return
    if copies := files.holding(store, n):
        places.to_folder(store, frame, copies[0].folder, copies[0].path)
        return
    places.to_gone(store, frame)
    if new_size is None or store.clock() - frame.seen > DAY:  # Later, it is a reused name.
        return
    if frame.flaw or (MEDIA[frame.medium].grows and new_size > frame.size):
        # Its writer had only paused, so it was never a frame of its own.
        frames.remove_draft(store, frame)
        store.forget(unfinished_key(frame.id))
        store.unsettle(frame.burst)


def unfinished_key(file_id: str) -> str:
    """The fact that is set while a file of many frames has been read only in part."""
    return f"listening {file_id}"


def focus_of(frame: Frame) -> Window | None:
    """What a question's close-up shows."""
    boxes = frames.boxes_of(frame)
    return close_up(boxes[0]) if boxes else None


def original_of(frame: Frame, folders: Mapping[int, Folder]) -> Original:
    """Where the frame's file should be now. Raises OSError if the station no longer has it."""
    folder = folders.get(frame.folder)
    if folder and frame.place == "folder":
        path = folder.locate(frame.path)
    elif folder and frame.place == "quarantine" and frame.shelf:
        path = folder.path / os.fsdecode(frame.shelf)
    else:
        raise FileNotFoundError(errno.ENOENT, "The station no longer has the file")
    checksum, clip = frame.content or frame.id, parse_clip(frame.clip)
    return Original(path, checksum, frame.start_s, frame.end_s, focus_of(frame), clip)
