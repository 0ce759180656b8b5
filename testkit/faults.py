"""A season of kill -9 and broker restarts, shared by a short test and a long benchmark."""

import random
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing

from testkit.frames import burst, sha
from testkit.labeller import Labeller
from testkit.support import WILDSIFT, Mosquitto, wait_for
from wildsift.station.db.status import read_status

CONFIG = """
name = "storm"
state = "state"
cameras = ["camera"]
burst_seconds = 2
[questions]
per_day = 1000
[discard]
grace_days = 0
delete_after_days = 0.00005
"""


class Storm:
    """Answers are sent twice, out of order and with corrections, until they are acknowledged."""

    def __init__(self, root, seed, quarantine=None):
        self.root, self.rng, self.quarantine = root, random.Random(seed), quarantine
        (root / "camera").mkdir()
        shelves = f'quarantine = "{quarantine}"' if quarantine else ""
        (root / "station.toml").write_text(CONFIG + shelves)
        self.broker = Mosquitto(root).start()
        self.hub = Labeller(self.broker, "storm")
        self.truth, self.said, self.unacknowledged = {}, {}, {}
        self.bursts = 0
        self.station = None

    def close(self):
        if self.station:
            self.station.kill()
            self.station.wait()
        self.hub.close()
        self.broker.stop()

    def run(self, kills, first_bursts=60):
        self._shoot(first_bursts)
        self._start()
        self._serve_until(lambda: read_status(self.root / "state")["frames"] > len(self.truth) / 2)
        for _ in range(kills):
            self.station.kill()
            self.station.wait()
            if self.rng.random() < 0.2:
                self.broker.stop()
                self.broker.start()
            self._shoot(2)
            self._start()
            end = time.monotonic() + self.rng.choice([0.1, 0.6, 2.5]) * self.rng.random()
            self._serve_until(lambda end=end: time.monotonic() > end)
        self._serve_until(self._calm)
        self.station.terminate()
        assert self.station.wait() == 0
        return self._check()

    def _shoot(self, bursts):
        for _ in range(bursts):
            self.bursts += 1
            for index, frame in enumerate(burst(self.bursts, self.bursts % 2 == 1)):
                (self.root / f"camera/{self.bursts}-{index}.jpg").write_bytes(frame.data)
                self.truth[sha(frame.data)] = frame.label

    def _start(self):
        command = [*WILDSIFT, "station", "--config", "station.toml", "--broker", self.broker.url]
        with (self.root / "log").open("w") as log:
            self.station = subprocess.Popen(command, cwd=self.root, stderr=log)
        wait_for(lambda: self._alive() and "watches" in (self.root / "log").read_text())

    def _alive(self):
        assert self.station.poll() is None, (self.root / "log").read_text()
        return True

    def _serve_until(self, done):
        resent = 0.0

        def serve():
            nonlocal resent
            self._alive()
            for subject, message in self.hub.read(0.02):
                self._receive(subject, message)
            if time.monotonic() > resent + 0.5:
                resent = time.monotonic()
                waiting = list(self.unacknowledged.values())
                for subject, message in self.rng.sample(waiting, len(waiting)):
                    self.hub.send(subject, message)
            return done()

        wait_for(serve, timeout=300)

    def _receive(self, subject, message):
        if subject == "ack":
            assert not message["refused"]
            for message_id in message["ids"]:
                self.unacknowledged.pop(message_id, None)
        elif subject == "health" and message["online"]:
            self.hub.send("hello", {})
        elif subject in ("records", "model", "query"):
            self.hub.send("ack", {"ids": [message["id"]]})
        if subject == "query":
            self._answer(message["frame"])
        for record in message["records"] if subject == "records" else ():
            if record["file"].endswith("-0.jpg") and record["frame"] not in self.said:
                self._answer(record["frame"])

    def _answer(self, frame):
        labels = [self.truth[frame]]
        if self.rng.random() < 0.2:
            labels.insert(0, "unsure")
        for label in labels:
            revision = self.said[frame] = self.said.get(frame, 0) + 1
            answer = {"frame": frame, "label": label, "revision": revision}
            message_id = f"{frame}-{revision}"
            self.unacknowledged[message_id] = "label", answer | {"id": message_id}

    def _calm(self):
        status = read_status(self.root / "state")
        work = ("backlog", "unjudged", "empty_in_folder", "open_questions")
        quiet = status["frames"] == len(self.truth) and not any(status[key] for key in work)
        return quiet and status["deleted"] and not self.unacknowledged

    def _check(self):
        with closing(sqlite3.connect(self.root / "state/station.db")) as db:
            assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            places = dict(db.execute("SELECT id, place FROM frames"))
            ledger = [frame for (frame,) in db.execute("SELECT frame FROM ledger")]
            labels = {
                row[0]: row[1:] for row in db.execute("SELECT frame, label, revision FROM labels")
            }
        found = [(frame, "deleted") for frame in ledger]
        for folder in filter(None, (self.root / "camera", self.quarantine)):
            for path in filter(lambda path: path.is_file(), folder.rglob("*")):
                at_home = path.parent == self.root / "camera" and not path.name.startswith(".")
                found.append((sha(path.read_bytes()), "folder" if at_home else "quarantine"))
        assert sorted(found) == sorted(places.items())
        assert places.keys() == self.truth.keys()
        assert labels == {frame: (self.truth[frame], n) for frame, n in self.said.items()}
        return Counter(places.values()) | Counter(answers=sum(self.said.values()))
