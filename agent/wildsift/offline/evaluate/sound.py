"""How well each method and strategy learns from a user's own labelled recordings."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Method, Strategy
from wildsift.formats.read.annotations import Note, Recordings, read_notes
from wildsift.learning.kernel import Indices
from wildsift.learning.species.prior import Prior
from wildsift.media.sound.names import unknown_names
from wildsift.media.sound.recipe import DEFAULT_RECIPE
from wildsift.offline.evaluate.sound_protocol import (
    BATCH,
    ROUNDS,
    RUNS,
    START,
    Arm,
    Curve,
    Sample,
    learn,
)
from wildsift.offline.sound_embedding import WORKERS, Listener
from wildsift.system.progress import progress_bar
from wildsift.system.tables import read_table

LISTING = "recordings.csv"
MAX_POOL, MAX_TEST = 6_000, 10_000  # Segments; more are sampled. The paper had 5,280 and 6,720.

_IS_TEST = {"test": True, "pool": False, "train": False}
_BASELINE: Strategy = "random"
_DEFAULT_STRATEGIES: list[Strategy] = ["emoc"]
_PAPER_STRATEGIES: list[Strategy] = ["entropy", "typiclust", "badge"]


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

    listener = Listener(recipe, model)
    paths, vectors, owners = sorted(notes), [], []
    species: list[set[str]] = []
    for number, heard in enumerate(listener.hear(paths)):
        known = listener.labels(heard, notes[heard.path])
        vectors += list(heard.vectors[list(known)])
        species += known.values()
        owners += [number] * len(known)
        if heard.flaw:
            facts.append(f"{heard.path.name}: {heard.flaw}")
    sample, recordings = Sample(np.array(vectors), species), np.array(owners, np.intp)
    held = [number for number, path in enumerate(paths) if listed.get(path)]
    splits = [_split(sample, recordings, held, [seed, run]) for run in range(runs)]

    names = set().union(*species)
    (pool, test), *_ = splits
    facts.insert(
        0,
        f"{len(species):,} segments of {len(paths):,} recordings with {len(names):,} species, "
        f"embedded by {recipe}. Mean of {runs} runs. "
        + (f"{LISTING} sets the split" if held else "Each holds out a third of the recordings")
        + f": {len(pool):,} segments to ask about and {len(test):,} to test on.",
    )
    facts += filter(None, [unknown_names(names, listener.embedder.species)])
    prior = listener.embedder.prior
    arms = list(dict.fromkeys(_arms(methods, strategies, bool(prior.rows))))
    rounds = min(rounds, *((len(pool) - START) // BATCH for pool, _ in splits))
    return Evaluation(_run(arms, sample, splits, prior, rounds, seed), facts)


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


def _run(
    arms: Sequence[Arm],
    sample: Sample,
    splits: Sequence[tuple[Indices, Indices]],
    prior: Prior,
    rounds: int,
    seed: int,
) -> dict[Arm, list[Curve]]:
    steps, stop = len(arms) * len(splits) * (rounds + 2), threading.Event()

    def checked(advance: Callable[[int], None]) -> Callable[[int], None]:
        def step(count: int) -> None:
            if stop.is_set():
                raise KeyboardInterrupt
            advance(count)

        return step

    with progress_bar("Learning", steps) as advance, ThreadPoolExecutor(WORKERS) as workers:
        try:
            jobs = {
                arm: [
                    workers.submit(
                        learn, arm, sample, *split, prior, rounds, [seed, run], checked(advance)
                    )
                    for run, split in enumerate(splits)
                ]
                for arm in arms
            }
            return {arm: [job.result() for job in jobs[arm]] for arm in arms}
        finally:
            workers.shutdown(wait=False, cancel_futures=True)
            stop.set()
