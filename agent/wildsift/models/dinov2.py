"""DINOv2-small (Oquab et al. 2024) from its makers' weights, for crops of two sizes."""

from collections.abc import Mapping

import numpy as np
from PIL import Image

from wildsift.models.flatbuffer import Array
from wildsift.models.layout import CLOSE, IMAGENET_DEVIATION, IMAGENET_MEAN, PATCH_SIDE, QUICK
from wildsift.models.transformer import FloatGraph, Value

_HEADS = 6
_EPSILON = 1e-6


class Dinov2:
    """Input: a row of zeros, which becomes the class token, then a row for each patch.

    A patch's row holds its RGB levels from -128 to 127, pixel by pixel. Output: "tokens", in the
    same order.
    """

    def __init__(self, weights: Mapping[str, Array], graph: FloatGraph) -> None:
        self._weights, self._graph = weights, graph

    def write(self) -> None:
        for name, side, blocks in QUICK, CLOSE:
            self._graph.file.start_graph()
            x = self._embed(self._graph.input("patches", (1 + side**2, 3 * PATCH_SIDE**2)), side)
            for block in range(blocks):
                x = self._block(x, f"encoder.layer.{block}")
            self._graph.output("tokens", self._norm(x, "layernorm"))
            self._graph.file.sign(name)

    def _embed(self, patches: Value, side: int) -> Value:
        """ImageNet's normalization is folded into the weights, and the bias into the positions."""
        kernels, bias = self._layer("embeddings.patch_embeddings.projection")
        kernels = kernels.transpose(0, 2, 3, 1) / IMAGENET_DEVIATION
        bias = bias + (kernels * (128 / 255 - IMAGENET_MEAN)).sum(axis=(1, 2, 3))
        table = self._weights["embeddings.position_embeddings"][0]
        first = table[:1] + self._weights["embeddings.cls_token"][0]
        positions = np.concatenate([first, _resampled(table[1:], side) + bias])
        weights = kernels.reshape(len(bias), -1) / 255
        x = self._graph.linear(patches, weights, np.zeros_like(bias), exact=True)
        return self._graph.add(x, self._graph.constant(positions))

    def _block(self, x: Value, name: str) -> Value:
        graph, normed = self._graph, self._norm(x, f"{name}.norm1")
        queries, keys, values = (
            graph.linear(normed, *self._layer(f"{name}.attention.attention.{part}"))
            for part in ("query", "key", "value")
        )
        mixed = graph.attention(queries, keys, values, _HEADS)
        x = self._residual(x, mixed, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        hidden = graph.linear(self._norm(x, f"{name}.norm2"), *self._layer(f"{name}.mlp.fc1"))
        return self._residual(x, graph.gelu(hidden), f"{name}.mlp.fc2", f"{name}.layer_scale2")

    def _residual(self, x: Value, branch: Value, layer: str, layer_scale: str) -> Value:
        (weights, bias), gain = self._layer(layer), self._weights[f"{layer_scale}.lambda1"]
        return self._graph.add(x, self._graph.linear(branch, weights * gain[:, None], bias * gain))

    def _norm(self, x: Value, name: str) -> Value:
        return self._graph.layer_norm(x, *self._layer(name), _EPSILON)

    def _layer(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _resampled(table: Array, side: int) -> Array:
    """The positions of the 37 x 37 patches that it was trained on, for the patches of a crop."""
    old = round(len(table) ** 0.5)
    planes = (Image.fromarray(plane.reshape(old, old).copy()) for plane in table.T)
    resized = [plane.resize((side, side), Image.Resampling.BICUBIC) for plane in planes]
    return np.array(resized).reshape(len(resized), -1).T
