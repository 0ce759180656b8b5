"""What a station asks, and what the answers let it discard."""

import io
import itertools

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from testkit.frames import burst, sha
from tests.station.rig import Rig
from wildsift.core.terms import DAY
from wildsift.mqtt.messages import ModelReport, Question
from wildsift.station.questions.selector import BATCH, PATIENCE_S


def answer_all(rig, truth, rounds=100):
    """Answer at once until nothing more is asked. Returns the questions."""
    asked = []
    for _ in range(rounds):
        rig.work(PATIENCE_S)
        if not (questions := rig.mail(Question)):
            return asked
        asked += questions
        rig.answer({q.frame: truth[q.frame] for q in questions}, revision=int(rig.now))
    raise AssertionError("the station never stops asking")


def put_bursts(rig, numbers, **facts):
    return {f: label for n in numbers for f, label in rig.put_burst(n, n % 2 == 1, **facts).items()}


def model(rig):
    (report,) = rig.status()["models"]
    return ModelReport(**report)


def all_labels():
    return {sha(frame.data): frame.label for n in range(70) for frame in burst(n, n % 2 == 1)}


def test_unanswered_questions_come_in_batches_up_to_the_days_limit(tmp_path, embedder):
    rig = Rig(tmp_path, embedder, **{"questions.per_day": 12, "questions.max_open": 16})
    put_bursts(rig, range(30))
    rig.catch_up()
    counts = [len(rig.mail(Question))]
    for wait in (1, PATIENCE_S, PATIENCE_S, PATIENCE_S, DAY, DAY):
        rig.work(wait)
        counts.append(len(rig.mail(Question)))
    assert counts == [BATCH, 0, BATCH, 2, 0, 4, 0]


def test_both_lights_get_their_share_of_a_small_budget(tmp_path, embedder):
    rig = Rig(tmp_path, embedder, **{"questions.per_day": 10})
    put_bursts(rig, range(12))
    put_bursts(rig, range(100, 108), night=True)
    rig.catch_up()
    assert sorted(q.light for q in rig.mail(Question)) == ["color"] * 5 + ["gray"] * 5


def test_it_earns_discarding_with_few_answers_then_stops_and_audits_weekly(tmp_path, embedder):
    rig = Rig(tmp_path, embedder, **{"questions.per_day": 1000})
    truth = put_bursts(rig, range(70))
    rig.catch_up()
    asked = answer_all(rig, truth)
    assert len(asked) < len(truth) / 2
    assert model(rig).discarding
    assert model(rig).audits / len(asked) == pytest.approx(0.2, abs=0.05)
    places = {frame: rig.frame(frame)["place"] for frame in truth}
    assert {truth[frame] for frame in truth if places[frame] == "quarantine"} == {"empty"}
    assert rig.status()["quarantined"] > 0.5 * list(truth.values()).count("empty")

    for _ in range(3):
        before = model(rig).audits
        rig.work(7 * DAY + 1)
        weekly = answer_all(rig, truth)
        assert model(rig).audits == before + 1
        assert len(weekly) <= 3
    assert model(rig).discards_with_animal.estimate == 0
    assert 0 < model(rig).discards_with_animal.high < 1


def test_a_label_that_blocks_discarding_is_named_and_asked_once_more(trained):
    rig, truth = trained(**{"questions.per_day": 1000}), all_labels()
    answer_all(rig, truth)
    before = rig.status()["quarantined"]
    wrong = rig.store.row(
        "SELECT * FROM frames WHERE place = 'quarantine' AND id NOT IN (SELECT frame FROM labels)"
        " ORDER BY score"
    )
    rig.answer({wrong["id"]: "animal"}, revision=7)
    rig.work()
    assert [(q.frame, q.recheck) for q in rig.mail(Question) if q.recheck] == [(wrong["id"], 7)]
    assert f"Check the label of {wrong['path'].decode()}" in model(rig).summary
    assert not rig.station.learners.trusted_models()

    rig.answer({wrong["id"]: "animal"}, revision=8)
    assert not [q for q in answer_all(rig, truth) if q.frame == wrong["id"]]
    rig.answer({wrong["id"]: "empty"}, revision=9)
    answer_all(rig, truth)
    assert rig.status()["quarantined"] >= 0.9 * before
    assert rig.station.learners.trusted_models()


def test_an_audited_miss_restores_its_burst_and_tightens_the_threshold(trained):
    rig, truth = trained(**{"questions.per_day": 1000}), all_labels()
    answer_all(rig, truth)
    before = rig.status()["quarantined"]
    for _ in range(30):
        rig.work(7 * DAY + 1)
        audited = rig.store.row(
            "SELECT frames.* FROM audits JOIN frames USING (n) WHERE list = 'discards'"
            " AND id NOT IN (SELECT frame FROM labels)"
        )
        if audited:
            break
        answer_all(rig, truth)
    rig.answer({audited["id"]: "animal"}, revision=1)
    rig.work()
    mates = rig.store.rows("SELECT place FROM frames WHERE burst = ?", audited["burst"])
    assert {place for (place,) in mates} == {"folder"}
    assert rig.status()["quarantined"] < before - len(mates)
    assert model(rig).discards_with_animal.low > 0
    assert model(rig).animals_missed.estimate > 0


@pytest.mark.parametrize("length", [1, 3])
def test_a_motionless_animal_is_never_set_aside(trained, length):
    rig = trained()
    picture = next(frame.data for frame in burst(301, True) if frame.label == "animal")
    pixels, rng = np.asarray(Image.open(io.BytesIO(picture))), np.random.default_rng(0)
    resting = []
    for minute, second in itertools.product(range(10), range(length)):
        exif, out = Image.Exif(), io.BytesIO()
        taken = f"2026:06:01 12:0{minute}:0{second}"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        noisy = rng.normal(pixels, 1.5).clip(0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(out, "JPEG", quality=90, exif=exif)
        resting.append(rig.put(f"rest-{minute}-{second}.jpg", out.getvalue()))
    rig.catch_up()
    assert rig.status()["quarantined"] > 0
    assert len({rig.frame(frame)["burst"] for frame in resting}) == 10
    assert not any(rig.frame(frame)["looks_empty"] for frame in resting)


def turned(data):
    """The picture of a camera that has been knocked over."""
    with Image.open(io.BytesIO(data)) as image:
        out = io.BytesIO()
        ImageOps.flip(image).rotate(25).save(out, "JPEG", exif=image.getexif())
    return out.getvalue()


def test_after_a_scene_change_it_distrusts_empty_and_asks_again(trained):
    rig, truth = trained(**{"questions.per_day": 1000}), all_labels()
    answer_all(rig, truth)
    assert rig.station.learners.trusted_models()

    moved = {
        rig.put(f"moved-{number}-{index}.jpg", turned(frame.data)): frame.label
        for number in range(200, 212)
        for index, frame in enumerate(burst(number, False))
    }
    rig.catch_up()
    assert {rig.frame(frame)["place"] for frame in moved} == {"folder"}
    assert model(rig).scene_changed
    assert not rig.station.learners.trusted_models()

    assert {q.frame for q in answer_all(rig, truth | moved)} & moved.keys()
    assert not model(rig).scene_changed
    assert sum(rig.frame(frame)["place"] == "quarantine" for frame in moved) > len(moved) / 2


def test_cameras_of_a_region_learn_from_each_other(tmp_path, embedder):
    flags = {"camera_per_subfolder": True, "questions.per_day": 0}
    rig = Rig(tmp_path, embedder, regions={"wood": ["east", "west"]}, **flags)
    labels = put_bursts(rig, range(20), folder="east/")
    put_bursts(rig, range(20, 22), folder="west/")
    put_bursts(rig, range(22, 24), folder="alone/")
    rig.catch_up()
    rig.answer(labels)
    rig.work()
    discarding = {report["camera"]: report["discarding"] for report in rig.status()["models"]}
    assert discarding == {"east": True, "west": True, "alone": False}
