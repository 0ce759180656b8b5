"""An evaluation of sound as tables for the terminal, a CSV and a page with plots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wildsift.learning.kernel import Floats
from wildsift.learning.metrics import Metrics
from wildsift.learning.species.sound import THRESHOLD
from wildsift.offline.evaluate.page import BANDS, Table, write_page
from wildsift.offline.evaluate.sound import CHECKPOINTS, Arm, Curve, Detections, Evaluation
from wildsift.results.plots import Line, line_chart
from wildsift.system.tables import save_csv

_TITLES = {"cmap": "cmAP", "auroc": "AUROC", "top1": "Top-1 accuracy"}


def write_report(evaluation: Evaluation, out: Path) -> list[str]:
    """Write report.html and curves.csv into the folder `out`. Gives the lines to print."""
    curves, facts = evaluation
    rows = (
        [arm.method, arm.prior, arm.strategy, run, labels, *(round(x, 5) for x in metrics)]
        for arm, runs in curves.items()
        for run, curve in enumerate(runs, 1)
        for labels, metrics in curve.metrics.items()
    )
    columns = ["method", "prior", "strategy", "run", "labels", *Metrics._fields]
    save_csv(out / "curves.csv", columns, rows)
    tables = [_metric_table(curves, metric) for metric in Metrics._fields]
    tables.append(_detection_table(*next(iter(curves.items()))))
    gain = f"Each against random picks by the same method. {BANDS}"
    charts = [
        (
            heading,
            note,
            {title: _chart(curves, name, bool(note)) for name, title in _TITLES.items()},
        )
        for heading, note in [("Learning curves", ""), ("Gain over random picks", gain)]
    ]
    return write_page(out, facts, tables, title="Active learning on bird sound", charts=charts)


def _values(runs: Sequence[Curve], metric: str) -> tuple[list[int], Floats]:
    """The numbers of labels that every run reached, and [runs, those]."""
    counts = [count for count in runs[0].metrics if all(count in run.metrics for run in runs)]
    return counts, np.array([[getattr(run.metrics[n], metric) for n in counts] for run in runs])


def _metric_table(curves: dict[Arm, list[Curve]], metric: str) -> Table:
    means = {}
    for arm, runs in curves.items():
        counts, values = _values(runs, metric)
        means[arm] = dict(zip(counts, values.mean(axis=0), strict=True))
    reached = set().union(*means.values())
    shown = sorted(reached.intersection(CHECKPOINTS) | {min(map(max, means.values()))})
    rows = [
        [str(arm), *(f"{mean[n]:.3f}" if n in mean else "" for n in shown)]
        for arm, mean in means.items()
    ]
    return Table(_TITLES[metric], [["labels", *map(str, shown)], *rows])


def _detection_table(arm: Arm, runs: Sequence[Curve]) -> Table:
    rows = [["labels", "precision", "mean probability", "recall", "species in no label"]]
    for count in runs[0].detections:
        tallies = [run.detections[count] for run in runs if count in run.detections]
        mean = Detections(*np.mean(tallies, axis=0))
        found, there = mean.right + mean.wrong, mean.right + mean.missed
        shares = [(mean.right, found), (mean.stated, found), (mean.right, there)]
        cells = [f"{part / whole:.2f}" if whole else "" for part, whole in shares]
        rows.append([str(count), *cells, f"{mean.strangers:.1f}"])
    return Table(f"Detections at probability {THRESHOLD} ({arm})", rows)


def _chart(curves: dict[Arm, list[Curve]], metric: str, gain: bool) -> str:
    """Random picks are dashed, in the color of the first strategy of their method."""
    picking = [arm for arm in curves if arm.strategy != "random"] or list(curves)
    lines = []
    for arm, runs in curves.items():
        counts, values = _values(runs, metric)
        baseline, spread = arm._replace(strategy="random"), None
        if gain:
            if arm == baseline:
                continue
            random = _values(curves[baseline], metric)[1]
            counts = counts[: random.shape[1]]
            values = values[:, : len(counts)] - random[:, : len(counts)]
            spread = values.std(axis=0).tolist()
        akin = (other for other in picking if other._replace(strategy="random") == arm)
        color = picking.index(arm if arm in picking else next(akin))
        means = values.mean(axis=0).tolist()
        lines.append(Line(str(arm), counts, means, spread, arm == baseline, color))
    label = f"Gain in {_TITLES[metric]}" if gain else _TITLES[metric]
    return line_chart(lines, label, "Labels", label)
