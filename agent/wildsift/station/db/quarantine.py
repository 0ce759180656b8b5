"""Which frames are due to move or to be deleted, and which a person has asked to keep."""

import contextlib
import json
from array import array
from collections.abc import Collection, Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple, Protocol

from wildsift.station.db.frames import Frame
from wildsift.station.db.schema import FILE, MIGRATIONS
from wildsift.station.db.store import Store
from wildsift.system.database import read_database

# A label may quarantine a frame, but it deletes none: the model and the cues must agree with it,
# and a second question about it must have had its answer. One doubtful frame spares its burst.
_DOUBTFUL_MATES = """
    SELECT 1 FROM frames AS mate INDEXED BY frames_burst WHERE mate.burst = frames.burst
    AND mate.verdict = 'empty' AND mate.place != 'deleted'
    AND (NOT mate.plainly_empty OR mate.score > 0 OR EXISTS (
        SELECT 1 FROM questions JOIN labels ON frame = mate.id
        WHERE questions.n = mate.n AND recheck >= coalesce(revision, 0)))
"""
# Of frames quarantined by time ?1, on the word of the models ?2, from the cameras ?3 or any.
_DELETABLE = f"""
    place = 'quarantine' AND verdict = 'empty' AND NOT moving AND quarantined_at <= ?1
    AND model IN (SELECT value FROM json_each(?2))
    AND (?3 IS NULL OR camera IN (SELECT value FROM json_each(?3)))
    AND burst NOT IN unsettled AND burst NOT IN (SELECT burst FROM open_bursts)
    AND NOT EXISTS (SELECT 1 FROM frames WHERE embed AND start_s IS NULL)
    AND (id NOT IN (SELECT frame FROM labels) OR n IN (SELECT n FROM keepsakes))
    AND NOT EXISTS ({_DOUBTFUL_MATES})
"""


def due_to_move(
    store: Store,
    folders: Collection[int],
    discarding: Collection[int],
    stuck: Collection[int],
    jammed: Collection[str],
    most: int,
) -> list[Frame]:
    """Unfinished moves first, then returns, then discards from the folders `discarding`.

    `stuck` frames are passed over, and so are those whose camera and verdict are `jammed`.
    """
    wanted = ["moving AND place != 'deleted'", "place = 'quarantine' AND verdict = 'keep'"]
    if discarding:
        wanted.append(
            f"place = 'folder' AND verdict = 'empty' AND +folder IN ({_listed(discarding)})"
            " AND NOT embed AND burst NOT IN (SELECT burst FROM open_bursts)"
        )
    for condition in wanted:
        if frames := store.rows(
            f"SELECT * FROM frames WHERE {condition} AND folder IN ({_listed(folders)})"
            " AND n NOT IN (SELECT value FROM json_each(?))"
            " AND camera || verdict NOT IN (SELECT value FROM json_each(?))"
            " AND (verdict != 'empty' OR burst NOT IN unsettled) LIMIT ?",
            *(json.dumps(stuck), json.dumps(jammed), most),
        ):
            return frames
    return []


def lost_outside(store: Store) -> Iterator[Frame]:
    """Frames that went missing from a quarantine outside their folder."""
    query = "SELECT * FROM frames WHERE place = 'gone' AND substr(shelf, 1, 1) = ?"
    return store.db.execute(query, (b"/",))


def half_deleted(store: Store) -> list[Frame]:
    query = "SELECT * FROM frames INDEXED BY frames_moving WHERE moving AND place = 'deleted'"
    return store.rows(query)


def deletable(
    store: Store,
    folders: Collection[int],
    models: Collection[str],
    until: float,
    cameras: Collection[str] | None = None,
) -> Iterator[Frame]:
    """Most surely empty first. Each is checked again at its turn, as much may change till then."""
    due = f"{_DELETABLE} AND +folder IN ({_listed(folders)})"
    values = until, json.dumps(list(models)), cameras and json.dumps(list(cameras))
    ranked = store.db.execute(f"SELECT n FROM frames WHERE {due} ORDER BY p_animal, score", values)
    for n in array("q", (n for (n,) in ranked)):
        yield from store.rows(f"SELECT * FROM frames WHERE {due} AND n = ?4", *values, n)


def restart_grace(store: Store) -> None:
    store.write("UPDATE frames SET quarantined_at = ? WHERE shelf IS NOT NULL", store.clock())


def note_flaw(store: Store, frame: Frame, flaw: str) -> None:
    store.write("UPDATE frames SET flaw = ? WHERE n = ?", flaw, frame.n)
    store.unsettle(frame.burst)


def forget_file(store: Store, frame: Frame) -> None:
    store.write("DELETE FROM files WHERE frame = ? AND path = ?", frame.n, frame.path)


def want(store: Store, frame_id: str) -> None:
    """Pin a frame as soon as it is taken in."""
    store.write("INSERT OR IGNORE INTO wanted VALUES (?)", frame_id)


def recent_growth(store: Store, folders: Collection[int], latest: int) -> tuple[float, float]:
    """The bytes that these folders have of the latest frames, and when the first of them came."""
    size, since = store.row(
        "SELECT total(size), coalesce(min(seen), 0) FROM (SELECT size, seen, folder FROM frames"
        f" ORDER BY n DESC LIMIT ?) WHERE folder IN ({_listed(folders)})",
        latest,
    )
    return size, since


class QuarantinedFrame(Protocol):
    n: int
    id: str
    burst: int
    camera: str
    root: bytes
    path: bytes
    taken: str


class Contents(NamedTuple):
    """The quarantine as `wildsift restore` sees it, beside a running station."""

    frames: list[QuarantinedFrame]
    cameras: list[str]
    folders: list[bytes]
    known_tags: set[str]  # Also of frames on their way in or out.


def read_contents(state: Path, since: date | None = None, until: date | None = None) -> Contents:
    with contextlib.closing(read_database(state / FILE, MIGRATIONS)) as db:
        frames = db.execute(
            "SELECT n, frames.id, burst, camera, frames.path, folders.path AS root, taken"
            " FROM frames JOIN folders ON folder = folders.id WHERE place = 'quarantine'"
            " AND substr(taken, 1, 10) BETWEEN ? AND ? ORDER BY camera, seconds",
            (str(since or date.min), str(until or date.max)),
        )
        tags = db.execute(
            "SELECT substr(id, 1, 12) FROM frames WHERE place = 'quarantine' OR moving"
        )
        return Contents(
            frames.fetchall(),
            [name for (name,) in db.execute("SELECT name FROM cameras ORDER BY name")],
            [path for (path,) in db.execute("SELECT DISTINCT path FROM folders")],
            {tag for (tag,) in tags},
        )


def read_count(state: Path, bursts: Collection[int], place: str) -> int:
    query = f"SELECT count(*) FROM frames WHERE burst IN ({_listed(bursts)}) AND place = ?"
    with contextlib.closing(read_database(state / FILE, MIGRATIONS)) as db:
        return int(db.execute(query, (place,)).fetchone()[0])


def _listed(numbers: Collection[int]) -> str:
    return ",".join(map(str, numbers))
