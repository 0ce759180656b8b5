"""What the hub has been told, what it has yet to hear, and what it has acknowledged."""

import json
import time
from collections.abc import Collection, Iterable

from wildsift.media.registry import MEDIA
from wildsift.mqtt.messages import ModelReport
from wildsift.station.db.records import WITH_LABELS, LabelledFrame
from wildsift.station.db.store import Rank, Store

_LISTED = "(SELECT value FROM json_each(?1))"
_ALWAYS = ", ".join(repr(name) for name, medium in MEDIA.items() if medium.reports_every_frame)
# A record that the hub has must stay true, also once its frame holds nothing any more.
_WORTH_REPORTING = (
    f"(medium IN ({_ALWAYS}) OR coalesce(detections, flaw, detected, acknowledged) NOT NULL"
    " OR withheld OR id IN (SELECT frame FROM labels))"
)
_UNREPORTED = f"frames WHERE unreported AND {_WORTH_REPORTING}"
_SETTLED = (
    "burst NOT IN (SELECT burst FROM open_bursts) AND burst NOT IN unsettled"
    " AND burst NOT IN (SELECT burst FROM visits_due)"
)
_LOST = 0  # In place of the hub's serial, until it has acknowledged the record again.


def next_version(store: Store) -> int:
    """From the calendar where it can, so that a station with a new database still wins."""
    version: int = max(store.recall("version", 0) + 1, int(time.time() * 1000))
    store.remember("version", version)
    return version


def waiting(store: Store, kind: str | Rank) -> int:
    """How many messages of this subject or rank the outbox holds."""
    column = "rank" if isinstance(kind, Rank) else "subject"
    return int(store.value(f"SELECT count(*) FROM outbox WHERE {column} = ?", kind))


def take_unreported(
    store: Store, flawed_until: float, most: int, only_decided: bool
) -> list[LabelledFrame]:
    """The newest changed frames whose burst has its verdicts. They now count as reported."""
    frames = store.rows(
        f"{WITH_LABELS} WHERE unreported AND (flaw IS NULL OR seen <= ?) AND {_SETTLED}"
        " AND (NOT ? OR pinned OR species NOT NULL OR id IN (SELECT frame FROM namings))"
        " ORDER BY n DESC LIMIT ?",
        *(flawed_until, only_decided, most),
    )
    mark_reported(store, frames)
    return frames


def worth_reporting(store: Store, frames: Collection[LabelledFrame]) -> list[LabelledFrame]:
    query = f"SELECT n FROM frames WHERE n IN {_LISTED} AND {_WORTH_REPORTING}"
    worth = {row.n for row in store.rows(query, json.dumps([frame.n for frame in frames]))}
    return [frame for frame in frames if frame.n in worth]


def newest_unreported(
    store: Store, seen_since: float, flawed_until: float, most: int
) -> list[LabelledFrame]:
    """Those of `take_unreported` that came in lately, and are worth a record."""
    newest = (
        f"SELECT n FROM {_UNREPORTED} AND (flaw IS NULL OR seen <= ?) AND {_SETTLED}"
        " ORDER BY n DESC LIMIT ?"
    )
    query = f"{WITH_LABELS} WHERE frames.n IN ({newest}) AND seen > ?"
    return store.rows(query, flawed_until, most, seen_since)


def mark_reported(store: Store, frames: Iterable[LabelledFrame]) -> None:
    store.db.executemany("UPDATE frames SET unreported = 0 WHERE n = ?", ((f.n,) for f in frames))


def any_unreported(store: Store) -> bool:
    return bool(store.row(f"SELECT 1 FROM {_UNREPORTED}"))


def unacknowledged(store: Store) -> tuple[int, float | None]:
    """How many records the hub lacks, and when the oldest of their frames came in."""
    count, seen = store.row(
        f"SELECT count(*), min(seen) FROM (SELECT n, seen FROM {_UNREPORTED}"
        " UNION SELECT n, seen FROM frames WHERE id IN (SELECT json_extract(value, '$.frame')"
        " FROM outbox, json_each(CAST(payload AS TEXT), '$.records') WHERE subject = 'records'))"
    )
    return count, seen


def report_again(store: Store, frame_ids: Collection[str]) -> None:
    store.write(f"UPDATE frames SET unreported = 1 WHERE id IN {_LISTED}", json.dumps(frame_ids))


def mark_lost(store: Store, since: int) -> None:
    """The hub no longer has the records that it acknowledged after this serial."""
    update = f"UPDATE frames SET acknowledged = {_LOST}, unreported = 1 WHERE acknowledged > ?"
    store.write(update, since)


def any_lost(store: Store) -> bool:
    return bool(store.row(f"SELECT 1 FROM frames WHERE acknowledged = {_LOST}"))


def stamp(store: Store, message_ids: Iterable[str], serial: int) -> None:
    """Note the hub's serial on all that these messages of the outbox carry."""
    ids = json.dumps(list(message_ids))
    store.write(
        "UPDATE frames SET acknowledged = ?2 WHERE id IN (SELECT json_extract(value, '$.frame')"
        " FROM outbox, json_each(CAST(payload AS TEXT), '$.records')"
        f" WHERE subject = 'records' AND outbox.id IN {_LISTED})",
        *(ids, serial),
    )
    store.write(  # The id of a question's picture is media/FRAME/PART.
        f"UPDATE questions SET acknowledged = ?2 WHERE open AND (id IN {_LISTED} OR n IN (SELECT"
        " n FROM frames WHERE id IN (SELECT substr(value, 7, 64) FROM json_each(?1))))",
        *(ids, serial),
    )
    if store.row(f"SELECT 1 FROM outbox WHERE subject = 'model' AND id IN {_LISTED}", ids):
        store.remember("model acknowledged", serial)


def save_model(store: Store, report: ModelReport) -> bool:
    """False if it is unchanged."""
    key = json.dumps([report.camera, report.light])
    text = report.model_dump_json(exclude={"id", "version"})
    if changed := text != store.value("SELECT report FROM models WHERE key = ?", key):
        store.write("REPLACE INTO models VALUES (?, ?)", key, text)
    return bool(changed)


def withdraw_model(store: Store, report: ModelReport) -> None:
    """Take this model's earlier reports out of the outbox."""
    store.write(
        "DELETE FROM outbox WHERE subject = 'model' AND (json_extract(CAST(payload AS TEXT),"
        " '$.camera'), json_extract(CAST(payload AS TEXT), '$.light')) IS (?, ?)",
        *(report.camera, report.light),
    )
