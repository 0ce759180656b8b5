"""Fit models/empties-prior.json to forests and hillside, and cross-validate it.

Needs WILDSIFT_DATA, 6 GB of memory and ten minutes; what the networks compute is cached.
Forests is split into folds by visit, and hillside by stretches of its season. Each stage is fitted
once without each fold, and hands the next stage what it makes of the fold that it did not see.
With --across, it only fits to each set alone and prints the figures of the other.
"""

import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.prior_data import FOLDS, Camera, Frame, frames_of, read_cameras, save_held_out
from testkit.resampled import Shot
from wildsift.core.boxes import Box
from wildsift.learning.empties import layout
from wildsift.learning.metrics import balanced_accuracy, calibration_error, empties_removed
from wildsift.media.picture.comparison import Comparison, PastFrame, appearance_features, look_cues
from wildsift.media.picture.cues import HISTORY, Description, describe_burst
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.layers import GRID, Floats
from wildsift.media.picture.odds import CLOSE_CALL, close_look_at
from wildsift.media.picture.prior import (
    FILE,
    Cues,
    Prior,
    Weights,
    head_log_odds,
    log_odds,
    situation,
)
from wildsift.media.picture.regions import find_boxes
from wildsift.media.picture.scene_state import SceneState
from wildsift.media.picture.stillness import shared
from wildsift.models.layout import CLOSE, QUICK, Look
from wildsift.models.runtime import use_cores
from wildsift.system.host import core_count

SETS = ("forests", "hillside")
_CLEAR = 0.9  # The confidence from which a box that was found stands in for a drawn one.
_PATCHES = 50  # Of each look, to fit its head.
_NEARLY_CLOSE = 2 * CLOSE_CALL  # The close look is fitted to more frames than will get one.
_rng = np.random.default_rng(0)


class Setup(NamedTuple):
    """How a camera is imitated: its bursts are cut to a length, and it has a past or none."""

    frames: int
    # "triggers" remembers only earlier real bursts, and "all" the earlier cuts of this one too.
    past: Literal["none", "triggers", "all"]


AS_TAKEN = Setup(20, "triggers")
SETUPS = [AS_TAKEN, *(Setup(n, "none") for n in (5, 3, 2, 1))]
SETUPS += [*(Setup(n, "all") for n in (3, 2, 1)), Setup(1, "triggers")]


class Sighting(NamedTuple):
    """A frame in one setup, with what the stages that find boxes made of it."""

    frame: Frame
    situation: str
    box: Box
    cues: Cues


class Examples:
    """Rows for a logistic regression."""

    def __init__(self) -> None:
        self._parts: list[tuple[Any, ...]] = []
        self.names: list[str] = []

    def add(self, frame: Frame, inputs: Floats, targets: Floats, weight: float = 1) -> None:
        if frame.fold < FOLDS:
            same = np.ones(len(targets))
            self._parts.append((inputs, targets, frame.fold * same, weight * same))

    def add_cells(self, frame: Frame, cells: Floats, targets: Floats, count: int) -> None:
        """As many cells of a small animal as of a large one, and five times that of background."""
        for target, draws in ((1, count), (0, 5 * count)):
            if len(places := np.flatnonzero(targets == target)):
                drawn = _rng.choice(places, draws)
                self.add(frame, cells.reshape(len(targets), -1)[drawn], targets[drawn])

    def fit(self, penalty: float) -> list[Floats]:
        """Weights with the bias last: without each fold, and then with all."""
        inputs, targets, folds, weights = map(np.concatenate, zip(*self._parts, strict=True))
        centre = inputs.mean(axis=0, dtype=np.float32)
        inputs = inputs - centre

        def cost(line: Floats, used: Floats) -> tuple[float, Floats]:
            odds = head_log_odds(line.astype(np.float32), inputs)
            errors = (used * (expit(odds) - targets)).astype(np.float32)
            misfit = used @ (np.logaddexp(0, odds) - targets * odds)
            slope = np.append(errors @ inputs + penalty * line[:-1], errors.sum())
            return misfit + penalty * line[:-1] @ line[:-1] / 2, slope

        fits = []
        for fold in range(FOLDS + 1):
            start, used = np.zeros(inputs.shape[1] + 1), weights * (folds != fold)
            line = minimize(cost, start, (used,), "L-BFGS-B", jac=True, tol=1e-7).x
            fits.append(np.append(line[:-1], line[-1] - line[:-1] @ centre).astype(np.float32))
        return fits


def fit_each(situations: dict[str, Examples], penalty: float) -> list[dict[str, Weights]]:
    priors: list[dict[str, Weights]] = [{} for _ in range(FOLDS + 1)]
    for name, examples in sorted(situations.items()):
        for prior, line in zip(priors, examples.fit(penalty), strict=True):
            prior[name] = dict(zip([*examples.names, "bias"], line.tolist(), strict=True))
    return priors


def cuts(
    cameras: Sequence[Camera], setup: Setup
) -> Iterator[tuple[list[Frame], list[PastFrame], list[PastFrame]]]:
    """Each burst of the setup, its past, and a list for what the caller remembers of it."""
    for bursts in cameras:
        past: list[PastFrame] = []
        for burst in bursts:
            new: list[PastFrame] = []
            for start in range(0, len(burst), setup.frames):
                known = {"none": [], "triggers": past, "all": past + new}[setup.past]
                yield list(burst[start : start + setup.frames]), known[-HISTORY:], new
            past += new if setup.past == "all" else new[-1:]


def features_of(frames: Sequence[Frame]) -> list[FrameFeatures]:
    burst: list[FrameFeatures] = []
    for frame in frames:
        burst.append(shared(frame.features, burst))
    return burst


def comparisons(
    cameras: Sequence[Camera], setups: Sequence[Setup]
) -> list[tuple[list[Frame], Comparison, str]]:
    return [one for setup in setups for camera in cameras for one in _compare(camera, setup)]


@cache
def _compare(camera: Camera, setup: Setup) -> list[tuple[list[Frame], Comparison, str]]:
    found = []
    for frames, past, remembered in cuts([camera], setup):
        compared = Comparison(features_of(frames), past)
        state = SceneState(0, None, [cue.motion[compared.emptiest] for cue in compared.within])
        remembered.append(PastFrame(compared.burst[compared.emptiest], state.to_bytes()))
        found.append((frames, compared, situation(len(frames), bool(past))))
    return found


class Locator:
    """The stages that find boxes: the appearance head, and then the weights of a cell's cues."""

    def __init__(self, cameras: Sequence[Camera], setups: Sequence[Setup]) -> None:
        examples = Examples()
        for frame in frames_of(cameras):
            features = appearance_features(frame.features)
            examples.add_cells(frame, features, frame.targets(len(features)), 8)
        self.appearance = examples.fit(penalty=1000)

        situations: dict[str, Examples] = defaultdict(Examples)
        for frames, compared, name in comparisons(cameras, setups):
            still, moving = compared.cell_cues(self.appearance[frames[0].fold])
            situations[name].names = [*still, *moving]
            maps = np.stack(np.broadcast_arrays(*still.values(), *moving.values()), axis=-1)
            for frame, cells in zip(frames, maps, strict=True):
                situations[name].add_cells(frame, cells, frame.targets(GRID), 4)
        self.cells = fit_each(situations, penalty=100)

    def heat(self, compared: Comparison, name: str, fold: int) -> Floats:
        still, moving = compared.cell_cues(self.appearance[fold])
        return log_odds(self.cells[fold][name], still | moving)


def fill_in_boxes(cameras: Sequence[Camera]) -> None:
    """Hillside has no boxes. Those that are clear to a fit to forests' own take their place."""
    setups = [Setup(5, "none")]
    locator = Locator(cameras, setups)
    for frames, compared, name in comparisons(cameras, setups):
        for frame, heat in zip(frames, locator.heat(compared, name, frames[0].fold), strict=True):
            if frame.animal and not frame.drawn:
                frame.found = [box for box in find_boxes(heat) if box.confidence > _CLEAR]


def sightings(cameras: Sequence[Camera], locator: Locator) -> Iterator[Sighting]:
    for frames, compared, name in comparisons(cameras, SETUPS):
        heat = locator.heat(compared, name, frames[0].fold)
        cues = compared.frame_cues(heat)
        for place, frame in enumerate(frames):
            own = {key: cue[[place]] for key, cue in cues.items()}
            yield Sighting(frame, name, find_boxes(heat[place])[0], own)


def fit_look(seen: Sequence[Sighting], look: Look) -> tuple[list[Floats], list[Sighting]]:
    """The head for its patches, and the sightings with the cues that it adds."""
    patches, examples = [one.frame.look(one.box, look) for one in seen], Examples()
    for frame in dict.fromkeys(one.frame for one in seen):
        for window, features in frame.looks[look].items():
            targets = frame.targets(len(features), window)
            drawn = ~np.isnan(targets) & (_rng.random(len(targets)) < _PATCHES / len(targets))
            examples.add(frame, features.reshape(len(targets), -1)[drawn], targets[drawn])
    heads = examples.fit(penalty=5000)
    return heads, [
        one._replace(cues=one.cues | look_cues(heads[one.frame.fold], found))
        for one, found in zip(seen, patches, strict=True)
    ]


def fit_frames(seen: Sequence[Sighting], frames: Sequence[Frame]) -> list[dict[str, Weights]]:
    """Each class of each set weighs the same, so that the odds are those of an even prior."""
    repeats = Counter((one.frame, one.situation) for one in seen)
    sizes = Counter((frame.dataset, frame.animal) for frame in frames)
    situations: dict[str, Examples] = defaultdict(Examples)
    for frame, name, _, cues in seen:
        weight = 400 / sizes[frame.dataset, frame.animal] / repeats[frame, name]
        situations[name].names = list(cues)
        row = np.column_stack([*cues.values()])
        situations[name].add(frame, row, np.array([frame.animal]), weight)
    return fit_each(situations, penalty=3)


def fit(cameras: Sequence[Camera]) -> list[Prior]:
    """A prior without each fold, and then one fitted to all."""
    locator, frames = Locator(cameras, SETUPS), frames_of(cameras)
    seen = list(sightings(cameras, locator))
    first = fit_frames(seen, frames)
    quick_patch, seen = fit_look(seen, QUICK)
    quick = fit_frames(seen, frames)
    close_calls = []
    for frame, name, box, cues in seen:
        odds, closer = log_odds(quick[frame.fold][name], cues), close_look_at(box, name)
        if abs(odds) < _NEARLY_CLOSE or closer is not box:
            close_calls.append(Sighting(frame, "all", closer, {"odds": odds}))
    close_patch, close_calls = fit_look(close_calls, CLOSE)
    close = [weights["all"] for weights in fit_frames(close_calls, frames)]
    stages = locator.appearance, quick_patch, close_patch, locator.cells, first, quick, close
    return list(map(Prior, *stages))


def held_out(
    cameras: Sequence[Camera], setup: Setup, priors: Sequence[Prior]
) -> dict[Frame, Description]:
    """What wildsift itself makes of each frame, under the prior that has not seen it."""
    results = {}
    for frames, past, remembered in cuts(cameras, setup):

        def second_look(place: int, box: Box, look: Look, frames: list[Frame] = frames) -> Floats:
            return frames[place].look(box, look)

        burst = features_of(frames)
        descriptions = describe_burst(burst, past, "default", second_look, priors[frames[0].fold])
        for frame, features, description in zip(frames, burst, descriptions, strict=True):
            results[frame] = description
            if description.state is not None:
                remembered.append(PastFrame(features, description.state))
    return results


def figures(results: dict[Frame, Description]) -> str:
    targets = np.array([1.0 if frame.animal else -1.0 for frame in results])
    odds = np.array([seen.vector[layout.ODDS] for seen in results.values()])
    hits = [
        max(seen.boxes[0].overlap(drawn) for drawn in frame.drawn) > 0.3
        for frame, seen in results.items()
        if frame.drawn
    ]
    return (
        f"balanced accuracy {balanced_accuracy(targets, odds):.1%},"
        f" removed at 96% recall {empties_removed(targets, odds, 0.96):.1%},"
        f" calibration error {calibration_error(targets, expit(odds)):.1%},"
        f" animals under -2 {(odds[targets > 0] < -2).mean():.1%}"
    ) + (f", boxed {np.mean(hits):.1%}" if hits else "")


def report(results: dict[Frame, Description], setup: Setup) -> None:
    groups: dict[str, dict[Frame, Description]] = defaultdict(dict)
    for frame, seen in results.items():
        groups[frame.dataset][frame] = seen
        if setup == AS_TAKEN and frame.dataset == "forests":
            groups[f"forests, {frame.features.light}"][frame] = seen
    for name, group in sorted(groups.items()):
        print(
            f"{setup.frames:2} frames, past {setup.past:8} {name:14} {figures(group)}", flush=True
        )


def write(prior: Prior, file: Path) -> None:
    text = json.dumps(asdict(prior), default=np.ndarray.tolist)
    rounded = json.loads(text, parse_float=lambda number: round(float(number), 4))
    file.write_text(json.dumps(rounded, indent=1) + "\n")


def _shot(frame: Frame, seen: Description) -> Shot:
    return Shot(seen.vector, "animal" if frame.animal else "empty")


def main() -> None:
    use_cores(core_count())
    sets = {name: read_cameras(Path(os.environ["WILDSIFT_DATA"], name)) for name in SETS}
    everything = [camera for cameras in sets.values() for camera in cameras]
    fill_in_boxes(everything)
    if "--across" in sys.argv:
        for name, other in (SETS, SETS[::-1]):
            print(f"Fitted to {name}:")
            report(held_out(sets[other], AS_TAKEN, fit(sets[name])[-1:] * FOLDS), AS_TAKEN)
        return
    priors = fit(everything)
    write(priors[-1], FILE)
    for setup in SETUPS:
        report(results := held_out(everything, setup, priors), setup)
        if kept := {AS_TAKEN: "bursts", Setup(1, "all"): "lone"}.get(setup):
            bursts = [frames for frames, *_ in cuts(sets["hillside"], setup)]
            save_held_out(kept, [[_shot(one, results[one]) for one in burst] for burst in bursts])


if __name__ == "__main__":
    main()
