import numpy as np
import pytest
import soundfile

from testkit.birdnet import birdnet_file
from tests.station.rig import Rig
from wildsift.core.terms import DAY
from wildsift.media.sound.embedder import SoundEmbedder
from wildsift.mqtt.messages import Media, Question, Records
from wildsift.station.db import people


@pytest.fixture(scope="module")
def ear():
    return SoundEmbedder(file=birdnet_file())


@pytest.fixture
def recorder(tmp_path, embedder, ear):
    return Rig(tmp_path, embedder, ear, cameras=[], recorders=[tmp_path / "camera"])


def record(path, seconds):
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.05, 16_000 * seconds), 16_000)


def test_segments_are_asked_about_and_a_named_species_is_learnt(recorder):
    record(recorder.folder / "20260501_050000.WAV", 15)
    recorder.catch_up()
    assert [frame["start_s"] for frame in recorder.placed("folder")] == [0, 5, 10]
    mail = recorder.mail()
    question = next(message for message in mail if isinstance(message, Question))
    parts = {m.part for m in mail if isinstance(m, Media) and m.frame == question.frame}
    assert parts == {"clip", "preview"}
    recorder.answer({question.frame: "animal"}, species=["common buzzard"])
    recorder.work()
    assert "Buteo buteo" in recorder.store.value("SELECT species FROM labels")
    assert recorder.status()["models"][0]["animal_labels"] == 1


def test_a_segment_with_only_speech_counts_as_unreported_and_so_does_its_correction(recorder):
    recorder.restart(**{"questions.per_day": 0})
    record(recorder.folder / "a.wav", 10)
    recorder.catch_up()
    assert not recorder.mail(Records)
    for detected in ("person", None):
        people.mark(recorder.store, 2, detected, withheld=False)
        assert recorder.station.health().unreported == 1
        recorder.work(60)
        (message,) = recorder.mail(Records)
        assert [(one.start_s, one.detected) for one in message.records] == [(5, detected)]
        assert recorder.station.health().unreported == 0


def test_a_cut_off_recording_is_reported_and_kept(recorder):
    path = recorder.folder / "a.wav"
    record(path, 20)
    path.write_bytes(path.read_bytes()[: 2 * 16_000 * 12])
    recorder.catch_up()
    status = recorder.status()
    assert (status["frames"], status["unreadable"]) == (4, 1)
    assert path.exists()


def test_a_recording_that_grows_is_counted_once(recorder):
    for seconds in (10, 20):
        record(recorder.folder / "a.wav", seconds)
        recorder.restart(**{"questions.per_day": 0})
        recorder.catch_up()
    assert recorder.status()["frames"] == 4


def test_a_restart_within_a_recording_loses_no_segment(recorder, monkeypatch):
    record(recorder.folder / "a.flac", 20)
    recorder.work()
    recorder.now += 6
    monkeypatch.setattr("wildsift.station.station.SLICE_S", 0)
    while recorder.status()["frames"] < 2:
        recorder.station.step()
    record(recorder.folder / "20200101_000000.wav", 5)  # Older, so it is heard first.
    (recorder.folder / "a.flac").rename(recorder.folder / "b.flac")
    recorder.restart()
    recorder.catch_up()
    heard = [frame for frame in recorder.placed("folder") if frame["path"] == b"b.flac"]
    assert [frame["start_s"] for frame in heard] == [0, 5, 10, 15]


def test_a_recorder_starts_from_a_labels_file(recorder, tmp_path):
    record(recorder.folder / "a.wav", 10)
    (tmp_path / "labels.csv").write_text("file,start_s,end_s,species\na.wav,6,7,Buteo buteo\n")
    recorder.restart(labels=tmp_path / "labels.csv")
    recorder.catch_up()
    (model,) = recorder.status()["models"]
    assert (model["animal_labels"], model["empty_labels"]) == (1, 1)


def test_a_name_that_the_next_card_reuses_keeps_the_old_records(recorder):
    recorder.restart(**{"questions.per_day": 0})
    for seconds in (5, 10):
        record(recorder.folder / "REC001.wav", seconds)
        recorder.catch_up()
        recorder.work(7 * DAY)
    assert (len(recorder.placed("gone")), len(recorder.placed("folder"))) == (1, 2)


def test_a_recorder_and_a_camera_can_share_a_folder(tmp_path, embedder, ear):
    rig = Rig(tmp_path, embedder, ear, recorders=[tmp_path / "camera"])
    record(rig.folder / "a.wav", 5)
    rig.put_burst(1, True)
    rig.catch_up()
    assert {question.medium for question in rig.mail(Question)} == {"picture", "sound"}
    assert not rig.status()["alerts"]
