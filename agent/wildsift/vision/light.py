"""Color or gray."""

import numpy as np
from numpy.typing import NDArray

from wildsift.terms import Light


def light_of(pixels: NDArray[np.uint8]) -> Light:
    middle = pixels[45:-45:4, ::4]
    return "color" if np.ptp(middle, axis=2).mean() > 2 else "gray"
