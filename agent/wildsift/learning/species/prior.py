"""What a sound model knows before any label: a linear layer from embeddings to species."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

import numpy as np

from wildsift.learning.kernel import Floats

UNKNOWN = -20.0  # The log odds of a species that the layer lacks.
SUSPECTED = -2.0  # From here on a species is worth a closer look.
_CHUNK = 64  # Segments scored at once.


@dataclass(frozen=True)
class Prior:
    """A vector holds the embeddings of a segment's `windows`, end to end.

    A species scores as in its best window, so a short call is not averaged away.
    """

    windows: int = 1
    rows: Mapping[str, int] = field(default_factory=dict)  # Each species' row of the layer.
    weights: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    bias: Floats = field(default_factory=lambda: np.zeros(0))
    voice_row: int | None = None

    def without_species(self) -> "Prior":
        return replace(self, rows={})

    def without(self, species: Set[str]) -> "Prior":
        return replace(self, rows={k: row for k, row in self.rows.items() if k not in species})

    def renamed(self, vectors: Floats, labels: Sequence[Set[str]]) -> "Prior":
        """The same scores under the names that the labels use.

        A species that moves to another genus keeps its epithet. So a name that the layer lacks
        takes over from one with that epithet, if the layer suspects it where the name was given.
        """
        named, rows = set().union(*labels), dict(self.rows)
        for name in sorted(named - rows.keys()):
            stem = _stem(name)
            namesakes = [n for n in rows if stem in n and _stem(n) == stem and n not in named]
            given = vectors[[name in label for label in labels]]
            scores = self.log_odds(given, namesakes).max(axis=0)
            if namesakes and scores.max() > SUSPECTED:
                rows[name] = rows.pop(namesakes[scores.argmax()])
        return replace(self, rows=rows)

    def embeddings(self, vectors: Floats) -> Floats:
        """The mean over each segment's windows."""
        return np.asarray(self._split(vectors).mean(axis=1, dtype=np.float32))

    def log_odds(self, vectors: Floats, species: Sequence[str]) -> Floats:
        scores = np.full((len(vectors), len(species)), UNKNOWN)
        if known := [column for column, name in enumerate(species) if name in self.rows]:
            scores[:, known] = self._some(vectors, [self.rows[species[i]] for i in known])
        return scores

    def best_log_odds(self, vectors: Floats) -> dict[str, float]:
        """Every species, at the segment where it scores highest."""
        best = np.full(len(self.bias), UNKNOWN)
        for scores in self._scores(vectors, slice(None)) if self.rows else []:
            best = np.maximum(best, scores.max(axis=0))
        return dict(zip(self.rows, best[list(self.rows.values())].tolist(), strict=True))

    def voice_log_odds(self, vectors: Floats) -> Floats:
        if self.voice_row is None:
            return np.full(len(vectors), UNKNOWN)
        return self._some(vectors, [self.voice_row])[:, 0]

    def _some(self, vectors: Floats, rows: list[int]) -> Floats:
        return np.concatenate([np.zeros((0, len(rows))), *self._scores(vectors, rows)])

    def _scores(self, vectors: Floats, rows: list[int] | slice) -> Iterator[Floats]:
        weights, bias = self.weights[rows], self.bias[rows]
        for start in range(0, len(vectors), _CHUNK):
            windows = self._split(vectors[start : start + _CHUNK]).astype(np.float32)
            scores = windows.reshape(-1, windows.shape[2]) @ weights.T
            yield scores.reshape(len(windows), self.windows, -1).max(axis=1) + bias

    def _split(self, vectors: Floats) -> Floats:
        shape = len(vectors), self.windows, vectors.shape[1] // self.windows
        return vectors.reshape(shape)


def _stem(name: str) -> str:
    """The epithet, less the ending that follows the gender of its genus."""
    return re.sub("(us|a|um|is|e)$", "", name.partition(" ")[2]) or name
