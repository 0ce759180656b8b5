"""What the detectors saw in frames, and which frames are withheld for it."""

import json
from collections.abc import Iterable, Sequence

from wildsift.core.boxes import Box
from wildsift.core.people import ADJOINING_S, NEAREST, VISIT_GAP_S, Checked, Span
from wildsift.core.terms import Detected
from wildsift.station.db.frames import Frame
from wildsift.station.db.records import WITH_LABELS, LabelledFrame
from wildsift.station.db.store import Store

_SLACK_S = 0.5  # Between segments that follow each other.


def detections(frame: Frame) -> list[list[Box]]:
    return [[Box(*box) for box in picture] for picture in json.loads(frame.checked or "[]")]


def save_detections(store: Store, n: int, found: Sequence[Sequence[Box]]) -> None:
    store.write("UPDATE frames SET checked = ? WHERE n = ?", json.dumps(found), n)
    store.write("INSERT OR IGNORE INTO unscreened SELECT burst FROM frames WHERE n = ?", n)


def save_foreground(store: Store, frame: Frame, foreground: Sequence[Box]) -> None:
    store.write(
        "UPDATE frames SET foreground = ?1, unreported = 1 WHERE n = ?2 AND foreground IS NOT ?1",
        *(json.dumps(foreground) if foreground else None, frame.n),
    )


def mark(store: Store, n: int, detected: Detected | None, withheld: bool) -> None:
    update = "UPDATE frames SET detected = ?, withheld = ?, unreported = 1 WHERE n = ?"
    store.write(update, detected, withheld, n)


def next_unscreened(store: Store) -> int | None:
    """The newest such burst."""
    burst: int | None = store.value("SELECT max(burst) FROM unscreened")
    return burst


def set_screened(store: Store, burst: int) -> None:
    store.write("DELETE FROM unscreened WHERE burst = ?", burst)


def screen_again(store: Store, bursts: Iterable[int]) -> None:
    store.db.executemany("INSERT OR IGNORE INTO unscreened VALUES (?)", ((one,) for one in bursts))


def with_foreground(store: Store) -> list[int]:
    rows = store.rows("SELECT DISTINCT burst FROM frames WHERE foreground NOTNULL")
    return [row.burst for row in rows]


def pictures_of(store: Store, burst: int) -> list[LabelledFrame]:
    return store.rows(f"{WITH_LABELS} WHERE burst = ? AND start_s IS NULL ORDER BY n", burst)


def scene_of(store: Store, frame: Frame) -> list[Frame]:
    """Checked frames of other bursts: those next to it, and those of the nearest other visits."""
    query = (
        "SELECT * FROM frames INDEXED BY frames_checked WHERE checked NOTNULL AND camera = ?"
        " AND light = ? AND burst != ? AND seconds {} ? ORDER BY seconds {} LIMIT ?"
    )
    found = {
        row.n: row
        for gap in (0, VISIT_GAP_S)
        for side, time in ((("<=", "DESC"), frame.seconds - gap), ((">", ""), frame.seconds + gap))
        for row in store.rows(
            query.format(*side), frame.camera, frame.light, frame.burst, time, NEAREST
        )
    }
    return list(found.values())


def as_checked(frames: Iterable[Frame]) -> list[Checked]:
    return [Checked(one.burst, one.seconds, boxes) for one in frames for boxes in detections(one)]


def adjoining_frames(store: Store, camera: str, span: Span, most: int = -1) -> list[Frame]:
    """The nearest on each side of a burst. A file's own time may be that of a copy."""
    query = (
        "SELECT * FROM frames INDEXED BY frames_time WHERE camera = ?1 AND {}"
        " AND time_source IS NOT 'file' ORDER BY seconds {} LIMIT ?4"
    )
    before = query.format("seconds < ?2 AND seconds >= ?2 - ?3", "DESC")
    after = query.format("seconds > ?2 AND seconds <= ?2 + ?3", "")
    return [
        *store.rows(before, camera, span[0], ADJOINING_S, most),
        *store.rows(after, camera, span[1], ADJOINING_S, most),
    ]


def foreground_between(store: Store, camera: str, start: float, end: float) -> list[int]:
    """The bursts with a foreground at a true capture time in this span."""
    rows = store.rows(
        "SELECT DISTINCT burst FROM frames INDEXED BY frames_foreground WHERE foreground NOTNULL"
        " AND camera = ? AND seconds BETWEEN ? AND ? AND time_source IS NOT 'file'",
        *(camera, start, end),
    )
    return [row.burst for row in rows]


def touching(store: Store, segment: Frame) -> list[LabelledFrame]:
    """A segment of a recording, with the one before it and the one after."""
    return store.rows(
        f"{WITH_LABELS} WHERE burst = ?1 AND end_s >= ?2 - ?4 AND start_s <= ?3 + ?4",
        *(segment.burst, segment.start_s, segment.end_s, _SLACK_S),
    )


def with_speech(store: Store, recording: int) -> list[Frame]:
    return store.rows("SELECT * FROM frames WHERE burst = ? AND checked != '[[]]'", recording)


def recall_unchecked_media(store: Store) -> None:
    """Take all pictures and clips out of the outbox, and have them pass the gate anew."""
    for kind, original in (("media", False), ("original", True)):
        store.write(
            "REPLACE INTO transfers SELECT DISTINCT n, ?2, 0 FROM outbox JOIN frames"
            " ON frames.id = substr(subject, length(?1) + 2, 64) WHERE subject LIKE ?1 || '/%'",
            *(kind, original),
        )
        store.write("DELETE FROM outbox WHERE subject LIKE ? || '/%'", kind)
