"""The hub's half of catching up after either end was restored from a backup.

`station.uplink.catch_up` tells how it works. This end also notices two stations with one name.
"""

from wildsift.core.records import Record
from wildsift.core.terms import DAY
from wildsift.hub.db import frames, requests, species_list, stations, visits
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.mqtt.messages import (
    MAX_FRAMES_A_MESSAGE,
    Answer,
    Checkpoint,
    Controls,
    Json,
    Resend,
    Restore,
    new_id,
)
from wildsift.mqtt.outbox import Outbox
from wildsift.mqtt.precedence import answer_in, supersedes

SHARED_FOR_S = 7 * DAY  # After the two stations last took turns.
_ALL = -1  # Before every serial.


def checkpoint(db: Database, station: str, run: str, now: float) -> Checkpoint:
    """Stamps this transaction's acknowledgements."""
    row = stations.raise_serial(db, station, run, int(now * 1000))
    waiting = Outbox(db, "down").subjects(station) & {"label", "naming", "restore", "controls"}
    shared = row.shared_at is not None
    return Checkpoint(
        run=run,
        serial=row.serial,
        since=row.since,
        caught_up=None if waiting or shared else row.run,
        name_shared=shared,
    )


def hear(db: Database, station: str, theirs: Checkpoint, run: str, now: float) -> bool:
    """Send a station what it may lack. True if it waits for the hub's checkpoint."""
    before = stations.get(db, station)
    if theirs.instance != before.instance:
        _meet_instance(db, before, theirs, now)
    elif before.shared_at and now - before.shared_at > SHARED_FOR_S:
        _end_sharing(db, station)
    # The hub's serial stays above the station's versions, for one that starts from a backup.
    stations.raise_serial(db, station, run, theirs.serial)
    if is_shared(db, station):
        return True
    if theirs.caught_up == run:
        stations.update(db, station, since=None)
    if theirs.run != before.run:
        stations.update(db, station, run=theirs.run)
        if theirs.since is not None:
            _repeat_decisions(db, station, station, theirs.since if before.run else _ALL)
            _ask_for_records(db, station, theirs.since)
    return theirs.since is not None or before.shared_at is not None


def is_shared(db: Database, station: str) -> bool:
    return stations.get(db, station).shared_at is not None


def put_record(db: Database, station: str, record: Record) -> None:
    """Keep a record, and tell the station of a label or restore that it turns out to lack."""
    sender = stations.get(db, station)
    if sender.former_name and not frames.find(db, station, record.frame):
        frames.hand_over(db, sender.former_name, station, record.frame)
    old = frames.find(db, station, record.frame)
    frames.put(db, station, record, record.version)
    if (row := frames.find(db, station, record.frame)) and row.version == record.version:
        visits.send_if_lacking(db, row, record)
        if record.species:
            species_list.hear(db, row.id, record)
    if old and old.version < record.version and sender.instance:
        for decision in _decisions(db, old):
            if _lacks(record, decision):
                _send(db, station, decision)
            else:
                requests.mark_applied(db, station, decision.id)


def _meet_instance(db: Database, row: stations.Station, theirs: Checkpoint, now: float) -> None:
    """A replaced station never speaks again, so only two that take turns share a name."""
    station = row.name
    stations.update(db, station, instance=theirs.instance, rival=row.instance)
    if theirs.instance == row.rival:
        stations.update(db, station, shared_at=now)
        if row.shared_at is None:  # One may have refused what was meant for the other.
            _repeat_decisions(db, station, station, theirs.serial)
        return
    for former in stations.drop_former_names(db, theirs.instance, station):
        stations.update(db, station, former_name=former)
        _repeat_decisions(db, former, station, _ALL)
        if is_shared(db, former):
            _end_sharing(db, former)


def _end_sharing(db: Database, station: str) -> None:
    """The station that remains may lack whatever the other one acknowledged."""
    stations.update(db, station, shared_at=None, rival=None)
    _repeat_decisions(db, station, station, _ALL)


def _repeat_decisions(db: Database, source: str, station: str, since: int) -> None:
    """Send what people decided, unless the station had acknowledged it by this serial."""
    for frame in frames.decided_since(db, source, since):
        for decision in _decisions(db, frame):
            _send(db, station, decision)
    if controls := _controls(db, source, since):
        _send(db, station, controls)


def _decisions(db: Database, frame: Frame) -> list[Json]:
    """The label in force and the restore of a frame, whether given here or at the station."""
    record, decisions = frames.record_of(db, frame), list[Json]()
    if answer := answer_in(record):
        given = (one for one in frames.answers(db, frame.id) if not supersedes(answer, one))
        answer.id = f"label-{record.frame[:16]}-{answer.revision}"
        decisions.append(next(given, answer))
    if (asked := requests.restore_of(db, frame.id)) or record.restored:
        message_id = asked.id if asked else f"restore-{record.frame[:16]}"
        decisions.append(Restore(id=message_id, frame=record.frame))
    return decisions


def _controls(db: Database, station: str, since: int) -> Controls | None:
    last = requests.last_controls(db, station)
    health = stations.health_of(stations.get(db, station))
    sent = Controls.model_validate_json(last.controls) if last else None
    in_force = health.controls if health else None
    if in_force and in_force.revision > (sent.revision if sent else 0):
        # Set elsewhere, or before this hub was restored. Only the pause is sent back, as the
        # budgets in force may be the station's own settings.
        pause = {"revision": in_force.revision, "discarding_paused": in_force.discarding_paused}
        return (sent or Controls()).model_copy(update=pause | {"id": new_id()})
    return sent if last and (last.acknowledged or 0) > since else None


def _lacks(record: Record, decision: Json) -> bool:
    if isinstance(decision, Answer):
        return supersedes(decision, answer_in(record))
    return not record.restored


def _send(db: Database, station: str, decision: Json) -> None:
    if not Outbox(db, "down").holds(station, decision.id):
        Outbox(db, "down").put(station, decision)
        requests.set_state(db, station, decision.id, "waiting")


def _ask_for_records(db: Database, station: str, since: int) -> None:
    """These records tell of changes that the station no longer remembers."""
    ids = frames.changed_since(db, station, since)
    for start in range(0, len(ids), MAX_FRAMES_A_MESSAGE):
        message = Resend(id=new_id(), frames=ids[start : start + MAX_FRAMES_A_MESSAGE])
        Outbox(db, "down").put(station, message)
