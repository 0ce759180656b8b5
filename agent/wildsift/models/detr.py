"""DETR with ResNet-50 (Carion et al. 2020), from the weights that Transformers loads."""

from collections.abc import Mapping

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from wildsift.models.flatbuffer import Array, Operator
from wildsift.models.layout import DETECTOR_SIZE, IMAGENET_DEVIATION, IMAGENET_MEAN
from wildsift.models.transformer import FloatGraph, Value

_BLOCKS = (3, 4, 6, 3)
_LAYERS, _HEADS, _DEPTH = 6, 8, 256
_EPSILON = 1e-5
_RESNET = "model.backbone.conv_encoder.model."


class Detr:
    """In: RGB from 0 to 255. Out, for each of 100 queries: COCO's "logits", and "boxes".

    A box is its centre, width and height, before the sigmoid.
    """

    def __init__(self, weights: Mapping[str, Array], graph: FloatGraph) -> None:
        self._weights, self._graph = weights, graph

    def write(self) -> None:
        graph, (width, height) = self._graph, DETECTOR_SIZE
        x = graph.input("picture", (1, height, width, 3))
        x = graph.multiply(x, graph.constant(1 / 255 / IMAGENET_DEVIATION))
        x = self._resnet(graph.add(x, graph.constant(-IMAGENET_MEAN / IMAGENET_DEVIATION)))
        _, rows, columns, channels = x.shape
        weights, bias = self._pair("model.input_projection")
        x = graph.linear(graph.reshape(x, (rows * columns, channels)), weights[..., 0, 0], bias)
        places = graph.constant(_sine_positions(rows, columns))
        x = self._decode(self._encode(x, places), places)
        graph.output("logits", graph.linear(x, *self._pair("class_labels_classifier"), exact=True))
        for layer in range(3):
            parameters = self._pair(f"bbox_predictor.layers.{layer}")
            x = graph.linear(x, *parameters, relu=layer < 2, exact=True)
        graph.output("boxes", x)

    def _resnet(self, x: Value) -> Value:
        x = self._max_pool(self._convolve(x, "conv1", "bn1", stride=2))
        for stage, blocks in enumerate(_BLOCKS, 1):
            for block in range(blocks):
                name, stride = f"layer{stage}.{block}.", 2 if stage > 1 and not block else 1
                y = self._convolve(x, f"{name}conv1", f"{name}bn1")
                y = self._convolve(y, f"{name}conv2", f"{name}bn2", stride)
                y = self._convolve(y, f"{name}conv3", f"{name}bn3", relu=False)
                if not block:
                    shortcut = f"{name}downsample"
                    x = self._convolve(x, f"{shortcut}.0", f"{shortcut}.1", stride, relu=False)
                options = schema.AddOptionsT()
                options.fusedActivationFunction = schema.ActivationFunctionType.RELU
                x = self._graph.apply(Operator.ADD, options, [x, y], y.shape)
        return x

    def _encode(self, x: Value, places: Value) -> Value:
        for layer in range(_LAYERS):
            name, placed = f"model.encoder.layers.{layer}.", self._graph.add(x, places)
            x = self._feed_forward(name, self._attend(f"{name}self_attn", x, placed, placed, x))
        return x

    def _decode(self, picture: Value, places: Value) -> Value:
        graph, table = self._graph, self._weights["model.query_position_embeddings.weight"]
        queries, keys = graph.constant(table), graph.add(picture, places)
        # The queries start from zero, so the first self-attention gives each the same constant.
        name = "model.decoder.layers.0.self_attn"
        weights, bias = self._pair(f"{name}.out_proj")
        start = weights @ self._weights[f"{name}.v_proj.bias"] + bias
        gain, bias = self._pair(f"{name}_layer_norm")
        start = (start - start.mean()) / np.sqrt(start.var() + _EPSILON) * gain + bias
        x, placed = graph.constant(start), graph.constant(start + table)
        for layer in range(_LAYERS):
            name = f"model.decoder.layers.{layer}."
            if layer:
                placed = graph.add(x, queries)
                x = self._attend(f"{name}self_attn", x, placed, placed, x)
                placed = graph.add(x, queries)
            x = self._attend(f"{name}encoder_attn", x, placed, keys, picture)
            x = self._feed_forward(name, x)
        return self._norm("model.decoder.layernorm", x)

    def _attend(self, name: str, x: Value, *sources: Value) -> Value:
        """`sources` give the queries, the keys and the values."""
        graph = self._graph
        queries, keys, values = (
            graph.linear(source, *self._pair(f"{name}.{role}_proj"))
            for source, role in zip(sources, "qkv", strict=True)
        )
        mixed = graph.attention(queries, keys, values, _HEADS)
        change = graph.linear(mixed, *self._pair(f"{name}.out_proj"))
        return self._norm(f"{name}_layer_norm", graph.add(change, x))

    def _feed_forward(self, layer: str, x: Value) -> Value:
        hidden = self._graph.linear(x, *self._pair(f"{layer}fc1"), relu=True)
        change = self._graph.linear(hidden, *self._pair(f"{layer}fc2"))
        return self._norm(f"{layer}final_layer_norm", self._graph.add(change, x))

    def _norm(self, name: str, x: Value) -> Value:
        return self._graph.layer_norm(x, *self._pair(name), _EPSILON)

    def _convolve(
        self, x: Value, layer: str, norm: str, stride: int = 1, relu: bool = True
    ) -> Value:
        """With its batch norm folded in."""
        gain, bias = self._pair(_RESNET + norm)
        gain = gain / np.sqrt(self._weights[f"{_RESNET}{norm}.running_var"] + _EPSILON)
        bias = bias - gain * self._weights[f"{_RESNET}{norm}.running_mean"]
        weights = self._weights[f"{_RESNET}{layer}.weight"].transpose(0, 2, 3, 1)
        weights = weights * gain[:, None, None, None]
        options = schema.Conv2DOptionsT()
        options.padding = schema.Padding.SAME
        options.strideH = options.strideW = stride
        options.fusedActivationFunction = schema.ActivationFunctionType.RELU if relu else 0
        inputs = [x, self._graph.int8_weights(weights), self._graph.constant(bias)]
        return self._graph.apply(Operator.CONV_2D, options, inputs, _strided(x, stride, len(bias)))

    def _max_pool(self, x: Value) -> Value:
        options = schema.Pool2DOptionsT()
        options.padding = schema.Padding.SAME
        options.strideH = options.strideW = 2
        options.filterHeight = options.filterWidth = 3
        return self._graph.apply(Operator.MAX_POOL_2D, options, [x], _strided(x, 2, x.shape[3]))

    def _pair(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _strided(x: Value, stride: int, channels: int) -> tuple[int, ...]:
    return 1, -(-x.shape[1] // stride), -(-x.shape[2] // stride), channels


def _sine_positions(rows: int, columns: int) -> Array:
    """[rows * columns, _DEPTH]: the first half tells the row, and the second the column."""
    periods = 10_000 ** (np.arange(_DEPTH // 4) / (_DEPTH // 4))
    cells = np.indices((rows, columns)).reshape(2, -1).T + 1
    angles = (2 * np.pi * cells / (rows, columns))[..., None] / periods
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(rows * columns, _DEPTH)
