"""Color or gray: does a frame's color say anything that its brightness does not?

Under infrared all three channels see the same thing, so color is absent or is one tint that
follows brightness. Fog or a white flash leaves little color, but it varies from thing to thing.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from wildsift.core.terms import Light

_CELL = 10  # Averaging over so many pixels each way removes most sensor noise.
_SHARE = 0.9  # The most colorful cells may be a logo.
_NOISE = 1.5  # In 8-bit levels: what rounding and JPEG leave of no color at all.
_FAINT = 6.0  # A sensor may give a gray frame so much of a cast, in any hue.
# The tint is a curve over brightness: a sum of these hats, each a table for the 256 levels.
_HATS = [
    bytes(max(0, 255 - 8 * abs(level - knot)) for level in range(256)) for knot in range(0, 257, 32)
]
# A camera without an infrared filter adds red and blue. Red is at 30 degrees and blue at 150.
_INFRARED_HUES = (25.0, 150.0)
_SLACK = 0.07  # The share of a tint by which materials may differ under infrared.
_CHROMA = np.array([[1, 0, -1] / np.sqrt(2), [1, -2, 1] / np.sqrt(6)]).T

Floats = NDArray[np.float64]


def light_of(pixels: NDArray[np.uint8]) -> Light:
    """`pixels` are the whole frame in RGB, some 300 each way."""
    strip = len(pixels) // 8  # Cameras print at the top and the bottom.
    image = Image.fromarray(pixels[strip:-strip])
    chroma = np.asarray(image.reduce(_CELL)).reshape(-1, 3) @ _CHROMA
    strength = np.hypot(*chroma.T)
    saturation = _high(strength)
    if saturation <= _NOISE:
        return "gray"
    hue = np.degrees(np.arctan2(chroma[:, 1], chroma[:, 0]))
    tinted = (strength <= _FAINT) | ((hue > _INFRARED_HUES[0]) & (hue < _INFRARED_HUES[1]))
    if tinted.mean() < _SHARE:
        return "color"
    left = _beyond_one_tint(image, chroma, tinted)
    return "gray" if left <= _NOISE + _SLACK * saturation else "color"


def _beyond_one_tint(image: Image.Image, chroma: Floats, tinted: NDArray[np.bool_]) -> float:
    """The color left after fitting a tint that varies with brightness and with lens shading."""
    # Pixel by pixel, because a tint fades in the highlights, however small they are.
    brightness = image.convert("L")
    hats = np.dstack([np.asarray(brightness.point(hat).reduce(_CELL)) for hat in _HATS]) / 255
    down, across = (np.linspace(-1, 1, count) ** 2 for count in hats.shape[:2])
    shading = np.add.outer(down, across)[..., None]
    terms = np.dstack([hats, hats * shading]).reshape(len(chroma), -1)
    fitted = terms * tinted[:, None]
    gram = fitted.T @ terms + 1e-4 * np.eye(terms.shape[1])
    return _high(np.hypot(*(chroma - terms @ np.linalg.solve(gram, fitted.T @ chroma)).T))


def _high(values: Floats) -> float:
    return float(np.sort(values)[int(_SHARE * len(values))])
