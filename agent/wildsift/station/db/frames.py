"""The table `frames`: one row a picture, or a segment of a recording."""

from typing import Protocol

from wildsift.core.terms import Light, Medium, Place, Verdict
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
    seen: float
    burst: int
    size: int
    width: int
    height: int
    start_s: float | None
    end_s: float | None
    flaw: str | None
    focus: str | None
    model: str | None
    score: float | None
    p_animal: float | None
    looks_empty: bool
    opinion: str
    detections: str | None
    pinned: bool
    verdict: Verdict
    reason: str
    place: Place
    shelf: bytes | None
    moving: bool
    quarantined_at: float | None


def numbered(store: Store, n: int) -> Frame:
    frame: Frame = store.row("SELECT * FROM frames WHERE n = ?", n)
    return frame


def find(store: Store, frame_id: str) -> Frame | None:
    """By its id, or the start of that."""
    query = "SELECT * FROM frames WHERE id BETWEEN ?1 AND ?1 || 'g'"
    frame: Frame | None = store.row(query, frame_id)
    return frame


def of_burst(store: Store, burst: int) -> list[Frame]:
    return store.rows("SELECT * FROM frames WHERE burst = ? ORDER BY n", burst)


def add(store: Store, file: File, frame_id: str, **columns: object) -> int:
    """Add a frame of this file, in a burst of its own unless `columns` name one."""
    shared = ("folder", "path", "camera", "taken", "seconds", "size")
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


def remove_draft(store: Store, frame: Frame) -> None:
    """Remove the frames of a half-written file, but for those that were asked or labelled."""
    drafts = (
        "SELECT n FROM frames WHERE (n = ? OR (burst = ? AND start_s IS NOT NULL))"
        " AND id NOT IN (SELECT frame FROM labels) AND n NOT IN (SELECT n FROM questions)"
    )
    for table in ("scenes", "vectors", "transfers", "frames"):
        store.write(f"DELETE FROM {table} WHERE n IN ({drafts})", frame.n, frame.burst)
