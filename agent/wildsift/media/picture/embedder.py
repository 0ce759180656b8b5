"""One pass of int8 Inception-v3."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.core.errors import WildsiftError
from wildsift.models.layout import MAP_BLOCKS
from wildsift.models.layout import SIDE as SIDE
from wildsift.models.runtime import open_interpreter
from wildsift.models.seal import sealed_edition

_REVISION = 3  # Counts the changes outside the model file that alter features, as in decoding.
_ANIMAL_CLASSES = 398  # ImageNet lists its animals first.


class Features(NamedTuple):
    pooled: NDArray[np.float32]  # [2048]
    maps: tuple[NDArray[np.int8], ...]  # [side, side, MAP_DEPTH] for each of MAP_BLOCKS
    evidence: NDArray[np.float32]  # [8, 8]: the log odds that a cell shows an animal class


class Embedder:
    """Not for use by two threads at once."""

    def __init__(self, path: Path) -> None:
        edition = sealed_edition(path)
        if edition is None:
            raise _unfit(path, "is damaged, or is not the picture model that wildsift builds")
        self.id = f"inception-v3-{edition}-{_REVISION}"
        self._interpreter = open_interpreter(path)
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = {out["name"]: out for out in self._interpreter.get_output_details()}
        if self._outputs.keys() != {*MAP_BLOCKS, "pooled", "logits"}:
            raise _unfit(path, "was built by another version of wildsift")
        every_step = np.arange(256, dtype=np.uint8).view(np.int8)
        # A table spares 64,000 exponentials a frame. In float32 they could overflow.
        self._odds = np.exp(self._real("logits", every_step), dtype=np.float64)

    def embed(self, pixels: NDArray[np.uint8]) -> Features:
        """`pixels` are RGB, [SIDE, SIDE, 3]."""
        self._interpreter.set_tensor(self._input, (pixels ^ 0x80).view(np.int8)[None])
        self._interpreter.invoke()
        odds = self._odds.take(self._steps("logits").view(np.uint8))
        evidence = np.log(odds[..., :_ANIMAL_CLASSES].sum(-1) / odds[..., _ANIMAL_CLASSES:].sum(-1))
        maps = tuple(map(self._steps, MAP_BLOCKS))
        pooled = self._real("pooled", self._steps("pooled").ravel())
        return Features(pooled, maps, evidence.astype(np.float32))

    def _steps(self, name: str) -> NDArray[np.int8]:
        steps: NDArray[np.int8] = self._interpreter.get_tensor(self._outputs[name]["index"])[0]
        return steps

    def _real(self, name: str, steps: NDArray[np.int8]) -> NDArray[np.float32]:
        scale, zero = self._outputs[name]["quantization"]
        return (steps.astype(np.float32) - np.float32(zero)) * np.float32(scale)


def _unfit(path: Path, problem: str) -> WildsiftError:
    cure = "Replace it with the file that `wildsift model fetch` makes."
    return WildsiftError(f"The model file {path} {problem}. {cure}")
