"""The layers of a transformer, written straight to a TFLite flatbuffer.

Weights are int8 with one scale a row, and activations stay float32. XNNPACK quantizes each
layer's input as it runs, so no calibration pictures are needed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from wildsift.models.flatbuffer import Array, Flatbuffer, Operator


class Value(NamedTuple):
    """A tensor of the graph."""

    tensor: int
    shape: tuple[int, ...]


class FloatGraph:
    """Tokens are [count, width], with no batch axis."""

    def __init__(self) -> None:
        self.file = Flatbuffer()

    def input(self, name: str, shape: Sequence[int]) -> Value:
        value = Value(self.file.tensor(name, shape, "float32"), tuple(shape))
        self.file.graph.inputs.append(value.tensor)
        return value

    def output(self, name: str, x: Value) -> None:
        self.file.graph.tensors[x.tensor].name = name
        self.file.graph.outputs.append(x.tensor)

    def constant(self, values: Array | Sequence[float], kind: type = np.float32) -> Value:
        array: Array = np.asarray(values, kind)
        return Value(self.file.constant("", array), array.shape)

    def int8_weights(self, weights: Array) -> Value:
        """With one scale for each row, which is an output channel."""
        steps, scales = _quantized(weights)
        return Value(self.file.constant("", steps, scales), steps.shape)

    def apply(
        self, code: int, options: object, inputs: Sequence[Value], shape: Sequence[int]
    ) -> Value:
        """Any of TFLite's operators, with a float32 result of this shape."""
        result = Value(self.file.tensor("", shape, "float32"), tuple(shape))
        self.file.operator(code, options, [x.tensor for x in inputs], result.tensor)
        return result

    def linear(
        self, x: Value, weights: Array, bias: Array, *, relu: bool = False, exact: bool = False
    ) -> Value:
        """Weights are [out, in], as in PyTorch. `exact` keeps the layer in float32."""
        options = schema.FullyConnectedOptionsT()
        options.keepNumDims, options.asymmetricQuantizeInputs = True, not exact
        activation = schema.ActivationFunctionType.RELU if relu else 0
        shape = (*x.shape[:-1], len(bias))
        if exact:
            options.fusedActivationFunction = activation
            inputs = [x, self.constant(weights), self.constant(bias)]
            return self.apply(Operator.FULLY_CONNECTED, options, inputs, shape)
        # The rows are scaled afterwards: given a scale for each, tflite-runtime computes nonsense.
        steps, scales = _quantized(weights)
        matrix = Value(self.file.constant("", steps, np.ones(1)), steps.shape)
        inputs = [x, matrix, self.constant(bias / scales)]
        unscaled = self.apply(Operator.FULLY_CONNECTED, options, inputs, shape)
        scaling = schema.MulOptionsT()
        scaling.fusedActivationFunction = activation
        return self._pairwise(Operator.MUL, scaling, unscaled, self.constant(scales))

    def add(self, left: Value, right: Value) -> Value:
        return self._pairwise(Operator.ADD, schema.AddOptionsT(), left, right)

    def multiply(self, left: Value, right: Value) -> Value:
        return self._pairwise(Operator.MUL, schema.MulOptionsT(), left, right)

    def gelu(self, x: Value) -> Value:
        return self.apply(Operator.GELU, schema.GeluOptionsT(), [x], x.shape)

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        return self.apply(Operator.RESHAPE, None, [x, self.constant(shape, np.int32)], shape)

    def transpose(self, x: Value, axes: Sequence[int]) -> Value:
        shape = [x.shape[axis] for axis in axes]
        return self.apply(Operator.TRANSPOSE, None, [x, self.constant(axes, np.int32)], shape)

    def layer_norm(self, x: Value, gain: Array, bias: Array, epsilon: float) -> Value:
        centred = self._pairwise(Operator.SUB, schema.SubOptionsT(), x, self._mean(x))
        variance = self.add(self._mean(self.multiply(centred, centred)), self.constant([epsilon]))
        unit = self.multiply(centred, self.apply(Operator.RSQRT, None, [variance], variance.shape))
        return self.add(self.multiply(unit, self.constant(gain)), self.constant(bias))

    def attention(self, queries: Value, keys: Value, values: Value, heads: int) -> Value:
        """Scaled dot-product attention of tokens that are already projected."""
        count, width = queries.shape
        depth = width // heads

        def by_head(x: Value, axes: Sequence[int]) -> Value:
            return self.transpose(self.reshape(x, (x.shape[0], heads, depth)), axes)

        scaled = self.multiply(queries, self.constant([1 / math.sqrt(depth)]))
        scores = self._product(by_head(scaled, (1, 0, 2)), by_head(keys, (1, 2, 0)))
        options = schema.SoftmaxOptionsT()
        options.beta = 1.0
        shares = self.apply(Operator.SOFTMAX, options, [scores], scores.shape)
        mixed = self._product(shares, by_head(values, (1, 0, 2)))
        return self.reshape(self.transpose(mixed, (1, 0, 2)), (count, width))

    def to_bytes(self) -> bytes:
        return self.file.to_bytes()

    def _pairwise(self, code: int, options: object, left: Value, right: Value) -> Value:
        shape = np.broadcast_shapes(left.shape, right.shape)
        return self.apply(code, options, [left, right], shape)

    def _mean(self, x: Value) -> Value:
        """Over the last axis."""
        options = schema.ReducerOptionsT()
        options.keepDims = True
        axis = self.constant([len(x.shape) - 1], np.int32)
        return self.apply(Operator.MEAN, options, [x, axis], (*x.shape[:-1], 1))

    def _product(self, left: Value, right: Value) -> Value:
        shape = (*left.shape[:-1], right.shape[-1])
        return self.apply(Operator.BATCH_MATMUL, schema.BatchMatMulOptionsT(), [left, right], shape)


def _quantized(weights: Array) -> tuple[Array, Array]:
    """The int8 steps, and each row's scale."""
    largest = np.abs(weights).reshape(len(weights), -1).max(axis=1)
    scales = np.maximum(largest / 127, 1e-12).astype(np.float32)
    return np.rint(weights.T / scales).T.astype(np.int8), scales
