import io

import numpy as np
import pytest
from PIL import Image

from wildsift.core.boxes import Box
from wildsift.core.errors import WildsiftError
from wildsift.media.picture.crops import CropEmbedder, crop, crop_window
from wildsift.models.layout import QUICK


def test_a_crop_lies_in_the_frame_and_holds_its_box():
    rng = np.random.default_rng(0)
    for _ in range(200):
        (x, right), (y, bottom) = np.sort(rng.random((2, 2)))
        left, top, side, *_ = crop_window(Box(x, y, right - x, bottom - y))
        assert 0 <= left <= x < right <= left + side + 1e-9 <= 1 + 2e-9
        assert 0 <= top <= y < bottom <= top + side + 1e-9 <= 1 + 2e-9


def test_overlap():
    assert Box(0, 0, 0.5, 0.5).overlap(Box(0.25, 0, 0.5, 0.5)) == pytest.approx(1 / 3)
    assert Box(0, 0, 0.2, 0.2).overlap(Box(0.5, 0.5, 0.2, 0.2)) == 0


def test_another_model_is_refused(model_file):
    with pytest.raises(WildsiftError, match="is not DINOv2"):
        CropEmbedder(model_file)


def test_a_pale_crop_gets_its_contrast_back():
    ramp = np.linspace(100, 130, 300).astype(np.uint8)
    Image.fromarray(np.tile(ramp, (300, 1))).save(file := io.BytesIO(), "PNG")
    pixels = crop(file.getvalue(), Box(0, 0, 1, 1), QUICK)
    assert pixels.shape == (154, 154, 3)
    assert (pixels.min(), pixels.max()) == (0, 255)
