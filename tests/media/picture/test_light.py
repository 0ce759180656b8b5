import csv
import io
from functools import cache

import numpy as np
import pytest
from PIL import Image

from wildsift.media.picture.decode import decode
from wildsift.media.picture.light import light_of
from wildsift.system.folders import media_files


@cache
def pixels_of(path):
    return decode(path.read_bytes(), 299).square(299)


def through_jpeg(values):
    file = io.BytesIO()
    Image.fromarray(values.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=85)
    return decode(file.getvalue(), 299).square(299)


@pytest.fixture(scope="module")
def makes(data):
    with (data / "cameras" / "index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["light"]]
    return {row["file"]: (pixels_of(data / "cameras" / row["file"]), row["light"]) for row in rows}


def test_every_make_gets_the_light_of_its_index(makes):
    assert len(makes) >= 23
    assert [name for name, (pixels, light) in makes.items() if light_of(pixels) != light] == []


def test_white_flash_is_color(data):
    paths = media_files(data / "hillside", "picture")
    assert {light_of(pixels_of.__wrapped__(path)) for path in paths[::3]} == {"color"}


def test_infrared_and_daylight_of_one_camera_part(data):
    lights = set()
    for path in media_files(data / "rainforest", "picture"):
        pixels = pixels_of(path)
        # This camera's infrared frames are exactly neutral above the strip.
        expected = "color" if np.ptp(pixels[:250], axis=2).mean() > 0.5 else "gray"
        assert light_of(pixels) == expected, path
        lights.add(expected)
    assert lights == {"color", "gray"}


@pytest.mark.parametrize(
    "tint", [(1.2, 0.7, 1.3), (1.3, 0.85, 1), (1, 0.8, 1.4), (1.1, 0.95, 1.1), (1, 0.45, 0.7)]
)
@pytest.mark.parametrize("shading", [0, 0.08])
def test_a_noir_night_is_gray(makes, tint, shading):
    rng = np.random.default_rng(0)
    radius = np.add.outer(*[np.linspace(-1, 1, 299) ** 2] * 2)[..., None]
    gains = tint * (1 - shading * radius * [1, 0, 0.5])
    for name, (pixels, _) in makes.items():
        night = pixels.mean(axis=2, keepdims=True) * gains + rng.normal(0, 3, pixels.shape)
        assert light_of(through_jpeg(night)) == "gray", name


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.2, 0.7, 1.3), (1, 1.02, 0.99)])
def test_a_logo_inside_the_frame_does_not_make_color(makes, tint):
    for name, (pixels, _) in makes.items():
        night = pixels.mean(axis=2, keepdims=True) * tint
        night[225:, :50], night[:25] = (250, 120, 20), (20, 60, 220)
        assert light_of(through_jpeg(night)) == "gray", name


@pytest.mark.parametrize("fog", [(205, 205, 205), (190, 200, 215), (205, 200, 210)])
def test_fog_over_daylight_is_color(makes, fog):
    days = [name for name in makes if name[:2] in {"01", "02", "08", "09", "11", "14", "24", "34"}]
    for name in days:
        foggy = 0.25 * makes[name][0] + 0.75 * np.array(fog)
        assert light_of(through_jpeg(foggy)) == "color", name


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_frame_is_gray(level):
    assert light_of(np.full((299, 299, 3), level, np.uint8)) == "gray"
