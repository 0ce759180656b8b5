"""Every message of a real station, with real detectors, while all try to get at its people."""

import shutil
from contextlib import closing

import numpy as np
import pytest
import soundfile

from testkit.birdnet import birdnet_file
from testkit.frames import sha
from testkit.labeller import Labeller
from testkit.people import talked_over, voices
from testkit.support import wait_for
from wildsift.core.records import segment_id
from wildsift.media.sound.decode import read_span
from wildsift.media.sound.speech import RATE
from wildsift.station.db.status import read_status

SETTINGS = """
name = "path"
cameras = ["yard", "wood"]
recorders = ["recorder"]
sound_model = "{}"
burst_seconds = 3
"""


def copied(files, folder):
    folder.mkdir(exist_ok=True)
    return {sha(shutil.copy(file, folder / file.name).read_bytes()) for file in files}


def recorded(samples, path):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples / np.abs(samples).max(), RATE)
    return [segment_id(sha(path.read_bytes()), n) for n in range(len(samples) // (5 * RATE))]


@pytest.mark.usefixtures("detecting")
def test_no_picture_or_clip_of_a_person_is_published(data, model_file, mosquitto, launch, tmp_path):
    (config := tmp_path / "station.toml").write_text(SETTINGS.format(birdnet_file()))
    for folder in ("yard", "wood", "recorder"):
        (tmp_path / folder).mkdir()
    state, yard = tmp_path / "state", sorted(data.glob("walkers/arenaW/*"))
    song = read_span(data / "birds/audio/nips4b_birds_trainfile001.ogg", 0, 5, RATE)
    heard = []

    def hear():
        heard.extend(messages := hub.catch_up())
        pieces = [subject for subject, _ in messages if "/" in subject]
        ids = [message["id"] for subject, message in messages if "/" not in subject]
        hub.send("ack", {"ids": ids + pieces})

    def shown(kind):
        return {subject.split("/")[1] for subject, _ in heard if subject.startswith(kind)}

    def records():
        batches = (message["records"] for subject, message in heard if subject == "records")
        return {record["frame"]: record for batch in batches for record in batch}

    with closing(Labeller(mosquitto, "path")) as hub:
        launch("station", "--config", config, "--broker", mosquitto.url, "--state", state)
        hub.next("health", lambda health: health["online"])
        hub.send("hello", {"hub": "test", "visits": True})
        hub.send("watch", {"any_animal": True})
        hear()
        # The man comes into the first burst only after its first frame.
        people = copied(yard[14:17] + yard[38:41], tmp_path / "yard")
        animals = copied(sorted(data.glob("forests/SEQ75520/*"))[:3], tmp_path / "wood")
        talk = np.r_[song, talked_over(song, voices()[0]), song, song]
        *spoken, birds = recorded(talk, tmp_path / "recorder/20240501_060000.wav")
        people, animals = people | set(spoken), animals | {birds}
        wait_for(lambda: read_status(state)["frames"] == len(people | animals), timeout=120)
        wait_for(lambda: not read_status(state)["unjudged"])

        for original in (False, True):
            hub.send("fetch", {"frames": sorted(people | animals), "original": original})
        hub.send("controls", {"revision": 1, "withhold_people": False})
        wait_for(lambda: hear() or shown("original") >= animals - {birds}, timeout=120)
        wait_for(lambda: hear() or all(records().get(one, {}).get("withheld") for one in people))

    assert shown("media") == animals
    assert shown("original") == animals - {birds}
    asked = [message for subject, message in heard if subject in ("query", "visit")]
    assert asked
    assert not people & {question.get(key) for question in asked for key in ("frame", "comparison")}
    assert {records()[frame]["detected"] for frame in people} == {"person"}
