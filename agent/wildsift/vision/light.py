"""Color or gray: does a frame's color say anything that its brightness does not?

Under infrared all three channels see the same thing, so color is absent or is one tint that
follows brightness. Fog or a white flash leaves little color, but it varies from thing to thing.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from wildsift.terms import Light

_CELL = 10  # Averaging over so many pixels each way removes most sensor noise.
_SHARE = 0.9  # The most colorful cells may be a logo.
_NOISE = 1.0  # In 8-bit levels.
_LEVELS = 9  # Knots of the tint's curve over brightness.
# A camera without an infrared filter adds red and blue. Red is at 30 degrees and blue at 150.
_INFRARED_HUES = (25.0, 150.0)
_INFRARED_SLACK = 0.08  # The share of such a tint by which materials may differ.
_CHROMA = np.array([[1, 0, -1] / np.sqrt(2), [1, -2, 1] / np.sqrt(6)]).T

Floats = NDArray[np.float64]


def light_of(pixels: NDArray[np.uint8]) -> Light:
    """`pixels` are the whole frame in RGB, some 300 each way."""
    strip = len(pixels) // 8  # Cameras print at the top and the bottom.
    cells = np.asarray(Image.fromarray(pixels[strip:-strip]).reduce(_CELL), np.float64)
    chroma = cells.reshape(-1, 3) @ _CHROMA
    saturation = _high(np.hypot(*chroma.T))
    if saturation <= _NOISE:
        return "gray"
    red, magenta = chroma.mean(axis=0)
    infrared = _INFRARED_HUES[0] < np.degrees(np.arctan2(magenta, red)) < _INFRARED_HUES[1]
    allowed = _NOISE + (_INFRARED_SLACK * saturation if infrared else 0)
    return "gray" if _beyond_one_tint(cells, chroma) <= allowed else "color"


def _beyond_one_tint(cells: Floats, chroma: Floats) -> float:
    """The color left after fitting a tint that varies with brightness and with lens shading."""
    level = cells.mean(axis=2).reshape(-1, 1) * (_LEVELS - 1) / 255
    curve = np.maximum(0, 1 - np.abs(level - np.arange(_LEVELS)))
    down, across = (np.linspace(-1, 1, count) ** 2 for count in cells.shape[:2])
    terms = np.hstack([curve, curve * np.add.outer(down, across).reshape(-1, 1)])
    fitted = terms
    for _ in range(2):  # The second fit leaves out what the first could not explain.
        gram = fitted.T @ terms + 1e-4 * np.eye(terms.shape[1])
        left = np.hypot(*(chroma - terms @ np.linalg.solve(gram, fitted.T @ chroma)).T)
        fitted = terms * (left <= _high(left))[:, None]
    return _high(left)


def _high(values: Floats) -> float:
    return float(np.sort(values)[int(_SHARE * len(values))])
