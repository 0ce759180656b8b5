"""From a picture's bytes to its features, by one pass of int8 Inception-v3."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Method
from wildsift.media.base import Embedder
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.decode import decode
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.layers import brightness_layer, feature_layer, mean_step, texture_layer
from wildsift.media.picture.light import light_of
from wildsift.media.picture.resize import resize
from wildsift.media.picture.stillness import shared, twin_of
from wildsift.media.picture.strips import blank_strips
from wildsift.models.any_size import without_last_mean
from wildsift.models.layout import MAP_BLOCKS
from wildsift.models.layout import SIDE as SIDE
from wildsift.models.recipe import load_recipe
from wildsift.models.runtime import Model
from wildsift.models.seal import sealed_edition

RECIPE = "inception-v3"
# Pixels each way that a scaled decode must leave: a little under SIDE, which lets
# 1080p and 4K frames decode at half the size again. The accuracy is measured at this size.
DETAIL = 256
# The default method's input, at a third of the work. Its pixel cues and further looks see the
# detail. Like SIDE it is 64 n + 43, at which the last map has an even number of cells.
SMALL_SIDE = 171
_REVISION = 5  # Counts the changes outside the model file that alter features, as in decoding.
_ANIMAL_CLASSES = 398  # ImageNet lists its animals first.


class Outputs(NamedTuple):
    pooled: NDArray[np.float32]  # [2048]
    maps: tuple[NDArray[np.int8], ...]  # [side, side, MAP_DEPTH] for each of MAP_BLOCKS
    evidence: NDArray[np.float32]  # [side, side]: the log odds that a cell shows an animal class


class PictureEmbedder(Embedder[bytes, FrameFeatures]):
    """The first look at a picture, and with it the second."""

    crops: CropEmbedder | None  # None if its model is not to be had.

    @abstractmethod
    def embed(self, data: bytes, /, earlier: Sequence[FrameFeatures] = ()) -> FrameFeatures:
        """If it shows the same as an `earlier` frame of its burst, it shares that one's pass."""


class FunctionEmbedder(PictureEmbedder):
    """Makes a function an embedder, for instance to put a cache in front of a network."""

    def __init__(
        self,
        embedder_id: str,
        function: Callable[[bytes], FrameFeatures],
        crops: CropEmbedder | None = None,
    ) -> None:
        self.id, self._function, self.crops = embedder_id, function, crops

    def embed(self, data: bytes, /, earlier: Sequence[FrameFeatures] = ()) -> FrameFeatures:
        return shared(self._function(data), earlier)


class InceptionEmbedder(PictureEmbedder):
    """Runs the model file that `wildsift model fetch` builds."""

    def __init__(
        self, path: Path, crops: CropEmbedder | None = None, method: Method = "default"
    ) -> None:
        """For the paper's method, each frame has a pass of its own at the full size."""
        self.crops, self._shares_passes = crops, method != "paper"
        self._side = SIDE if method == "paper" else SMALL_SIDE
        edition, recipe = sealed_edition(path), load_recipe(RECIPE)
        if edition is None:
            raise _unfit(path, "is damaged, or is not the picture model that wildsift builds")
        if edition != recipe.edition or not recipe.build:
            raise _unfit(path, "was built by another version of wildsift")
        self.id = f"{RECIPE}-{edition}-{_REVISION}-{self._side}"
        self._model = Model(
            path, partial(without_last_mean, path), shape=(1, self._side, self._side, 3)
        )
        self._input = self._model.interpreter.get_input_details()[0]["index"]
        self._outputs = {out["name"]: out for out in self._model.interpreter.get_output_details()}
        # "halved" was built as a hidden layer, whose declared 1.0 stands for its whole range.
        self._halved_range = np.array(recipe.build.ranges["halved"], np.float32)
        every_step = np.arange(256, dtype=np.uint8).view(np.int8)
        # A table spares 64,000 exponentials a frame. In float32 they could overflow.
        self._odds = np.exp(self._real("logits", every_step), dtype=np.float64)

    def embed(self, data: bytes, /, earlier: Sequence[FrameFeatures] = ()) -> FrameFeatures:
        picture = decode(data, DETAIL)
        pixels = picture.square(SIDE)
        scene = blank_strips(pixels)
        own = brightness_layer(scene), texture_layer(scene)
        if self._shares_passes and (twin := twin_of(own, earlier)):
            pooled, layers, evidence = twin.pooled, own + twin.layers[len(own) :], twin.evidence
        else:
            pooled, maps, evidence = self.run(resize(scene, self._side))
            layers = (*own, *map(feature_layer, maps))
        shape = picture.width, picture.height
        return FrameFeatures(
            light_of(pixels), *shape, picture.flaw, pooled, layers, evidence, mean_step(scene)
        )

    def run(self, pixels: NDArray[np.uint8]) -> Outputs:
        """`pixels` are RGB, at the size of its method's input."""
        self._model.interpreter.set_tensor(self._input, (pixels ^ 0x80).view(np.int8)[None])
        self._model.interpreter.invoke()
        odds = self._odds.take(self._steps("logits").view(np.uint8))
        evidence = np.log(odds[..., :_ANIMAL_CLASSES].sum(-1) / odds[..., _ANIMAL_CLASSES:].sum(-1))
        maps = tuple(map(self._steps, MAP_BLOCKS))
        pooled = self._halved_range * self._real("halved", self._steps("halved")).mean(axis=(0, 1))
        return Outputs(pooled, maps, evidence.astype(np.float32))

    def _steps(self, name: str) -> NDArray[np.int8]:
        steps: NDArray[np.int8] = self._model.interpreter.get_tensor(self._outputs[name]["index"])[
            0
        ]
        return steps

    def _real(self, name: str, steps: NDArray[np.int8]) -> NDArray[np.float32]:
        scale, zero = self._outputs[name]["quantization"]
        return (steps.astype(np.float32) - np.float32(zero)) * np.float32(scale)


def _unfit(path: Path, problem: str) -> WildsiftError:
    cure = "Replace it with the file that `wildsift model fetch` makes."
    return WildsiftError(f"The model file {path} {problem}. {cure}")
