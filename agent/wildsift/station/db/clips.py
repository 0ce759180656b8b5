"""Clips: what is known of each, and its samples' features while its burst is open."""

from collections.abc import Mapping
from typing import Protocol

from wildsift.core.clips import Clip
from wildsift.core.terms import Light
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store


class WaitingClip(Protocol):
    n: int
    light: Light
    clip: str


def add_samples(store: Store, n: int, features: Mapping[float, bytes]) -> None:
    store.write("DELETE FROM clip_samples WHERE n = ?", n)
    for at_s, sight in features.items():
        store.write("INSERT INTO clip_samples VALUES (?, ?, ?)", n, at_s, sight)


def waiting(store: Store, burst: int) -> list[WaitingClip]:
    """The burst's clips that have yet to be described, in time order."""
    return store.rows(
        "SELECT n, light, clip FROM frames WHERE burst = ? AND n IN (SELECT n FROM clip_samples)"
        " ORDER BY seconds, path",
        burst,
    )


def take_samples(store: Store, n: int) -> dict[float, bytes]:
    """By their seconds, in time order. Describe the clip in the same transaction."""
    rows = store.rows("SELECT at_s, sight FROM clip_samples WHERE n = ? ORDER BY at_s", n)
    store.write("DELETE FROM clip_samples WHERE n = ?", n)
    return dict(map(tuple, rows))


def save(store: Store, n: int, clip: Clip) -> None:
    store.write("UPDATE frames SET clip = ?, unreported = 1 WHERE n = ?", clip.model_dump_json(), n)


def quarantined_from(store: Store, folder: int, path: bytes, since: float) -> Frame | None:
    """The frame that came under this name since that time, and is in quarantine already."""
    frame: Frame | None = store.row(
        "SELECT * FROM frames INDEXED BY frames_path WHERE path = ? AND folder = ? AND seen >= ?"
        " AND place = 'quarantine' ORDER BY n DESC",
        *(path, folder, since),
    )
    return frame
