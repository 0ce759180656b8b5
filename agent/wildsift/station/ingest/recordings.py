"""From a recording's file to its segments' vectors. Recordings are never moved or discarded."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile

from wildsift.core.errors import UnreadableError
from wildsift.core.records import segment_id
from wildsift.media.sound.embedder import SoundEmbedder
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import save_vector
from wildsift.station.ingest.frames import (
    add_frame,
    add_unreadable,
    file_of,
    finish_file,
    meet_again,
)
from wildsift.station.ingest.intake import Intake
from wildsift.station.quarantine.moves import content_id


class Recordings:
    def __init__(
        self, store: Store, folders: Mapping[int, Folder], intake: Intake, ear: SoundEmbedder
    ) -> None:
        self._store = store
        self._folders = folders
        self._intake = intake
        self._ear = ear
        self._listening: Iterator[int] = iter(())

    def take(self) -> list[int] | None:
        """Hear one more segment, so that an hour-long file holds nothing up. None when idle."""
        if n := next(self._listening, None):
            return [n]
        if frame := self._store.row(
            "SELECT * FROM frames INDEXED BY frames_embed WHERE embed AND medium = 'sound'"
            " ORDER BY seconds LIMIT 1"
        ):
            self._listening = self._listen_again(frame)
        elif ready := self._intake.next_ready("sound"):
            self._listening = self._take_file(*ready)
        else:
            return None
        return []

    def _take_file(self, folder: Folder, file: sqlite3.Row) -> Iterator[int]:
        store, path = self._store, folder.path / os.fsdecode(file["path"])
        try:
            recording = content_id(path)
            known = store.row("SELECT * FROM frames WHERE id = ?", recording)
            if not self._intake.unchanged(folder, file):
                return
            if known and not store.recall(f"listening {recording}"):
                meet_again(store, known, file)
            else:
                yield from self._listen(folder, file, path, recording)
        except OSError as error:
            self._intake.postpone(file, error)

    def _listen(
        self, folder: Folder, file: sqlite3.Row, path: Path, recording: str
    ) -> Iterator[int]:
        """The first segment has the file's id and size, and its n names the burst."""
        store = self._store
        first: int | None = store.value("SELECT n FROM frames WHERE id = ?", recording)
        heard, end_s = 0, 0.0
        store.write(  # It may have been renamed, or out of reach, since it was begun.
            "UPDATE frames SET place = 'folder', folder = ?, path = ? WHERE burst = ?",
            *(folder.id, file["path"], first),
        )

        def facts() -> dict[str, object]:
            return {"medium": "sound", "burst": first} | ({"size": 0} if heard else {})

        try:
            for start_s, end_s, vector in self._ear.embed(path):
                frame_id = segment_id(recording, heard)
                n = store.value("SELECT n FROM frames WHERE id = ?", frame_id) or add_frame(
                    store, file, frame_id, start_s=start_s, end_s=end_s, **facts()
                )
                first, heard = first or n, heard + 1
                save_vector(store, n, file["camera"], None, vector)
                store.remember(f"listening {recording}", True)
                store.write("UPDATE files SET frame = ? WHERE id = ?", first, file["id"])
                yield n
                if not self._intake.unchanged(folder, file):
                    return
        except UnreadableError as error:
            frame_id = segment_id(recording, heard)
            rest = store.value("SELECT n FROM frames WHERE id = ?", frame_id) or add_unreadable(
                store, file, frame_id, str(error), start_s=end_s, **facts()
            )
            first = first or rest
        store.forget(f"listening {recording}")
        finish_file(store, file, first or 0)

    def _listen_again(self, frame: sqlite3.Row) -> Iterator[int]:
        store = self._store
        waiting = {
            row["start_s"]: row["n"]
            for row in store.rows("SELECT * FROM frames WHERE burst = ? AND embed", frame["burst"])
        }
        with contextlib.suppress(OSError, UnreadableError):
            for start_s, _, vector in self._ear.embed(file_of(frame, self._folders)):
                if n := waiting.pop(start_s, None):
                    save_vector(store, n, frame["camera"], None, vector)
                    yield n
        for n in waiting.values():
            store.write("UPDATE frames SET embed = 0 WHERE n = ?", n)
            if clip := store.value("SELECT data FROM keepsakes WHERE n = ?", n):
                with NamedTemporaryFile(suffix=".ogg") as file:
                    Path(file.name).write_bytes(clip)
                    segment = next(iter(self._ear.embed(Path(file.name))))
                save_vector(store, n, frame["camera"], None, segment.vector)
                yield n
