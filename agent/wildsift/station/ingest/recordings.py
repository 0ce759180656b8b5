"""From a recording's file to its segments' vectors. Recordings are never moved or discarded."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from wildsift.core.errors import UnreadableError
from wildsift.core.records import segment_id
from wildsift.media.sound.embedder import SoundEmbedder
from wildsift.station.db import files, frames, places, previews, vectors
from wildsift.station.db.files import File
from wildsift.station.db.folders import Folder
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.ingest.frames import (
    add_frame,
    add_unreadable,
    link_known_frame,
    original_of,
    unfinished_key,
)
from wildsift.station.ingest.intake import Intake
from wildsift.station.quarantine.moves import content_id


class Recordings:
    """Takes in the recorders' files a segment at a time, so that a long one holds nothing up."""

    def __init__(
        self, store: Store, folders: Mapping[int, Folder], intake: Intake, embedder: SoundEmbedder
    ) -> None:
        self._store = store
        self._folders = folders
        self._intake = intake
        self._embedder = embedder
        self._segments: Iterator[int] = iter(())

    def take(self) -> list[int] | None:
        if n := next(self._segments, None):
            return [n]
        if frame := vectors.next_queued(self._store, "sound"):
            self._segments = self._embed_again(frame)
        elif ready := self._intake.next_ready("sound"):
            self._segments = self._take_file(*ready)
        else:
            return None
        return []

    def _take_file(self, folder: Folder, file: File) -> Iterator[int]:
        store, path = self._store, folder.path / os.fsdecode(file.path)
        try:
            recording = content_id(path)
            if not self._intake.unchanged(folder, file):
                return
            known = frames.find(store, recording)
            if known and not store.recall(unfinished_key(recording)):
                link_known_frame(store, known, file)
                return
            if known:  # It may have been renamed, or out of reach, since it was begun.
                places.to_folder(store, known, folder.id, file.path)
            yield from self._embed(folder, file, path, recording)
        except OSError as error:
            self._intake.postpone(file, error)

    def _embed(self, folder: Folder, file: File, path: Path, recording: str) -> Iterator[int]:
        """The first segment has the file's id and size, and its n names the burst."""
        store, first, count, end_s = self._store, None, 0, 0.0

        def segment(add: Callable[..., int], **facts: object) -> int:
            frame_id = segment_id(recording, count)
            facts |= {"medium": "sound", "burst": first} | ({"size": 0} if count else {})
            known = frames.find(store, frame_id)
            return known.n if known else add(store, file, frame_id, **facts)

        try:
            for start_s, end_s, vector in self._embedder.embed(path):
                n = segment(add_frame, start_s=start_s, end_s=end_s)
                first, count = first or n, count + 1
                vectors.save_vector(store, n, file.camera, None, vector)
                store.remember(unfinished_key(recording), True)
                files.link(store, file, first, finished=False)
                yield n
                if not self._intake.unchanged(folder, file):
                    return
        except UnreadableError as error:
            rest = segment(add_unreadable, cause=str(error), start_s=end_s)
            first = first or rest
        store.forget(unfinished_key(recording))
        files.link(store, file, first or 0)

    def _embed_again(self, frame: Frame) -> Iterator[int]:
        store = self._store
        waiting = {one.start_s: one.n for one in vectors.queued_in(store, frame.burst)}
        with contextlib.suppress(OSError, UnreadableError):
            for start_s, _, vector in self._embedder.embed(original_of(frame, self._folders).path):
                if n := waiting.pop(start_s, None):
                    vectors.save_vector(store, n, frame.camera, None, vector)
                    yield n
        for n in waiting.values():
            vectors.dequeue(store, n)
            if clip := previews.saved(store, n):
                with TemporaryDirectory() as scratch:
                    (file := Path(scratch, "clip.ogg")).write_bytes(clip)
                    segment, *_ = self._embedder.embed(file)
                vectors.save_vector(store, n, frame.camera, None, segment.vector)
                yield n
