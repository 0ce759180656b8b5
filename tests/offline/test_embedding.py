import io
import shutil
from datetime import datetime, timedelta
from itertools import islice

import numpy as np
import pytest
from PIL import Image

from testkit.frames import burst
from wildsift.demo.simulator import draw_burst
from wildsift.media.picture.embedder import FunctionEmbedder, InceptionEmbedder
from wildsift.offline.pictures import embed_folder


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    for number in range(7):
        start = datetime(2025, 5, 1) + timedelta(hours=number)
        for place, frame in enumerate(draw_burst(rng, start, number == 2, number % 2 == 1)):
            (folder / f"{number}-{place}.jpg").write_bytes(frame.data)
    return folder


@pytest.fixture
def card(pictures, tmp_path, monkeypatch):
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(pictures, tmp_path / "card")


@pytest.fixture
def embed(model_file):
    return lambda folder: embed_folder(folder, "default", model=model_file)


@pytest.fixture
def passes(monkeypatch):
    calls, embed = [], InceptionEmbedder.embed
    monkeypatch.setattr(InceptionEmbedder, "embed", lambda *given: calls.append(1) or embed(*given))
    return calls


def vectors(frames):
    return np.array([frame.content.vectors["default"] for frame in frames])


def test_cues_depend_on_earlier_bursts_and_never_on_later_ones(card, embed):
    whole = vectors(embed(card))
    earlier = shutil.copytree(card, card.with_name("a"), ignore=shutil.ignore_patterns("[456]-*"))
    later = shutil.copytree(card, card.with_name("b"), ignore=shutil.ignore_patterns("[0123]-*"))

    np.testing.assert_array_equal(vectors(embed(earlier)), whole[:12])
    assert not np.array_equal(vectors(embed(later)), whole[12:])


def test_an_interrupted_run_resumes_to_the_same_vectors(card, pictures, embed, passes):
    interrupted = embed(card)
    list(islice(interrupted, 15))
    interrupted.close()
    passes.clear()
    resumed = vectors(embed(card))
    # What was left, one remembered frame of each earlier burst, and those whose pass they share.
    earlier = [frame.content for frame in islice(embed(card), 15)]
    assert len(passes) == 6 + 5 + sum(bool(one.state) and one.twin is not None for one in earlier)

    passes.clear()
    np.testing.assert_array_equal(vectors(embed(card)), resumed)
    assert not passes
    np.testing.assert_array_equal(vectors(embed(pictures)), resumed)


def test_a_replaced_or_broken_file_is_embedded_again(card, embed):
    before = {frame.path.name: frame.content for frame in embed(card)}
    (card / "6-1.jpg").write_bytes(b"not a picture")
    after = {frame.path.name: frame.content for frame in embed(card)}

    assert before["6-1.jpg"].light == after["6-0.jpg"].light == "color"
    assert after["2-0.jpg"].light == "gray"
    assert after["6-1.jpg"].light is None
    assert "not a JPEG" in after["6-1.jpg"].flaw


def test_a_still_burst_takes_one_pass_and_an_animal_has_its_own(embedder, monkeypatch):
    runs, run = [], embedder.run
    monkeypatch.setattr(embedder, "run", lambda pixels: runs.append(1) or run(pixels))
    scene, rng, still = (
        Image.open(io.BytesIO(burst(0, False)[0].data)),
        np.random.default_rng(0),
        [],
    )
    for _ in range(3):
        noisy = (scene + rng.normal(0, 3, (scene.height, scene.width, 3))).clip(0, 255)
        Image.fromarray(noisy.astype(np.uint8)).save(file := io.BytesIO(), "JPEG")
        still.append(file.getvalue())
    for pictures, passes in (still, 1), ([frame.data for frame in burst(1, True)], 3):
        runs.clear()
        features = []
        for data in pictures:
            features.append(embedder.embed(data, features))
        assert len(runs) == passes
        remembered = FunctionEmbedder("", embedder.embed).embed(pictures[2], features[:2])
        assert remembered.to_bytes() == features[2].to_bytes()
