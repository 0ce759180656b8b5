"""A clip is one frame, judged by its samples, under the same rules as a picture."""

import io
import os
from datetime import UTC, timedelta

import numpy as np
import pytest
from PIL import Image

from testkit.clips import held, pixels_of, write_clip
from testkit.frames import burst, sha
from tests.station.rig import Rig
from wildsift.core.boxes import Box
from wildsift.core.terms import DAY
from wildsift.hub.db.media import content_type
from wildsift.learning.empties.verdict import TOO_BUSY
from wildsift.media.picture.detector import PersonDetector
from wildsift.media.video.sampler import Sampler
from wildsift.mqtt.messages import Chunk, Fetch, Media, Question
from wildsift.offline.classify.pictures import classify_pictures
from wildsift.station.db.records import read_records

SHORT_OF_SPACE = {"discard.free_percent": 100, "discard.free_gigabytes": 1e6}


def film(rig, name, number, animal=False, **options):
    frames = burst(number, animal)
    options = {"taken": frames[0].taken} | options
    path = write_clip(rig.folder / name, held((one.data for one in frames), 2), **options)
    return sha(path.read_bytes())


def records(rig):
    return {record.file: record for record in read_records(rig.state)}


def test_only_a_whole_and_closely_sampled_empty_clip_goes(trained, monkeypatch):
    rig = trained(**SHORT_OF_SPACE)
    rig.catch_up()
    frame = next(frame for frame in rig.placed("quarantine") if frame["id"] in rig.truth)
    number = int(frame["path"][:3])
    empty = held((one.data for one in burst(number, False)), 2)
    whole = write_clip(rig.folder / "empty.avi", empty, "mjpeg").read_bytes()
    rig.put("cut.avi", whole[: len(whole) * 9 // 10])
    rig.put("broken.mp4", b"no clip")
    visit = [pixels_of(burst(1, True)[1].data)] * 5
    write_clip(rig.folder / "visit.avi", empty + visit + empty, "mjpeg")
    os.utime(rig.folder / "empty.avi", (1.6e9, 1.6e9))  # Its age shortens no grace.
    rig.catch_up()
    monkeypatch.setattr(Sampler, "covers_all", False)
    write_clip(rig.folder / "busy.avi", [*empty, empty[-1]], "mjpeg")
    rig.catch_up()

    rig.work(13 * DAY)
    assert records(rig)["empty.avi"].place == "quarantine"
    rig.work(2 * DAY)
    rig.catch_up()
    found = records(rig)
    assert found["empty.avi"].place == "deleted"
    left = {path.name for path in rig.folder.iterdir() if path.suffix in (".avi", ".mp4")}
    assert left == {"cut.avi", "broken.mp4", "visit.avi", "busy.avi"}
    assert found["cut.avi"].reason.startswith("a damaged clip")
    assert found["busy.avi"].reason == TOO_BUSY
    assert found["broken.mp4"].verdict == "unreadable"
    assert any("broken.mp4" in str(problem) for problem in rig.status()["problems"])
    assert 0.6 <= found["visit.avi"].clip.samples_s[0] < 1.1


def test_a_question_shows_frames_and_the_file_stays(rig):
    clip = film(rig, "a.mp4", 1, animal=True)
    broken = rig.put("b.mp4", b"no clip")
    rig.catch_up()
    mail = rig.mail()
    (question,) = (message for message in mail if isinstance(message, Question))
    assert (question.frame, question.comparison) == (clip, clip)
    parts = {one.part: one.payload for one in mail if isinstance(one, Media)}
    assert parts.keys() == {"preview", "crop", "comparison"}
    assert {Image.open(io.BytesIO(part)).format for part in parts.values()} == {"JPEG"}
    for frame in (clip, broken):
        ack = rig.station.receive([Fetch(id="whole", frames=[frame], original=True)])
        assert "stays on the station" in ack.refused["whole"]
    rig.work()
    assert not rig.mail(Chunk)


def test_a_whole_clip_is_sent_on_request_where_people_are_not_withheld(rig, monkeypatch):
    monkeypatch.setattr("wildsift.station.uplink.transfers._WINDOW", 2)
    rig.restart(withhold_people=False)
    clip = film(rig, "a.avi", 1, animal=True, codec="mjpeg")
    rig.catch_up()
    assert not rig.mail(Chunk)
    rig.station.receive([Fetch(frames=[clip], original=True)])
    chunks = []
    while rig.work() or (more := rig.mail(Chunk)):
        chunks += more
    assert len(chunks) > 2
    assert sha(whole := b"".join(chunk.payload for chunk in chunks)) == clip
    assert content_type("original", whole) == "video/x-msvideo"


def test_a_person_in_any_sample_withholds_the_clip(tmp_path, embedder, monkeypatch):
    def find(_, picture):
        return [Box(0.1, 0.1, 0.1, 0.4, "person", 0.99)] * int(pixels_of(picture)[9, 9].max() < 30)

    monkeypatch.setattr(PersonDetector, "prepare", lambda _: None)
    monkeypatch.setattr(PersonDetector, "_find", find)
    rig = Rig(tmp_path, embedder, detectors={"picture": PersonDetector()})
    frames = [frame.copy() for frame in held(one.data for one in burst(1, True))]
    frames[0][:40, :40] = frames[1][:40, :40] = 0
    clip = sha(write_clip(rig.folder / "a.mp4", frames).read_bytes())
    rig.catch_up()
    rig.station.receive([Fetch(frames=[clip])])
    rig.work()
    (record,) = read_records(rig.state)
    assert record.withheld and record.clip.samples_s[0] > 0
    assert not rig.mail(Media | Question)


def test_a_clip_joins_a_photo_that_was_set_aside_while_it_was_filmed(trained):
    rig = trained()
    rig.catch_up()
    photo = next(frame for frame in rig.placed("quarantine") if frame["id"] in rig.truth)
    name = photo["path"].decode().replace(".jpg", ".avi")
    clip = film(rig, name, 1, animal=True, codec="mjpeg", taken=None)
    rig.catch_up()
    assert rig.frame(clip)["burst"] == photo["burst"]
    assert rig.frame(photo["id"])["place"] == "folder"


def test_a_restart_or_a_new_model_loses_no_clip(rig):
    clip = film(rig, "a.mp4", 1, animal=True)
    rig.work(rig.settings.scan_seconds)
    rig.work(6)
    assert rig.frame(clip)["model"] is None
    rig.embedder_id = "another"
    rig.restart()
    rig.catch_up()
    assert rig.frame(clip)["model"].startswith("another")
    assert not rig.store.rows("SELECT 1 FROM clip_samples")


@pytest.mark.usefixtures("remembering")
def test_classify_agrees_with_the_station(rig, model_file, tmp_path, monkeypatch):
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path / "cache"))
    settings = rig.settings.model_copy(update={"model": model_file})
    film(rig, "IMG_0001.MP4", 0)
    classify_pictures(rig.folder, settings)  # The next run goes on from the cache.
    photo = burst(1, True)[0]
    rig.put("IMG_0002.JPG", photo.data)
    film(rig, "IMG_0003.AVI", 1, animal=True, codec="mjpeg", taken=None)
    closed = (photo.taken + timedelta(hours=-2, seconds=3)).replace(tzinfo=UTC).timestamp()
    os.utime(rig.folder / "IMG_0003.AVI", (closed, closed))

    offline = classify_pictures(rig.folder, settings)
    rig.catch_up()
    station = records(rig)

    assert [row[0] for row in offline.rows] == sorted(station)
    facts = {"frame", "taken", "time_source", "size", "light", "width", "clip", "verdict", "boxes"}
    for record in offline.records:
        assert record.model_dump(include=facts) == station[record.file].model_dump(include=facts)
        assert np.isclose(record.p_animal, station[record.file].p_animal, atol=1e-3)
    for first, second, third in (offline.records, station.values()):
        assert first.burst != second.burst == third.burst
