"""What the background history remembers of a burst: its view, its motion and what came to rest."""

import json
from typing import NamedTuple

import numpy as np

from wildsift.media.picture.layers import Floats

_MOTION_STEP = 1 / 200  # Motion is stored in one byte a cell.


class Spot(NamedTuple):
    """Where something new looked like an animal."""

    cells: list[int]
    novelty: float  # How far those cells lay from the past.
    animal_like: float
    odds: float  # The frame's still odds.
    age: int = 0  # Bursts since it appeared.


class SceneState(NamedTuple):
    """What the background history keeps of a frame besides its features."""

    view: int
    spot: Spot | None
    motion: list[Floats]  # For each layer, what moved within its burst. Empty for a lone frame.

    def to_bytes(self) -> bytes:
        head = json.dumps([self.view, self.spot, [len(layer) for layer in self.motion]]).encode()
        steps = (
            np.rint(layer / _MOTION_STEP).clip(0, 255).astype(np.uint8) for layer in self.motion
        )
        return b"".join([head, b"\n", *(layer.tobytes() for layer in steps)])

    @classmethod
    def from_bytes(cls, data: bytes) -> "SceneState":
        offset = data.index(b"\n") + 1
        view, spot, sides = json.loads(data[:offset])
        motion = []
        for side in sides:
            motion.append(
                np.ndarray((side, side), np.uint8, data, offset) * np.float32(_MOTION_STEP)
            )
            offset += side * side
        return cls(view, Spot(*spot) if spot else None, motion)
