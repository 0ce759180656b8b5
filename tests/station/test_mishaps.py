"""A real station and hub through seeded mixes of all that can go wrong around them.

WILDSIFT_MISHAP_RUNS sets the number of seeds, for a long run.
"""

import itertools
import os
import random

import pytest

from testkit.frames import sha
from tests.station.fleet import Fleet
from wildsift.core.terms import DAY
from wildsift.mqtt.messages import Answer, Controls, Restore, new_id
from wildsift.station.db.records import read_records

RUNS = int(os.environ.get("WILDSIFT_MISHAP_RUNS", 4))
STEPS = 40
LOW_DISK = {"discard.free_percent": 100, "discard.free_gigabytes": 1e6}
ROOMY_DISK = {"discard.free_percent": 0, "discard.free_gigabytes": 0}


class Killed(BaseException):
    pass


class Season:
    """The steps, and beside them a plain account of who knows which wish.

    A wish is a keep label, a restore or a pause. It ends when a person takes it back.
    """

    def __init__(self, rig, root, seed):
        self.rig, self.rng = rig, random.Random(seed)
        self.fleet = Fleet(root, rig, seed=seed)
        self.truth = dict(rig.truth)
        self.numbers = itertools.count(100)
        self.wishes = {}  # By what they are about: ("label", frame), ("restore", frame), "pause".
        self.at_station, self.at_hub = set(), set()
        self.at_start = set()  # What the hub could tell a station that has just started.
        self.linked = True
        self.deleted = 0
        self._hashes = {}
        self.fleet.on_delivery = self._note_delivery
        rig.catch_up()
        self.fleet.settle()
        rig.work(15 * DAY)
        self.station_backups, self.hub_backups = [], []
        self.back_up_station()
        self.back_up_hub()

    def take_frames(self):
        self.truth |= self.rig.put_burst(next(self.numbers), self.rng.random() < 0.3)
        self._wait(self.rig.settings.scan_seconds)
        self.rig.work(6)
        self.rig.work(20)

    def label(self):
        frame = self._some_frame()
        label = self.rng.choice([self.truth.get(frame, "empty"), "unsure", "empty", "animal", None])
        answer = self.fleet.label(frame, label)
        self._wish(("label", frame), label not in ("empty", None) and answer.revision)

    def ask_back(self):
        self.fleet.ask_back(frame := self._some_frame())
        self._wish(("restore", frame), True)

    def pause(self):
        self.fleet.pause(paused := self.rng.random() < 0.4)
        with self.fleet.store.writing() as db:
            query = (
                "SELECT json_extract(controls, '$.revision') FROM requests WHERE controls NOTNULL"
            )
            self._wish("pause", paused and db.execute(query).fetchone()[0])

    def trade_with_loss(self):
        self.fleet.loss = self.rng.choice([0.2, 0.5])
        for session in (self.rng.choice([None, new_id()]), None):
            self.fleet.exchange(session)
            self.rig.work(2)

    def cut_or_mend_link(self):
        self.linked = self.rng.random() < 0.6

    def wait(self):
        self._wait(self.rng.choice([0.5, 2, 15]) * DAY)

    def fill_or_free_disk(self):
        self.rig.flags |= self.rng.choice([LOW_DISK, LOW_DISK, ROOMY_DISK])
        self._start(self.rig.restart)

    def kill(self):
        """In the middle of whatever it does next, between two statements."""
        writes, last, write = itertools.count(), self.rng.randrange(40), self.rig.store.write

        def dying(*statement):
            if next(writes) >= last:
                raise Killed
            return write(*statement)

        self.rig.store.write = dying
        try:
            self.fleet.exchange()
            self.rig.work(31)
        except Killed:
            pass
        self._start(self.rig.restart)

    def back_up_station(self):
        backup = self.fleet.back_up(self.rig, with_pictures=self.rng.random() < 0.5)
        self.station_backups.append((backup, set(self.at_station)))

    def back_up_hub(self):
        self.hub_backups.append((self.fleet.back_up_hub(), set(self.at_hub)))

    def restore_station(self):
        backup, known = self.rng.choice(self.station_backups)
        self.at_station = set(known)
        self._start(lambda: self.fleet.restore(self.rig, backup))

    def restore_hub(self):
        backup, known = self.rng.choice(self.hub_backups)
        self.at_hub = set(known)
        self.at_start &= known
        self.fleet.restart_hub(backup)

    def step(self):
        steps = [self.label, self.label, self.ask_back, self.wait, self.wait, self.take_frames]
        steps += [self.pause, self.trade_with_loss, self.trade_with_loss, self.cut_or_mend_link]
        steps += [self.fill_or_free_disk, self.kill, self.back_up_station, self.back_up_hub]
        step = self.rng.choice([*steps, self.restore_station, self.restore_hub])
        print(step.__name__)
        step()

    def watch_deletions(self, monkeypatch):
        """Every file that the station removes is a spare copy, or one that nobody wants."""
        unlink = os.unlink

        def checked(path, **options):
            frame = self._hash(path) if str(path).startswith(str(self.rig.folder)) else None
            unlink(path, **options)
            if frame and frame not in map(self._hash, self.rig.folder.rglob("*")):
                self._check_deletion(frame)

        monkeypatch.setattr(os, "unlink", checked)

    def check_agreement(self):
        self.linked = True
        for _ in range(2):
            self._wait(DAY)
            self.rig.catch_up()
        self.fleet.settle()
        at_hub = self.fleet.records()
        for record in read_records(self.rig.state):
            for field in ("label", "restored", "place", "verdict"):
                assert getattr(at_hub[record.frame], field) == getattr(record, field), record
            for about in (("label", record.frame), ("restore", record.frame)):
                if self._binds(about):
                    assert record.place != "quarantine"
                    assert record.restored if about[0] == "restore" else record.label
        assert self.rig.station.controls.discarding_paused or not self._binds("pause")

    def _check_deletion(self, frame):
        self.deleted += 1
        assert self.truth.get(frame, "empty") == "empty"
        query = "SELECT id FROM frames WHERE burst = (SELECT burst FROM frames WHERE id = ?)"
        for (mate,) in self.rig.store.rows(query, frame):
            assert not self._binds(("label", mate)) and not self._binds(("restore", mate))
        assert not self._binds("pause")

    def _binds(self, about):
        return (about, self.wishes.get(about)) in self.at_station | self.at_start

    def _wish(self, about, revision):
        self.wishes[about] = revision or None
        if revision:
            self.at_hub.add((about, revision))

    def _note_delivery(self, message):
        match message:
            case Answer():
                self.at_station.add((("label", message.frame), message.revision or 0))
            case Restore():
                self.at_station.add((("restore", message.frame), True))
            case Controls():
                self.at_station.add(("pause", message.revision))

    def _start(self, start):
        start()
        self.at_start = set(self.at_hub)
        self.rig.work()

    def _wait(self, seconds):
        if self.linked:
            self.fleet.settle()
            self.at_station |= self.at_hub
        self.at_start = set()  # Without a link, it does not wait for the hub for ever.
        self.fleet.now += seconds
        self.rig.work(seconds)

    def _some_frame(self):
        records = sorted(self.fleet.records().items())
        place = self.rng.choice(["quarantine", "quarantine", "folder"])
        return self.rng.choice([one for one in records if one[1].place == place] or records)[0]

    def _hash(self, path):
        if not os.path.isfile(path):
            return None
        status = os.stat(path)
        key = status.st_ino, status.st_size, status.st_mtime_ns
        if key not in self._hashes:
            with open(path, "rb") as file:
                self._hashes[key] = sha(file.read())
        return self._hashes[key]


@pytest.mark.parametrize("seed", range(RUNS))
def test_nothing_wanted_is_deleted_and_both_ends_agree(trained, tmp_path, monkeypatch, seed):
    season = Season(trained(**{"questions.per_day": 2}), tmp_path, seed)
    season.watch_deletions(monkeypatch)
    for _ in range(STEPS):
        season.step()
    season.check_agreement()
    print(f"deleted: {season.deleted}")
