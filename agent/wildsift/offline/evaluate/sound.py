"""The experiment of Rauch et al. 2024, section 4, on any labelled recordings."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Method, Strategy
from wildsift.formats.read.annotations import Note, Recordings, read_notes
from wildsift.learning.kernel import Floats, Indices
from wildsift.learning.metrics import Metrics, measure
from wildsift.learning.species.prior import Prior
from wildsift.learning.species.sound import SpeciesModel
from wildsift.media.sound.names import unknown_names
from wildsift.media.sound.recipe import DEFAULT_RECIPE
from wildsift.offline.recordings import embed_recordings, sound_runner
from wildsift.system.progress import track
from wildsift.system.tables import read_table

START, BATCH, ROUNDS, RUNS = 10, 10, 50, 10
CHECKPOINTS = (0, 50, 110, 210, 510)
LISTING = "recordings.csv"
MAX_POOL, MAX_TEST = 6_000, 10_000  # Segments; more are sampled. The paper had 5,280 and 6,720.

_IS_TEST = {"test": True, "pool": False, "train": False}
_BASELINE: Strategy = "random"
_DEFAULT_STRATEGIES: list[Strategy] = ["emoc"]
_PAPER_STRATEGIES: list[Strategy] = ["entropy", "typiclust", "badge"]


class Arm(NamedTuple):
    """One of the ways of learning that are compared."""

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


class Evaluation(NamedTuple):
    curves: dict[Arm, list[Curve]]  # One a run.
    facts: list[str]  # What was measured on, and what to know about it.


def evaluate_recordings(
    labels: Path,
    folder: Path | None = None,
    methods: Sequence[Method] = ("default", "paper"),
    strategies: Sequence[Strategy] = (),
    runs: int = RUNS,
    rounds: int = ROUNDS,
    seed: int = 0,
    model: Path | None = None,
    recipe: str = DEFAULT_RECIPE,
) -> Evaluation:
    """Without `strategies`, the default runs EMOC and the paper's method its own four."""
    notes, facts = read_notes(labels, folder), []
    listing = (labels if labels.is_dir() else labels.parent) / LISTING
    listed = _read_listing(listing, folder) if listing.is_file() else {}
    if quiet := listed.keys() - notes.keys():
        facts.append(f"{LISTING} adds {len(quiet):,} recordings, taken to hold no bird.")
        notes |= {path: [Note(str(listing))] for path in quiet}

    paths, vectors, owners = sorted(notes), [], []
    species: list[set[str]] = []
    with sound_runner(recipe, model) as runner:
        for number, recording in enumerate(embed_recordings(runner, paths)):
            known = recording.labels(notes[recording.path], runner.embedder)
            vectors += list(recording.vectors[list(known)])
            species += known.values()
            owners += [number] * len(known)
            if recording.damage:
                facts.append(f"{recording.path.name}: {recording.damage.flaw}")
        sample, recordings = Sample(np.array(vectors), species), np.array(owners, np.intp)
        held = [number for number, path in enumerate(paths) if listed.get(path)]
        splits = [_split(sample, recordings, held, [seed, run]) for run in range(runs)]
        prior = runner.embedder.prior
        arms = list(dict.fromkeys(_arms(methods, strategies, bool(prior.rows))))
        rounds = min(rounds, *((len(pool) - START) // BATCH for pool, _ in splits))

        def job(arm: Arm, run: int) -> Curve:
            return learn(
                arm, sample, *splits[run], prior, rounds, [seed, run], runner.stop_if_closed
            )

        jobs = list(product(arms, range(runs)))
        done = list(
            track(runner.map(lambda one: job(*one), jobs, len(jobs)), "Learning", len(jobs))
        )

    names, (pool, test) = set().union(*species), splits[0]
    overview = (
        f"{len(species):,} segments of {len(paths):,} recordings with {len(names):,} species, "
        f"embedded by {recipe}. Mean of {runs} runs. "
        + (f"{LISTING} sets the split" if held else "Each holds out a third of the recordings")
        + f": {len(pool):,} segments to ask about and {len(test):,} to test on."
    )
    facts += filter(None, [unknown_names(names, runner.embedder.species)])
    curves = {arm: done[at * runs : (at + 1) * runs] for at, arm in enumerate(arms)}
    return Evaluation(curves, [overview, *facts])


def _arms(methods: Sequence[Method], strategies: Sequence[Strategy], prior: bool) -> Iterator[Arm]:
    """Every gain is measured against random picks by the same method."""
    if "default" in methods:
        for strategy in [*(strategies or _DEFAULT_STRATEGIES), _BASELINE]:
            yield Arm("default", strategy, prior)
            yield Arm("default", strategy)
    if "paper" in methods:
        for strategy in [*(strategies or _PAPER_STRATEGIES), _BASELINE]:
            yield Arm("paper", strategy)


def _read_listing(listing: Path, folder: Path | None) -> Mapping[Path, bool]:
    """Every recording that was listened to, and whether it is for testing."""
    recordings, listed = Recordings(folder, listing.parent), {}
    for number, cells in read_table(listing, ["file"], {"file": ["filename", "path", "recording"]}):
        where, side = f"{listing} row {number}", cells.get("split", "").casefold() or "pool"
        if side not in _IS_TEST:
            raise WildsiftError(f"{where}: unknown split {side[:40]!r}. Use pool or test.")
        listed[recordings.named(cells["file"], where)] = _IS_TEST[side]
    return listed


def _split(
    sample: Sample, recordings: Indices, held: Sequence[int], seed: Sequence[int]
) -> tuple[Indices, Indices]:
    """Pool and test segments. No recording is on both sides."""
    rng, numbers = np.random.default_rng([*seed, 1]), np.unique(recordings)
    for _ in range(1 if held else 100):
        tested = np.isin(
            recordings, held or rng.permutation(numbers)[: math.ceil(len(numbers) / 3)]
        )
        pool = np.sort(rng.permutation(np.flatnonzero(~tested))[:MAX_POOL])
        test = np.sort(rng.permutation(np.flatnonzero(tested))[:MAX_TEST])
        varied = len({frozenset(sample.labels[index]) for index in test}) > 1
        if varied and len(pool) >= START + BATCH:
            return pool, test
    raise WildsiftError(
        f"Too few labels: it takes {START + BATCH} segments to ask about, and other recordings "
        "to test on whose segments differ in their species. Label more recordings."
    )


def learn(
    arm: Arm,
    sample: Sample,
    pool: Indices,
    test: Indices,
    prior: Prior,
    rounds: int,
    seed: Sequence[int],
    stop_if_closed: Callable[[], None],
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
        stop_if_closed()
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
