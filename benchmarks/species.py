"""Species on hillside and forests, and the weights of their probability.

python -m benchmarks.species
"""

import os
import time
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from wildsift.core.visits import SURE
from wildsift.formats.read.labels import read_labels
from wildsift.learning.species.visits import DEPTH, MAX_EXAMPLES, THRESHOLD, WEIGHTS, VisitModel
from wildsift.offline.evaluate import species, species_report
from wildsift.offline.evaluate.pictures import Plan, embed_labelled

PLAN = Plan(methods=["default"], queries=60)


def load(folder):
    labelled = embed_labelled(read_labels(folder / "labels.csv", None), folder, PLAN, None)
    return species.labelled_visits(labelled, None)


def evidence(visits):
    """Of held-out visits after 1 to 60 answers, with whether the likeliest species was right."""
    rng, rows = np.random.default_rng(1), []
    for _ in range(3):
        folds = species.draw_folds(visits.sites, rng)
        for fold in range(species.FOLDS):
            held, pool = folds == fold, np.flatnonzero(folds != fold)
            few = [rng.choice(pool, count, replace=False) for count in (1, 2, 3)]
            first = [VisitModel(visits.vectors[at], visits.species[at].tolist()) for at in few]
            for model in [*first, *islice(species.learn(visits, pool, "emoc", rng), 12)]:
                best, found = model.evidence(visits.vectors[held])
                rows.append(np.c_[found, np.array(model.species)[best] == visits.species[held]])
    return np.concatenate(rows)


def fit(rows):
    """Logistic regression."""
    signs = 2 * rows[:, -1] - 1
    return minimize(lambda w: np.logaddexp(0, -signs * (rows[:, :-1] @ w)).mean(), WEIGHTS).x


def leave_out(visits, groups, weights):
    """Whether each visit's likeliest species is right, and its probability, without its group."""
    right, chances = [], []
    for group in np.unique(groups):
        held = groups == group
        model = VisitModel(visits.vectors[~held], visits.species[~held].tolist(), weights)
        guesses = model.guess(visits.vectors[held])
        right += [
            name == true for (name, _), true in zip(guesses, visits.species[held], strict=True)
        ]
        chances += [chance for _, chance in guesses]
    return np.array(right), np.array(chances)


def report(name, visits, weights):
    if name == "hillside":
        figures = species_report.sum_up(visits, species.simulate(visits, PLAN, weights))
        print(f"  of a species that is in no other stretch: {figures.unseen:.1f}%")
        for strategy, steps in figures.learning.items():
            shares = (f"{key} {value or 0:.1f}" for key, value in steps[-1])
            print(f"  {strategy}:", ", ".join(shares))
    else:
        right, p = leave_out(visits, visits.sites, weights)
        named = p >= THRESHOLD
        print(
            f"  each visit left out: likeliest right {right.mean():.1%}, named rightly"
            f" {(right & named).mean():.1%}, named wrongly {(~right & named).mean():.1%}"
        )
    _, p = leave_out(visits, visits.species, weights)
    print(
        f"  each species left out: given another's name {(p >= THRESHOLD).mean():.1%},"
        f" at {SURE} or more {(p >= SURE).mean():.1%}"
    )


def time_the_model(visits):
    """With as many examples as it keeps, in processor time."""
    rng = np.random.default_rng(0)
    chosen = rng.integers(len(visits.species), size=10_000)
    vectors = visits.vectors[chosen] + rng.normal(0, 0.01, (len(chosen), DEPTH))
    started = time.process_time()
    model = VisitModel(vectors[:MAX_EXAMPLES], visits.species[chosen[:MAX_EXAMPLES]].tolist())
    model.name(vectors[:1])
    fitted = time.process_time()
    for chunk in np.split(vectors, 20):
        model.name(chunk)
    named = time.process_time()
    model.pick(vectors[-600:], 5, vectors[:0], "emoc", rng)
    print(
        f"Seconds to fit {fitted - started:.2f}, to name 10,000 visits {named - fitted:.2f},"
        f" and to pick 5 of 600 {time.process_time() - named:.2f}"
    )


def main():
    data = Path(os.environ["WILDSIFT_DATA"])
    sets = {name: load(data / name) for name in ("hillside", "forests")}
    rows = {name: evidence(visits) for name, visits in sets.items()}
    print("Fitted to both:", fit(np.concatenate(list(rows.values()))).round(1), "In use:", WEIGHTS)
    for name, other in zip(sets, reversed(sets), strict=True):
        print(f"{name}, {len(sets[name].species)} visits")
        report(name, sets[name], WEIGHTS)
        weights = fit(rows[other])
        print(f"{name}, with weights from {other} alone:", weights.round(1))
        report(name, sets[name], weights)
    time_the_model(sets["hillside"])


if __name__ == "__main__":
    main()
