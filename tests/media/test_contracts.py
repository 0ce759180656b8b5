"""What every medium and every embedder must do. A new one adds its sample here."""

import hashlib
import io
import pickle
import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime
from typing import get_args

import numpy as np
import pytest
import soundfile
from PIL import Image

from testkit.birdnet import birdnet_file
from wildsift.core.errors import UnreadableError, WildsiftError
from wildsift.core.terms import Medium, Task
from wildsift.demo.simulator import draw_burst
from wildsift.hub.traits import TRAITS
from wildsift.media.base import Original
from wildsift.media.registry import MEDIA

TAKEN = datetime(2026, 5, 1, 6, 30)


def picture(folder, seed):
    path = folder / f"{seed}.jpg"
    path.write_bytes(draw_burst(np.random.default_rng(seed), TAKEN, False, True)[0].data)
    return Original(path, hashlib.sha256(path.read_bytes()).hexdigest(), focus=(0, 0, 0.4, 0.4))


def sound(folder, seed):
    path = folder / f"{seed}_{TAKEN:%Y%m%d_%H%M%S}.wav"
    soundfile.write(path, np.random.default_rng(seed).uniform(-0.5, 0.5, 5 * 16_000), 16_000)
    return Original(path, hashlib.sha256(path.read_bytes()).hexdigest(), 0, 5)


SAMPLES = {"picture": picture, "sound": sound}
SOURCES = {"picture": lambda path: path.read_bytes(), "sound": lambda path: path}


@pytest.fixture(params=get_args(Medium))
def medium(request):
    return MEDIA[request.param]


def test_a_medium_knows_its_files(medium, tmp_path):
    path = SAMPLES[medium.name](tmp_path, 1).path
    assert [one for one in MEDIA.values() if path.suffix in one.suffixes] == [medium]
    assert medium.capture_time(path).taken.replace(tzinfo=None) == TAKEN
    assert medium.tasks
    assert set(medium.tasks) <= set(get_args(Task))
    assert medium.discards == ("empties" in medium.tasks)


def test_the_hub_knows_a_medium_as_a_station_does(medium):
    traits = TRAITS[medium.name]
    assert traits.by_burst == medium.asks_one_per_burst
    assert traits.quarantines == medium.discards
    assert traits.reports_all == medium.reports_every_frame
    assert traits.has_originals == medium.sends_originals


def test_a_medium_shows_a_frame_in_few_bytes_or_says_why_not(medium, tmp_path):
    original, other = (SAMPLES[medium.name](tmp_path, seed) for seed in (1, 2))
    question = medium.question_parts(original, other)
    assert ("comparison" in question) == medium.shows_comparison
    for parts in medium.preview(original), question:
        assert parts[medium.saved_part]
        assert Image.open(io.BytesIO(parts["preview"])).format == "JPEG"
        assert sum(map(len, parts.values())) <= 56_000
    other.path.unlink()
    assert "comparison" not in medium.question_parts(original, other)
    original.path.write_bytes(b"something else")
    for lost in original, other:
        with pytest.raises((OSError, UnreadableError)):
            medium.preview(lost)


def test_a_medium_refuses_the_recipe_of_another(medium):
    with pytest.raises(WildsiftError, match="is no model of"):
        medium.load_embedder({"picture": "birdnet-v2.4", "sound": "inception-v3"}[medium.name])


@pytest.mark.parametrize(
    ("name", "recipe"), [("picture", "inception-v3"), ("sound", "birdnet-v2.4")]
)
def test_an_embedder_is_repeatable_and_refuses_junk(name, recipe, model_file, tmp_path):
    medium = MEDIA[name]
    embedder = medium.load_embedder(recipe, model_file if name == "picture" else birdnet_file())

    def embed(path):
        result = embedder.embed(SOURCES[name](path))
        return pickle.dumps(list(result) if isinstance(result, Iterator) else result)

    one, other = (SAMPLES[name](tmp_path, seed) for seed in (1, 2))
    assert embedder.id.startswith(recipe)
    assert embed(one.path) == embed(one.path) != embed(other.path)
    assert embedder.spell(" Vulpes vulpes ") == "Vulpes vulpes"
    one.path.write_bytes(medium.preview(one)[medium.saved_part])
    assert embed(one.path) != embed(other.path)
    one.path.write_bytes(b"junk")
    with pytest.raises(UnreadableError):
        embed(one.path)


def test_the_station_imports_no_sound_library_until_it_needs_one():
    code = "import sys, wildsift.station.daemon; print({'soundfile', 'soxr'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
