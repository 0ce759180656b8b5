import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from wildsift.formats.read.labels import read_labels
from wildsift.learning.empties import layout
from wildsift.learning.empties.policy import DiscardPolicy, TrainingSet
from wildsift.media.picture.cues import HISTORY, MAX_REST, PastFrame, describe_burst
from wildsift.media.picture.features import FrameFeatures

SEASON = 350  # Frames of hillside, in bursts of five.


def watch(bursts, past):
    """The vectors of bursts seen in turn. Adds to `past`."""
    vectors = []
    for burst in bursts:
        for features, seen in zip(
            burst, describe_burst(burst, past[-HISTORY:], "default"), strict=True
        ):
            vectors.append(seen.vector)
            if seen.state is not None:
                past.append(PastFrame(features, seen.state))
    return np.array(vectors)


def chunks(embedded, size):
    return [embedded[start : start + size] for start in range(0, len(embedded), size)]


@pytest.fixture(scope="module")
def rows(data):
    return sorted(read_labels(data / "hillside/labels.csv"))


@pytest.fixture(scope="module")
def embedded(rows, embedder):
    return [embedder.embed(row.file.read_bytes()) for row in rows[:SEASON]]


@pytest.fixture(scope="module")
def retake(embedder):
    """Shots of one picture that differ by sensor noise."""
    rng = np.random.default_rng(0)

    def shoot(image, count=1):
        shots = []
        for _ in range(count):
            pixels = np.asarray(image) + rng.normal(0, 2, (image.height, image.width, 3))
            file = io.BytesIO()
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=90)
            shots.append(embedder.embed(file.getvalue()))
        return shots

    return shoot


@pytest.mark.parametrize("size", [5, 1], ids=["bursts", "lone"])
def test_a_motionless_animal_is_never_judged_empty(rows, embedded, retake, size):
    past = []
    vectors = watch(chunks(embedded, size), past)
    targets = np.array([-1.0 if row.label == "empty" else 1.0 for row in rows[:SEASON]])
    training = TrainingSet.of(
        vectors, np.where(targets > 0, "animal", "empty"), np.arange(SEASON) // 5
    )
    policy = DiscardPolicy("default", training, vectors)
    assert np.mean([seen.empty for seen in policy.assess(vectors[targets < 0])]) > 0.3

    # A bobcat by night and by day, a fox, an elk, a mountain lion and a cow, each in plain view.
    for number in 56, 280, 70, 336, 1092, 910:
        shots = retake(Image.open(rows[number].file), 10)
        bursts = [[shots[(turn * 3 + k) % 10] for k in range(min(size, 3))] for turn in range(50)]
        resting = policy.assess(watch(bursts[: 10 if size > 1 else 50], list(past)))
        assert not any(seen.empty for seen in resting)
        assert min(seen.score for seen in resting) >= -0.01


def test_what_stays_for_good_is_in_the_end_judged_by_its_looks_alone(rows, embedded, retake):
    past = []
    watch(chunks(embedded[:50], 5), past)
    shots = retake(Image.open(rows[70].file), 4)
    vectors = watch([[shots[turn % 4]] for turn in range(MAX_REST + 5)], past)

    assert (vectors[:MAX_REST, layout.STILL_ODDS] > 3).all()
    assert vectors[-1, layout.STILL_ODDS] < 1


def test_an_animal_that_has_left_is_not_carried_over(rows, embedded):
    for start in range(0, SEASON - 50, 50):
        vectors = watch(chunks(embedded[start:], 1), [])
        empty = [row.label == "empty" for row in rows[start:SEASON]]
        assert (vectors[empty, layout.STILL_ODDS] > 0).mean() < 0.15


def test_a_moved_camera_has_a_new_view_and_the_weather_mostly_has_not(rows, embedded, retake):
    past = []
    usual = watch(chunks(embedded, 5), past)[:, layout.VIEW].astype(int)
    moved = Image.open(rows[0].file).crop((0, 100, 150, 240)).resize((256, 256))
    after = watch(chunks(retake(moved, 6), 2), past)[:, layout.VIEW]

    assert np.bincount(usual).max() > 0.8 * len(usual)
    assert len(set(after)) == 1
    assert after[0] not in usual


def test_a_clock_printed_over_the_scene_is_not_motion(rows, retake):
    shots = []
    for second in range(24):
        image = Image.open(rows[0].file)
        pen = ImageDraw.Draw(image)
        pen.rectangle((170, 215, 255, 230), "white")
        pen.text((173, 217), f"12:{second // 3 * 7:02}:{second * 2:02}", "black")
        shots += retake(image)
    odds = watch(chunks(shots, 3), [])[:, layout.ODDS]

    assert odds[-9:].max() < -2


def test_the_box_is_on_the_animal_and_copies_change_nothing(embedded):
    past = []
    watch(chunks(embedded[:55], 5), past)
    burst = embedded[55:60]
    once, twice = describe_burst(burst, past, "default"), describe_burst(burst * 2, past, "default")
    left, top, width, height = once[1].boxes[0][:4]

    assert left < 0.55 < left + width  # The middle of the bobcat.
    assert top < 0.53 < top + height
    np.testing.assert_array_equal([o.vector for o in once * 2], [o.vector for o in twice])
    assert sum(seen.state is not None for seen in twice) == 1


@pytest.mark.parametrize("color", ["black", "white", "red"])
def test_a_blank_frame_gives_finite_vectors_that_survive_storage(embedder, color):
    file = io.BytesIO()
    Image.new("RGB", (64, 48), color).save(file, "PNG")
    features = embedder.embed(file.getvalue())
    vectors = watch([[features], [features, features]], [])

    assert np.isfinite(vectors.astype(np.float16)).all()
    np.testing.assert_array_equal(
        watch([[FrameFeatures.from_bytes(features.to_bytes())]], [])[0], vectors[0]
    )
