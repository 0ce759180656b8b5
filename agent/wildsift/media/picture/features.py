"""What one decode and one pass through the network yield of a picture."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildsift.core.terms import Light
from wildsift.media.picture.layers import Layer


@dataclass(frozen=True, eq=False)
class FrameFeatures:
    """All that describing a burst needs of one frame, so that its file is read only once."""

    light: Light
    width: int
    height: int
    flaw: str | None  # Why a strict decode failed. Such a frame is always kept.
    pooled: NDArray[np.float32]
    layers: tuple[Layer, ...]  # Brightness and texture, then the network's from fine to coarse.
    evidence: NDArray[np.float32]  # Each cell's log odds of one of ImageNet's animals.
    contrast: float  # The mean step from pixel to pixel, in gray levels.

    def to_bytes(self) -> bytes:
        arrays: list[NDArray[Any]] = [self.pooled, self.evidence, *self.layers]
        layout = [(array.dtype.str, array.shape) for array in arrays]
        head = json.dumps([self.light, self.width, self.height, self.flaw, self.contrast, layout])
        return b"".join([head.encode(), b"\n", *(array.tobytes() for array in arrays)])

    @classmethod
    def from_bytes(cls, data: bytes) -> "FrameFeatures":
        offset = data.index(b"\n") + 1
        light, width, height, flaw, contrast, layout = json.loads(data[:offset])
        arrays = []
        for kind, shape in layout:
            arrays.append(np.ndarray(shape, kind, data, offset).copy())
            offset += arrays[-1].nbytes
        pooled, evidence, *layers = arrays
        return cls(light, width, height, flaw, pooled, tuple(layers), evidence, contrast)
