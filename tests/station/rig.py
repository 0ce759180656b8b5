"""A real station with a hand-wound clock, and a test in the hub's place."""

import os

from testkit.frames import burst, sha
from testkit.people import NOBODY
from wildsift.media.picture.embedder import FunctionEmbedder
from wildsift.mqtt.messages import Ack, Answer, parse_up
from wildsift.station.db.status import read_status
from wildsift.station.db.store import Store
from wildsift.station.settings import StationSettings
from wildsift.station.station import Station
from wildsift.system.settings import load_settings

_FEATURES = {}


class Rig:
    def __init__(self, root, embedder, sound_embedder=None, detectors=NOBODY, **flags):
        self.folder, self.state = root / "camera", root / "state"
        self.folder.mkdir(exist_ok=True)
        self.embedder, self.sound_embedder, self.flags = embedder, sound_embedder, flags
        self.embedder_id = embedder.id
        self.detectors = detectors
        self.now = 0.0
        self.embedded = 0
        self.store = None
        self.restart()

    def restart(self, **flags):
        self.flags |= flags
        if self.store:
            self.store.close()
        base = {"name": "rig", "state": self.state, "cameras": [self.folder]}
        base |= {"name_species": False}  # It takes second looks that most tests have no use for.
        self.settings = load_settings(StationSettings, None, base | self.flags)
        self.store = Store(self.state, self.settings.name, lambda: self.now)
        embedders = (
            {"picture": FunctionEmbedder(self.embedder_id, self._embed, self.embedder.crops)}
            if self.settings.cameras
            else {}
        )
        embedders |= {"sound": self.sound_embedder} if self.sound_embedder else {}
        self.station = Station(self.settings, self.store, embedders, 0, self.detectors)

    def _embed(self, data):
        self.embedded += 1
        if (key := sha(data)) not in _FEATURES:
            _FEATURES[key] = self.embedder.embed(data)
        return _FEATURES[key]

    def put(self, name, data):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return sha(data)

    def put_burst(self, number, animal, night=False, folder=""):
        """Returns each frame's id with its true label."""
        return {
            self.put(f"{folder}{number:03}-{index}.jpg", frame.data): frame.label
            for index, frame in enumerate(burst(number, animal, night))
        }

    def work(self, seconds=0.0):
        """Let time pass, then do all that is due."""
        self.now += seconds
        for _ in range(10_000):
            if not self.station.step():
                return
        raise AssertionError("the station never comes to rest")

    def catch_up(self):
        """A timed scan, and enough time for files to settle and bursts to close."""
        for seconds in (self.settings.scan_seconds, 6, 20):
            self.work(seconds)

    def mail(self, kind=object):
        """Take and acknowledge all that waits for the hub."""
        rows = self.store.rows("SELECT * FROM outbox ORDER BY rank, rowid")
        self.station.receive([Ack(ids=[row["id"] for row in rows])])
        messages = [parse_up(row["subject"], row["payload"]) for row in rows]
        return [message for message in messages if isinstance(message, kind)]

    def answer(self, labels, **facts):
        answers = [Answer(frame=frame, label=label, **facts) for frame, label in labels.items()]
        return self.station.receive(answers)

    def frame(self, frame_id):
        return self.store.row("SELECT * FROM frames WHERE id = ?", frame_id)

    def status(self):
        return read_status(self.state)

    def placed(self, place):
        return self.store.rows("SELECT * FROM frames WHERE place = ? ORDER BY n", place)

    def home(self, frame):
        return self.folder / os.fsdecode(frame["path"])

    def contents(self, *folders):
        """The ids of all files, hidden ones too, with repeats."""
        files = (path for folder in folders or [self.folder] for path in folder.rglob("*"))
        return sorted(sha(path.read_bytes()) for path in files if path.is_file())
