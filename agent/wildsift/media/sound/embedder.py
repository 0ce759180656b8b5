"""A recording, cut into segments and embedded as it streams by."""

import hashlib
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.errors import UnreadableError, WildsiftError
from wildsift.core.names import Spelling
from wildsift.core.records import Deployment
from wildsift.learning.species.prior import Prior
from wildsift.media.base import Embedder
from wildsift.media.sound.decode import Samples, read_blocks
from wildsift.media.sound.names import read_classes
from wildsift.media.sound.ranges import absent_species
from wildsift.media.sound.recipe import DEFAULT_RECIPE, SoundRecipe, sound_recipe
from wildsift.models.cache import ensure_model, how_to_get, sha256
from wildsift.models.recipe import load_recipe
from wildsift.models.runtime import open_interpreter

SEGMENT_S = 5
MIN_TAIL_S = 1  # A shorter end of a recording joins the segment before it.


class Segment(NamedTuple):
    start_s: float
    end_s: float
    vector: Samples


class SoundEmbedder(Embedder[Path, Iterator[Segment]]):
    """Runs any recipe with a [sound] table. A segment's vector is its windows', end to end."""

    def __init__(self, recipe: str = DEFAULT_RECIPE, file: Path | None = None) -> None:
        model = load_recipe(recipe)
        self._recipe = sound = sound_recipe(model)
        path = ensure_model(recipe, file)
        checksum = sha256(path)
        if model.checksum and checksum != model.checksum:
            raise WildsiftError(
                f"{path} is damaged or is not the float32 {model.title}. {how_to_get(model)}"
            )
        self.rate = sound.rate
        self._window = round(sound.rate * sound.window_s)
        self._windows = math.ceil(SEGMENT_S / sound.window_s)
        facts = (checksum, SEGMENT_S, sound.rate, sound.window_s, sound.peak, sound.embedding)
        self.id = f"{recipe}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}"
        self.species: dict[str, str] = {}  # Scientific to common name.
        self.prior = Prior(self._windows)
        self._path, self._classes = path, list[str]()
        self._layers = _signature(path, sound, self._window) if sound.signature else self._cut(path)
        self._spelling = Spelling(self.species)

    def embed(self, path: Path, /) -> Iterator[Segment]:
        """A broken or cut-off file raises UnreadableError after the segments that could be read."""
        start_s = 0.0
        for samples in _segments(read_blocks(path, self.rate), self.rate):
            end_s = round(start_s + len(samples) / self.rate, 3)
            yield Segment(start_s, end_s, self.run(samples))
            start_s = end_s

    def spell(self, species: str) -> str:
        return self._spelling(species)

    def absent_at(self, deployment: Deployment | None) -> set[str]:
        """The species that do not occur there. Raises NoRangesError."""
        ranges = self._recipe.ranges
        if not (ranges and deployment) or None in (deployment.latitude, deployment.longitude):
            return set()
        return absent_species(self._path, ranges, self._classes, deployment)

    def run(self, samples: Samples) -> Samples:
        """The windows are spread from the segment's start to its end; silence fills a short one."""
        samples = np.pad(samples, (0, max(0, self._window - len(samples))))
        starts = np.linspace(0, len(samples) - self._window, self._windows).astype(int)
        embeddings = {at: self._run_window(samples[at : at + self._window]) for at in set(starts)}
        return np.concatenate([embeddings[at] for at in starts])

    def _run_window(self, window: Samples) -> Samples:
        return self._run_sound(window) if window.any() else self._silence

    @cached_property
    def _silence(self) -> Samples:
        """A triggered recording may hold hours of it."""
        return self._run_sound(np.zeros(self._window, np.float32)).copy()

    def _run_sound(self, window: Samples) -> Samples:
        if self._recipe.peak:
            window = window - window.mean()
            window *= self._recipe.peak / max(float(np.abs(window).max()), 1e-9)
        return self._layers(window)

    def _cut(self, path: Path) -> Callable[[Samples], Samples]:
        if not find_spec("ai_edge_litert"):
            raise WildsiftError("This sound model needs ai-edge-litert. Use a 64-bit system.")
        from wildsift.media.sound.network import Network

        network = Network(path)
        if scores := self._recipe.scores:
            classes = read_classes(path, scores)
            weights, bias = network.constant(scores.weights), network.constant(scores.bias)
            if len(classes) != len(bias):
                raise WildsiftError(
                    f"The list beside {path} has {len(classes)} names, not {len(bias)}. "
                    f"Use {scores.names[0]} from the makers' zip."
                )
            self._classes = list(classes)
            rows = {name: row for row, name in enumerate(classes)}
            species = {name: row for name, row in rows.items() if name not in scores.not_species}
            self.species = {name: classes[name] for name in species}
            self.prior = Prior(self._windows, species, weights, bias, rows.get(scores.voice))
        return network.embedding_layers(self._recipe, self._window)


def segment_starts(seconds: float) -> range:
    """Where a recording of this length is cut."""
    return range(0, int(max(seconds - MIN_TAIL_S, 0)) + 1, SEGMENT_S)


def _segments(blocks: Iterator[Samples], rate: int) -> Iterator[Samples]:
    length, waiting, damage = SEGMENT_S * rate, np.zeros(0, np.float32), None
    try:
        for block in blocks:
            waiting = np.concatenate([waiting, block])
            while len(waiting) >= length + MIN_TAIL_S * rate:
                yield waiting[:length]
                waiting = waiting[length:]
    except UnreadableError as error:
        damage = error
    if len(waiting):
        yield waiting
    if damage:
        raise damage


def _signature(path: Path, recipe: SoundRecipe, window: int) -> Callable[[Samples], Samples]:
    interpreter = open_interpreter(path)
    signature = interpreter.get_signature_list().get(recipe.signature, {})
    if recipe.embedding not in signature.get("outputs", []):
        raise WildsiftError(
            f"{path} has no output {recipe.embedding} in {recipe.signature}. "
            "Is it the recipe's model?"
        )
    runner, name = interpreter.get_signature_runner(recipe.signature), signature["inputs"][0]
    return lambda samples: runner(**{name: samples.reshape(1, window)})[recipe.embedding].ravel()
