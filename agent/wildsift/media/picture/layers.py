"""A frame as grids of cells, and how far each cell lies from the same cell of other frames."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Layer = NDArray[np.int8]  # [side, side, depth]
Floats = NDArray[np.float32]

_UNIT = 200  # Steps of int8 in a length of 1.
GRID = 35  # Cells each way in the finest layers.
_TEXTURE_SIDE = 2 * GRID
_PATCH = 4  # Pixels each way in a cell of the brightness layer.
_BLACK = 10  # Gray levels added before the logarithm, which would blow up the noise in the dark.
_SENSOR_NOISE = 2.0  # Gray levels. Contrast below this is not amplified.
# Where each cell's 4 x 4 patch lies in the texture, once that has a border of one.
_PATCHES = np.lib.stride_tricks.sliding_window_view(
    np.arange((_TEXTURE_SIDE + 2) ** 2).reshape(_TEXTURE_SIDE + 2, -1), (4, 4)
)[::2, ::2].reshape(_TEXTURE_SIDE // 2, _TEXTURE_SIDE // 2, -1)


def feature_layer(features: NDArray[np.int8]) -> Layer:
    """Cells of unit length, whose distance is one minus their cosine."""
    cells = features.astype(np.float32)
    cells /= np.sqrt(_squared_lengths(cells))[..., None] + 1e-6
    return _quantized(cells)


def texture_layer(pixels: NDArray[np.uint8]) -> Layer:
    """Patches of local contrast, which show small, dim animals that the network misses."""
    small = Image.fromarray(pixels).convert("L").resize((_TEXTURE_SIDE,) * 2, Image.Resampling.BOX)
    gray = np.asarray(small, np.float32)
    detail = gray - _blur(gray, 5)
    detail /= np.sqrt(_blur(detail**2, 11) + _SENSOR_NOISE**2)
    steps = np.zeros((_TEXTURE_SIDE + 2,) * 2, np.int8)
    steps[1:-1, 1:-1] = _quantized(detail / 5)
    return steps.take(_PATCHES)


def brightness_layer(pixels: NDArray[np.uint8]) -> Layer:
    """Patches of log brightness less its local mean, which exposure and soft light leave alike."""
    side = _PATCH * GRID
    small = Image.fromarray(pixels).convert("L").resize((side, side), Image.Resampling.BOX)
    gray = np.log(np.asarray(small, np.float32) + _BLACK)
    steps = _quantized(gray - _blur(gray, side // 4))
    return steps.reshape(GRID, _PATCH, GRID, _PATCH).swapaxes(1, 2).reshape(GRID, GRID, -1)


def mean_step(pixels: NDArray[np.uint8]) -> float:
    """From pixel to pixel of the green channel, without the rows where cameras print."""
    margin = len(pixels) // 10
    return float(abs(np.diff(pixels[margin:-margin, :, 1].astype(np.int16))).mean())


def distances(layers: Sequence[Layer], others: Sequence[Layer]) -> tuple[Floats, Floats]:
    """Half the squared distance between like-placed cells: among `layers`, and to `others`.

    Both are [layers, layers or others, side, side]. They share one product a cell, since the
    calls cost more than their arithmetic.
    """
    count, cells = len(layers), np.array([*layers, *others], np.float32)
    products = cells[:count].transpose(1, 2, 0, 3) @ cells.transpose(1, 2, 3, 0)
    squares = _squared_lengths(cells)
    halves = squares[:count, None] + squares
    halves -= 2 * products.transpose(2, 3, 0, 1)
    halves /= 2 * _UNIT**2
    return halves[:, :count], halves[:, count:]


def peak(maps: Floats) -> Floats:
    """How far the highest few cells of each [side, side] map stand above its median."""
    ranked = np.sort(maps.reshape(len(maps), -1), axis=1)
    few = round(maps.shape[-1] / 6)
    height: Floats = ranked[:, -few:].mean(axis=1) - ranked[:, ranked.shape[1] // 2]
    return height


def median(values: Floats, axis: int) -> Floats:
    """The lower median, at a fraction of np.median's cost on small arrays."""
    middle: Floats = np.sort(values, axis=axis).take((values.shape[axis] - 1) // 2, axis=axis)
    return middle


def resized(maps: Floats, side: int) -> Floats:
    """Square maps at another size, by linear interpolation."""
    weights = _interpolation(maps.shape[-1], side)
    result: Floats = weights @ maps @ weights.T
    return result


def smoothed(maps: Floats) -> Floats:
    """Square maps, blurred by a Gaussian of a cell and a half."""
    weights = _gaussian(maps.shape[-1], 1.5)
    result: Floats = weights @ maps @ weights.T
    return result


@cache
def _gaussian(side: int, deviation: float) -> Floats:
    places = np.arange(side, dtype=np.float32)
    offsets = abs(places[:, None] - places) / deviation
    weights: Floats = np.exp(-(offsets**2) / 2, where=offsets < 4, out=np.zeros_like(offsets))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


@cache
def _interpolation(old: int, new: int) -> Floats:
    places = (np.arange(new) + 0.5) * old / new - 0.5
    offsets = places.clip(0, old - 1)[:, None] - np.arange(old)
    weights: Floats = np.maximum(1 - abs(offsets), 0).astype(np.float32)
    return weights


def _blur(gray: Floats, width: int) -> Floats:
    near = _neighbourhood(len(gray), width)
    blurred: Floats = near @ gray @ near.T
    return blurred


@cache
def _neighbourhood(side: int, width: int) -> Floats:
    places = np.arange(side)
    near: Floats = (abs(places[:, None] - places) <= width // 2).astype(np.float32)
    near /= near.sum(axis=1, keepdims=True)
    return near


def _squared_lengths(cells: Floats) -> Floats:
    squares: Floats = np.einsum("...c,...c->...", cells, cells)
    return squares


def _quantized(cells: Floats) -> Layer:
    steps: Layer = np.rint(cells * _UNIT).clip(-127, 127).astype(np.int8)
    return steps
