"""The table `frames`: one row a picture, or a segment of a recording."""

from typing import Protocol

from wildsift.core.terms import Light, Medium, Place, Verdict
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
