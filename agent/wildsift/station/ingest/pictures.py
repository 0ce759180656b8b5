"""From a picture's file to its vector: one look as it arrives, its cues once its burst is over."""

import hashlib
import os
import sqlite3
from collections.abc import Mapping

from wildsift.core.bursts import MAX_FRAMES, group_bursts
from wildsift.core.errors import UnreadableError
from wildsift.media.picture.decode import read_picture
from wildsift.media.picture.embedder import PictureEmbedder
from wildsift.media.picture.features import FrameFeatures
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store
from wildsift.station.ingest.background import BackgroundHistory
from wildsift.station.ingest.frames import (
    add_frame,
    add_unreadable,
    file_of,
    finish_file,
    meet_again,
)
from wildsift.station.ingest.intake import QUIET_S, Intake
from wildsift.station.settings import StationSettings

WAITING = "waits for its burst"


class Pictures:
    def __init__(
        self,
        store: Store,
        settings: StationSettings,
        folders: Mapping[int, Folder],
        intake: Intake,
        eye: PictureEmbedder,
    ) -> None:
        self._store = store
        self._settings = settings
        self._folders = folders
        self._intake = intake
        self._eye = eye
        self._scenes = BackgroundHistory(store, settings.method)

    def take(self) -> list[int] | None:
        """Close the bursts that are complete, or else look at one picture. None when idle."""
        if described := self._close_bursts():
            return described
        if frame := self._store.row(
            "SELECT * FROM frames INDEXED BY frames_embed WHERE embed AND medium = 'picture'"
            " ORDER BY seconds LIMIT 1"
        ):
            self._look_again(frame)
        elif ready := self._intake.next_ready("picture"):
            try:
                self._take_file(*ready)
            except OSError as error:
                self._intake.postpone(ready[1], error)
        else:
            return None
        return []

    def _close_bursts(self) -> list[int]:
        store, gap = self._store, self._settings.burst_seconds
        described = []
        for burst, camera, first, last in store.rows(
            "SELECT burst, open_bursts.camera, min(seconds) AS first, max(seconds)"
            " FROM open_bursts LEFT JOIN frames USING (burst) WHERE due <= ?"
            " GROUP BY burst HAVING NOT coalesce(max(embed), 0) ORDER BY first",
            store.clock(),
        ):
            # With a stuck clock every waiting file is near, and none belongs.
            waiting = first is not None and store.value(
                "SELECT count(*) FROM (SELECT 1 FROM files INDEXED BY files_waiting WHERE due IS"
                " NOT NULL AND seconds BETWEEN ? AND ? AND camera = ? LIMIT ?)",
                *(first - gap, last + gap, camera, MAX_FRAMES + 1),
            )
            if not 0 < waiting <= MAX_FRAMES:
                described += self._scenes.describe(burst, camera)
                store.write("DELETE FROM open_bursts WHERE burst = ?", burst)
                store.unsettle(burst)
        return described

    def _take_file(self, folder: Folder, file: sqlite3.Row) -> None:
        store, path = self._store, folder.path / os.fsdecode(file["path"])
        try:
            data, refusal = read_picture(path), None
        except UnreadableError as error:  # Too large to read, so its name stands for it.
            data, refusal = repr((bytes(path), file["size"], file["mtime"])).encode(), error
        if not self._intake.unchanged(folder, file):
            return
        frame_id = hashlib.sha256(data).hexdigest()
        if known := store.row("SELECT * FROM frames WHERE id = ?", frame_id):
            meet_again(store, known, file)
            return
        seen = refusal or self._look(data)
        if isinstance(seen, FrameFeatures):
            facts = {key: getattr(seen, key) for key in ("light", "width", "height", "flaw")}
            n = add_frame(store, file, frame_id, medium="picture", reason=WAITING, **facts)
            self._scenes.add(n, file["camera"], seen)
        else:
            n = add_unreadable(store, file, frame_id, str(seen), medium="picture")
        finish_file(store, file, n)
        self._join_burst(file["camera"], file["seconds"], n)

    def _look(self, data: bytes) -> FrameFeatures | Exception:
        try:
            return self._eye.embed(data)
        except Exception as error:  # Whatever a decoder makes of a bad file, the frame is kept.
            return error

    def _look_again(self, frame: sqlite3.Row) -> None:
        store = self._store
        store.write("UPDATE frames SET embed = 0 WHERE n = ?", frame["n"])
        data = read_frame(frame, self._folders) or store.value(
            "SELECT data FROM keepsakes WHERE n = ?", frame["n"]
        )
        if data and isinstance(seen := self._look(data), FrameFeatures):
            self._scenes.add(frame["n"], frame["camera"], seen)
        # The burst was over long ago, so it waits only for its other frames to be looked at.
        store.write("REPLACE INTO open_bursts VALUES (?, ?, 0)", frame["burst"], frame["camera"])

    def _join_burst(self, camera: str, seconds: float, new: int) -> None:
        """Group a new frame with its neighbours in time, whenever those came."""
        store, gap = self._store, self._settings.burst_seconds
        frames = store.rows(
            "SELECT n, seconds, burst FROM frames WHERE burst = ? OR burst IN (SELECT burst FROM"
            " frames WHERE camera = ? AND seconds BETWEEN ? AND ? LIMIT ?) ORDER BY n",
            *(new, camera, seconds - gap, seconds + gap, 10 * MAX_FRAMES),
        )
        changed = {new}
        for members in group_bursts([frame["seconds"] for frame in frames], gap):
            burst = frames[min(members)]["n"]
            for frame in (frames[index] for index in members if frames[index]["burst"] != burst):
                store.write("UPDATE frames SET burst = ? WHERE n = ?", burst, frame["n"])
                changed |= {burst, frame["burst"]}
        self._open(changed, camera)

    def _open(self, bursts: set[int], camera: str) -> None:
        """These wait for more frames. The camera has moved on from its other bursts."""
        store = self._store
        due = store.clock() + self._settings.burst_seconds + 2 * QUIET_S["picture"]
        store.write("UPDATE open_bursts SET due = 0 WHERE camera = ?", camera)
        store.db.executemany(
            "REPLACE INTO open_bursts VALUES (?, ?, ?)", ((burst, camera, due) for burst in bursts)
        )


def read_frame(frame: sqlite3.Row, folders: Mapping[int, Folder]) -> bytes | None:
    """The frame's original, unless its file is out of reach or holds something else by now."""
    try:
        data = read_picture(file_of(frame, folders))
    except (OSError, UnreadableError):
        return None
    return data if hashlib.sha256(data).hexdigest() == frame["id"] else None
