"""What a person gets to see or hear of a frame."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from wildsift.core.errors import UnreadableError
from wildsift.media.base import Parts
from wildsift.media.picture.medium import read_original
from wildsift.media.registry import MEDIA
from wildsift.station.db import frames, previews, questions
from wildsift.station.db.folders import Folder
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.ingest.frames import DRAFT_S, original_of
from wildsift.system.folders import is_clip


class Previews:
    """Makes previews, and saves those of labelled frames, to embed when their file is gone."""

    def __init__(self, store: Store, folders: Mapping[int, Folder]) -> None:
        self._store = store
        self._folders = folders
        self._newest_rows: object = None
        self._unsaved: list[int] = []

    def of(self, frame: Frame) -> Parts:
        """Empty if the file is out of reach and no preview was saved."""
        medium = MEDIA[frame.medium]
        with suppress(OSError, UnreadableError):
            original = original_of(frame, self._folders)
            if questions.was_asked(self._store, frame.n):  # The hub has lost its close-up too.
                return medium.question_parts(original, None)
            return medium.preview(original)
        saved = previews.saved(self._store, frame.n)
        return {medium.saved_part: saved} if saved else {}

    def for_question(
        self, frame: Frame, may_show: Callable[[Frame], bool]
    ) -> tuple[Parts, str | None]:
        """The parts, and the id of the frame that the comparison shows."""
        medium = MEDIA[frame.medium]
        if frame.flaw and self._store.clock() < frame.seen + DRAFT_S:
            return {}, None
        compares = medium.shows_comparison and not frame.clip
        others = previews.comparisons(self._store, frame) if compares else []
        other = next(filter(may_show, others), None)
        comparison = None
        with suppress(OSError):
            comparison = original_of(other, self._folders) if other else None
        try:
            parts = medium.question_parts(original_of(frame, self._folders), comparison)
        except (OSError, UnreadableError):
            return self.of(frame), None
        self._save(frame, parts)
        return parts, (other or frame).id if "comparison" in parts else None

    def original(self, frame: Frame, start: int, length: int) -> tuple[bytes, int]:
        """A piece of the file, and its whole size. Empty if the file is out of reach."""
        with suppress(OSError, UnreadableError):
            original = original_of(frame, self._folders)
            if not is_clip(original.path.name):
                data = read_original(original)
                return data[start : start + length], len(data)
            with original.path.open("rb") as file:  # Too long to hash each time. The hub does.
                if file.seek(0, os.SEEK_END) == frame.size:
                    file.seek(start)
                    return file.read(length), frame.size
        return b"", 0

    def save_preview(self) -> bool:
        """Save that of one labelled frame. False if all have theirs."""
        if self._newest_rows != (newest := previews.newest_rows(self._store)):
            self._newest_rows, self._unsaved = newest, previews.unsaved(self._store)
        if not self._unsaved:
            return False
        frame = frames.numbered(self._store, self._unsaved.pop())
        self._save(frame, self.of(frame))
        return True

    def _save(self, frame: Frame, parts: Parts) -> None:
        if data := parts.get(MEDIA[frame.medium].saved_part):
            previews.save(self._store, frame.n, data)
