"""A hub with 1,000 stations and 100,000 waiting questions, killed twice along the way.

The hub is the real command, behind Mosquitto on loopback. The stations are simulated and share one
connection. Each question has a record and a 20 kB preview, so the run needs 2.5 GB of disk.
"""

import argparse
import hashlib
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from testkit.dashboard import Dashboard
from testkit.support import WILDSIFT, Mosquitto, free_port, listening, wait_for
from wildsift.core.records import Record
from wildsift.hub.access.accounts import set_user
from wildsift.hub.db.store import reading
from wildsift.mqtt.client import Link
from wildsift.mqtt.messages import (
    Ack,
    Answer,
    CameraHealth,
    Controls,
    Health,
    Hello,
    Media,
    Message,
    Question,
    Records,
    new_id,
    parse_down,
)
from wildsift.mqtt.outbox import FIRST_RESEND_S
from wildsift.mqtt.settings import BrokerSettings
from wildsift.mqtt.topics import topic

PREVIEW = b"\xff\xd8\xff" + random.Random(0).randbytes(20_000)
UNACKNOWLEDGED = 900  # Messages in flight across the fleet: under Mosquitto's default queue.
SAMPLES = 200


class Fleet:
    """Stations that keep each message until the hub acknowledges it, as real ones do."""

    def __init__(self, url: str, stations: int, questions: int) -> None:
        self.names = [f"station-{number:04}" for number in range(stations)]
        self.unasked = deque((name, n) for n in range(questions // stations) for name in self.names)
        self.sent: dict[tuple[str, str | None], tuple[float, Message]] = {}
        self.answers: dict[tuple[str, str], Answer] = {}
        self.wake = threading.Event()
        self.link = Link(BrokerSettings(url=url), "fleet", topic("+", "down", "#"), self.wake)
        self.link.start()
        wait_for(lambda: self.link.connected)
        camera, controls = CameraHealth(name="camera", silent_s=60), Controls(megabytes_per_day=5)
        for number, name in enumerate(self.names):
            health = Health(
                online=True,
                session=new_id(),
                cameras=[camera],
                free_bytes=10**10,
                days_until_full=number,
                controls=controls,
            )
            self.link.publish(topic(name, "up", "health"), health.payload, retain=True)

    def run(self, until: Callable[[], bool]) -> None:
        while not until():
            self.wake.wait(0.1)
            self.wake.clear()
            self._receive()
            now = time.monotonic()
            for (name, _), (due, message) in list(self.sent.items()):
                if due < now:
                    self._send(name, message)
            while self.unasked and len(self.sent) < UNACKNOWLEDGED:
                self._ask(*self.unasked.popleft())

    def _receive(self) -> None:
        greeted = set()
        for name, subject, payload, _ in self.link.receive():
            match message := parse_down(subject, payload):
                case Ack():
                    for id_ in message.ids:
                        self.sent.pop((name, id_), None)
                case Hello():
                    greeted.add(name)
                case Answer(id=str(id_)):
                    self.answers[name, message.frame] = message
                    self.link.publish(topic(name, "up", "ack"), Ack(ids=[id_]).payload)
        self.sent |= {key: (0, sent[1]) for key, sent in self.sent.items() if key[0] in greeted}

    def _ask(self, name: str, number: int) -> None:
        frame = hashlib.sha256(f"{name}{number}".encode()).hexdigest()
        taken = datetime(2026, 5, 1) + timedelta(hours=number)
        facts = {
            "frame": frame,
            "camera": "camera",
            "file": "a.jpg",
            "burst": number,
            "taken": taken,
        }
        open_questions = {"id": new_id(), "value": random.random(), "parts": ["preview"]}
        self._send(name, Question.model_validate(facts | open_questions))
        self._send(name, Media(frame, "preview", PREVIEW))
        record = Record.model_validate(facts | {"light": "color", "p_animal": 0.5})
        self._send(name, Records(id=new_id(), records=[record]))

    def _send(self, name: str, message: Message) -> None:
        self.sent[name, message.id] = time.monotonic() + FIRST_RESEND_S, message
        self.link.publish(topic(name, "up", message.subject), message.payload)


class Hub:
    def __init__(self, state: Path, url: str) -> None:
        self.port = free_port()
        self.command = [
            *WILDSIFT,
            "hub",
            f"--state={state}",
            f"--broker={url}",
            f"--port={self.port}",
        ]
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, stderr=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    @property
    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def time_pages(client: Dashboard) -> tuple[dict[str, list[float]], set[tuple[str, ...]]]:
    """Milliseconds by task, and the frames that were labelled meanwhile."""
    times: dict[str, list[float]] = {}
    labelled = set()

    def lap(task: str, since: float) -> float:
        times.setdefault(task, []).append(1000 * (time.perf_counter() - since))
        return time.perf_counter()

    for _ in range(SAMPLES):
        start = time.perf_counter()
        (card,) = client.post("/api/next").json["cards"]
        assert client.get(card["media"]["preview"]).body == PREVIEW
        start = lap("next picture", start)
        assert client.post(f"/api/frames/{card['key']}/label", label="empty").status == 200
        labelled.add(tuple(card["key"].split("/")))
        start = lap("saving a label", start)
        assert client.get("/stations").status == 200
        start = lap("fleet page", start)
        assert client.get(f"/stations/{card['station']}").status == 200
        lap("station page", start)
    return times, labelled


def measure(state: Path, url: str, hub: Hub, stations: int, questions: int) -> bool:
    fleet, start = Fleet(url, stations, questions), time.perf_counter()
    asked = len(fleet.unasked)
    fleet.run(lambda: len(fleet.unasked) < asked / 2)
    hub.kill()
    hub.start()
    fleet.run(lambda: not fleet.unasked and not fleet.sent)
    took = time.perf_counter() - start
    print(f"{stations:,} stations delivered {asked:,} questions in {took:.0f} s.")

    client = Dashboard(hub.port)
    client.log_in("benchmark", "benchmark password")
    times, labelled = time_pages(client)
    print(f"{'':16}{'median':>10}{'95%':>10}")
    for task, laps in times.items():
        median, high = statistics.median(laps), statistics.quantiles(laps, n=20)[-1]
        print(f"{task:16}{median:7.0f} ms{high:7.0f} ms")
    print(f"The hub peaked at {hub.peak_megabytes:.0f} MB resident.")

    hub.kill()
    while list(fleet.link.receive()):  # The stations slept through those labels.
        time.sleep(0.2)
    hub.start()
    deadline = time.monotonic() + 120
    fleet.run(lambda: fleet.answers.keys() >= labelled or time.monotonic() > deadline)
    fleet.link.stop()
    with reading(state) as db:
        (whole,) = db.execute(
            "SELECT count(*) FROM questions JOIN media USING (frame_id)"
            " JOIN frames ON id = frame_id WHERE version >= 0"
        ).fetchone()
    waiting = client.post("/api/next", more=0).json["waiting"]
    lost_questions = asked - min(whole, waiting + len(labelled))
    lost_labels = len(labelled - fleet.answers.keys())
    print(f"Lost across two kills: {lost_questions} questions, {lost_labels} labels.")
    return not (lost_questions or lost_labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, default=1000)
    parser.add_argument("--questions", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch, "hub")
        set_user(state, "benchmark", "benchmark password")
        broker = Mosquitto(Path(scratch)).start()
        hub = Hub(state, broker.url)
        try:
            complete = measure(state, broker.url, hub, arguments.stations, arguments.questions)
        finally:
            hub.kill()
            broker.stop()
    sys.exit(not complete)


if __name__ == "__main__":
    main()
