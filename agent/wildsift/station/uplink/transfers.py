"""Previews and originals that the hub has asked for, fed to the outbox a few at a time."""

import sqlite3
from collections.abc import Mapping

from wildsift.mqtt.messages import Chunk, Fetch, Media
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Rank, Store
from wildsift.station.ingest.pictures import read_frame
from wildsift.station.questions.previews import Previews
from wildsift.system.folders import readable

CHUNK_BYTES = 30_000
_WINDOW = 16


class Transfers:
    def __init__(self, store: Store, folders: Mapping[int, Folder], previews: Previews) -> None:
        self._store = store
        self._folders = folders
        self._previews = previews

    def request(self, fetch: Fetch) -> str | None:
        """Queue what the station has of it. If that is nothing, say why."""
        wanted = [
            frame["n"]
            for frame_id in fetch.frames
            for frame in self._store.rows("SELECT * FROM frames WHERE id = ?", frame_id)
            if self._has(frame, fetch.original)
        ]
        for n in wanted:
            self._store.write("INSERT OR IGNORE INTO transfers VALUES (?, ?, 0)", n, fetch.original)
        return None if wanted else "The station does not have that picture."

    def feed(self) -> bool:
        """False if nothing waits, or the hub has yet to acknowledge earlier pieces."""
        store = self._store
        frame = store.row(
            "SELECT frames.*, original, sent FROM transfers JOIN frames USING (n)"
            " ORDER BY original, transfers.rowid LIMIT 1"
        )
        if not frame:
            return False
        rank = Rank.ORIGINAL if frame["original"] else Rank.PREVIEW
        if store.value("SELECT count(*) FROM outbox WHERE rank = ?", rank) > _WINDOW // 2:
            return False
        messages = self._chunks(frame) if frame["original"] else self._preview_parts(frame)
        for message in messages:
            store.post(message, rank)
        if not messages:
            store.record_problem(f"Cannot send {readable(frame['path'])}: it is out of reach.")
        sent = frame["sent"] + len(messages) * CHUNK_BYTES
        key = frame["n"], frame["original"]
        if frame["original"] and messages and sent < frame["size"]:
            store.write("UPDATE transfers SET sent = ? WHERE n = ? AND original = ?", sent, *key)
        else:
            store.write("DELETE FROM transfers WHERE n = ? AND original = ?", *key)
        return True

    def _has(self, frame: sqlite3.Row, original: bool) -> bool:
        here = frame["place"] in ("folder", "quarantine")
        if original:
            return here and frame["medium"] == "picture"
        return here or bool(self._store.row("SELECT 1 FROM keepsakes WHERE n = ?", frame["n"]))

    def _preview_parts(self, frame: sqlite3.Row) -> list[Media | Chunk]:
        return [Media(frame["id"], *part) for part in self._previews.brief(frame).items()]

    def _chunks(self, frame: sqlite3.Row) -> list[Media | Chunk]:
        data = read_frame(frame, self._folders) or b""
        return [
            Chunk(frame["id"], offset, len(data), data[offset : offset + CHUNK_BYTES])
            for offset in range(frame["sent"], len(data), CHUNK_BYTES)[:_WINDOW]
        ]
