"""Frames of a burst whose pixels hardly differ share one pass through the network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.layers import Layer, distances, peak

# How far the most changed cells may stand out, in brightness and in texture. Of frames in a row,
# two empty ones mostly stay under these, and an animal that comes or goes rarely does.
_STILL = (0.1, 0.08)


def twin_of(layers: Sequence[Layer], earlier: Sequence[FrameFeatures]) -> FrameFeatures | None:
    """An earlier frame that shows the same as these pixel layers, and had a pass of its own."""
    for place, frame in enumerate(earlier):
        if any(np.array_equal(frame.pooled, other.pooled) for other in earlier[:place]):
            continue  # Else small changes could add up from frame to frame.
        pairs = zip(layers, frame.layers, strict=False)
        changes = (distances([new], [old])[1][0] for new, old in pairs)
        if all(
            peak(cells)[0] < limit and np.median(cells) < limit
            for cells, limit in zip(changes, _STILL, strict=False)
        ):
            return frame
    return None


def shared(frame: FrameFeatures, earlier: Sequence[FrameFeatures]) -> FrameFeatures:
    """The frame's features as if it had been spared its pass, where it could have been."""
    own = frame.layers[: len(_STILL)]
    if not (twin := twin_of(own, earlier)):
        return frame
    layers = own + twin.layers[len(own) :]
    return replace(frame, pooled=twin.pooled, layers=layers, evidence=twin.evidence)
