"""The table `frames`: one row a picture, or a segment of a recording."""

import json
from typing import Protocol

from wildsift.core.boxes import Box
from wildsift.core.terms import Detected, Light, Medium, Place, TimeSource, Verdict
from wildsift.station.db.files import File
from wildsift.station.db.store import Store


class Frame(Protocol):
    """The schema explains each column."""

    n: int
    id: str
    folder: int
    path: bytes
    camera: str
    medium: Medium
    light: Light | None
    taken: str
    seconds: float
    time_source: TimeSource | None
    pixels: int | None
    content: str | None
    seen: float
    burst: int
    size: int
    width: int
    height: int
    start_s: float | None
    end_s: float | None
    clip: str | None
    flaw: str | None
    boxes: str | None
    model: str | None
    score: float | None
    p_animal: float | None
    looks_empty: bool
    opinion: str
    detections: str | None
    checked: str | None
    foreground: str | None
    detected: Detected | None
    withheld: bool
    pinned: bool
    verdict: Verdict
    reason: str
    place: Place
    shelf: bytes | None
    moving: bool
    quarantined_at: float | None


def foreground_of(frame: Frame) -> list[Box]:
    """The people and new vehicles that the detector saw."""
    return [Box(*box) for box in json.loads(frame.foreground or "[]")]


def boxes_of(frame: Frame) -> list[Box]:
    """Where an animal would be, the likeliest first, whether or not there is one."""
    return [Box(*box) for box in json.loads(frame.boxes or "[]")]


def numbered(store: Store, n: int) -> Frame:
    frame: Frame = store.row("SELECT * FROM frames WHERE n = ?", n)
    return frame


def find(store: Store, frame_id: str) -> Frame | None:
    """By its id, or the start of that."""
    query = "SELECT * FROM frames WHERE id BETWEEN ?1 AND ?1 || 'g'"
    frame: Frame | None = store.row(query, frame_id)
    return frame


def in_file(store: Store, content: str) -> Frame | None:
    """The frame that a file with this SHA-256 holds, be it as it came or with edited tags."""
    frame: Frame | None = store.row("SELECT * FROM frames WHERE id = ?1 OR content = ?1", content)
    return frame


def like(store: Store, file: File, pixels: int) -> list[Frame]:
    """Whole pictures with this file's name or time that may have its pixels, newest first."""
    away = "+place IN ('gone', 'quarantine') AND NOT moving AND width AND +folder = ?2"
    return store.rows(
        f"SELECT * FROM frames INDEXED BY frames_pixels WHERE pixels = ?1 AND {away}"
        " AND (path = ?3 OR (camera, taken) = (?4, ?5)) UNION ALL"
        f" SELECT * FROM frames INDEXED BY frames_path WHERE path = ?3 AND {away}"
        " AND pixels IS NULL ORDER BY n DESC",
        *(pixels, file.folder, file.path, file.camera, file.taken),
    )


def retag(store: Store, frame: Frame, file: File, content: str, pixels: int | None) -> None:
    """Its file has other tags now, which may have corrected its time."""
    timed = frame if file.time_source == "file" else file
    store.write(
        "UPDATE frames SET content = nullif(?, id), pixels = ?, size = ?, unreported = 1,"
        " taken = ?, seconds = ?, time_source = ? WHERE n = ?",
        *(content, pixels, file.size, timed.taken, timed.seconds, timed.time_source, frame.n),
    )
    store.unsettle(frame.burst)


def of_burst(store: Store, burst: int) -> list[Frame]:
    return store.rows("SELECT * FROM frames WHERE burst = ? ORDER BY n", burst)


def add(store: Store, file: File, frame_id: str, **columns: object) -> int:
    """Add a frame of this file, in a burst of its own unless `columns` name one."""
    shared = ("folder", "path", "camera", "taken", "seconds", "time_source", "size")
    row = {key: getattr(file, key) for key in shared} | {"id": frame_id, "seen": store.clock()}
    row |= columns
    marks = ", ".join("?" * len(row))
    added = store.write(f"INSERT INTO frames ({', '.join(row)}) VALUES ({marks})", *row.values())
    store.write("UPDATE frames SET burst = n WHERE n = ? AND burst IS NULL", added.lastrowid)
    store.write("UPDATE cameras SET seen = ? WHERE name = ?", row["seen"], file.camera)
    return added.lastrowid or 0


def at_home(store: Store, n: int, folder: int, path: bytes) -> Frame | None:
    """Frame `n`, if this is its file and the station is not moving it."""
    frame: Frame | None = store.row(
        "SELECT * FROM frames WHERE n = ? AND folder = ? AND path = ?"
        " AND place = 'folder' AND NOT moving",
        *(n, folder, path),
    )
    return frame


def latest_with_files(store: Store, folder: int, count: int) -> list[Frame]:
    return store.rows(
        "SELECT * FROM frames WHERE +folder = ? AND size > 0"
        " AND +place IN ('folder', 'quarantine') ORDER BY n DESC LIMIT ?",
        *(folder, count),
    )


def latest_of_camera(store: Store, camera: str, count: int) -> list[Frame]:
    """Of those last seen in the watched folder. Any that have since gone come last."""
    return store.rows(
        "SELECT * FROM frames WHERE camera = ? AND size > 0 AND place != 'deleted'"
        " AND substr(shelf, 1, 1) IS NOT CAST('/' AS BLOB)"
        " ORDER BY place = 'gone', n DESC LIMIT ?",
        *(camera, count),
    )


def remove_draft(store: Store, frame: Frame) -> None:
    """Remove the frames of a half-written file, but for those that were asked or labelled."""
    drafts = (
        "SELECT n FROM frames WHERE (n = ? OR (burst = ? AND start_s IS NOT NULL))"
        " AND id NOT IN (SELECT frame FROM labels) AND n NOT IN (SELECT n FROM questions)"
    )
    for table in ("clip_samples", "scenes", "vectors", "transfers", "frames"):
        store.write(f"DELETE FROM {table} WHERE n IN ({drafts})", frame.n, frame.burst)
