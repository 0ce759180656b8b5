"""A burst held against itself and its camera's past, and the cues that the prior weighs."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from wildsift.media.picture.contrast import BurstCue, SceneCue
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.layers import (
    GRID,
    Floats,
    Layer,
    distances,
    median,
    peak,
    resized,
    smoothed,
)
from wildsift.media.picture.prior import Cues, head_log_odds
from wildsift.media.picture.scene_state import SceneState

BRIGHTNESS, TEXTURE, FINE, MIDDLE, COARSE = range(5)  # A frame's layers.
_LOCATING = {"brightness": BRIGHTNESS, "texture": TEXTURE, "fine": FINE, "middle": MIDDLE}
_RECALLED = 8  # A burst is compared with this many past frames, those most like it.
_TELLING_PATCHES = 1 / 64
_NOISE = 0.002  # Distances between cells below this mean nothing.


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


class Comparison:
    """`scene` has a cue for each layer, and so has `within` unless the frame is alone."""

    def __init__(self, burst: Sequence[FrameFeatures], past: Sequence[PastFrame]) -> None:
        self.burst = burst
        self.ages = _recall(burst, past)
        self.states = [SceneState.from_bytes(past[-age].state) for age in self.ages]
        self.evidence = np.array([frame.evidence for frame in burst])
        animal_like = np.maximum(self.evidence, 0) / 20 + 0.02
        self.scene: list[SceneCue] = []
        self.within: list[BurstCue] = []
        for level, frames in enumerate(zip(*(frame.layers for frame in burst), strict=True)):
            among, apart = distances(
                frames, [past[-age].features.layers[level] for age in self.ages]
            )
            self.scene.append(SceneCue.of(apart, animal_like))
            if len(burst) > 1:
                motions = [state.motion[level] for state in self.states if state.motion]
                self.within.append(BurstCue.of(among, self.scene[-1].novelty, motions))

    @property
    def emptiest(self) -> int:
        """The frame most like the past. Without a past it is the last, since animals leave."""
        novelty = self.scene[FINE].novelty.mean(axis=(1, 2))
        return len(novelty) - 1 - int(novelty[::-1].argmin())

    def cell_cues(self, appearance_head: Floats) -> tuple[Cues, Cues]:
        """Maps [frames, GRID, GRID]: those that a lone frame has too, and those of motion."""
        cells = np.array([appearance_features(frame) for frame in self.burst])
        appearance = resized(head_log_odds(appearance_head, cells), GRID)
        still, moving = {"appearance": appearance}, {}
        if self.within:
            moving["appearance gained"] = appearance - appearance.min(axis=0)
        for name, level in _LOCATING.items():
            if self.ages:
                still |= _located(f"{name} new", self.scene[level].novelty)
                still |= _located(f"{name} rare", median(self.scene[level].apart, axis=1))
            if self.within:
                cue = self.within[level]
                moving |= _located(f"{name} unusual", cue.unusual)
                if len(self.burst) > 2:
                    moving |= _located(f"{name} stirred", cue.stirred)
                    moving |= _located(f"{name} changed", cue.changed)
                if self.ages:
                    moving |= _located(f"{name} visitor", cue.visitor)
        return still, moving

    def frame_cues(self, heat: Floats, alone: bool = False) -> Cues:
        """A number for each frame, given its cells' log odds. `alone` leaves out what moved."""
        # In fog or in the dark, a faint sign of an animal counts for more.
        contrast = logs([np.array([frame.contrast for frame in self.burst], np.float32)])[0]
        cues = {"heat": heat.max(axis=(1, 2)), "contrast": contrast}
        if self.within and not alone:
            texture = self.within[TEXTURE]
            cues["moved"] = logs([peak(texture.unusual), peak(texture.stirred)]).mean(axis=0)
        return cues


def look_cues(head: Floats, patches: Floats) -> Cues:
    """What a look at one crop adds, by the patches that are likeliest to show an animal."""
    odds = np.sort(head_log_odds(head, patches), axis=None)
    seen = odds[-round(len(odds) * _TELLING_PATCHES) :].mean(keepdims=True)
    # An animal that it sees says more than one that it misses, which may be dim or far away.
    return {"look": seen, "look above even": np.maximum(seen, 0)}


def appearance_features(frame: FrameFeatures) -> Floats:
    """What the network makes of each cell of its coarser maps: [side, side, depth]."""
    side = len(frame.layers[MIDDLE])
    fine = resized(frame.layers[FINE].transpose(2, 0, 1).astype(np.float32), side)
    evidence = resized(np.arcsinh(frame.evidence / 2), side)
    maps = np.dstack([fine.transpose(1, 2, 0), *frame.layers[MIDDLE:]]) / 25
    return np.dstack([maps, evidence])


def logs(cues: Sequence[Floats]) -> Floats:
    values: Floats = np.log(np.array(cues) + 0.01)
    return values


def unit(values: Floats) -> Floats:
    scaled: Floats = values / (np.linalg.norm(values, axis=-1, keepdims=True) + 1e-6)
    return scaled


def _located(name: str, distance: Floats) -> Cues:
    """A map's logarithm, and its median, which follows light, wind and sensor noise."""
    maps = np.log(np.maximum(distance, 0) + _NOISE)
    overall = median(maps.reshape(len(maps), -1), axis=1)[:, None, None]
    cues = {name: resized(maps, GRID), f"{name} overall": overall}
    return cues | {f"{name} nearby": smoothed(maps)} if maps.shape[-1] == GRID else cues


def _recall(burst: Sequence[FrameFeatures], past: Sequence[PastFrame]) -> list[int]:
    """How many bursts ago the past frames most like this burst were taken."""
    if not past:
        return []
    now = unit(np.array([frame.pooled for frame in burst]))
    then = unit(np.array([old.features.pooled for old in reversed(past)]))
    likeness = (then @ now.T).max(axis=1)
    return [int(place) + 1 for place in np.argsort(-likeness, kind="stable")[:_RECALLED]]
