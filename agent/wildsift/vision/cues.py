"""What sets a frame apart from its camera's past and from the rest of its burst."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.terms import Method
from wildsift.vision.sight import Sight

HISTORY = 40
SCENE_CHANGED = 0.6  # The scene novelty above which a scene counts as changed.

Floats = NDArray[np.float32]
Box = tuple[float, float, float, float]


class Memory(NamedTuple):
    sight: Sight
    note: bytes


class Observation(NamedTuple):
    vector: Floats
    focus: Box | None
    note: bytes | None  # None: do not remember this frame.


def recipe_id(method: Method) -> str:
    return {"paper": "pooled-1", "default": "cues-0"}[method]


def observe(burst: Sequence[Sight], past: Sequence[Memory], method: Method) -> list[Observation]:
    if method == "paper":
        return [Observation(_unit(sight.pooled), None, None) for sight in burst]
    cells = [_unit(sight.maps[1]) for sight in burst]
    remembered = [_unit(memory.sight.maps[1]) for memory in past]
    observations = []
    for index, sight in enumerate(burst):
        scene = _distance(cells[index], remembered)
        motion = _distance(cells[index], cells[:index] + cells[index + 1 :])
        vector = np.array([*_summary(scene), *_summary(motion), sight.evidence.max()], np.float32)
        observations.append(Observation(vector, None, b"" if index == len(burst) - 1 else None))
    return observations


def scene_novelty(vectors: Floats, method: Method) -> Floats:
    return vectors[:, 3] if method == "default" else np.zeros(len(vectors), np.float32)


def _unit(values: NDArray[np.generic]) -> Floats:
    rows = values.astype(np.float32)
    rows /= np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-6
    return rows


def _distance(cells: Floats, others: list[Floats]) -> Floats:
    likeness = [np.einsum("yxc,yxc->yx", cells, other) for other in others]
    distance: Floats = 1 - np.max(likeness or [np.full(cells.shape[:2], 0.5, np.float32)], axis=0)
    return distance


def _summary(distance: Floats) -> list[float]:
    ranked = np.sort(distance, axis=None)
    median, top = float(np.median(ranked)), float(ranked[-3:].mean())
    return [top, top - median, float(ranked[-15:].mean()) - median, median]
