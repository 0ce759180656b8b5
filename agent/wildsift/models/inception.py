"""Inception-v3 (Szegedy et al. 2016) from timm's weights, with the outputs that the cues read."""

import hashlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildsift.models.graph import Floats, Graph, Tensor
from wildsift.models.layout import MAP_BLOCKS, MAP_DEPTH, SIDE

_BATCH_NORM_EPSILON = 1e-3


class Inception:
    """Outputs: a map for each of MAP_BLOCKS, "pooled", and ImageNet's "logits" at each cell."""

    def __init__(self, weights: Mapping[str, NDArray[Any]], graph: Graph) -> None:
        self._weights, self._graph = weights, graph
        self._block = ""

    def write(self) -> None:
        x = self._stem()
        for blocks, write_block in [
            ("5b 5c 5d", self._block_35),
            ("6a", self._shrink_to_17),
            ("6b 6c 6d 6e", self._block_17),
            ("7a", self._shrink_to_8),
            ("7b 7c", self._block_8),
        ]:
            for block in blocks.split():
                self._block = f"Mixed_{block}."
                x = self._graph.join(write_block(x))
                if f"Mixed_{block}" in MAP_BLOCKS:
                    self._project(f"Mixed_{block}", x)
        self._heads(x)

    def _stem(self) -> Tensor:
        # The network expects -1 to 1. This layer has no padding, so it can take that on itself.
        weights, bias = self._folded("Conv2d_1a_3x3")
        weights, bias = 2 * weights, bias - weights.sum(axis=(1, 2, 3))
        x = self._graph.picture(SIDE)
        x = self._layer("Conv2d_1a_3x3", x, weights, bias, stride=2, padded=False)
        x = self._conv(x, "Conv2d_2a_3x3", padded=False)
        x = self._graph.max_pool(self._conv(x, "Conv2d_2b_3x3"))
        return self._graph.max_pool(self._conv(x, "Conv2d_3b_1x1 Conv2d_4a_3x3", padded=False))

    def _block_35(self, x: Tensor) -> list[Tensor]:
        return [
            self._conv(x, "branch1x1"),
            self._conv(x, "branch5x5_1 branch5x5_2"),
            self._conv(x, "branch3x3dbl_1 branch3x3dbl_2 branch3x3dbl_3"),
            self._pool_branch(x),
        ]

    def _shrink_to_17(self, x: Tensor) -> list[Tensor]:
        return [
            self._halve(x, "branch3x3"),
            self._halve(self._conv(x, "branch3x3dbl_1 branch3x3dbl_2"), "branch3x3dbl_3"),
            self._graph.max_pool(x),
        ]

    def _block_17(self, x: Tensor) -> list[Tensor]:
        return [
            self._conv(x, "branch1x1"),
            self._conv(x, "branch7x7_1 branch7x7_2 branch7x7_3"),
            self._conv(x, " ".join(f"branch7x7dbl_{step}" for step in range(1, 6))),
            self._pool_branch(x),
        ]

    def _shrink_to_8(self, x: Tensor) -> list[Tensor]:
        long = "branch7x7x3_1 branch7x7x3_2 branch7x7x3_3"
        return [
            self._halve(self._conv(x, "branch3x3_1"), "branch3x3_2"),
            self._halve(self._conv(x, long), "branch7x7x3_4"),
            self._graph.max_pool(x),
        ]

    def _block_8(self, x: Tensor) -> list[Tensor]:
        single = self._conv(x, "branch3x3_1")
        double = self._conv(x, "branch3x3dbl_1 branch3x3dbl_2")
        # TFLite's XNNPACK delegate joins at most four tensors at a time.
        return [
            self._conv(x, "branch1x1"),
            self._graph.join([self._conv(single, f"branch3x3_2{way}") for way in "ab"]),
            self._graph.join([self._conv(double, f"branch3x3dbl_3{way}") for way in "ab"]),
            self._pool_branch(x),
        ]

    def _pool_branch(self, x: Tensor) -> Tensor:
        """The 1 x 1 convolution, then the 3 x 3 mean as a depthwise convolution.

        TFLite's own average pool leaves padding out of the mean, unlike PyTorch's, and in int8
        it falls off XNNPACK. This order also averages far fewer channels.
        """
        name = f"{self._block}branch_pool"
        weights, bias = self._folded(name)
        x = self._graph.convolve(f"{name}_1x1", x, weights, np.zeros_like(bias), relu=False)
        return self._layer(name, x, np.full((len(bias), 3, 3), 1 / 9), bias)

    def _project(self, name: str, x: Tensor) -> None:
        """Standardize each channel and project at random, which about keeps cosines."""
        mean, deviation = x.moments
        deviation = np.maximum(deviation, np.median(deviation) / 4)  # Some channels are dead.
        # A hash gives the same signs under every version of NumPy.
        noise = hashlib.shake_256(name.encode()).digest(MAP_DEPTH * len(mean))
        signs = np.where(np.frombuffer(noise, np.int8) < 0, -1.0, 1.0).reshape(MAP_DEPTH, -1)
        weights = signs / deviation / math.sqrt(len(mean))
        bias = -(weights * mean).sum(axis=1)
        self._graph.convolve(name, x, weights[:, None, None], bias, relu=False, output=True)

    def _moments(self, name: str) -> Floats:
        """Each channel's mean and deviation on ImageNet: batch norm's Gaussian, rectified."""
        centre, spread = self._get(f"{name}.bn.bias"), np.abs(self._get(f"{name}.bn.weight"))
        z = centre / spread
        above = np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in z])
        density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
        mean = centre * above + spread * density
        square = (centre**2 + spread**2) * above + centre * spread * density
        return np.stack([mean, np.sqrt(np.maximum(square - mean**2, 0))])

    def _heads(self, x: Tensor) -> None:
        # The mean in two steps, since XNNPACK's quick depthwise kernels end at 25 taps.
        zeros = np.zeros(len(x.units))
        two, four = (np.full((len(zeros), side, side), 1 / side**2) for side in (2, 4))
        halved = self._graph.convolve("halved", x, two, zeros, stride=2, padded=False)
        self._graph.convolve("pooled", halved, four, zeros, padded=False, output=True)
        weights, bias = self._get("fc.weight")[:, None, None], self._get("fc.bias")
        self._graph.convolve("logits", x, weights, bias, relu=False, output=True)

    def _halve(self, x: Tensor, layer: str) -> Tensor:
        return self._conv(x, layer, stride=2, padded=False)

    def _conv(self, x: Tensor, layers: str, stride: int = 1, padded: bool = True) -> Tensor:
        for layer in layers.split():
            name = self._block + layer
            x = self._layer(name, x, *self._folded(name), stride, padded)
        return x

    def _layer(
        self,
        name: str,
        x: Tensor,
        weights: Floats,
        bias: Floats,
        stride: int = 1,
        padded: bool = True,
    ) -> Tensor:
        return self._graph.convolve(
            name, x, weights, bias, stride=stride, padded=padded, moments=self._moments(name)
        )

    def _folded(self, name: str) -> tuple[Floats, Floats]:
        """A layer's weights and bias, with its batch norm folded in."""
        variance = self._get(f"{name}.bn.running_var")
        gain = self._get(f"{name}.bn.weight") / np.sqrt(variance + _BATCH_NORM_EPSILON)
        weights = self._get(f"{name}.conv.weight").transpose(0, 2, 3, 1) * gain[:, None, None, None]
        return weights, self._get(f"{name}.bn.bias") - gain * self._get(f"{name}.bn.running_mean")

    def _get(self, key: str) -> Floats:
        return self._weights[key].astype(np.float64)
