"""An evaluation of sound as tables for the terminal, a CSV and a page with plots."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.learning.kernel import Floats
from wildsift.learning.multilabel import Metrics
from wildsift.learning.species import THRESHOLD
from wildsift.plots import Line, line_chart
from wildsift.study.sound_evaluate import Evaluation
from wildsift.study.sound_protocol import CHECKPOINTS, Arm, Curve, Detections
from wildsift.tables import save_csv

_TITLES = {"cmap": "cmAP", "auroc": "AUROC", "top1": "Top-1 accuracy"}
_STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2em auto; max-width: 1500px; padding: 0 1em }
section { display: grid; gap: 2em; grid-template-columns: repeat(auto-fit, minmax(340px, 1fr)) }
table { align-self: start; border-collapse: collapse; font-variant-numeric: tabular-nums }
caption { font-weight: 600; padding: 0.5em 0; text-align: left }
td, th { border-top: 1px solid #ccc; padding: 0.2em 0.6em; text-align: right }
td:first-child, th:first-child { text-align: left }
"""


class Table(NamedTuple):
    title: str
    rows: list[list[str]]  # The first is the header.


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
    (out / "report.html").write_text("\n".join(_page(evaluation, tables)), encoding="utf-8")
    return [*facts, *(line for table in tables for line in _as_text(table))]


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


def _as_text(table: Table) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*table.rows, strict=True))
    yield from ("", table.title)
    for name, *cells in table.rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])


def _page(evaluation: Evaluation, tables: Sequence[Table]) -> Iterator[str]:
    curves, facts = evaluation
    yield '<!doctype html><html lang="en"><meta charset="utf-8"><title>Bird sound</title>'
    yield f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>'
    yield "<h1>Active learning on bird sound</h1>"
    yield from (f"<p>{escape(fact)}</p>" for fact in facts)
    yield "<h2>Learning curves</h2>"
    yield from _charts(curves, gain=False)
    yield "<h2>Gain over random picks</h2><p>Each against random picks by the same method. "
    yield "Bands are one standard deviation over the runs.</p>"
    yield from _charts(curves, gain=True)
    yield "<h2>Figures</h2><section>"
    for title, rows in tables:
        yield f"<table><caption>{escape(title)}</caption>"
        for number, row in enumerate(rows):
            tag = "td" if number else "th"
            yield f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>"
        yield "</table>"
    yield "</section></html>"


def _charts(curves: dict[Arm, list[Curve]], gain: bool) -> Iterator[str]:
    """Random picks are dashed, in the color of the first strategy of their method."""
    picking = [arm for arm in curves if arm.strategy != "random"] or list(curves)
    yield "<section>"
    for metric, title in _TITLES.items():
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
            lines.append(
                Line(str(arm), counts, values.mean(axis=0).tolist(), spread, arm == baseline, color)
            )
        label = f"Gain in {title}" if gain else title
        yield line_chart(lines, label, "Labels", label)
    yield "</section>"
