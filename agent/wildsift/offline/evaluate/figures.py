"""An evaluation summed up over regions and runs. All figures are in percent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import BaseModel

from wildsift import __version__
from wildsift.core.terms import Method, Strategy
from wildsift.learning.kernel import Floats
from wildsift.learning.metrics import calibration_error, empties_removed
from wildsift.offline.evaluate.pictures import Evaluation, Plan, Region, Runs
from wildsift.offline.evaluate.species_report import SpeciesFigures
from wildsift.offline.evaluate.unlabelled import Unlabelled, without_labels

SEPARATE = "color + gray"  # A model for each light, as a station has.
_EXTREME_REGIONS = 10


class Figure(BaseModel):
    mean: float
    sd: float  # Over the runs.

    @classmethod
    def of(cls, shares: Any) -> "Figure":
        return cls(mean=round(100 * np.mean(shares), 3), sd=round(100 * np.std(shares), 3))


class Accuracies(BaseModel):
    """The columns of the paper's tables 1 and 2."""

    initial: Figure
    highest: dict[Strategy, Figure]
    final: dict[Strategy, Figure]
    train_all: Figure
    detector: Figure | None


class Learning(BaseModel):
    curve: list[Figure]  # Accuracy per image at the start and after each query.
    area: Figure  # The curve's mean height.
    deepest_dip: float  # Of the mean curve, below an earlier value.
    # The rest is taken after the last query, on all frames of the bursts held out.
    empties_removed_at_96: Figure
    empties_removed_at_99: Figure
    calibration_error: float


class Outcome(BaseModel):
    """Of one method in one scenario."""

    per_image: Accuracies
    per_region: Accuracies
    learning: dict[Strategy, Learning]


class Figures(BaseModel):
    version: str
    plan: Plan
    frames: dict[str, int]
    bursts: int
    sites: int
    untested: list[str]  # Each site and light that had too little of a class.
    detector_threshold: float | None
    without_labels: dict[str, Unlabelled]
    scenarios: dict[str, dict[Method, Outcome]]
    by_detector: dict[str, dict[Method, Outcome]]  # Table 3: where it does worst and best.
    species: SpeciesFigures | None = None


def sum_up(evaluation: Evaluation) -> Figures:
    plan, _, labelled, found, threshold = evaluation
    sample = labelled.sample
    scenarios: dict[str, Runs] = {name: runs for name, runs in found.items() if name != "joint"}
    if "joint" in found:
        lights = zip(found["color"], found["gray"], strict=False)
        scenarios |= {SEPARATE: [color + gray for color, gray in lights], "joint": found["joint"]}
    animals = int((sample.targets > 0).sum())
    frames = {"animal": animals, "background": len(sample.targets) - animals}
    frames |= {f"left out as {why}": count for why, count in labelled.left_out.items()}
    pairs = set(zip(sample.sites.tolist(), sample.lights.tolist(), strict=True))
    for light, runs in found.items():
        pairs -= {(site, light) for run in runs for region in run for site in region.split.sites}

    def outcomes(groups: dict[str, Runs]) -> dict[str, dict[Method, Outcome]]:
        return {
            name: {method: _outcome(runs, method, plan, sample.targets) for method in plan.methods}
            for name, runs in groups.items()
        }

    extremes = {}
    for scenario, runs in found.items():
        if threshold is not None and (count := min(_EXTREME_REGIONS, min(map(len, runs)) // 2)):
            ranked = [sorted(run, key=lambda region: region.detector or 0) for run in runs]
            extremes[f"{scenario}, {count} hardest"] = [run[:count] for run in ranked]
            extremes[f"{scenario}, {count} easiest"] = [run[-count:] for run in ranked]
    return Figures(
        version=__version__,
        plan=plan,
        frames=frames,
        bursts=len(set(sample.bursts)),
        sites=len(set(sample.sites)),
        untested=[f"{site}, {light}" for site, light in sorted(pairs)],
        detector_threshold=threshold,
        without_labels=without_labels(sample, labelled.vectors.get("default")),
        scenarios=outcomes(scenarios),
        by_detector=outcomes(extremes),
    )


def _outcome(runs: Runs, method: Method, plan: Plan, targets: Floats) -> Outcome:
    return Outcome(
        per_image=_accuracies(runs, method, plan, per_image=True),
        per_region=_accuracies(runs, method, plan, per_image=False),
        learning={name: _learning(runs, (method, name), targets) for name in plan.strategies},
    )


def _by_run(runs: Runs, value: Callable[[Region], Any], per_image: bool = True) -> Floats:
    """Each run's mean over its regions, which count by their test frames or all alike."""
    means = []
    for run in runs:
        weights = [len(region.split.test) for region in run] if per_image else None
        means.append(np.average([value(region) for region in run], axis=0, weights=weights))
    return np.array(means)


def _accuracies(runs: Runs, method: Method, plan: Plan, per_image: bool) -> Accuracies:
    def figure(value: Callable[[Region], Any]) -> Figure:
        return Figure.of(_by_run(runs, value, per_image))

    def along(strategy: Strategy, point: Callable[[Floats], Any]) -> Figure:
        return figure(lambda region: point(region.trials[method, strategy].curve))

    return Accuracies(
        initial=along(plan.strategies[0], lambda curve: curve[0]),
        highest={name: along(name, np.max) for name in plan.strategies},
        final={name: along(name, lambda curve: curve[-1]) for name in plan.strategies},
        train_all=figure(lambda region: region.all_labels[method]),
        detector=None if runs[0][0].detector is None else figure(lambda region: region.detector),
    )


def _learning(runs: Runs, arm: tuple[Method, Strategy], targets: Floats) -> Learning:
    def removed(recall: float) -> Figure:
        return Figure.of(
            _by_run(
                runs, lambda r: empties_removed(targets[r.split.held], r.trials[arm].scores, recall)
            )
        )

    curves = _by_run(runs, lambda region: region.trials[arm].curve)
    mean = curves.mean(axis=0)
    regions = [region for run in runs for region in run]
    held = np.concatenate([region.split.held for region in regions])
    chances = np.concatenate([region.trials[arm].chances for region in regions])
    return Learning(
        curve=[Figure.of(step) for step in curves.T],
        area=Figure.of(curves.mean(axis=1)),
        deepest_dip=Figure.of((np.maximum.accumulate(mean) - mean).max()).mean,
        empties_removed_at_96=removed(0.96),
        empties_removed_at_99=removed(0.99),
        calibration_error=Figure.of(calibration_error(targets[held], chances)).mean,
    )
