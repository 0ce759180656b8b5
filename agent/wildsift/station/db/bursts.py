"""Bursts: which frames belong together, and which bursts wait for more frames or for verdicts."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from wildsift.core.terms import Label, Medium, Verdict
from wildsift.mqtt.reasons import is_news
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store

RESTORED = "restored by a person"


class Member(Frame, Protocol):
    """A frame with what people have said, or been asked, of it."""

    label: Label | None
    asked: bool
    named: bool  # A person was shown it, and named its visit.


class Neighbour(NamedTuple):
    n: int
    seconds: float
    burst: int


def around(store: Store, camera: str, seconds: float, gap: float, limit: int) -> list[Neighbour]:
    """The bursts of the frames within `gap` of a time: of the nearest `limit` on each side.

    A frame that has only its file's time is nobody's neighbour.
    """
    side = (
        "SELECT * FROM (SELECT burst FROM frames WHERE camera = ?1 AND seconds BETWEEN {} AND"
        " time_source IS NOT 'file' ORDER BY seconds {} LIMIT ?4)"
    )
    before, after = side.format("?2 - ?3 AND ?2", "DESC"), side.format("?2 AND ?2 + ?3", "ASC")
    rows = store.rows(
        f"SELECT n, seconds, burst FROM frames WHERE burst IN ({before} UNION {after}) ORDER BY n",
        *(camera, seconds, gap, limit),
    )
    return list(map(Neighbour._make, rows))


def join(store: Store, n: int, burst: int) -> None:
    store.write("UPDATE frames SET burst = ? WHERE n = ?", burst, n)


def keep_open(store: Store, burst: int, camera: str, until: float) -> None:
    store.write("REPLACE INTO open_bursts VALUES (?, ?, ?)", burst, camera, until)


def make_due(store: Store, camera: str) -> None:
    store.write("UPDATE open_bursts SET due = 0 WHERE camera = ?", camera)


def due(store: Store) -> list[tuple[int, str, float | None, float]]:
    """Open bursts whose wait is over, with their camera and their first and last frame's time."""
    return store.rows(
        "SELECT burst, open_bursts.camera, min(seconds) AS first, max(seconds)"
        " FROM open_bursts LEFT JOIN frames USING (burst) WHERE due <= ?"
        " GROUP BY burst HAVING NOT coalesce(max(embed), 0) ORDER BY first",
        store.clock(),
    )


def close(store: Store, burst: int) -> None:
    store.write("DELETE FROM open_bursts WHERE burst = ?", burst)
    store.unsettle(burst)


def unsettle_all(store: Store) -> None:
    store.write("INSERT OR IGNORE INTO unsettled SELECT burst FROM frames")


def take_unsettled(store: Store, count: int) -> list[int]:
    """Newest first. Give them their verdicts in the same transaction."""
    rows = store.rows("SELECT burst FROM unsettled ORDER BY burst DESC LIMIT ?", count)
    if rows:
        store.write("DELETE FROM unsettled WHERE burst >= ?", rows[-1].burst)
    return [burst for (burst,) in rows]


def members(store: Store, burst: int, media: Collection[Medium]) -> list[Member]:
    return store.rows(
        "SELECT frames.*, label, EXISTS (SELECT 1 FROM questions WHERE questions.n = frames.n"
        " AND open) AS asked, id IN (SELECT frame FROM namings WHERE named) AS named"
        " FROM frames LEFT JOIN labels ON frame = id"
        f" WHERE burst = ? AND medium IN ({','.join('?' * len(media))})",
        *(burst, *media),
    )


def set_verdict(store: Store, n: int, verdict: Verdict, reason: str) -> None:
    news = is_news(store.value("SELECT reason FROM frames WHERE n = ?", n), reason)
    update = "UPDATE frames SET verdict = ?, reason = ?, unreported = unreported OR ? WHERE n = ?"
    store.write(update, verdict, reason, news, n)


def pin_burst(store: Store, burst: int) -> None:
    """A person wants this burst: it comes back, and stays whatever the model learns."""
    store.write("UPDATE frames SET pinned = 1 WHERE burst = ?", burst)
    store.write(
        "UPDATE frames SET verdict = 'keep', reason = ? WHERE burst = ? AND verdict = 'empty'"
        " AND place != 'deleted'",
        RESTORED,
        burst,
    )
