"""Times an alert from a burst's last frame to a receiver, on a metered station with all its models.

The demo's camera plays a month, a few visits are named, and then a fox is wanted. With a folder as
its argument, it leaves the report of that month there.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import numpy as np

from testkit.dashboard import Dashboard
from testkit.frames import sha
from testkit.receiver import Receiver
from testkit.support import WILDSIFT, Mosquitto, free_port, listening, wait_for, wildsift
from wildsift.demo.creatures import SPECIES
from wildsift.demo.scenery import plan_visit
from wildsift.demo.simulator import SimulatedFrame, draw_burst
from wildsift.hub.access.accounts import set_user
from wildsift.hub.db.records import read_records

NAMES = dict(zip(map(id, SPECIES), ("roe deer", "red fox", "wild boar"), strict=True))
WANTED, BURSTS, NAMED_EACH, TRIALS = "red fox", 90, 6, 5
DEPLOYMENTS = "camera,start,end\nclearing,2026-05-01,2026-05-30"
MAY, PASSWORD = datetime(2026, 5, 1), "only for this benchmark"


def species_of(seed: int) -> str:
    return NAMES[id(plan_visit(np.random.default_rng(seed)).species)]


def shoot(camera: Path, seed: int, start: datetime, animal: bool, pause_s: float) -> SimulatedFrame:
    frames = draw_burst(np.random.default_rng(seed), start, not 6 <= start.hour < 20, animal)
    for frame in frames:
        time.sleep(pause_s)
        (camera / f"{frame.taken:%m%d_%H%M%S}.jpg").write_bytes(frame.data)
    return frames[1]


def play_month(camera: Path) -> dict[str, str]:
    """Gives a frame of each visit that a person will name, with its species."""
    rng, named, counts = np.random.default_rng(0), {}, Counter[str]()
    for seed in range(BURSTS):
        start = MAY + timedelta(minutes=int(30 * 1440 * (seed + rng.random()) / BURSTS))
        frame = shoot(camera, seed, start, animal := seed % 5 > 0, 0)
        if animal and counts[name := species_of(seed)] < NAMED_EACH:
            named[sha(frame.data)] = name
            counts[name] += 1
    return named


def main(root: Path, stack: ExitStack) -> None:
    (camera := root / "clearing").mkdir()
    hub, port, broker = root / "hub", free_port(), Mosquitto(root).start()
    stack.callback(broker.stop)
    receiver = stack.enter_context(Receiver())
    set_user(hub, "reader", PASSWORD)
    metered = os.environ | {"WILDSIFT_MEGABYTES_PER_DAY": "5", "WILDSIFT_QUESTIONS_PER_DAY": "0"}
    commands = [
        ("hub", "--state", hub, "--port", port),
        ("station", camera, "--state", root / "station", "--name", "demo"),
    ]

    def start() -> list[subprocess.Popen[bytes]]:
        lines = ([*WILDSIFT, *map(str, command), "--broker", broker.url] for command in commands)
        processes = [subprocess.Popen(line, env=metered) for line in lines]
        for process in processes:
            stack.callback(process.kill)
        wait_for(lambda: listening(port))
        return processes

    def wait_until_reported(bursts: int) -> None:
        while sum(1 for _ in read_records(hub)) < 3 * bursts:
            time.sleep(5)

    named, running, client = play_month(camera), start(), Dashboard(port)
    client.log_in("reader", PASSWORD)
    wait_until_reported(BURSTS)
    for frame, name in named.items():
        assert client.post(f"/api/visits/demo/{frame}/name", species=[name]).status == 200
    time.sleep(90)  # The station names the other visits, and reports them.
    if sys.argv[1:]:
        (table := root / "cameras.csv").write_text(DEPLOYMENTS)
        print(
            wildsift("report", "--state", hub, "--deployments", table, "--out", sys.argv[1]).stdout
        )
    client.submit("/alerts/addresses", url=f"json://{receiver.address}/")
    client.submit("/alerts/rules", species=WANTED, per_hour=6)

    seeds = (seed for seed in count(BURSTS) if species_of(seed) == WANTED)
    for trial, seed in zip(range(TRIALS), seeds, strict=False):
        before = len(receiver.posts)
        shoot(camera, seed, MAY + timedelta(days=31, hours=5 * trial), True, 1)
        ended = time.monotonic()
        while len(receiver.posts) == before and time.monotonic() < ended + 90:
            time.sleep(0.1)
        told = [(post["title"], len(post["attachments"])) for post in receiver.posts[before:]]
        print(f"After {time.monotonic() - ended:.0f} s, alerts and their pictures: {told}")

    before = len(receiver.posts)
    for process in running:
        process.kill()
        process.wait()
    running = start()
    time.sleep(90)
    assert all(process.poll() is None for process in running)
    print(f"Alerts after killing and starting both: {len(receiver.posts) - before}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        main(Path(folder), stack)
