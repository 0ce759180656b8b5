"""An evaluation of species as figures, tables, a plot and the worst mistakes."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
from pydantic import BaseModel

from wildsift.core.terms import Strategy
from wildsift.core.visits import SURE
from wildsift.learning.species.visits import THRESHOLD
from wildsift.offline.evaluate.page import Table
from wildsift.offline.evaluate.species import FOLDS, MANY_SITES, ROUND, Guesses, Visits
from wildsift.results.plots import Line, line_chart

UNKNOWN = "unknown animal"
_LISTED_ANSWERS = (10, 20, 40, 60, 100)


class Step(BaseModel):
    """After so many answers, in % of the held-out visits and as the mean of the runs."""

    answers: int  # At most: EMOC stops once answers change little.
    named_rightly: float
    sd: float
    named_wrongly: float  # The rest are unknown animals.
    likeliest_right: float  # Also where it is too unlikely to be given.
    sure: float
    right_when_sure: float | None


class SpeciesFigures(BaseModel):
    visits: dict[str, int]
    held_out: str
    unseen: float  # The % of held-out visits whose species is nowhere else, so cannot be learnt.
    learning: dict[Strategy, list[Step]]
    confusion: dict[str, dict[str, float]]  # In the end, visits by label and by the name given.


def sum_up(visits: Visits, results: Mapping[Strategy, Guesses]) -> SpeciesFigures:
    species, probability, unseen = next(iter(results.values()))
    given = np.where(probability[:, -1] >= THRESHOLD, species[:, -1], UNKNOWN)
    counts = dict(Counter(visits.species.tolist()).most_common())
    return SpeciesFigures(
        visits=counts,
        held_out="sites" if len(set(visits.sites)) >= MANY_SITES else "stretches of time",
        unseen=100 * unseen.mean(),
        learning={strategy: list(_steps(visits, one)) for strategy, one in results.items()},
        confusion={
            label: {
                name: count / len(given)
                for name, count in Counter(given[:, visits.species == label].flat).items()
            }
            for label in counts
        },
    )


def _steps(visits: Visits, guesses: Guesses) -> Iterator[Step]:
    for turn in range(guesses.species.shape[1]):
        right, probability = (
            guesses.species[:, turn] == visits.species,
            guesses.probability[:, turn],
        )
        named, sure = probability >= THRESHOLD, probability >= SURE
        yield Step(
            answers=turn * ROUND,
            named_rightly=100 * (right & named).mean(),
            sd=100 * (right & named).mean(axis=1).std(),
            named_wrongly=100 * (~right & named).mean(),
            likeliest_right=100 * right.mean(),
            sure=100 * sure.mean(),
            right_when_sure=100 * right[sure].mean() if sure.any() else None,
        )


def fact(figures: SpeciesFigures) -> str:
    return (
        f"Species: {len(figures.visits)}, in {sum(figures.visits.values()):,} visits of one species"
        f" each. Each of {FOLDS} groups of {figures.held_out} is named from answers about the rest."
        f" {figures.unseen:.1f}% of the visits are then of a species that no answer can name."
    )


def tables(figures: SpeciesFigures) -> Iterator[Table]:
    header = ["", "named rightly", "named wrongly", "likeliest is right", f"at {SURE} or more"]
    rows = [[*header, "right among those"]]
    for strategy, steps in figures.learning.items():
        for step in (one for one in steps if one.answers in _LISTED_ANSWERS or one is steps[-1]):
            shares = step.named_wrongly, step.likeliest_right, step.sure, step.right_when_sure
            name = f"{strategy}, {step.answers} answers"
            rows.append([name, f"{step.named_rightly:.1f} ± {step.sd:.1f}", *map(_cell, shares)])
    yield Table("Species, in % of the held-out visits", rows)

    confusion, rows = figures.confusion, [["", "visits", "named rightly", "unknown", "precision"]]
    for name, count in figures.visits.items():
        right, unknown = (100 * confusion[name].get(key, 0) for key in (name, UNKNOWN))
        given = sum(row.get(name, 0) for row in confusion.values())
        cells = map(_cell, [right / count, unknown / count, right / given if given else None])
        rows.append([name, f"{count:,}", *cells])
    yield Table("Each species in the end, in %", rows)

    names = [*figures.visits, UNKNOWN]
    rows = [["", *map(str, range(1, len(names))), "unknown"]]
    for number, (label, row) in enumerate(confusion.items(), 1):
        rows.append([f"{number} {label}", *(_cell(row.get(name)) for name in names)])
    yield Table("Confusion: visits by their label (rows) and the name given (columns)", rows)


def chart(figures: SpeciesFigures) -> str:
    lines = [
        Line(
            strategy,
            [step.answers for step in steps],
            [step.named_rightly for step in steps],
            [step.sd for step in steps],
            dashed=strategy == "random",
        )
        for strategy, steps in figures.learning.items()
    ]
    return line_chart(lines, "Species", "Answers", "Visits named rightly, %", (0, 100))


def mistakes(visits: Visits, guesses: Guesses) -> Iterator[tuple[int, str]]:
    """The best frame and a caption of each visit that got a wrong name, the surest first."""
    species, probability = guesses.species[:, -1], guesses.probability[:, -1]
    wrong = np.where((species != visits.species) & (probability >= THRESHOLD), probability, 0)
    for visit in np.argsort(-wrong.mean(axis=0)):
        if wrong[run := wrong[:, visit].argmax(), visit]:
            yield (
                visits.frames[visit],
                f"taken for {species[run, visit]} at {wrong[run, visit]:.2f}",
            )


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"
