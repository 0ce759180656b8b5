"""A burst's vectors and boxes, from its cues, the prior and the second look.

Cues take no labels, so a vector is computed once and a corrected label gives the same model.
"""

import hashlib
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wildsift.core.boxes import Box
from wildsift.core.terms import Method
from wildsift.learning.empties import layout
from wildsift.media.picture.comparison import FINE, TEXTURE, Comparison, logs, unit
from wildsift.media.picture.comparison import PastFrame as PastFrame
from wildsift.media.picture.contrast import SceneCue
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.layers import GRID, Floats, median, peak, resized
from wildsift.media.picture.odds import Estimate, SecondLook, estimate_odds
from wildsift.media.picture.prior import (
    FILE,
    Prior,
    shipped_prior,
)
from wildsift.media.picture.scene_state import SceneState, Spot

HISTORY = 40  # Remembered frames, one a burst.
MAX_REST = 100  # Bursts after which something that has not moved is scenery.

_UNKNOWN_MOTION = -2.0  # Between the burst cues of an empty frame and those of an animal.
_SAME_VIEW = 0.5  # The median distance of cells up to which two frames show the same view.
_VIEWS = 2048  # Numbers below this are exact in float16.
_SPOT_CELLS = 6
_FAINT_LIKENESS = 0.1  # Sensor noise changes how like an animal a place looks by so much.
_KNOWN_PAST = 8  # Remembered frames among which the bare background is likely to be.
# A hash gives the same signs under every version of NumPy.
_SIGNS = np.where(np.frombuffer(hashlib.shake_256().digest(2048), np.int8) < 0, -1, 1)


class Description(NamedTuple):
    """A frame as its model sees it."""

    vector: Floats
    boxes: list[Box]  # Where an animal would be, the likeliest first. The paper's method has none.
    state: bytes | None  # Set for the one frame of the burst that joins the background history.


def recipe_id(method: Method, crops: CropEmbedder | None) -> str:
    """Changes when the vectors would."""
    if method == "paper":
        return "pooled-3"
    return f"cues-4-{zlib.crc32(ascii([FILE.read_text(), crops and crops.id]).encode()):08x}"


def describe_burst(
    burst: Sequence[FrameFeatures],
    past: Sequence[PastFrame],
    method: Method,
    second_look: SecondLook = lambda frame, box, look: None,
    prior: Prior | None = None,
) -> list[Description]:
    """`burst` is closed and of one light; `past` is that light's history, oldest first."""
    if method == "paper":
        return [Description(unit(frame.pooled), [], None) for frame in burst]
    # A second copy of a picture must not be taken for a moment in which nothing moved.
    keys = [frame.pooled.tobytes() + frame.layers[0].tobytes() for frame in burst]
    originals = [keys.index(key) for key in keys]
    distinct = sorted(set(originals))
    compared = Comparison([burst[place] for place in distinct], past)
    estimate = estimate_odds(
        compared, lambda at, *where: second_look(distinct[at], *where), prior or shipped_prior()
    )
    described = dict(zip(distinct, _describe(compared, estimate), strict=True))
    return [
        described[place] if place == original else described[original]._replace(state=None)
        for place, original in enumerate(originals)
    ]


def _describe(compared: Comparison, estimate: Estimate) -> list[Description]:
    vectors = _vectors(compared)
    vectors[:, layout.ODDS], vectors[:, layout.LOOKED] = estimate.odds, estimate.looked
    fine, ages, states = compared.scene[FINE], compared.ages, compared.states
    emptiest = compared.emptiest
    new_view = zlib.crc32(compared.burst[emptiest].pooled.tobytes()) % _VIEWS
    descriptions = []
    for frame, vector in enumerate(vectors):
        spot = _spot(fine, frame, estimate, ages, states)
        view = _view(fine, frame, ages, states, new_view)
        vector[layout.STILL_ODDS], vector[layout.VIEW] = spot.odds, view
        motion = [cue.motion[frame] for cue in compared.within]
        # Against a short past, the place that an animal has left is new too, if only faintly.
        faint = len(ages) >= _KNOWN_PAST and spot.odds > 0
        rests = spot.age or spot.odds > 1 or faint
        state = SceneState(view, spot if rests else None, motion)
        kept = state.to_bytes() if frame == emptiest else None
        descriptions.append(Description(vector, estimate.boxes[frame], kept))
    return descriptions


def _vectors(compared: Comparison) -> Floats:
    """With the columns that the Gaussian process's kernel reads."""
    scene, within = compared.scene[TEXTURE:], compared.within[TEXTURE:]
    evidence = np.arcsinh(compared.evidence.max(axis=(1, 2)) / 2)
    new = logs([cue.new for cue in scene])
    suspect = logs([peak(cue.suspect) for cue in scene])
    moved = np.full((3 * len(scene), len(evidence)), _UNKNOWN_MOTION, np.float32)
    if within:
        maps = zip(*((cue.unusual, cue.visitor, cue.stirred) for cue in within), strict=True)
        moved = logs([peak(cells) for layers in maps for cells in layers])

    vectors = np.empty((len(evidence), layout.WIDTH), np.float32)
    vectors[:, layout.CUES] = np.vstack([evidence, new, suspect, moved]).T
    # Summing channels with random signs shortens the vector and roughly keeps distances.
    signed = np.sqrt([frame.pooled for frame in compared.burst]) * _SIGNS
    vectors[:, layout.SCENERY] = unit(signed.reshape(len(evidence), 4, -1).sum(axis=1))
    return vectors


def _spot(
    cue: SceneCue, frame: int, estimate: Estimate, ages: list[int], states: list[SceneState]
) -> Spot:
    """The frame's most suspect place, or an earlier frame's if what was there still is.

    A resting animal is no longer new once it is remembered, so it keeps the odds it came with.
    """
    odds = float(estimate.still_odds[frame])
    cells = np.argsort(estimate.still_heat[frame], axis=None)[-_SPOT_CELLS:].tolist()
    novelty, likeness = (resized(one[frame], GRID).flat for one in (cue.novelty, cue.animal_like))
    spots = [Spot(cells, float(novelty[cells].mean()), float(likeness[cells].mean()), odds)]
    for apart, age, (_, old, _) in zip(resized(cue.apart[frame], GRID), ages, states, strict=True):
        if (
            old
            and old.age + age <= MAX_REST
            and apart.flat[old.cells].mean() < old.novelty / 2
            # Else the spot lay beside the animal, and would outlast it.
            and likeness[old.cells].mean() > old.animal_like / 2 - _FAINT_LIKENESS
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
