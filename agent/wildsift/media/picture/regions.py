"""From each cell's log odds of an animal to boxes."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from wildsift.core.boxes import Box
from wildsift.media.picture.layers import Floats, resized

_MAX_BOXES = 5
_FURTHER_PEAK = 3.0  # The log odds that a second region needs.


def find_boxes(heat: Floats) -> list[Box]:
    """The region around the peak, however low, and then any others that are clear."""
    side = 2 * len(heat)
    heat = resized(heat, side)
    top = float(heat.max())
    regions, _ = ndimage.label(heat > min(top - 1, (top - 1) / 2))
    found = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(regions), 1):
        height = float(heat[rows, columns][regions[rows, columns] == number].max())
        if height >= min(top, _FURTHER_PEAK):
            cells = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
            x, y, across, down = (np.array(cells) / side).round(3).tolist()
            found.append(
                (-height, Box(x, y, across, down, "animal", round(float(expit(height)), 3)))
            )
    return [box for _, box in sorted(found)[:_MAX_BOXES]]
