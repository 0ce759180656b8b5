"""How well the default method does before any label: a station's first day."""

from typing import get_args

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

from wildsift.core.terms import Light
from wildsift.learning.empties.layout import ODDS
from wildsift.learning.kernel import Floats
from wildsift.learning.metrics import balanced_accuracy, calibration_error, empties_removed
from wildsift.offline.evaluate.splits import Sample

_FEWEST = 10  # Frames of each class, for a figure to mean anything.


class Unlabelled(BaseModel):
    """Shares are in percent."""

    frames: int
    balanced_accuracy: float
    empties_removed_at_96: float
    calibration_error: float


def without_labels(sample: Sample, vectors: Floats | None) -> dict[str, Unlabelled]:
    """For all frames and for each light. `vectors` are the default method's, if it was run."""
    if vectors is None:
        return {}
    groups = {"all": np.ones(len(sample.targets), bool)}
    if len(set(sample.lights)) > 1:
        groups |= {light: sample.lights == light for light in get_args(Light)}
    figures = {}
    for name, members in groups.items():
        targets = sample.targets[members]
        if min((targets > 0).sum(), (targets < 0).sum()) >= _FEWEST:
            odds = vectors[members, ODDS].astype(np.float32)
            figures[name] = Unlabelled(
                frames=len(targets),
                balanced_accuracy=round(100 * balanced_accuracy(targets, odds), 3),
                empties_removed_at_96=round(100 * empties_removed(targets, odds, 0.96), 3),
                calibration_error=round(100 * calibration_error(targets, expit(odds)), 3),
            )
    return figures
