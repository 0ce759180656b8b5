"""Station, broker and hub in one process, for a person at this machine."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from wildsift.hub.db import species_list
from wildsift.hub.db.store import Store
from wildsift.hub.server import run_hub
from wildsift.hub.settings import HubSettings
from wildsift.media.detector import Detectors
from wildsift.mqtt.broker import embedded_broker
from wildsift.mqtt.client import Link
from wildsift.station.daemon import run_station
from wildsift.station.db.status import read_status
from wildsift.station.settings import StationSettings
from wildsift.system.settings import load_settings

# The daily limit spares a link and a person with a hundred stations. Here neither is at stake.
QUESTIONS_PER_DAY = 1000


def run_locally(
    settings: StationSettings,
    port: int,
    stop: threading.Event,
    *others: Callable[[], None],
    detectors: Detectors | None = None,
) -> None:
    """Block until `stop`. The hub and `others` start once the station is ready."""
    questions, discard = settings.questions.model_copy(), settings.discard.model_copy()
    if "per_day" not in questions.model_fields_set:
        questions.per_day = QUESTIONS_PER_DAY
    if not {"delete", "delete_after_days"} & discard.model_fields_set:
        discard.delete = False  # A trial on a laptop must never cost a picture.

    # The link to open should be the last line on the screen, not news of a broker of our own.
    logging.getLogger(Link.__module__).setLevel(logging.WARNING)
    with embedded_broker() as broker, ThreadPoolExecutor() as pool:
        hub = HubSettings(state=settings.state, port=port, broker=broker)
        workers: list[Future[None]] = []

        def start_others() -> None:
            serve: Callable[[], None] = partial(run_hub, hub, stop, one_time_link=True)
            for work in (serve, *others):
                workers.append(pool.submit(work))
                workers[-1].add_done_callback(lambda _: stop.set())

        changes: dict[str, object] = {"broker": broker, "questions": questions, "discard": discard}
        if "withhold_people" not in settings.model_fields_set:
            changes["withhold_people"] = False  # Nothing leaves, so the dashboard only covers them.
        try:
            run_station(settings.model_copy(update=changes), stop, start_others, detectors)
        finally:
            stop.set()
    for worker in workers:
        worker.result()


def run_demo(state: Path | None, model: Path | None, port: int, stop: threading.Event) -> None:
    from wildsift.demo.creatures import NAMES
    from wildsift.demo.simulator import simulate_camera

    with TemporaryDirectory(prefix="wildsift-demo-") as scratch:
        state = (state or Path(scratch)).absolute()
        camera = state / "simulated-camera"
        camera.mkdir(parents=True, exist_ok=True)
        flags = {"name": "demo", "state": state, "model": model, "burst_seconds": 3}
        settings = load_settings(StationSettings, None, flags | {"cameras": [camera]})
        with closing(Store(state)) as hub, hub.writing() as db:  # So each has its key at once.
            species_list.add(db, NAMES, by_person=True)
        print(f"The pictures in {camera} are simulated: drawn, not taken.")
        print("Answer under Label, name a few animals under Species, then see Results.", flush=True)
        simulate = partial(simulate_camera, camera, stop, lambda: read_status(state)["backlog"] > 0)
        # It draws no people, so nobody need wait for the detector's download.
        run_locally(settings, port, stop, simulate, detectors={})
