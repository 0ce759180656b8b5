"""Cell by cell, what sets a burst's frames apart from the past and from each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wildsift.media.picture.layers import Floats, median, peak, resized, smoothed

_UNKNOWN = 0.25  # The novelty of every cell while there is no past: that of a change in the light.
_RESTLESS = 0.003  # Usual motion beyond that of most cells, which halves what a cell counts.


class SceneCue(NamedTuple):
    """Each field has a row for each frame."""

    apart: Floats  # From each memory: [frames, memories, side, side].
    novelty: Floats  # From the nearest memory of each cell: [frames, side, side].
    overall: Floats  # The median novelty, which follows light and weather.
    new: Floats  # How far the newest cells stand out.
    animal_like: Floats  # The network's evidence, at this layer's size.
    suspect: Floats  # Novelty that stands out, where the network sees an animal.

    @classmethod
    def of(cls, apart: Floats, animal_like: Floats) -> "SceneCue":
        weights = resized(animal_like, apart.shape[-1])
        if not apart.size:  # There is no past yet.
            novelty = np.full_like(weights, _UNKNOWN)
            new = novelty[:, 0, 0]
            return cls(apart, novelty, np.ones_like(new), new, weights, novelty * weights)
        novelty = apart.min(axis=1)
        overall = median(novelty.reshape(len(apart), -1), axis=1)
        local = np.maximum(novelty - overall[:, None, None], 0)
        return cls(apart, novelty, overall, peak(local), weights, local * weights)


class BurstCue(NamedTuple):
    """Each field is [frames, side, side]."""

    motion: Floats  # From the nearest of the other frames.
    unusual: Floats  # The same, beyond what usually moves there: grass, water, a printed clock.
    visitor: Floats  # Novelty beyond the burst's emptiest frame: which frame has the animal.
    stirred: Floats  # From most other frames, for an animal that pauses.
    changed: Floats  # From the most different frame, for one that stays for most of the burst.

    @classmethod
    def of(cls, among: Floats, novelty: Floats, motions: Sequence[Floats]) -> "BurstCue":
        """Needs two frames or more. `motions` are those of remembered frames."""
        habit = (
            median(np.array(motions), axis=0) if len(motions) > 2 else np.zeros_like(among[0, 0])
        )
        ranked = np.sort(among, axis=1)  # First comes the frame itself.
        motion, typical = ranked[:, 1], ranked[:, len(among) // 2]
        maps = motion, novelty - novelty.min(axis=0), typical, ranked[:, -1]
        # Wind comes in gusts, so where things usually move, more motion than usual says little.
        restless: Floats = (
            1 + smoothed(np.maximum(habit - median(habit.ravel(), axis=0), 0)) / _RESTLESS
        )
        beyond = np.maximum(np.array(maps) - habit, 0) / restless
        return cls(motion, *beyond)
