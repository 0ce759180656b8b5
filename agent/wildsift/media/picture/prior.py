"""What is known before any label: logistic regressions, fitted to many cameras.

`python -m benchmarks.prior` fits them and writes models/empties-prior.json.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from wildsift import SHIPPED
from wildsift.media.picture.layers import Floats

FILE = SHIPPED / "models" / "empties-prior.json"
Cues = dict[str, Floats]  # By name. Each has a row for each frame of a burst.
Weights = Mapping[str, float]  # By the cue's name, and the "bias".


@dataclass(frozen=True)
class Prior:
    """Each mapping holds weights for each `situation`."""

    appearance: Floats  # For a cell of Inception's maps, with the bias last.
    quick_patch: Floats  # Likewise for a patch of the quick look,
    close_patch: Floats  # and of the close one.
    cells: Mapping[str, Weights]  # Whether a cell shows an animal.
    first_look: Mapping[str, Weights]  # Whether a frame does.
    quick_look: Mapping[str, Weights]  # The same, once its box has been looked at.
    close_look: Weights  # The same, from those "odds" and a close look.


@cache
def shipped_prior() -> Prior:
    values = json.loads(FILE.read_bytes())
    heads = ("appearance", "quick_patch", "close_patch")
    return Prior(**values | {name: np.array(values[name], np.float32) for name in heads})


def situation(frames: int, has_past: bool) -> str:
    """Which cues there are. Of a pair that differs, motion cannot tell which has the animal."""
    return {1: "lone", 2: "pair"}.get(frames, "burst") + (" with past" if has_past else "")


def log_odds(weights: Weights, cues: Cues) -> Floats:
    return np.asarray(weights["bias"] + sum(weights[name] * cue for name, cue in cues.items()))


def head_log_odds(head: Floats, features: Floats) -> Floats:
    odds: Floats = features @ head[:-1] + head[-1]
    return odds
