"""Real stations and a real hub, joined by a link that a test can cut or make lose messages."""

import random
import shutil
import sqlite3
from contextlib import closing

from wildsift.hub.db import frames, labels, requests
from wildsift.hub.db.store import Store
from wildsift.hub.settings import StorageSettings
from wildsift.hub.sync.inbox import Inbox
from wildsift.mqtt.client import Incoming
from wildsift.mqtt.messages import Controls, new_id, parse_down
from wildsift.mqtt.outbox import Outbox
from wildsift.mqtt.topics import parse_topic

EPOCH = 1_800_000_000.0


def copy_database(source, target):
    for stale in target.parent.glob(f"{target.name}*"):
        stale.unlink()
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


class Wire:
    """Stands where an outbox expects the MQTT client."""

    room = 1000

    def __init__(self):
        self.sent = []

    def publish(self, topic, payload):
        self.sent.append(Incoming(*parse_topic(topic), payload, False))


class Fleet:
    def __init__(self, root, *rigs, seed=0):
        self.root, self.rigs = root, list(rigs)
        self.rng = random.Random(seed)
        self.now = EPOCH
        self.loss = 0.0
        self.bytes = 0
        self.on_delivery = lambda message: None
        self.store, self._session = None, new_id()
        self.restart_hub()

    def restart_hub(self, backup=None):
        if self.store:
            self.store.close()
        if backup:
            copy_database(backup, self.root / "hub/hub.db")
        self.store, self.inbox = Store(self.root / "hub"), Inbox(StorageSettings())

    def back_up_hub(self):
        copy_database(self.root / "hub/hub.db", backup := self.root / f"{new_id()}.db")
        return backup

    def back_up(self, rig, with_pictures=False):
        backup = self.root / new_id()
        backup.mkdir()
        copy_database(rig.state / "station.db", backup / "station.db")
        if with_pictures:
            shutil.copytree(rig.folder, backup / "camera")
        return backup

    def restore(self, rig, backup):
        rig.store.close()
        copy_database(backup / "station.db", rig.state / "station.db")
        if (backup / "camera").exists():
            shutil.rmtree(rig.folder)
            shutil.copytree(backup / "camera", rig.folder)
        rig.restart()

    def label(self, frame, label, station="rig"):
        return self._act(labels.give, station, frame, label, [])

    def ask_back(self, frame, station="rig"):
        return self._act(requests.restore, station, frame)

    def pause(self, paused, station="rig"):
        self.now += 1
        with self.store.writing() as db:
            requests.control(db, station, Controls(discarding_paused=paused), "tester", self.now)

    def records(self, station="rig"):
        with self.store.writing() as db:
            rows = db.execute("SELECT * FROM frames WHERE station = ?", (station,)).fetchall()
            return {row["frame"]: frames.record_of(db, row) for row in rows}

    def exchange(self, session=None):
        """One round of messages both ways; with a `session`, a new connection. False if quiet."""
        self.now += 1
        self._session = session or self._session
        wire, traffic = Wire(), 0
        for rig in self.rigs:
            health = rig.station.health().model_copy(update={"session": self._session})
            wire.sent.append(Incoming(rig.store.station, "health", health.payload, False))
            with rig.store.transaction():
                rig.store.outbox.send(wire, rig.now)
        up = wire.sent
        traffic += len(up) - len(self.rigs)
        for _ in range(20):
            down = self._at_hub(self._carry(up))
            up = self._at_stations(self._carry(down))
            traffic += len(up)
            if not up:
                return bool(traffic)
        raise AssertionError("the two ends never stop answering each other")

    def settle(self):
        """Connect, and trade messages without loss until neither end has any left."""
        loss, self.loss = self.loss, 0.0
        self.exchange(new_id())
        for _ in range(60):
            for rig in self.rigs:
                rig.work(2)
            if not self.exchange():
                self.loss = loss
                return
        raise AssertionError("the link never settles")

    def _act(self, action, station, frame, *arguments):
        self.now += 1
        with self.store.writing() as db:
            return action(db, frames.find(db, station, frame), *arguments, "tester", self.now)

    def _carry(self, messages):
        self.bytes += sum(len(message.payload) for message in messages)
        arrived = [message for message in messages if self.rng.random() >= self.loss]
        return self.rng.sample(arrived, len(arrived)) if self.loss else arrived

    def _at_hub(self, messages):
        wire = Wire()
        with self.store.writing() as db:
            receipts = self.inbox.apply(db, messages, self.now)
            Outbox(db, "down").send(wire, self.now)
        return wire.sent + [
            Incoming(station, reply.subject, reply.payload, False)
            for station, receipt in receipts.items()
            for reply in receipt.replies(self.store.id)
        ]

    def _at_stations(self, messages):
        acks = []
        for rig in self.rigs:
            name = rig.store.station
            mine = [parse_down(m.subject, m.payload) for m in messages if m.station == name]
            ack = rig.station.receive(mine)
            for message in mine:
                self.on_delivery(message)
            if ack.ids or ack.refused:
                acks.append(Incoming(name, "ack", ack.payload, False))
        return acks
