"""How many answers it takes to name the other visits rightly, on any labelled pictures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.core.names import Spelling
from wildsift.core.terms import Strategy
from wildsift.core.visits import FRAMES_A_VISIT, prominence
from wildsift.learning.empties.layout import ODDS
from wildsift.learning.kernel import Floats, Indices
from wildsift.learning.species.visits import WEIGHTS, VisitModel, unpack
from wildsift.offline.evaluate.pictures import Labelled, Plan
from wildsift.offline.visits import embed_visits
from wildsift.system.progress import track

FOLDS = 5
ROUND = 5  # Answers between two fits, as on a station.
MANY_SITES = 10  # From here on, whole sites are held out and not stretches of time.
_POOL = 600  # As many visits as a station chooses from.


class Visits(NamedTuple):
    """Those of one species, by site and time, as parallel arrays."""

    vectors: Floats
    species: NDArray[Any]
    sites: NDArray[Any]
    frames: Indices  # The best of each, among the labelled pictures.


class Guesses(NamedTuple):
    """Each visit's likeliest species when it was held out."""

    species: NDArray[Any]  # [runs, rounds, visits]
    probability: Floats  # Likewise.
    unseen: NDArray[np.bool_]  # [runs, visits]: no visit that could be asked about has its species.


def labelled_visits(labelled: Labelled, model: Path | None) -> Visits | None:
    """None without two species to tell apart. No label helps to choose a visit's frames."""
    bursts, spell = defaultdict(list), Spelling({})
    for frame, burst in enumerate(labelled.sample.bursts):
        bursts[burst].append(frame)
    species, chosen = [], []
    for members in bursts.values():
        rows = [labelled.rows[frame] for frame in members]
        names = {spell(name) for row in rows if row.label == "animal" for name in row.species}
        if len(names) == 1 and all(row.label != "person" for row in rows):
            species.append(names.pop())
            chosen.append(_best_frames(labelled, members))
    if len(set(species)) < 2 or len(species) < 2 * FOLDS:
        return None
    crops = [[(labelled.originals[at], labelled.boxes[at][0]) for at in best] for best in chosen]
    if (packed := embed_visits(crops, model)) is None:
        return None
    frames = np.array([best[0] for best in chosen])
    return Visits(unpack(packed), np.array(species), labelled.sample.sites[frames], frames)


def _best_frames(labelled: Labelled, members: list[int]) -> list[int]:
    odds = {frame: labelled.vectors["default"][frame, ODDS] for frame in members}
    animals = [frame for frame in members if odds[frame] > 0] or [max(odds, key=odds.__getitem__)]
    return sorted(animals, key=lambda frame: -prominence(labelled.boxes[frame]))[:FRAMES_A_VISIT]


def draw_folds(sites: NDArray[Any], rng: np.random.Generator) -> Indices:
    """Neighbouring visits are often one herd, so a fold is a stretch of time or whole sites."""
    names, site = np.unique(sites, return_inverse=True)
    if len(names) >= MANY_SITES:
        return np.asarray(rng.permutation(len(names))[site] % FOLDS)
    return np.roll(np.arange(len(sites)) * FOLDS // len(sites), rng.integers(len(sites)))


def simulate(
    visits: Visits, plan: Plan, weights: Sequence[float] = WEIGHTS
) -> dict[Strategy, Guesses]:
    """In each run, each fold is named from answers about the others. Round r has r * ROUND."""
    rounds = -(-min(plan.queries, len(visits.species) * (FOLDS - 1) // FOLDS) // ROUND)
    shape = plan.runs, rounds + 1, len(visits.species)
    unseen = np.zeros((plan.runs, len(visits.species)), bool)
    results = {
        strategy: Guesses(np.zeros(shape, visits.species.dtype), np.zeros(shape), unseen)
        for strategy in plan.strategies
    }
    for run in track(range(plan.runs), "Learning species"):
        rng = np.random.default_rng([plan.seed, run])
        folds = draw_folds(visits.sites, rng)
        for fold in range(FOLDS):
            held, pool = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            unseen[run, held] = ~np.isin(visits.species[held], visits.species[pool])
            for strategy, guesses in results.items():
                models = learn(visits, pool, strategy, rng, weights)
                for turn, model in zip(range(1, rounds + 1), models, strict=False):
                    names, chances = zip(*model.guess(visits.vectors[held]), strict=True)
                    guesses.species[run, turn, held] = names
                    guesses.probability[run, turn, held] = chances
    return results


def learn(
    visits: Visits,
    pool: Indices,
    strategy: Strategy,
    rng: np.random.Generator,
    weights: Sequence[float] = WEIGHTS,
) -> Iterator[VisitModel]:
    """The model after each round. Once it asks for no more, it stays as it is."""
    vectors, answered = visits.vectors, pool[:0]
    model = VisitModel(vectors[answered], [], weights)
    while True:
        offered = rng.permutation(np.setdiff1d(pool, answered))[:_POOL]
        if picks := model.pick(vectors[offered], ROUND, vectors[:0], strategy, rng):
            answered = np.append(answered, offered[[index for index, _ in picks]])
            model = VisitModel(vectors[answered], visits.species[answered].tolist(), weights)
        yield model
