import tracemalloc

import numpy as np
import pytest
from PIL import Image

from wildsift.media.picture.resize import resize


@pytest.mark.parametrize("seed", range(30))
def test_it_is_pillows_bicubic(seed):
    rng = np.random.default_rng(seed)
    side = int(rng.choice([1, 17, 64, 299]))
    height, width = rng.integers(1, 4 * side + 1, 2)
    pixels = rng.integers(0, 256, (height, width, 3), np.uint8)
    planes = map(Image.fromarray, pixels.astype(np.float32).transpose(2, 0, 1))
    exact = np.dstack([plane.resize((side, side), Image.Resampling.BICUBIC) for plane in planes])
    error = resize(pixels, side) - exact.clip(0, 255)
    assert np.abs(error).max() < 1.2  # Each pass rounds, and the second may amplify the first's.
    assert side == 1 or abs(error.mean()) < 0.1


def test_overshoot_at_an_edge_does_not_wrap_around():
    pixels = np.zeros((200, 400, 3), np.uint8)
    pixels[:, 200:] = 255
    squashed = resize(pixels, 299)
    assert (squashed[:, :148] == 0).all()
    assert (squashed[:, 151:] == 255).all()


@pytest.mark.parametrize("shape", [(2, 60_000), (60_000, 2)])
def test_a_long_strip_takes_little_memory(shape):
    ramp = np.linspace(0, 255, 60_000).astype(np.uint8)
    pixels = np.broadcast_to(np.expand_dims(ramp, shape.index(2))[..., None], (*shape, 3))
    tracemalloc.start()
    squashed = resize(pixels, 299)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert np.abs(squashed[..., 0].diagonal() - np.linspace(0, 255, 299)).max() <= 2
