"""One Gaussian process with an output for each species, for pictures and sound alike."""

from collections import Counter
from collections.abc import Sequence, Set

import numpy as np

from wildsift.learning import emoc
from wildsift.learning.gp import GaussianProcess, Prior
from wildsift.learning.kernel import Floats, Kernel
from wildsift.learning.strategies import Picks

Labels = Sequence[Set[str]]  # Each names all the species in its visit or segment.


def presence(labels: Labels, species: Sequence[str]) -> Floats:
    """[labels, species], 1 where the label names the species."""
    rows = [[name in label for name in species] for label in labels]
    return np.array(rows, float).reshape(len(labels), len(species))


def fit_process(
    kernel: Kernel,
    vectors: Floats,
    labels: Labels,
    species: Sequence[str],
    noise: float,
    prior: Prior,
) -> GaussianProcess:
    """An output is 1 where its species is present, and -1 elsewhere."""
    return GaussianProcess(kernel, vectors, 2 * presence(labels, species) - 1, noise, prior)


def pick_by_emoc(
    process: GaussianProcess, pool: Floats, count: int, noise: float, pending: Floats
) -> Picks:
    indices, changes = emoc.pick(process, pool, count, noise, pending)
    return list(zip(indices.tolist(), (changes / (1 + changes)).tolist(), strict=True))


def worth_keeping(labels: Labels, most: int) -> list[int]:
    """Of too many labels, the newest few of each species and ten times as many without any."""
    seen: Counter[str] = Counter()
    ranks = {}
    for index in reversed(range(len(labels))):
        seen.update(labels[index] or [""])
        ranks[index] = min((seen[name] for name in labels[index]), default=seen[""] / 10)
    return sorted(sorted(ranks, key=ranks.__getitem__)[:most])
