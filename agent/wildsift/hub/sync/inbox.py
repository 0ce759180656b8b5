"""Applies what stations send. Any message may come twice, late, or before the one it needs."""

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from wildsift.hub.db import (
    alerts,
    cameras,
    examples,
    frames,
    media,
    questions,
    requests,
    species_list,
    stations,
    visits,
)
from wildsift.hub.db.store import Database, savepoint
from wildsift.hub.settings import StorageSettings
from wildsift.hub.sync import catch_up
from wildsift.hub.traits import TRAITS
from wildsift.mqtt.client import Incoming
from wildsift.mqtt.messages import (
    Ack,
    Checkpoint,
    Chunk,
    Health,
    Hello,
    Json,
    Learn,
    MalformedError,
    Media,
    Message,
    ModelReport,
    Question,
    Records,
    VisitQuestion,
    new_id,
    parse_up,
)
from wildsift.mqtt.outbox import Outbox

log = logging.getLogger(__name__)

MAX_EARLY = 1000  # Pictures held in memory until their frame is known: 32 MB at most.
_IDS_PER_ACK = 16  # Ids of the longest kind still fit one message.


@dataclass
class Receipt:
    """What one station is to be told, once the transaction is committed."""

    outcomes: dict[str, str | None] = field(default_factory=dict)  # Id to why it was refused.
    greet: bool = False
    awaits_checkpoint: bool = False
    checkpoint: Checkpoint | None = None

    def replies(self, hub: str) -> Iterator[Json]:
        ids = list(self.outcomes)
        if self.greet:  # With an id, so that each station of this name answers.
            yield Hello(id=new_id(), hub=hub, visits=True, checkpoint=self.checkpoint)
        elif self.awaits_checkpoint and not ids:
            yield Ack(checkpoint=self.checkpoint)
        for start in range(0, len(ids), _IDS_PER_ACK):
            batch = {id_: self.outcomes[id_] for id_ in ids[start : start + _IDS_PER_ACK]}
            yield Ack(
                ids=[id_ for id_, reason in batch.items() if reason is None],
                refused={id_: reason for id_, reason in batch.items() if reason},
                checkpoint=self.checkpoint,
            )


class Inbox:
    """Stores a batch of messages, and says what to acknowledge once that is committed."""

    def __init__(self, storage: StorageSettings) -> None:
        self._media_limit = int(storage.media_megabytes * 1e6)
        self._record_limit = int(storage.record_megabytes * 1e6)
        # An unknown frame may turn out to be of a person's burst, so its pictures stay off disk.
        self._early: dict[tuple[str, str], Media] = {}
        self._run = new_id()

    def apply(self, db: Database, batch: Iterable[Incoming], now: float) -> dict[str, Receipt]:
        receipts: dict[str, Receipt] = defaultdict(Receipt)
        for incoming in batch:
            # An empty payload only clears a retained message.
            if not incoming.payload or stations.add(db, incoming.station).revoked:
                continue
            try:
                with savepoint(db):  # A message that cannot be used holds up no other.
                    self._receive(db, incoming, receipts, now)
            except (MalformedError, ValueError, ArithmeticError, sqlite3.IntegrityError) as error:
                _note_problem(db, incoming.station, str(error)[:300], now)

        for key, message in list(self._early.items()):
            if key[0] in receipts and frames.find(db, key[0], message.frame):
                del self._early[key]
                self._apply(db, key[0], message, receipts[key[0]], now)
        examples.pass_on(db)
        for station, receipt in receipts.items():
            if receipt.outcomes or receipt.greet or receipt.awaits_checkpoint:
                receipt.checkpoint = catch_up.checkpoint(db, station, self._run, now)
        return receipts

    def _receive(
        self, db: Database, incoming: Incoming, receipts: dict[str, Receipt], now: float
    ) -> None:
        station, message = incoming.station, parse_up(incoming.subject, incoming.payload)
        receipt = receipts[station]
        if isinstance(message, Ack | Health) and message.checkpoint:
            awaits = catch_up.hear(db, station, message.checkpoint, self._run, now)
            receipt.awaits_checkpoint |= awaits
        if isinstance(message, Health):
            receipt.greet |= _put_health(db, station, message, incoming.retained, now)
        else:
            stations.update(db, station, contact=now)
            self._apply(db, station, message, receipt, now)

    def _apply(
        self, db: Database, station: str, message: Message, receipt: Receipt, now: float
    ) -> None:
        refusal = None
        try:
            match message:
                case Ack():
                    if catch_up.is_shared(db, station):  # The other one may know those frames.
                        message.refused = {}
                    requests.acknowledge(db, station, message)
                    return
                case Media():
                    if (frame := frames.find(db, station, message.frame)) is None:
                        self._hold(station, message)
                        return
                    media.put(db, frame, message, self._media_limit, now)
                case Chunk():
                    frame = frames.find(db, station, message.frame)
                    media.put_chunk(db, frame, message, self._media_limit)
                case _ if stations.get(db, station).record_bytes > self._record_limit:
                    # Not acknowledged, so the station keeps the message until there is room.
                    full = "its records are at the hub's limit, storage.record_megabytes"
                    _note_problem(db, station, full, now)
                    return
                case VisitQuestion():
                    visits.put_question(db, station, message, now)
                case Learn():
                    examples.want(db, station, message)
                case Question():
                    questions.put(db, station, message, now)
                    species_list.add(db, message.suggestions, by_person=False)
                case Records():
                    for record in message.records:
                        catch_up.put_record(db, station, record)
                    missing = stations.get(db, station).missing - len(message.records)
                    stations.update(db, station, missing=max(missing, 0))
                case ModelReport():
                    cameras.put_report(db, station, message)
        except media.RefusedError as error:
            refusal = str(error)
            _note_problem(db, station, refusal, now)
        if message.id:
            receipt.outcomes[message.id] = refusal

    def _hold(self, station: str, message: Media) -> None:
        self._early[station, message.id] = message
        if len(self._early) > MAX_EARLY:  # It was not acknowledged, so it will come again.
            del self._early[next(iter(self._early))]


def _put_health(db: Database, station: str, health: Health, retained: bool, now: float) -> bool:
    """Whether the station may have missed the hub, and needs greeting."""
    before, text = stations.get(db, station), health.payload.decode()
    stations.update(db, station, online=health.online)
    is_will = health == Health(online=False)  # The broker sends that, and it tells nothing else.
    if not is_will and not (retained and text == before.health):
        missing = _count_missing(db, station, health)
        stations.update(db, station, health=text, health_at=now, contact=now, missing=missing)
        old, new = stations.deployments(before), stations.deployments(stations.get(db, station))
        for camera in old | new:
            if old.get(camera) != new.get(camera):
                frames.redate(db, station, camera)
    alerts.align_watchlist(db, station, health.watchlist)
    known = (last := stations.health_of(before)) and last.session == health.session
    if greet := health.online and (retained or not known):
        Outbox(db, "down").hurry(station)
    return greet


def _count_missing(db: Database, station: str, health: Health) -> int:
    """Where a station does not say, its number of frames tells, unless some are never reported."""
    if health.unreported is not None:
        return health.unreported
    if all(TRAITS[camera.medium].reports_all for camera in health.cameras):
        return max(health.frames - frames.count_reported(db, station), 0)
    return 0


def _note_problem(db: Database, station: str, problem: str, now: float) -> None:
    if now - (stations.get(db, station).problem_at or 0) > 60:
        log.warning("A message from %s was not used: %s.", station, problem)
    stations.update(db, station, problem=problem, problem_at=now)
