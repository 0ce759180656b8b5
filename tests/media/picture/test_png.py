import io

import numpy as np
import pytest
from PIL import Image

from testkit.large import png
from tests.media.picture.test_decode import GRAINY, saved
from wildsift.media.picture.png import decode_png


@pytest.fixture(autouse=True)
def narrow_bands(monkeypatch):
    monkeypatch.setattr("wildsift.media.picture.png._BAND_PIXELS", 3000)


def check(data, factor):
    image = Image.open(io.BytesIO(data))
    pixels, flaw = decode_png(data, image, factor)
    assert flaw is None
    assert np.array_equal(pixels, image.convert("RGB").reduce(factor))


@pytest.mark.parametrize("factor", [1, 4])
@pytest.mark.parametrize("mode", ["1", "P", "L", "LA", "RGB", "RGBA"])
def test_bands_give_the_pixels_of_a_whole_decode(mode, factor):
    check(saved(GRAINY.reduce(3).convert(mode), "PNG"), factor)


@pytest.mark.parametrize("depth", [8, 16])
def test_every_row_filter_carries_across_bands(depth):
    rng = np.random.default_rng(0)
    rows = (bytes([rng.integers(5)]) + rng.bytes(100 * 4 * depth // 8) for _ in range(400))
    check(png(100, 400, rows, depth), 1)
