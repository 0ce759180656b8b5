"""A .tflite file opened for its constants, and for running a stretch of its layers."""

import copy
import mmap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import rfft

from wildsift.core.errors import WildsiftError
from wildsift.media.sound.decode import Samples
from wildsift.media.sound.recipe import Band, SoundRecipe
from wildsift.models.runtime import Model
from wildsift.system.host import release_pages

Layers = Callable[[Samples], Samples]


class Network:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self._content = content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if content[4:8] != b"TFL3":
            raise WildsiftError(f"{path} is not a .tflite model. Check the path.")
        self._model = schema.ModelT.InitFromPackedBuf(content)
        self._graph = self._model.subgraphs[0]

    def constant(self, name: str, kind: type[np.generic] = np.float32) -> NDArray[Any]:
        """A view of the file, which costs no memory until it is read."""
        tensor = self._graph.tensors[self._index(name)]
        values = self._model.buffers[tensor.buffer].data.view(kind)
        return np.asarray(values).reshape(() if tensor.shape is None else tensor.shape)

    def embedding_layers(self, recipe: SoundRecipe, window: int) -> Layers:
        """From a window of samples to its embedding."""
        last = self._index(recipe.embedding)
        if not recipe.spectrogram:
            return self._stretch(self._graph.inputs[0], (window,), last)
        bands = [self._band(band) for band in recipe.spectrogram.bands]

        def spectrogram(samples: Samples) -> Samples:
            raised = samples - samples.min()
            scaled = (raised / (raised.max() + np.float32(1e-6)) - 0.5) * 2
            return np.stack([band(scaled) for band in bands], axis=-1)

        shape = spectrogram(np.zeros(window, np.float32)).shape
        rest = self._stretch(self._index(recipe.spectrogram.tensor), shape, last)
        return lambda samples: rest(spectrogram(samples))

    def _band(self, band: Band) -> Layers:
        """BirdNET's mel layer, which keeps the real part of the transform, highest band first."""
        taper, step = self.constant(band.taper), int(self.constant(band.step, np.int32))
        mel, exponent = self.constant(band.mel), self.constant(band.exponent)
        bins = np.flatnonzero(mel.any(axis=0))[-1] + 1
        mel = mel[::-1, :bins].copy()

        def layer(samples: Samples) -> Samples:
            frames = sliding_window_view(samples, len(taper))[::step]
            # A few frames at a time stay in the processor's cache.
            parts = np.array_split(frames, len(frames) // 32 + 1)
            real = np.concatenate([rfft(part * taper)[:, :bins].real for part in parts])
            return np.asarray(np.square(mel @ real.T) ** exponent)

        return layer

    def _stretch(self, first: int, shape: Sequence[int], last: int) -> Layers:
        """The layers between two tensors, as a model of their own."""
        model, graph = copy.copy(self._model), copy.copy(self._graph)
        needed, graph.operators = {last}, []
        for operator in reversed(self._graph.operators):
            if first not in operator.outputs and needed.intersection(operator.outputs):
                needed.update(operator.inputs)
                graph.operators.insert(0, operator)
        used = {graph.tensors[index].buffer for index in needed if index >= 0}
        model.buffers = [b if i in used else schema.BufferT() for i, b in enumerate(model.buffers)]
        model.subgraphs, model.signatureDefs, model.metadata = [graph], None, None
        graph.inputs, graph.outputs = [first], [last]
        graph.tensors[first].shape = [1, *shape]

        size = sum(len(buffer.data) for buffer in model.buffers if buffer.data is not None)
        builder = flatbuffers.Builder(size + 2**20)
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        content = bytes(memoryview(builder.Bytes)[builder.Head() :])
        # The interpreter is about to make a third copy of the weights.
        del builder
        release_pages(self._content)
        stretch = Model(self._path, lambda: content, large=True)
        stretch.interpreter.get_input_details()  # A damaged file must show now.

        def run(values: Samples) -> Samples:
            interpreter = stretch.interpreter
            interpreter.set_tensor(first, values[None])
            interpreter.invoke()
            return np.asarray(interpreter.get_tensor(last)).ravel()

        return run

    def _index(self, name: str) -> int:
        for index, tensor in enumerate(self._graph.tensors):
            if tensor.name == name.encode():
                return index
        raise WildsiftError(f"{self._path} has no tensor {name}. Is it the recipe's model?")
