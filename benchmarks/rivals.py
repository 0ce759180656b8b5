"""The usual ways to Inception-v3's pooled vector, for the benchmarks that compare with them."""

import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import timm
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_quantizer import quantizer
from ai_edge_quantizer.recipe import static_wi8_ai8
from numpy.typing import NDArray
from PIL import Image
from safetensors.numpy import load_file

from wildsift.models.fetch import hub_weights
from wildsift.models.graph import Graph, Tensor
from wildsift.models.inception import Inception
from wildsift.models.layout import SIDE
from wildsift.models.recipe import load_recipe
from wildsift.models.runtime import open_interpreter

Pixels = NDArray[np.uint8]
Network = Callable[[Pixels], NDArray[np.float32]]


def full_decode(path: Path, resampling: Image.Resampling) -> Pixels:
    """As torchvision's and timm's loaders do it."""
    with Image.open(path) as image:
        return np.array(image.convert("RGB").resize((SIDE, SIDE), resampling))


def lean_decode(path: Path, resampling: Image.Resampling) -> Pixels:
    """Also at full size, but without the copy that convert() makes of a color JPEG."""
    with Image.open(path) as image:
        return np.array(image.resize((SIDE, SIDE), resampling).convert("RGB"))


def timm_float() -> Network:
    """The paper's way: float32 in PyTorch, here on one thread."""
    torch.set_num_threads(1)
    weights = {"file": str(_weights())}
    model = timm.create_model(
        "inception_v3.tv_in1k", pretrained=True, pretrained_cfg_overlay=weights, num_classes=0
    ).eval()

    def run(pixels: Pixels) -> NDArray[np.float32]:
        with torch.inference_mode():
            return model(torch.tensor(pixels).permute(2, 0, 1)[None] / 127.5 - 1)[0].numpy()

    return run


def plain_conversion(calibration: list[Pixels]) -> bytes:
    """Layer for layer in TFLite, made int8 by ai-edge-quantizer."""
    graph = _PlainGraph(None)
    _PlainInception(load_file(_weights()), graph).write()
    tool = quantizer.Quantizer(bytearray(graph.to_bytes()), static_wi8_ai8())
    samples = [{"picture": pixels[None].astype(np.float32) / 255} for pixels in calibration]
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return bytes(tool.quantize(tool.calibrate({"main": samples})).quantized_model)


def plain_int8(model: Path) -> Network:
    """The plain baseline: the plain conversion on LiteRT."""
    interpreter = open_interpreter(model)
    [given], [pooled] = interpreter.get_input_details(), interpreter.get_output_details()

    def run(pixels: Pixels) -> NDArray[np.float32]:
        scale, zero = given["quantization"]
        steps = np.rint(pixels * np.float32(1 / 255 / scale) + zero).clip(-128, 127)
        interpreter.set_tensor(given["index"], steps.astype(np.int8)[None])
        interpreter.invoke()
        scale, zero = pooled["quantization"]
        return (interpreter.get_tensor(pooled["index"]).ravel().astype(np.float32) - zero) * scale

    return run


def _weights() -> Path:
    recipe = load_recipe("inception-v3")
    assert recipe.build
    return hub_weights(recipe, recipe.build)


class _PlainGraph(Graph):
    def average_pool(self, source: Tensor, size: int) -> Tensor:
        """Over the whole map it is the network's output; otherwise it keeps the map's size."""
        whole = size == source.side
        options = schema.Pool2DOptionsT()
        options.padding = schema.Padding.VALID if whole else schema.Padding.SAME
        options.strideH = options.strideW = 1
        options.filterHeight = options.filterWidth = size
        result = self._activation("", 1 if whole else source.side, source.units)
        if whole:
            self._graph.outputs.append(result.index)
        code = schema.BuiltinOperator.AVERAGE_POOL_2D
        return self._operator(code, options, [source.index], result)

    def to_bytes(self) -> bytes:
        """With the signature that the quantizer needs."""
        picture = schema.TensorMapT(name="picture", tensorIndex=self._graph.inputs[0])
        pooled = schema.TensorMapT(name="pooled", tensorIndex=self._graph.outputs[0])
        self._model.signatureDefs = [schema.SignatureDefT([picture], [pooled], "main")]
        return super().to_bytes()


class _PlainInception(Inception):
    _graph: _PlainGraph

    def _pool_branch(self, x: Tensor) -> Tensor:
        return self._conv(self._graph.average_pool(x, 3), "branch_pool")

    def _project(self, name: str, x: Tensor) -> None:
        pass

    def _heads(self, x: Tensor) -> None:
        self._graph.average_pool(x, x.side)
