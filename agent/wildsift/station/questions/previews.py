"""What a person gets to see or hear of a frame."""

import json
import sqlite3
from collections.abc import Mapping

from wildsift.core.errors import UnreadableError
from wildsift.media.picture.preview import preview, question_pictures
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store
from wildsift.station.ingest.frames import DRAFT_S, file_of
from wildsift.station.ingest.pictures import read_frame

_LOOK_BACK = 30


class Previews:
    """Each method gives parts by name, and none if the file is out of reach."""

    def __init__(self, store: Store, folders: Mapping[int, Folder]) -> None:
        self._store = store
        self._folders = folders
        self._state: object = None
        self._unsaved: list[sqlite3.Row] = []

    def for_question(self, frame: sqlite3.Row) -> tuple[dict[str, bytes], str | None]:
        """The parts, and the id of the frame that the comparison shows."""
        if frame["flaw"] and self._store.clock() < frame["seen"] + DRAFT_S:
            return {}, None
        if frame["medium"] == "sound" or not (data := read_frame(frame, self._folders)):
            return self.brief(frame), None
        other = self._comparison(frame)
        other_data = read_frame(other, self._folders) if other else None
        focus = json.loads(frame["focus"] or "null")
        try:
            parts = question_pictures(data, focus and tuple(focus), other_data)
        except UnreadableError:
            return {}, None
        self._keep(frame, parts)
        return parts, other["id"] if other and "comparison" in parts else None

    def brief(self, frame: sqlite3.Row) -> dict[str, bytes]:
        """A preview, with its clip for sound."""
        try:
            if frame["medium"] == "sound":
                return self._hear(frame)
            if data := read_frame(frame, self._folders):
                return {"preview": preview(data)}
        except (OSError, UnreadableError):
            pass
        keepsake = self._store.value("SELECT data FROM keepsakes WHERE n = ?", frame["n"])
        return {_keepsake_part(frame): keepsake} if keepsake else {}

    def save_preview(self) -> bool:
        """Save enough of a labelled frame to embed it once its file is gone. False if all are."""
        store = self._store
        state = [store.value(f"SELECT max(rowid) FROM {table}") for table in ("labels", "frames")]
        if state != self._state:
            self._state = state
            self._unsaved = store.rows(
                "SELECT n FROM labels CROSS JOIN frames ON id = frame"
                " WHERE place IN ('folder', 'quarantine') AND n NOT IN (SELECT n FROM keepsakes)"
            )
        if not self._unsaved:
            return False
        for frame in store.rows("SELECT * FROM frames WHERE n = ?", self._unsaved.pop()["n"]):
            self._keep(frame, self.brief(frame))
        return True

    def _keep(self, frame: sqlite3.Row, parts: dict[str, bytes]) -> None:
        if data := parts.get(_keepsake_part(frame)):
            self._store.write("REPLACE INTO keepsakes VALUES (?, ?)", frame["n"], data)

    def _hear(self, frame: sqlite3.Row) -> dict[str, bytes]:
        from wildsift.media.sound.clip import clip  # A picture station spares itself the memory.

        if frame["end_s"] is None:
            raise UnreadableError(frame["flaw"])
        return clip(file_of(frame, self._folders), frame["start_s"], frame["end_s"])

    def _comparison(self, frame: sqlite3.Row) -> sqlite3.Row | None:
        """The emptiest other frame of the burst, else of the frames before. Never a person."""
        return self._store.row(
            "SELECT * FROM frames WHERE (burst = ?1 OR n IN (SELECT n FROM frames WHERE camera = ?2"
            " AND seconds < ?3 ORDER BY seconds DESC LIMIT ?4)) AND n != ?5 AND light = ?6"
            " AND score IS NOT NULL AND flaw IS NULL AND place IN ('folder', 'quarantine')"
            " AND burst NOT IN (SELECT burst FROM labels JOIN frames ON id = frame"
            " WHERE label = 'person') ORDER BY burst != ?1, score LIMIT 1",
            *(frame["burst"], frame["camera"], frame["seconds"], _LOOK_BACK),
            *(frame["n"], frame["light"]),
        )


def _keepsake_part(frame: sqlite3.Row) -> str:
    return "clip" if frame["medium"] == "sound" else "preview"
