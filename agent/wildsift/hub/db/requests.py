"""What people ask of a station: restores, pictures and new budgets."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Protocol

from wildsift.core.terms import DAY
from wildsift.hub.db import privacy, stations
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.mqtt.messages import Ack, Controls, Fetch, Restore, new_id
from wildsift.mqtt.outbox import Outbox

FRAMES_PER_FETCH = 100
_AFTER_LABELS = 1  # A rank: a fetch must find a corrected person label already applied.


class Request(Protocol):
    """A row of `requests`."""

    id: str
    at: float
    person: str
    controls: str
    state: str
    reason: str | None
    acknowledged: int | None


class Fetching(NamedTuple):
    coming: bool
    refusal: str | None = None


def next_revision(known: Iterable[int | None], now: float) -> int:
    """The clock in milliseconds, so that even a hub that lost its database overrules the past."""
    return min(max([int(now * 1000), *(revision + 1 for revision in known if revision)]), 2**63 - 1)


def restore(db: Database, frame: Frame, person: str, now: float) -> None:
    message = Restore(id=new_id(), frame=frame.frame)
    Outbox(db, "down").put(frame.station, message)
    _note(db, message.id, "restore", [frame], person, now)


def restore_of(db: Database, frame_id: int) -> Request | None:
    query = "SELECT * FROM requests WHERE frame_id = ? AND kind = 'restore'"
    row: Request | None = db.execute(query, (frame_id,)).fetchone()
    return row


def fetch(
    db: Database,
    frames: Sequence[Frame],
    part: Literal["preview", "original"],
    person: str,
    now: float,
) -> None:
    """Ask one station for those of these pictures that may be here, and are not here or coming."""
    have = "SELECT 1 FROM media WHERE frame_id = ? AND part = ?"
    wanted = [
        frame
        for frame in frames
        if not privacy.forbids(db, frame.id, part)
        and not db.execute(have, (frame.id, part)).fetchone()
        and not fetches(db, frame.id, now).get(part, Fetching(False)).coming
    ]
    for start in range(0, len(wanted), FRAMES_PER_FETCH):
        batch = wanted[start : start + FRAMES_PER_FETCH]
        ids = [frame.frame for frame in batch]
        message = Fetch(id=new_id(), frames=ids, original=part == "original")
        Outbox(db, "down").put(batch[0].station, message, _AFTER_LABELS)
        _note(db, message.id, part, batch, person, now)


def fetches(db: Database, frame_id: int, now: float) -> dict[str, Fetching]:
    """By part. What a station accepted and has not sent in a day can be asked for again."""
    rows = db.execute(
        "SELECT kind, state = 'waiting' OR state = 'applied' AND at > ?, reason FROM requests"
        " WHERE frame_id = ? AND kind != 'restore'",
        (now - DAY, frame_id),
    )
    return {part: Fetching(bool(coming), reason) for part, coming, reason in rows}


def control(db: Database, station: str, controls: Controls, person: str, now: float) -> None:
    known = []
    if last := last_controls(db, station):
        Outbox(db, "down").remove(station, [last.id])
        known.append(Controls.model_validate_json(last.controls).revision)
    if (health := stations.health_of(stations.get(db, station))) and (in_force := health.controls):
        known.append(in_force.revision)
    message = controls.model_copy(update={"id": new_id(), "revision": next_revision(known, now)})
    Outbox(db, "down").put(station, message)
    db.execute("DELETE FROM requests WHERE station = ? AND kind = 'controls'", (station,))
    db.execute(
        "INSERT INTO requests (id, station, kind, at, person, controls)"
        " VALUES (?, ?, 'controls', ?, ?, ?)",
        (message.id, station, now, person, message.payload.decode()),
    )


def controls_set(db: Database, station: str) -> Controls:
    """What people last set. A hub that lost its database learns that from the station."""
    last, health = last_controls(db, station), stations.health_of(stations.get(db, station))
    controls = Controls.model_validate_json(last.controls) if last else Controls()
    if health and health.controls and health.controls.revision > controls.revision:
        controls = health.controls
    return controls.model_copy(update={"discarding_paused": bool(controls.discarding_paused)})


def last_controls(db: Database, station: str) -> Request | None:
    query = "SELECT * FROM requests WHERE station = ? AND kind = 'controls'"
    row: Request | None = db.execute(query, (station,)).fetchone()
    return row


def acknowledge(db: Database, station: str, ack: Ack) -> None:
    serial = ack.checkpoint.serial if ack.checkpoint else None
    for id_ in ack.ids:
        set_state(db, station, id_, "applied", None, serial)
    for id_, reason in ack.refused.items():
        set_state(db, station, id_, "refused", reason, serial)
    Outbox(db, "down").remove(station, [*ack.ids, *ack.refused])


def mark_applied(db: Database, station: str, id_: str | None) -> None:
    """A label that was refused as early counts once its frame has been taken in."""
    db.execute(
        "UPDATE labels SET state = 'applied', reason = NULL"
        " WHERE id = ? AND +station = ? AND state = 'refused'",
        (id_, station),
    )


def set_state(
    db: Database,
    station: str,
    id_: str | None,
    state: str,
    reason: str | None = None,
    serial: int | None = None,
) -> None:
    for table in ("labels", "requests"):
        db.execute(
            f"UPDATE {table} SET state = ?, reason = ?, acknowledged = ?"
            " WHERE id = ? AND +station = ? AND state != 'replaced'",
            (state, reason, serial, id_, station),
        )


def _note(
    db: Database, id_: str | None, kind: str, frames: Iterable[Frame], person: str, now: float
) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO requests (id, station, kind, frame_id, at, person)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        [(id_, frame.station, kind, frame.id, now, person) for frame in frames],
    )
