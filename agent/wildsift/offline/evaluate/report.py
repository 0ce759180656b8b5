"""An evaluation of pictures as tables for the terminal, JSON and a page with plots."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np

from wildsift.core.errors import UnreadableError
from wildsift.core.terms import Method
from wildsift.media.picture.medium import read_original
from wildsift.media.picture.preview import preview
from wildsift.offline.evaluate import species_report
from wildsift.offline.evaluate.figures import SEPARATE, Accuracies, Figure, Figures, Outcome, sum_up
from wildsift.offline.evaluate.page import BANDS, Table, write_page
from wildsift.offline.evaluate.pictures import Evaluation
from wildsift.offline.evaluate.species import Visits, simulate
from wildsift.offline.evaluate.splits import START_PER_CLASS
from wildsift.results.plots import Line, line_chart
from wildsift.system.folders import readable

_MISTAKES = 12  # Of each kind.
_EARLY_QUERIES = (20, 50)
_START = 2 * START_PER_CLASS


def write_report(evaluation: Evaluation, visits: Visits | None, out: Path) -> list[str]:
    """Write report.html and results.json into the folder `out`. Gives the lines to print."""
    figures = sum_up(evaluation)
    facts, tables, misnamed = list(_facts(figures)), list(_tables(figures)), None
    curves = {name.capitalize(): _chart(name, one) for name, one in figures.scenarios.items()}
    kinds = ("animal", "empty") if curves else ()
    if visits:
        guesses = simulate(visits, evaluation.plan)
        figures.species = species_report.sum_up(visits, guesses)
        facts.append(species_report.fact(figures.species))
        tables += species_report.tables(figures.species)
        curves["Species"] = species_report.chart(figures.species)
        worst = species_report.mistakes(visits, guesses[evaluation.plan.strategies[0]])
        misnamed = [_picture(evaluation, *mistake) for mistake in islice(worst, _MISTAKES)]
    (out / "results.json").write_text(figures.model_dump_json(indent=1), encoding="utf-8")
    return write_page(
        out,
        facts,
        tables,
        title="Active learning on camera-trap pictures",
        charts=[("Learning curves", BANDS, curves)] if curves else [],
        method=figures.plan.methods[0],
        mistakes={label: list(_mistakes(evaluation, label)) for label in kinds},
        misnamed=misnamed,
    )


def _facts(figures: Figures) -> Iterator[str]:
    plan = figures.plan
    frames = ", ".join(f"{count:,} {kind}" for kind, count in figures.frames.items() if count)
    yield f"Frames: {frames}. Bursts: {figures.bursts:,}. Sites: {figures.sites:,}."
    if not figures.scenarios:
        yield "Learning is not tested: no site has several bursts of each class in one light."
        return
    if figures.untested:
        yield f"Not tested, for want of bursts of each class: {'; '.join(figures.untested)}."
    yield (
        f"Balanced accuracy in %, mean ± standard deviation of {plan.runs} runs,"
        f" each with {_START} starting labels and up to {plan.queries} queries a model."
    )
    if plan.lone:
        yield "Every frame was treated as a lone frame."
    if figures.detector_threshold is not None:
        yield f"The detector needed a confidence of {figures.detector_threshold:g}."
    deployed = figures.scenarios.get(SEPARATE) or next(iter(figures.scenarios.values()))
    if len(deployed) > 1:
        strategy = plan.strategies[0]
        errors = {name: 100 - o.per_image.final[strategy].mean for name, o in deployed.items()}
        share = (
            f" (a ratio of {errors['default'] / errors['paper']:.2f})" if errors["paper"] else ""
        )
        yield (
            f"In the end, with {strategy} picks, the default method is wrong on"
            f" {errors['default']:.1f}% of frames and the paper's on {errors['paper']:.1f}%{share}."
        )


def _tables(figures: Figures) -> Iterator[Table]:
    if figures.without_labels:
        cells = {
            name: {
                "frames": f"{one.frames:,}",
                "balanced accuracy": f"{one.balanced_accuracy:.1f}",
                "removed at 96%": f"{one.empties_removed_at_96:.1f}",
                "calibration error": f"{one.calibration_error:.1f}",
            }
            for name, one in figures.without_labels.items()
        }
        yield _table("The default method before any label, in %", cells)
    if not figures.scenarios:
        return
    scenarios = list(_named(figures.scenarios))
    for per, title in ("per_image", "Table 1: per image"), ("per_region", "Table 2: per region"):
        columns = {name: _columns(getattr(outcome, per)) for name, outcome in scenarios}
        cells = {name: {k: _cell(v) for k, v in row.items()} for name, row in columns.items()}
        for method in figures.plan.methods if SEPARATE in figures.scenarios else ():
            apart, joint = columns[f"{method}, {SEPARATE}"], columns[f"{method}, joint"]
            gains = {key: f"{apart[key].mean - joint[key].mean:+.1f}" for key in apart}
            cells[f"{method}, gain from separating"] = gains | {"detector": ""}
        yield _table(title, cells)

    if figures.by_detector:
        cells = {}
        for name, outcome in _named(figures.by_detector):
            image, region = _columns(outcome.per_image), _columns(outcome.per_region)
            keys = [key for key in image if key not in ("initial", "train all")]
            cells[name] = {key: f"{image[key].mean:.1f} / {region[key].mean:.1f}" for key in keys}
        yield _table("Table 3: the detector's hard and easy regions, per image / per region", cells)

    cells = {}
    for name, outcome in scenarios:
        for strategy, learning in outcome.learning.items():
            early = [n for n in _EARLY_QUERIES if n < figures.plan.queries]
            cells[f"{name}, {strategy}"] = {
                **{f"{_START + n} labels": _cell(learning.curve[n]) for n in early},
                "curve area": _cell(learning.area),
                "deepest dip": f"{learning.deepest_dip:.1f}",
                "removed at 96%": _cell(learning.empties_removed_at_96),
                "removed at 99%": _cell(learning.empties_removed_at_99),
                "calibration error": f"{learning.calibration_error:.1f}",
            }
    yield _table("Learning, and the empty frames removed at a recall of animal frames", cells)


def _named(groups: dict[str, dict[Method, Outcome]]) -> Iterator[tuple[str, Outcome]]:
    for method in next(iter(groups.values())):
        yield from ((f"{method}, {name}", outcomes[method]) for name, outcomes in groups.items())


def _columns(accuracies: Accuracies) -> dict[str, Figure]:
    return {
        "initial": accuracies.initial,
        **{f"highest {name}": figure for name, figure in accuracies.highest.items()},
        **{f"final {name}": figure for name, figure in accuracies.final.items()},
        "train all": accuracies.train_all,
        **({"detector": accuracies.detector} if accuracies.detector else {}),
    }


def _cell(figure: Figure) -> str:
    return f"{figure.mean:.1f} ± {figure.sd:.1f}"


def _table(title: str, cells: dict[str, dict[str, str]]) -> Table:
    header = list(next(iter(cells.values())))
    rows = [[name, *(row[key] for key in header)] for name, row in cells.items()]
    return Table(title, [["", *header], *rows])


def _chart(scenario: str, outcomes: dict[Method, Outcome]) -> str:
    """Random picks are dashed, in the color of their method's first strategy."""
    lines, colors = [], dict[tuple[str, str], int]()
    for method, outcome in outcomes.items():
        first = next((name for name in outcome.learning if name != "random"), "random")
        for strategy, learning in outcome.learning.items():
            color = colors.setdefault((method, strategy.replace("random", first)), len(colors))
            means, spreads = zip(*((f.mean, f.sd) for f in learning.curve), strict=True)
            band = spreads if strategy == first else None
            name, dashed = f"{method}, {strategy}", strategy == "random"
            lines.append(Line(name, range(len(means)), means, band, dashed, color))
    lowest = min(90, *(min(line.y) - 5 for line in lines))
    return line_chart(lines, scenario, "Queries", "Balanced accuracy, %", (lowest, 100))


def _mistakes(evaluation: Evaluation, label: str) -> Iterator[tuple[str, str]]:
    """A picture and caption of the first method's worst held-out frames, one a burst."""
    plan, _, (rows, sample, *_), scenarios, _ = evaluation
    arm = plan.methods[0], plan.strategies[0]
    totals, counts = np.zeros((2, len(rows)))
    for scenario, runs in scenarios.items():
        for region in chain(*runs) if scenario != "joint" else ():
            totals[region.split.held] += region.trials[arm].scores
            counts[region.split.held] += 1
    scores = totals / np.maximum(counts, 1)
    margins = scores * sample.targets
    worst: dict[int, int] = {}
    for frame in np.argsort(margins):
        if margins[frame] < 0 and rows[frame].label == label:
            worst.setdefault(sample.bursts[frame], frame)
    for frame in islice(worst.values(), _MISTAKES):
        yield _picture(evaluation, frame, f"score {scores[frame]:+.2f}")


def _picture(evaluation: Evaluation, frame: int, remark: str) -> tuple[str, str]:
    folder, row, jpeg = evaluation.folder, evaluation.labelled.rows[frame], ""
    with suppress(OSError, UnreadableError):  # It may have gone since it was embedded.
        data = read_original(evaluation.labelled.originals[frame])
        jpeg = base64.b64encode(preview(data)).decode()
    name = readable(row.file.relative_to(folder) if row.file.is_relative_to(folder) else row.file)
    return jpeg, ", ".join([name, *row.species, remark])
