"""Chooses the few frames of a clip that the network gets to see.

The samples are kept as unlike each other as can be (streaming k-center), so a short visit wins a
place over one more frame of the empty scene, however long the clip is.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

MAX_SAMPLES = 10
THUMBNAIL = 128, 80  # Width and height.

_SURROUNDINGS = 21  # Cells. Brightness is taken relative to theirs, which cancels exposure.
_PEAK_CELLS = 8  # A difference must cover so many cells to count in full.
_NOISE = 0.03  # The change of log brightness that sensor and codec make in a still scene.
_ALIKE = 1.0  # The distance under which a frame adds nothing.
_MAX_SPACING = 3.0

Item = TypeVar("Item")
Floats = NDArray[np.float32]


class Sampler(Generic[Item]):
    """Holds at most MAX_SAMPLES of the frames that it is offered, in their order."""

    def __init__(self) -> None:
        self.samples: list[Item] = []
        self._maps: list[Floats] = []
        self._weights: Floats | float = 1 / _NOISE
        self.spacing = 0.0  # The farthest that a dropped frame was from a sample.

    @property
    def covers_all(self) -> bool:
        """Whether every frame was so like a sample that it could not hide an animal."""
        return self.spacing < _MAX_SPACING

    def offer(self, thumbnail: NDArray[np.uint8], item: Callable[[], Item]) -> None:
        """`thumbnail` is the frame in gray, and `item` gives what is to be held of it."""
        light = np.log(thumbnail + np.float32(24))
        contrast = (light - uniform_filter(light, _SURROUNDINGS)).ravel()
        if self._maps and self._distances(contrast, np.array(self._maps)).min() < _ALIKE:
            return
        self.samples.append(item())
        self._maps.append(contrast)
        if len(self._maps) > MAX_SAMPLES:
            self._drop_one()

    def _drop_one(self) -> None:
        maps = np.array(self._maps)
        # Where leaves always move, or a clock ticks, it takes a larger change to count.
        usual = np.sort(abs(np.diff(maps, axis=0)), axis=0)[len(maps) // 2]
        usual = uniform_filter(usual.reshape(THUMBNAIL[::-1]), 5).ravel()
        self._weights = 1 / (_NOISE + 2 * usual)
        apart = np.full((len(maps), len(maps)), np.inf)
        for one in range(1, len(maps)):
            apart[one, :one] = apart[:one, one] = self._distances(maps[one], maps[:one])
        apart.sort(axis=1)
        # The first frame stays, as it is nearest to what triggered the camera.
        dropped = 1 + np.lexsort((apart[1:, 1], apart[1:, 0]))[0]
        self.spacing = max(self.spacing, float(apart[dropped, 0]))
        del self.samples[dropped], self._maps[dropped]

    def _distances(self, one: Floats, others: Floats) -> Floats:
        changes = abs(others - one) * self._weights
        peaks: Floats = np.partition(changes, -_PEAK_CELLS, axis=1)[:, -_PEAK_CELLS:].mean(axis=1)
        return peaks
