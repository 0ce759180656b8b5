"""A burst's odds and boxes before any label. Each look is taken only where it can change them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from wildsift.core.boxes import Box
from wildsift.core.errors import UnreadableError
from wildsift.media.picture.comparison import Comparison, look_cues
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.layers import Floats
from wildsift.media.picture.prior import Prior, log_odds, situation
from wildsift.media.picture.regions import find_boxes
from wildsift.models.layout import CLOSE, QUICK, Look

_SURE = 4.0  # From these log odds on, a second look would not make a frame empty.
CLOSE_CALL = 1.0  # Within these of even after a quick look, a frame gets a close one.
_QUIET = -3.0  # Under these, nothing sets a frame apart from the rest of its burst.
_WHOLE_FRAME = Box(0, 0, 1, 1)

# The patches of a box in the burst's frame of this index, or None if there are none to be had.
SecondLook = Callable[[int, Box, Look], Floats | None]


class Estimate(NamedTuple):
    """What the prior makes of a burst, with an entry for each frame."""

    odds: Floats
    still_odds: Floats
    still_heat: Floats  # The still odds of each cell.
    boxes: list[list[Box]]
    looked: Floats


def look_with(crops: CropEmbedder | None, read: Callable[[int], bytes | None]) -> SecondLook:
    """`read` gives the picture of the burst's frame of an index once more, if it can."""

    def second_look(index: int, box: Box, look: Look) -> Floats | None:
        with suppress(UnreadableError):
            if crops and (data := read(index)):
                return crops.embed(data, box, look).patches
        return None

    return second_look


def close_look_at(box: Box, case: str) -> Box:
    """With no other frame to compare, the box is little better than a guess."""
    return _WHOLE_FRAME if case == situation(1, has_past=False) else box


def estimate_odds(compared: Comparison, second_look: SecondLook, prior: Prior) -> Estimate:
    has_past = bool(compared.ages)
    actual, alone = situation(len(compared.burst), has_past), situation(1, has_past)
    still_cells, moving_cells = compared.cell_cues(prior.appearance)
    heat = log_odds(prior.cells[actual], still_cells | moving_cells)
    still_heat = log_odds(prior.cells[alone], still_cells)
    cues, still_cues = compared.frame_cues(heat), compared.frame_cues(still_heat, alone=True)
    odds = log_odds(prior.first_look[actual], cues)
    still_odds = log_odds(prior.first_look[alone], still_cues)
    boxes, looked = [find_boxes(cells) for cells in heat], np.zeros(len(odds), np.float32)
    estimate = Estimate(odds, still_odds, still_heat, boxes, looked)

    for sharing, frame, box in list(_worth_a_look(compared, estimate)):
        if (patches := second_look(frame, box, QUICK)) is None:
            continue
        seen = look_cues(prior.quick_patch, patches)
        odds[sharing] = log_odds(prior.quick_look[actual], cues | seen)[sharing]
        still_odds[sharing] = log_odds(prior.quick_look[alone], still_cues | seen)[sharing]
        looked[sharing] = 1
        closer = close_look_at(box, actual)
        if abs(odds[frame]) < CLOSE_CALL or closer is not box:
            doubtful = [odds, still_odds]
        elif odds[frame] < 0 and abs(still_odds[frame]) < CLOSE_CALL:
            doubtful = [still_odds]  # Only an animal at rest would keep this frame.
        else:
            continue
        if (patches := second_look(frame, closer, CLOSE)) is not None:
            seen = look_cues(prior.close_patch, patches)
            for values in doubtful:
                values[sharing] = log_odds(prior.close_look, {"odds": values[sharing]} | seen)
    return estimate


def _worth_a_look(compared: Comparison, first: Estimate) -> Iterator[tuple[list[int], int, Box]]:
    """The frames that a look speaks for, and the frame and the box that it is taken of."""
    alike = defaultdict(list)
    for at, odds in enumerate(first.odds):
        if odds < _QUIET:
            alike[compared.burst[at].pooled.tobytes()].append(at)
        elif odds < _SURE:
            yield [at], at, first.boxes[at][0]
    # Quiet frames that show the same picture share one look, at what might be resting there.
    for quiet in alike.values():
        at = quiet[first.still_odds[quiet].argmax()]
        box, *_ = find_boxes(first.still_heat[at]) if len(quiet) > 1 else first.boxes[at]
        yield quiet, at, box
