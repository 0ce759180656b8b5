"""What one look at a frame yields: one decode and one pass through the network."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildsift.core.terms import Light
from wildsift.media.picture.decode import decode
from wildsift.media.picture.embedder import SIDE, Embedder
from wildsift.media.picture.layers import Layer, feature_layer, texture_layer
from wildsift.media.picture.light import light_of
from wildsift.media.picture.strips import blank_strips

# Pixels each way that a scaled decode must leave: a little under the network's input, which lets
# 1080p and 4K frames decode at half the size again. The accuracy is measured at this size.
DETAIL = 256


@dataclass(frozen=True, eq=False)
class FrameFeatures:
    light: Light
    width: int
    height: int
    flaw: str | None  # Why a strict decode failed. Such a frame is always kept.
    pooled: NDArray[np.float32]
    layers: tuple[Layer, ...]  # From fine texture to coarse shapes.
    evidence: NDArray[np.float32]  # Each cell's log odds of one of ImageNet's animals.

    def to_bytes(self) -> bytes:
        arrays: list[NDArray[Any]] = [self.pooled, self.evidence, *self.layers]
        layout = [(array.dtype.str, array.shape) for array in arrays]
        head = json.dumps([self.light, self.width, self.height, self.flaw, layout])
        return b"".join([head.encode(), b"\n", *(array.tobytes() for array in arrays)])

    @classmethod
    def from_bytes(cls, data: bytes) -> "FrameFeatures":
        offset = data.index(b"\n") + 1
        light, width, height, flaw, layout = json.loads(data[:offset])
        arrays = []
        for kind, shape in layout:
            arrays.append(np.ndarray(shape, kind, data, offset).copy())
            offset += arrays[-1].nbytes
        pooled, evidence, *layers = arrays
        return cls(light, width, height, flaw, pooled, tuple(layers), evidence)


def look(data: bytes, embedder: Embedder) -> FrameFeatures:
    """Raises UnreadableError if nothing can be seen in `data`."""
    picture = decode(data, DETAIL)
    pixels = picture.square(SIDE)
    scene = blank_strips(pixels)
    pooled, maps, evidence = embedder.embed(scene)
    layers = (texture_layer(scene), *map(feature_layer, maps))
    shape = picture.width, picture.height
    return FrameFeatures(light_of(pixels), *shape, picture.flaw, pooled, layers, evidence)
