"""Times `report` and the pages under Results on made-up records, by default 300,000."""

import random
import resource
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from testkit.dashboard import Dashboard
from testkit.support import Mosquitto, free_port, listening, wait_for, wildsift
from wildsift.core.records import Record
from wildsift.hub.access.accounts import set_user
from wildsift.hub.db import frames, sightings, stations
from wildsift.hub.db.store import Store
from wildsift.hub.server import run_hub
from wildsift.hub.settings import HubSettings

CAMERAS, SPECIES, BURST = 30, 20, 5
PAGES = ["/results", "/visits", "/visits?species=species+3&start=2026-06-01", "/visits?page=100"]
PASSWORD = "only for this benchmark"


def made_up(count: int) -> Iterator[Record]:
    """A year of bursts, of which 30% are empty."""
    rng = random.Random(0)
    for burst in range(count // BURST):
        taken = datetime(2026, 1, 1) + timedelta(seconds=burst * 364 * 86_400 // (count // BURST))
        name = f"species {min(int(rng.expovariate(0.3)), SPECIES - 1)}"
        seen = {"label": "animal", "species": [name], "p_animal": 0.9}
        facts = {"verdict": "empty", "p_animal": 0.1} if rng.random() < 0.3 else seen
        facts |= {"camera": f"camera {rng.randrange(CAMERAS)}", "burst": burst, "light": "color"}
        for index in range(BURST):
            own = {"frame": f"{rng.getrandbits(256):064x}", "file": f"{burst}-{index}.jpg"}
            yield Record.model_validate(facts | own | {"taken": taken + timedelta(seconds=index)})


def time_command(title: str, *arguments: object) -> None:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = wildsift(*arguments)
    assert done.returncode == 0, done.stderr
    print(f"{title}: {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.1f} s of CPU")


def time_pages(state: Path) -> None:
    port, stop, broker = free_port(), threading.Event(), Mosquitto(state).start()
    set_user(state, "reader", PASSWORD)
    settings = HubSettings(state=state, port=port, broker={"url": broker.url})
    hub = threading.Thread(target=run_hub, args=(settings, stop))
    hub.start()
    try:
        wait_for(lambda: listening(port))
        client = Dashboard(port)
        client.log_in("reader", PASSWORD)
        client.get("/results")
        for path in [*PAGES, "/results?gap=60"]:
            times = []
            for _ in range(5):
                start = time.process_time()
                assert client.get(path).status == 200
                times.append(1000 * (time.process_time() - start))
            print(f"{path}: first {times[0]:.0f} ms of CPU, median {statistics.median(times):.0f}")
    finally:
        stop.set()
        hub.join()
        broker.stop()


def fill(state: Path, count: int) -> None:
    with closing(Store(state)) as store, store.writing() as db:
        frames.recount(db)
        stations.add(db, "north")
        for record in made_up(count):
            frames.put(db, "north", record, 1)
        sightings.refresh(db, count)


def main(state: Path, count: int) -> None:
    if not (state / "hub.db").exists():
        fill(state, count)
        wildsift("export", "--state", state, "--format", "csv", "--out", state / "all.csv")
    time_command("report of a hub", "report", "--state", state, "--out", state / "report")
    time_command("report of its CSV export", "report", state / "all.csv", "--out", state / "report")
    time_pages(state)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 300_000)
