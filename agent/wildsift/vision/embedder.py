"""One pass of int8 Inception-v3."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.modelkit.runtime import open_interpreter

SIDE = 299
MAPS = ("Mixed_5d", "Mixed_6b", "Mixed_6e")
_ANIMAL_CLASSES = 398  # ImageNet lists its animals first.


class Features(NamedTuple):
    pooled: NDArray[np.float32]  # [2048]
    maps: tuple[NDArray[np.int8], ...]  # [35, 35, 128], [17, 17, 128] and [17, 17, 128]
    evidence: NDArray[np.float32]  # [8, 8]: the log odds that a cell shows an animal class


class Embedder:
    """Not for use by two threads at once."""

    def __init__(self, path: Path) -> None:
        self._interpreter = open_interpreter(path)
        with path.open("rb") as file:
            self.id = f"inception-v3-{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = {out["name"]: out for out in self._interpreter.get_output_details()}

    def embed(self, pixels: NDArray[np.uint8]) -> Features:
        """`pixels` are RGB, [SIDE, SIDE, 3]."""
        self._interpreter.set_tensor(self._input, (pixels ^ 0x80).view(np.int8)[None])
        self._interpreter.invoke()
        odds = np.exp(self._real("logits"))
        evidence = np.log(odds[..., :_ANIMAL_CLASSES].sum(-1) / odds[..., _ANIMAL_CLASSES:].sum(-1))
        return Features(self._real("pooled").ravel(), tuple(map(self._steps, MAPS)), evidence)

    def _steps(self, name: str) -> NDArray[np.int8]:
        steps: NDArray[np.int8] = self._interpreter.get_tensor(self._outputs[name]["index"])[0]
        return steps

    def _real(self, name: str) -> NDArray[np.float32]:
        scale, zero = self._outputs[name]["quantization"]
        return (self._steps(name).astype(np.float32) - np.float32(zero)) * np.float32(scale)
