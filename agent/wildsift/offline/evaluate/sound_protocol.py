"""The trial of Rauch et al. (2024, section 4), with stored labels standing in for a person."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from wildsift.core.terms import Method, Strategy
from wildsift.learning.kernel import Floats, Indices
from wildsift.learning.species.multilabel import Metrics, measure
from wildsift.learning.species.prior import Prior
from wildsift.learning.species.sound import SpeciesModel

START, BATCH, ROUNDS, RUNS = 10, 10, 50, 10
CHECKPOINTS = (0, 50, 110, 210, 510)


class Arm(NamedTuple):
    method: Method
    strategy: Strategy
    prior: bool = False

    def __str__(self) -> str:
        if self.method == "paper":
            return f"paper, {self.strategy}"
        return f"{'default' if self.prior else 'no prior'}, {self.strategy}"


class Sample(NamedTuple):
    vectors: Floats
    labels: Sequence[set[str]]


class Detections(NamedTuple):
    """On the test segments, among every species that the model knows."""

    right: int
    wrong: int
    missed: int
    stated: float  # The sum of their probabilities.
    strangers: int  # Species detected that no label names.


class Curve(NamedTuple):
    """Both by the number of labels."""

    metrics: dict[int, Metrics]
    detections: dict[int, Detections]


def learn(
    arm: Arm,
    sample: Sample,
    pool: Indices,
    test: Indices,
    prior: Prior,
    rounds: int,
    seed: Sequence[int],
    advance: Callable[[int], None] = lambda _: None,
) -> Curve:
    """One run. Arms with the same seed start from the same random labels."""
    rng = np.random.default_rng(seed)
    species = sorted(set().union(*sample.labels))
    truth = [sample.labels[index] for index in test]
    present = np.array([[name in label for name in species] for label in truth])
    tested = sample.vectors[test].astype(np.float32)
    # The paper's head is told the species beforehand. The default learns of them as a station does.
    expected = species if arm.method == "paper" else []
    if not arm.prior:
        prior = prior.without_species()

    curve, asked = Curve({}, {}), np.zeros(0, np.intp)
    for turn in range(-1, rounds + 1):
        vectors, labels = sample.vectors[asked], [sample.labels[int(index)] for index in asked]
        model = SpeciesModel(arm.method, vectors, labels, prior, expected)
        if len(asked) or arm.prior:
            curve.metrics[len(asked)] = measure(present, model.probabilities(tested, species))
            if len(asked) in CHECKPOINTS:
                curve.detections[len(asked)] = _tally(model.detect(tested), truth, species)
        advance(1)
        rest = np.setdiff1d(pool, asked)
        if turn < 0:
            asked = rng.permutation(rest)[:START]
        elif turn < rounds:
            picks = model.pick(sample.vectors[rest], BATCH, vectors[:0], arm.strategy, rng)
            if len(picks) < BATCH:
                break
            asked = np.concatenate([asked, rest[[index for index, _ in picks]]])
    return curve


def _tally(
    found: list[dict[str, float]], truth: Sequence[set[str]], species: Sequence[str]
) -> Detections:
    right = sum(len(names.keys() & label) for names, label in zip(found, truth, strict=True))
    return Detections(
        right=right,
        wrong=sum(map(len, found)) - right,
        missed=sum(map(len, truth)) - right,
        stated=sum(sum(names.values()) for names in found),
        strangers=len(set().union(*found).difference(species)),
    )
