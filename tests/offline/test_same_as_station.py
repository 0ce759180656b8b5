"""`classify` and a station, given the same files, labels and settings, must agree."""

import csv
import shutil

import numpy as np
import pytest
import soundfile

from testkit.birdnet import birdnet_file
from testkit.frames import burst
from tests.station.rig import Rig
from wildsift.media.sound.embedder import SoundEmbedder
from wildsift.offline.classify.pictures import classify_pictures
from wildsift.offline.classify.sound import classify_recordings
from wildsift.station.db.records import read_records

FACTS = {"camera", "file", "taken", "size", "light", "width", "height", "start_s", "end_s"}
FINDINGS = {"verdict", "reason", "label", "species"}


@pytest.fixture(autouse=True)
def own_cache(model_file, tmp_path, monkeypatch):
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path / "cache"))


def run_station(rig, labels):
    """The labels come last, so that the model is fitted to the newest frames, as in `classify`."""
    rig.catch_up()
    rig.restart(labels=labels)
    rig.catch_up()
    return {record.frame: record for record in read_records(rig.state)}


def assert_same(offline, station):
    for record in offline:
        other = station[record.frame]
        assert record.model_dump(include=FACTS | FINDINGS) == other.model_dump(
            include=FACTS | FINDINGS
        )
        assert record.p_animal == pytest.approx(other.p_animal, abs=1e-3)
        assert record.label or record.detections == pytest.approx(other.detections, abs=2e-3)
    bursts = {(record.burst, station[record.frame].burst) for record in offline}
    assert len(bursts) == len(dict(bursts)) == len({theirs for _, theirs in bursts})


@pytest.mark.usefixtures("remembering")
@pytest.mark.parametrize("flags", [{}, {"discard.keep_whole_bursts": False}, {"burst_seconds": 0}])
def test_pictures(tmp_path, embedder, model_file, flags):
    rig = Rig(tmp_path, embedder, model=model_file, **{"questions.per_day": 0} | flags)
    rows = ["file,label"]
    for number in range(20):
        rig.put_burst(number, animal=number % 2 == 1)
        label = "person" if number in (1, 3) else burst(number, number % 2 == 1)[0].label
        rows += [f"{number:03}-0.jpg,{label}"] * (number < 15)
    rig.put("016-1.jpg", (rig.folder / "016-1.jpg").read_bytes()[:-2000])
    rig.put("broken.jpg", b"not a picture")
    (labels := tmp_path / "labels.csv").write_text("\n".join(rows))

    offline = classify_pictures(rig.folder, rig.settings.model_copy(update={"labels": labels}))
    station = run_station(rig, labels)

    assert {record.frame for record in offline.records} == station.keys()
    assert_same(offline.records, station)
    assert {record.verdict for record in offline.records} == {"keep", "empty", "unreadable"}
    (model,) = rig.status()["models"]
    assert offline.summary[0] == f"camera, color: {model['summary']}"
    assert "15 more animal bursts" in model["summary"]  # Two of the seven show a person.


def test_sound(tmp_path, embedder, data):
    (folder := tmp_path / "recorder").mkdir()
    songs = [
        data / f"birds/audio/nips4b_birds_trainfile00{number}.ogg" for number in (1, 2, 4, 3, 5, 3)
    ]
    for hour, pair in enumerate(zip(songs[::2], songs[1::2], strict=True)):
        (first, rate), (second, _) = map(soundfile.read, pair)
        soundfile.write(folder / f"20240501_0{hour}0000.wav", np.r_[first, second], rate)
    shutil.copy(__file__, folder / "20240501_050000.flac")
    with (labels := tmp_path / "labels.csv").open("w") as file:
        rows = [("file", "start_s", "end_s", "species"), ("20240501_000000.wav", 1, 2, "great tit")]
        csv.writer(file).writerows(rows)
    flags = {"cameras": [], "recorders": [folder], "sound_model": birdnet_file()}
    rig = Rig(tmp_path, embedder, SoundEmbedder(file=birdnet_file()), **flags)

    offline = classify_recordings(folder, rig.settings.model_copy(update={"labels": labels}))
    station = run_station(rig, labels)

    found = {frame for frame, one in station.items() if one.label or one.detections or one.reason}
    assert {record.frame for record in offline.records} == found
    assert_same(offline.records, station)
    assert {record.label for record in offline.records} == {"animal", "empty", None}
    assert any(record.detections and record.start_s for record in offline.records)
