import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from wildsift.media.picture.strips import blank_strips

SCENE = np.random.default_rng(0).integers(60, 200, (299, 299, 3), np.uint8)


def stamped(text, paper, ink, top):
    image = Image.fromarray(SCENE).resize((1196, 1196), Image.Resampling.NEAREST)
    pen, y = ImageDraw.Draw(image), 0 if top else 1136
    pen.rectangle((0, y, 1196, y + 59), paper)
    pen.text((30, y + 30), text, ink, ImageFont.load_default(40), anchor="lm")
    return np.asarray(image.reduce(4))


@pytest.mark.parametrize("top", [True, False])
@pytest.mark.parametrize("paper, ink", [("black", "white"), ("white", "black")])
def test_the_print_goes_and_the_scene_stays(paper, ink, top):
    first = blank_strips(stamped("2025-01-01 08:15:59  12 C", paper, ink, top))
    second = blank_strips(stamped("2026-07-23 21:40:03  -4 C", paper, ink, top))

    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(first[15:-15], SCENE[15:-15])


def test_an_animal_at_the_edge_of_the_night_and_twigs_on_snow_stay():
    night, snow = np.zeros_like(SCENE), np.full_like(SCENE, 255)
    night[2:14, 100:140] = night[-12:, 30:34] = 180
    snow[-60:, ::20] = 40

    for scene in night, snow, SCENE:
        np.testing.assert_array_equal(blank_strips(scene), scene)
