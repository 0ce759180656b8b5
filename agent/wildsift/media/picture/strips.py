"""The black or white bands in which cameras print the time, which differs in every frame."""

import numpy as np
from numpy.typing import NDArray

_MAX_HEIGHT = 0.1  # Of the frame.
_SHADE_TOLERANCE = 10
_STROKE_CONTRAST = 32
_MIN_STROKES = 10  # Steep steps along a row of print. An animal's outline has fewer.


def blank_strips(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A copy of the RGB pixels without the print in a strip along the top or bottom edge."""
    pixels = pixels.copy()
    depth = round(_MAX_HEIGHT * len(pixels))
    for band in pixels[:depth], pixels[: -depth - 1 : -1]:
        green = band[..., 1].astype(np.int16)
        shade = 255 if np.median(green[:2]) > 127 else 0
        plain = (abs(green - shade) <= _SHADE_TOLERANCE).mean(axis=1)
        strokes = (abs(np.diff(green, axis=1)) >= _STROKE_CONTRAST).sum(axis=1)
        band[: _strip_height(plain, strokes >= _MIN_STROKES)] = shade
    return pixels


def _strip_height(plain: NDArray[np.float64], printed: NDArray[np.bool_]) -> int:
    """From the edge inward, a strip is a margin, rows of print and another margin."""
    end = 0
    for row in range(len(plain)):
        if plain[row] < 0.4 or row > (end + 1 if end else len(plain) // 2):
            return end + (end > 0 and plain[end] > 0.8)
        if printed[row]:
            end = row + 1
    return 0  # What goes on past the band is scenery, such as twigs on snow.
