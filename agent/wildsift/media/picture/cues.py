"""What sets a frame apart from its camera's past and from the rest of its burst.

Cues take no labels, so a vector is computed once and a corrected label gives the same model.
"""

import hashlib
import json
import zlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from wildsift.core.terms import Method
from wildsift.learning.empties import layout
from wildsift.media.base import Box
from wildsift.media.picture.contrast import BurstCue, SceneCue
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.layers import Floats, Layer, distances, median, peak

HISTORY = 40  # Remembered frames, one a burst.
MAX_REST = 100  # Bursts after which something that has not moved is scenery.

_RECALLED = 8  # A burst is compared with this many past frames, those most like it.
_TEXTURE, _FINE, _MIDDLE, _COARSE = range(4)  # A frame's layers.
_UNKNOWN_MOTION = -2.0  # Between the burst cues of an empty frame and those of an animal.
_SAME_VIEW = 0.5  # The median distance of cells up to which two frames show the same view.
_VIEWS = 2048  # Numbers below this are exact in float16.
_SPOT_CELLS = 6
_FOCUS_SIDE = 0.4
_MOTION_STEP = 1 / 200  # Motion is stored in one byte a cell.
# A hash gives the same signs under every version of NumPy.
_SIGNS = np.where(np.frombuffer(hashlib.shake_256().digest(2048), np.int8) < 0, -1, 1)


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


class PastFeatures(Protocol):
    """What the cues read of an earlier frame. The layers are read of only a few."""

    @property
    def pooled(self) -> Floats: ...
    @property
    def layers(self) -> tuple[Layer, ...]: ...


class PastFrame(NamedTuple):
    """A frame of the background history."""

    features: PastFeatures
    state: bytes  # A SceneState.


class Description(NamedTuple):
    """A frame as its model sees it."""

    vector: Floats
    focus: Box | None  # Where to look.
    state: bytes | None  # Set for the one frame of the burst that joins the background history.


def recipe_id(method: Method) -> str:
    """Changes when the vectors would."""
    return {"paper": "pooled-2", "default": "cues-2"}[method]


def describe_burst(
    burst: Sequence[FrameFeatures], past: Sequence[PastFrame], method: Method
) -> list[Description]:
    """`burst` is closed and of one light; `past` is that light's history, oldest first."""
    if method == "paper":
        return [Description(_unit(frame.pooled), None, None) for frame in burst]
    # A second copy of a picture must not be taken for a moment in which nothing moved.
    keys = [frame.pooled.tobytes() + frame.layers[0].tobytes() for frame in burst]
    distinct = dict(zip(keys, burst, strict=True))
    described = dict(zip(distinct, _describe(list(distinct.values()), past), strict=True))
    return [
        described[key] if keys.index(key) == place else described[key]._replace(state=None)
        for place, key in enumerate(keys)
    ]


def _describe(burst: list[FrameFeatures], past: Sequence[PastFrame]) -> list[Description]:
    ages = _recall(burst, past)
    states = [SceneState.from_bytes(past[-age].state) for age in ages]
    evidence = np.array([frame.evidence for frame in burst])
    animal_like = np.maximum(evidence, 0) / 20 + 0.02
    scene, within = [], []
    for level, frames in enumerate(zip(*(frame.layers for frame in burst), strict=True)):
        among, apart = distances(frames, [past[-age].features.layers[level] for age in ages])
        scene.append(SceneCue.of(apart, animal_like))
        if len(burst) > 1:
            motions = [state.motion[level] for state in states if state.motion]
            within.append(BurstCue.of(among, scene[-1].novelty, motions))

    vectors, fine = _vectors(burst, evidence, scene, within), scene[_FINE]
    heat = fine.suspect + (within[_FINE].visitor + within[_TEXTURE].unusual if within else 0)
    emptiest = fine.novelty.mean(axis=(1, 2)).argmin()
    new_view = zlib.crc32(burst[emptiest].pooled.tobytes()) % _VIEWS
    descriptions = []
    for frame, vector in enumerate(vectors):
        spot = _spot(fine, frame, float(vector[layout.STILL_ODDS]), ages, states)
        view = _view(fine, frame, ages, states, new_view)
        vector[layout.STILL_ODDS], vector[layout.VIEW] = spot.odds, view
        state = SceneState(
            view, spot if spot.odds > 0 else None, [cue.motion[frame] for cue in within]
        )
        kept = state.to_bytes() if frame == emptiest else None
        descriptions.append(Description(vector, _focus(heat[frame]), kept))
    return descriptions


def _vectors(
    burst: list[FrameFeatures], evidence: Floats, scene: list[SceneCue], within: list[BurstCue]
) -> Floats:
    """The weights of the odds are those of a logistic regression, rounded; see docs/method.md."""
    looks = np.arcsinh(evidence.max(axis=(1, 2)) / 2)
    new = _log([cue.new for cue in scene])
    suspect = _log([peak(cue.suspect) for cue in scene])
    # Against a well-known scene, less novelty is needed; against a strange one, no more than usual.
    overall = _log([np.minimum(scene[_FINE].overall, 0.2)])[0]
    still = 1 + 1.2 * suspect[_FINE:].mean(axis=0) + 0.6 * new[:_MIDDLE].mean(axis=0)
    still += 0.5 * (looks - overall)

    odds, moved = still, np.full((3, *new.shape), _UNKNOWN_MOTION, np.float32)
    if within:
        unusual = _log([peak(cue.unusual) for cue in within])
        visitor = _log([peak(cue.visitor) for cue in within])
        stirred = _log([peak(cue.stirred) for cue in within])
        moved = np.stack([unusual, visitor, stirred])
        moving = (unusual[_TEXTURE] + stirred[_TEXTURE] + visitor[_FINE] + visitor[_MIDDLE]) / 4
        odds = 0.4 * still + 2.5 * (moving - _UNKNOWN_MOTION)

    vectors = np.empty((len(burst), layout.WIDTH), np.float32)
    vectors[:, layout.ODDS], vectors[:, layout.STILL_ODDS] = odds, still
    vectors[:, layout.CUES] = np.vstack([looks, new, suspect, *moved]).T
    # Summing channels with random signs shortens the vector and roughly keeps distances.
    signed = np.sqrt([frame.pooled for frame in burst]) * _SIGNS
    vectors[:, layout.SCENERY] = _unit(signed.reshape(len(burst), 4, -1).sum(axis=1))
    return vectors


def _spot(
    cue: SceneCue, frame: int, odds: float, ages: list[int], states: list[SceneState]
) -> Spot:
    """The frame's most suspect place, or an earlier frame's if what was there still is.

    A resting animal is no longer new once it is remembered, so it keeps the odds it came with.
    """
    cells = np.argsort(cue.suspect[frame], axis=None)[-_SPOT_CELLS:].tolist()
    novelty, likeness = cue.novelty[frame].flat, cue.animal_like[frame].flat
    spots = [Spot(cells, float(novelty[cells].mean()), float(likeness[cells].mean()), odds)]
    for apart, age, (_, old, _) in zip(cue.apart[frame], ages, states, strict=True):
        if (
            old
            and old.age + age <= MAX_REST
            and apart.flat[old.cells].mean() < old.novelty / 2
            # Else the spot lay beside the animal, and would outlast it.
            and likeness[old.cells].mean() > old.animal_like / 2
        ):
            spots.append(old._replace(age=old.age + age))
    return max(spots, key=lambda spot: spot.odds)


def _view(cue: SceneCue, frame: int, ages: list[int], states: list[SceneState], new: int) -> int:
    """The view of the oldest past frame that fits, so that a brief obstruction is no new view."""
    if cue.overall[frame] > _SAME_VIEW:
        return new
    apart = median(cue.apart[frame].reshape(len(ages), -1), axis=1)
    fitting = np.flatnonzero(apart <= max(_SAME_VIEW, apart.min()))
    return states[max(fitting, key=lambda index: ages[index])].view


def _focus(heat: Floats) -> Box:
    """A box around the hottest cell, centred on the warm cells near it."""
    places = (np.indices(heat.shape).reshape(2, -1).T + 0.5) / len(heat)
    near = (abs(places - places[heat.argmax()]) < _FOCUS_SIDE * 0.6).all(axis=1)
    centre = places[near & (heat.ravel() >= heat.max() / 2)].mean(axis=0)
    top, left = (centre - _FOCUS_SIDE / 2).clip(0, 1 - _FOCUS_SIDE).tolist()
    return left, top, _FOCUS_SIDE, _FOCUS_SIDE


def _recall(burst: list[FrameFeatures], past: Sequence[PastFrame]) -> list[int]:
    """How many bursts ago the past frames most like this burst were taken."""
    if not past:
        return []
    now = _unit(np.array([frame.pooled for frame in burst]))
    then = _unit(np.array([old.features.pooled for old in reversed(past)]))
    likeness = (then @ now.T).max(axis=1)
    return [int(place) + 1 for place in np.argsort(-likeness, kind="stable")[:_RECALLED]]


def _log(cues: list[Floats]) -> Floats:
    logs: Floats = np.log(np.array(cues) + 0.01)
    return logs


def _unit(values: Floats) -> Floats:
    unit: Floats = values / (np.linalg.norm(values, axis=-1, keepdims=True) + 1e-6)
    return unit
