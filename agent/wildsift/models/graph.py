"""A convolutional network, written straight to an int8 TFLite flatbuffer.

Every hidden tensor is declared with the same scale, and what a channel's full scale really means
is folded into the weights of whatever reads it. So each convolution keeps a range of its own,
while joining branches needs no requantizing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from wildsift.models.flatbuffer import Flatbuffer, Operator
from wildsift.models.recipe import Ranges

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Tensor:
    index: int
    side: int
    units: Floats  # By channel: the real value that a declared 1.0 stands for.
    scale: float  # The declared value of one int8 step.
    moments: Floats  # By channel: the mean and the deviation to expect, in real values.


class Graph:
    """Without `ranges` the graph stays in float32, which serves to measure them."""

    def __init__(self, ranges: Ranges | None) -> None:
        self._ranges = ranges
        self._file = Flatbuffer()
        self._graph = self._file.graph

    def picture(self, side: int) -> Tensor:
        """The input: RGB from 0 to 1, which in int8 is each byte with its top bit flipped."""
        tensor = self._activation("picture", side, np.ones(3))
        self._graph.inputs.append(tensor.index)
        return tensor

    def convolve(
        self,
        name: str,
        source: Tensor,
        weights: Floats,
        bias: Floats,
        *,
        stride: int = 1,
        padded: bool = True,
        relu: bool = True,
        output: bool = False,
        moments: Floats | None = None,
    ) -> Tensor:
        """Weights are [out, height, width, in], or [channel, height, width] for a depthwise one."""
        depthwise = weights.ndim == 3
        reach = np.ones(len(bias)) * (1 if self._ranges is None else self._ranges[name])
        # An output is read from outside, so it must declare its real scale.
        units, declared = (np.ones(len(bias)), reach.max()) if output else (reach, 1.0)
        side = (source.side - (1 if padded else weights.shape[1])) // stride + 1
        result = self._activation(name, side, units, moments, not relu, declared)
        if output:
            self._graph.outputs.append(result.index)

        weights = weights * (source.units[:, None, None] if depthwise else source.units)
        weights = (weights.T / units).T
        options = schema.DepthwiseConv2DOptionsT() if depthwise else schema.Conv2DOptionsT()
        options.depthMultiplier = 1
        options.strideH = options.strideW = stride
        options.padding = schema.Padding.SAME if padded else schema.Padding.VALID
        options.fusedActivationFunction = schema.ActivationFunctionType.RELU if relu else 0
        inputs = [source.index, *self._parameters(name, weights, bias / units, source)]
        code = Operator.DEPTHWISE_CONV_2D if depthwise else Operator.CONV_2D
        return self._operator(code, options, inputs, result)

    def max_pool(self, source: Tensor) -> Tensor:
        """3 x 3 with a stride of 2."""
        options = schema.Pool2DOptionsT()
        options.padding = schema.Padding.VALID
        options.strideH = options.strideW = 2
        options.filterHeight = options.filterWidth = 3
        mean, deviation = source.moments
        moments = np.stack([mean + deviation, deviation])  # Roughly so for nine neighbours.
        result = self._activation("", (source.side - 3) // 2 + 1, source.units, moments)
        return self._operator(Operator.MAX_POOL_2D, options, [source.index], result)

    def join(self, branches: Sequence[Tensor]) -> Tensor:
        options = schema.ConcatenationOptionsT()
        options.axis = 3
        units = np.concatenate([branch.units for branch in branches])
        moments = np.hstack([branch.moments for branch in branches])
        result = self._activation("", branches[0].side, units, moments)
        inputs = [branch.index for branch in branches]
        return self._operator(Operator.CONCATENATION, options, inputs, result)

    def to_bytes(self) -> bytes:
        return self._file.to_bytes()

    def _parameters(self, name: str, weights: Floats, bias: Floats, source: Tensor) -> list[int]:
        scale = source.scale
        steps: NDArray[Any] = weights.astype(np.float32)
        offsets: NDArray[Any] = bias.astype(np.float32)
        largest = np.abs(weights).reshape(len(bias), -1).max(axis=1)
        # The floor keeps the bias of a nearly dead channel within int32.
        scales = np.maximum(largest / 127, np.abs(bias) / scale / 2**30).astype(np.float32)
        if self._ranges is not None:
            steps = round_weights((weights.T / scales).T)
            if weights.ndim == 4:  # The bias takes up the shift that rounding is expected to cause.
                error = (steps.T * scales).T - weights
                bias = bias - (error * source.moments[0] / source.units).sum(axis=(1, 2, 3))
            offsets = np.rint(bias / scales / scale).astype(np.int32)
        axis = 0
        if steps.ndim == 3:
            steps, axis = steps.transpose(1, 2, 0)[None], 3
        return [
            self._constant(f"{name}/weights", steps, scales, axis),
            self._constant(f"{name}/bias", offsets, scales * scale, 0),
        ]

    def _constant(self, name: str, values: NDArray[Any], scales: NDArray[Any], axis: int) -> int:
        return self._file.constant(name, values, None if self._ranges is None else scales, axis)

    def _activation(
        self,
        name: str,
        side: int,
        units: Floats,
        moments: Floats | None = None,
        signed: bool = False,
        reach: float = 1.0,
    ) -> Tensor:
        scale, zero = (reach / 127, 0) if signed else (reach / 255, -128)
        kind, scales = ("float32", None) if self._ranges is None else ("int8", np.array([scale]))
        index = self._file.tensor(name, (1, side, side, len(units)), kind, scales, zero)
        moments = np.zeros((2, len(units))) if moments is None else moments
        return Tensor(index, side, units, scale, moments)

    def _operator(self, code: int, options: object, inputs: list[int], result: Tensor) -> Tensor:
        version = 3 if code in (Operator.CONV_2D, Operator.DEPTHWISE_CONV_2D) else 2
        self._file.operator(code, options, inputs, result.index, version)
        return result


def round_weights(steps: Floats) -> NDArray[np.int8]:
    """Round so that each output channel keeps its sum, and so does each of its small kernels.

    Inputs are never negative and neighbours are alike, so errors that cancel do little harm,
    while plain rounding shifts whole channels.
    """
    taps = steps.shape[1] * steps.shape[2]
    kernels = steps.reshape(len(steps), taps, -1).transpose(0, 2, 1)
    sums = kernels.sum(axis=-1)
    rounded = _apportion(kernels, _apportion(sums, np.rint(sums.sum(axis=-1))))
    return rounded.transpose(0, 2, 1).reshape(steps.shape).clip(-127, 127).astype(np.int8)


def _apportion(values: Floats, totals: Floats) -> Floats:
    """Whole numbers that add up to `totals` along the last axis, by largest remainder."""
    floors = np.floor(values)
    ranks = np.argsort(floors - values, kind="stable").argsort(kind="stable")
    rounded: Floats = floors + (ranks < (totals - floors.sum(axis=-1))[..., None])
    return rounded
