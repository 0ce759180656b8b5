import os
import random
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from testkit.support import ROOT, WILDSIFT, Mosquitto, missing, program
from tests.memo import DETECTING, NETWORKS, embed_once
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.embedder import InceptionEmbedder
from wildsift.models.cache import PICTURE_MODELS, ensure_model


@pytest.fixture(scope="session")
def data():
    """The real frames and recordings. Copy a folder before pointing a station at it."""
    folder = os.environ.get("WILDSIFT_DATA")
    if not folder or not Path(folder).is_dir():
        missing("WILDSIFT_DATA does not name the folder of real frames and recordings")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def model_file():
    first, *_ = map(ensure_model, PICTURE_MODELS)
    return first


@pytest.fixture(scope="session")
def memo(tmp_path_factory):
    """The folder of the network's results, which all workers share. WILDSIFT_MEMO keeps it."""
    if kept := os.environ.get("WILDSIFT_MEMO"):
        return Path(kept)
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "memo"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def embedder(model_file, memo, crop_embedder):
    embedder = InceptionEmbedder(model_file, crop_embedder)
    embedder.run = partial(embed_once, memo, embedder)
    return embedder


@pytest.fixture(scope="session")
def crop_embedder(memo):
    embedder = CropEmbedder(ensure_model("dinov2-small"))
    embedder.run = partial(embed_once, memo, embedder)
    return embedder


@pytest.fixture
def remembering(memo, monkeypatch):
    """The test's embedders, those of its commands too, use the memo. They name no species."""
    monkeypatch.setenv("WILDSIFT_NAME_SPECIES", "false")
    for network in NETWORKS:
        monkeypatch.setattr(network, "run", lambda *arguments: embed_once(memo, *arguments))
    plain, WILDSIFT[:] = WILDSIFT[:], [sys.executable, "-P", ROOT / "tests/memo.py", memo]
    yield
    WILDSIFT[:] = plain


@pytest.fixture
def detecting(remembering, monkeypatch):
    """The person detector is the real one."""
    monkeypatch.setenv(DETECTING, "1")


@pytest.fixture(scope="session")
def embedded_hillside(data, embedder):
    """In random order, so that workers that start at once share the work."""
    frames = list(data.glob("hillside/*.jpg"))
    for frame in random.Random().sample(frames, len(frames)):
        embedder.embed(frame.read_bytes())
    return data / "hillside"


@pytest.fixture
def hillside(embedded_hillside, remembering):
    """The season's folder. No test's timeout then depends on the network's speed."""
    return embedded_hillside


@pytest.fixture
def mosquitto(tmp_path):
    broker = Mosquitto(tmp_path).start()
    yield broker
    broker.stop()


@pytest.fixture
def launch(tmp_path):
    """Start wildsift commands in the background; each one's output is in its `log` file."""
    processes = []

    def start(*arguments, env=None):
        log = tmp_path / f"process-{len(processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*WILDSIFT, *map(str, arguments)],
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | {"PYTHONUNBUFFERED": "1"} | (env or {}),
            )
        process.log = log
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()
        print(process.log.read_text()[-4000:])


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program("chromium"), args=quiet)
        yield chromium
        chromium.close()


@pytest.fixture
def drive():
    """Mounts small real file systems, which can fill up, turn read-only and be unplugged."""
    mounted = []

    def mount(folder, *arguments):
        folder.mkdir(exist_ok=True)
        if os.geteuid() or subprocess.run(["mount", *map(str, arguments), folder]).returncode:
            pytest.skip("mounting a test drive needs root")
        mounted.append(folder)
        return folder

    yield mount
    for folder in reversed(mounted):
        subprocess.run(["umount", "--lazy", "--quiet", folder])


@pytest.fixture
def hub(tmp_path, mosquitto):
    from tests.hub.rig import RunningHub

    hub = RunningHub(tmp_path / "hub", mosquitto.url).start()
    yield hub
    hub.stop()
