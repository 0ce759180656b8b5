"""Bicubic resizing as products with a banded matrix, which BLAS does faster than Pillow."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from wildsift.media.picture.layers import Floats

Pixels = NDArray[np.uint8]  # [height, width, 3]

_MAX_SHRINK = 4  # A longer side is first averaged down, which bounds the memory.
_BAND = 16  # New rows for each product. More would multiply more zeros.
# With weights in such steps, sums of whole levels are exact, and so the same on every processor.
_WEIGHT_STEP = 2**-14


def resize(pixels: Pixels, side: int) -> Pixels:
    """The whole frame as [side, side, 3], since an animal may be at its edge."""
    down, across = (-(-length // (_MAX_SHRINK * side)) for length in pixels.shape[:2])
    if down > 1 or across > 1:
        pixels = np.asarray(Image.fromarray(pixels).reduce((across, down)))
    height, width, _ = pixels.shape
    columns = _resize_and_transpose(pixels.reshape(height, -1), side)
    planes = _resize_and_transpose(columns.reshape(width, -1), side)
    return np.dstack(list(planes.clip(0, 255, out=planes).astype(np.uint8).reshape(3, side, side)))


def _resize_and_transpose(rows: Pixels | Floats, count: int) -> Floats:
    result = np.empty((rows.shape[1], count), np.float32)
    for old, new, weights in _bands(len(rows), count):
        np.matmul(rows[old].astype(np.float32, copy=False).T, weights, out=result[:, new])
    return np.rint(result, out=result)


@lru_cache(64)
def _bands(old: int, new: int) -> list[tuple[slice, slice, Floats]]:
    """The parts of Pillow's [old, new] matrix that are not zero."""
    identity = Image.fromarray(np.eye(old, dtype=np.float32))
    matrix = np.asarray(identity.resize((new, old), Image.Resampling.BICUBIC))
    matrix = np.rint(matrix / _WEIGHT_STEP) * np.float32(_WEIGHT_STEP)
    bands = []
    for start in range(0, new, _BAND):
        targets = slice(start, start + _BAND)
        used = np.flatnonzero(matrix[:, targets].any(axis=1))
        sources = slice(used[0], used[-1] + 1)
        bands.append((sources, targets, matrix[sources, targets].copy()))
    return bands
