"""The experiment of Auer et al. 2021, sections 5.1 and 5.2, on any labelled pictures."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Method, Strategy
from wildsift.formats.read.labels import read_labels
from wildsift.formats.read.megadetector import read_detector
from wildsift.learning.kernel import Floats
from wildsift.offline.evaluate.labelled import Labelled, embed_labelled
from wildsift.offline.evaluate.splits import START_PER_CLASS, Scenario, Split, draw_splits
from wildsift.offline.evaluate.trial import Simulation, Trial
from wildsift.system.progress import track


@dataclass(frozen=True)
class Plan:
    methods: Sequence[Method] = ("default", "paper")
    strategies: Sequence[Strategy] = ("emoc", "random")
    runs: int = 10
    queries: int = 150
    seed: int = 0
    lone: bool = False
    camera_per_subfolder: bool = False


class Region(NamedTuple):
    """What one model's sites gave in one run."""

    split: Split
    trials: dict[tuple[Method, Strategy], Trial]
    all_labels: dict[Method, float]
    detector: float | None


Runs = list[list[Region]]


class Evaluation(NamedTuple):
    plan: Plan
    folder: Path
    labelled: Labelled
    scenarios: dict[Scenario, Runs]
    detector_threshold: float | None


def evaluate_pictures(
    labels: Path,
    folder: Path | None,
    plan: Plan,
    model: Path | None = None,
    detector: Path | None = None,
    threshold: float | None = None,
) -> Evaluation:
    rows = read_labels(labels, folder)
    folder = Path(os.path.abspath(folder or labels.parent))
    verdicts = None
    if detector:
        files = [row.file for row in rows if row.label != "unsure"]
        verdicts, threshold = read_detector(detector, files, [folder, detector.parent], threshold)
    labelled = embed_labelled(
        rows, folder, plan.methods, plan.camera_per_subfolder, plan.lone, model
    )
    detected = np.array([verdicts[row.file] for row in labelled.rows], float) if verdicts else None
    scenarios = run_protocol(labelled, plan, detected)
    return Evaluation(plan, folder, labelled, scenarios, threshold if detector else None)


def run_protocol(labelled: Labelled, plan: Plan, detected: Floats | None) -> dict[Scenario, Runs]:
    """Every method and strategy gets the same splits and starting labels."""
    jobs = []
    for run in range(plan.runs):
        splits = draw_splits(labelled.sample, plan.queries, np.random.default_rng([plan.seed, run]))
        if len(splits) < 3:  # With one light, the joint model is that light's.
            splits.pop("joint", None)
        jobs += [(run, scenario, split) for scenario in splits for split in splits[scenario]]
    if not jobs:
        raise WildsiftError(
            f"No site has, in one light, {START_PER_CLASS} animal and {START_PER_CLASS} empty"
            " frames to start from and more of each in other bursts to test on. Label more frames,"
            " or add a burst column if the files have lost their capture times."
        )
    regions: dict[Scenario, dict[int, list[Region]]] = defaultdict(lambda: defaultdict(list))
    for number, (run, scenario, split) in enumerate(track(jobs, "Learning")):
        regions[scenario][run].append(_study(labelled, plan, split, detected, number))
    return {scenario: list(runs.values()) for scenario, runs in sorted(regions.items())}


def _study(
    labelled: Labelled, plan: Plan, split: Split, detected: Floats | None, number: int
) -> Region:
    targets = labelled.sample.targets
    trials, all_labels = {}, {}
    for method in plan.methods:
        simulation = Simulation(method, labelled.vectors[method], targets, split)
        all_labels[method] = simulation.accuracy_with_all_labels()
        for strategy in plan.strategies:
            rng = np.random.default_rng([plan.seed, number, 1])
            trials[method, strategy] = simulation.ask(strategy, plan.queries, rng)
        del simulation  # Or its table would stand beside the next one's.
    right = None if detected is None else detected[split.test] == (targets[split.test] > 0)
    return Region(split, trials, all_labels, None if right is None else float(right.mean()))
