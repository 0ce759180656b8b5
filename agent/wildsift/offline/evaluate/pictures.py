"""The experiment of Auer et al. 2021, sections 5.1 and 5.2, on any labelled pictures."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.boxes import Box
from wildsift.core.bursts import MAX_FRAMES
from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Method, Strategy
from wildsift.formats.read.labels import LabelRow, read_labels
from wildsift.formats.read.megadetector import read_detector
from wildsift.learning.kernel import Floats
from wildsift.media.base import Original
from wildsift.offline.evaluate.splits import START_PER_CLASS, Sample, Scenario, Split, draw_splits
from wildsift.offline.evaluate.trial import Simulation, Trial
from wildsift.offline.evaluate.unlabelled import without_labels
from wildsift.offline.pictures import Shot, bursts_of, embed_cameras, original_of
from wildsift.system.folders import camera_of
from wildsift.system.progress import track


@dataclass(frozen=True)
class Plan:
    """What an evaluation compares, and how often."""

    methods: Sequence[Method] = ("default", "paper")
    strategies: Sequence[Strategy] = ("emoc", "random")
    runs: int = 10
    queries: int = 150
    seed: int = 0
    lone: bool = False
    camera_per_subfolder: bool = False


class Labelled(NamedTuple):
    """The labelled pictures that can be used, as parallel arrays."""

    rows: list[LabelRow]
    sample: Sample
    vectors: dict[Method, Floats]
    left_out: dict[str, int]  # Why, and how many.
    originals: list[Original]
    boxes: list[Sequence[Box]]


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
    labelled = embed_labelled(rows, folder, plan, model)
    detected = np.array([verdicts[row.file] for row in labelled.rows], float) if verdicts else None
    scenarios = run_protocol(labelled, plan, detected)
    return Evaluation(plan, folder, labelled, scenarios, threshold if detector else None)


def embed_labelled(
    rows: Sequence[LabelRow], folder: Path, plan: Plan, model: Path | None
) -> Labelled:
    """With `lone`, the cues see no bursts, but the sample still names them for the split."""
    sites = defaultdict(list)
    for row in sorted(rows):
        inside = row.file.relative_to(folder) if row.file.is_relative_to(folder) else Path()
        sites[row.site or camera_of(folder, inside, plan.camera_per_subfolder)].append(row)
    bursts = {site: _bursts(site_rows) for site, site_rows in sites.items()}
    in_order = (burst for site_bursts in bursts.values() for burst in site_bursts)
    numbers = {shot.path: number for number, burst in enumerate(in_order) for shot in burst}
    size = 1 if plan.lone else MAX_FRAMES
    cameras = {
        site: [burst[at : at + size] for burst in site_bursts for at in range(0, len(burst), size)]
        for site, site_bursts in bursts.items()
    }

    by_file, known = {row.file: row for row in rows}, set()
    kept, kept_sites, lights, originals, boxes = [], [], [], [], []
    packed = {method: bytearray() for method in plan.methods}  # Grows in place, unlike an array.
    left_out: dict[str, int] = defaultdict(int)
    first, *others = sorted(plan.methods)  # Only the default method finds boxes.
    for frame in embed_cameras(cameras, first, model):
        if frame.content.light is None:
            left_out["unreadable"] += 1
        elif by_file[frame.path].label == "unsure":
            left_out["unsure"] += 1
        elif frame.content.id in known:  # A copy could lie on the other side of a split.
            left_out["copies"] += 1
        else:
            known.add(frame.content.id)
            kept.append(by_file[frame.path])
            originals.append(original_of(frame))
            boxes.append(frame.content.boxes)
            kept_sites.append(frame.camera)
            lights.append(frame.content.light)
            packed[first] += frame.content.vectors[first].tobytes()
    used = {row.file for row in kept}
    for method in others:
        for frame in embed_cameras(cameras, method, model):
            if frame.path in used:
                if method not in frame.content.vectors:
                    raise WildsiftError(f"Cannot read {frame.path} again: {frame.content.flaw}.")
                packed[method] += frame.content.vectors[method].tobytes()

    sample = Sample(
        # As in the paper, people and vehicles count as background.
        targets=np.array([1.0 if row.label == "animal" else -1.0 for row in kept]),
        sites=np.array(kept_sites),
        lights=np.array(lights),
        bursts=np.array([numbers[row.file] for row in kept]),
    )
    shape = (len(kept), -1) if kept else (0, 0)
    vectors: dict[Method, Floats] = {
        method: np.frombuffer(packed[method], np.float16).reshape(shape) for method in plan.methods
    }
    return Labelled(kept, sample, vectors, dict(left_out), originals, boxes)


def _bursts(rows: Sequence[LabelRow]) -> list[list[Shot]]:
    """In time order. The labels' own bursts hold where they name any; capture times elsewhere."""
    names = {row.file: row.burst for row in rows}
    bursts: dict[str | int, list[Shot]] = defaultdict(list)
    for number, burst in enumerate(bursts_of(list(names))):
        for shot in burst:
            bursts[names[shot.path] or number].append(shot)
    return list(bursts.values())


def run_protocol(labelled: Labelled, plan: Plan, detected: Floats | None) -> dict[Scenario, Runs]:
    """Every method and strategy gets the same splits and starting labels."""
    jobs = []
    for run in range(plan.runs):
        splits = draw_splits(labelled.sample, plan.queries, np.random.default_rng([plan.seed, run]))
        if len(splits) < 3:  # With one light, the joint model is that light's.
            splits.pop("joint", None)
        jobs += [(run, scenario, split) for scenario in splits for split in splits[scenario]]
    if not jobs and not without_labels(labelled.sample, labelled.vectors.get("default")):
        raise WildsiftError(
            f"No site has, in one light, {START_PER_CLASS} animal and {START_PER_CLASS} empty"
            " frames to start from and more of each in other bursts to test on. Label more frames,"
            " or add a burst column if the files have lost their capture times."
        )
    regions: dict[Scenario, dict[int, list[Region]]] = defaultdict(lambda: defaultdict(list))
    for number, (run, scenario, split) in enumerate(track(jobs, "Learning")):
        regions[scenario][run].append(_run_region(labelled, plan, split, detected, number))
    return {scenario: list(runs.values()) for scenario, runs in sorted(regions.items())}


def _run_region(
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
        del simulation  # Frees its kernel table before the next is built.
    right = None if detected is None else detected[split.test] == (targets[split.test] > 0)
    return Region(split, trials, all_labels, None if right is None else float(right.mean()))
