"""The pipelines that a user might run instead, for the benchmarks that compare with them."""

import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert import schema_py_generated as schema
from ai_edge_quantizer import quantizer
from ai_edge_quantizer.recipe import static_wi8_ai8
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file

from wildsift.models.fetch import hub_weights
from wildsift.models.graph import Graph, Tensor
from wildsift.models.inception import Inception
from wildsift.models.layout import SIDE
from wildsift.models.recipe import load_recipe
from wildsift.models.runtime import open_interpreter

RESAMPLING = Image.Resampling.BILINEAR  # Quicker than wildsift's bicubic.

Pixels = NDArray[np.uint8]
Pipeline = Callable[[Image.Image, bool], None]  # Takes a frame, and whether it shows an animal.


def full_decode(path: Path, resampling: Image.Resampling) -> Pixels:
    """As torchvision's and timm's loaders do it."""
    with Image.open(path) as image:
        return np.array(image.convert("RGB").resize((SIDE, SIDE), resampling))


def plain_conversion(calibration: list[Pixels]) -> bytes:
    """Layer for layer in TFLite, made int8 by ai-edge-quantizer."""
    graph = _PlainGraph(None)
    _PlainInception(load_file(inception_weights()), graph).write()
    tool = quantizer.Quantizer(bytearray(graph.to_bytes()), static_wi8_ai8())
    samples = [{"picture": pixels[None].astype(np.float32) / 255} for pixels in calibration]
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return bytes(tool.quantize(tool.calibrate({"main": samples})).quantized_model)


def plain_int8(model: Path) -> Pipeline:
    """The tuned plain pipeline: a full decode without a spare copy, and the plain conversion."""
    interpreter = open_interpreter(model)
    [given], [pooled] = interpreter.get_input_details(), interpreter.get_output_details()

    def run(image: Image.Image, is_animal: bool) -> None:
        pixels = np.asarray(image.resize((SIDE, SIDE), RESAMPLING).convert("RGB"))
        scale, zero = given["quantization"]
        steps = np.rint(pixels * np.float32(1 / 255 / scale) + zero).clip(-128, 127)
        interpreter.set_tensor(given["index"], steps.astype(np.int8)[None])
        interpreter.invoke()
        interpreter.get_tensor(pooled["index"])

    return run


def detect_and_classify(folder: Path) -> Pipeline:
    """The detector on each frame, and the classifier on the middle of each that has an animal."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    detector, classifier = (
        onnxruntime.InferenceSession(folder / f"{name}.onnx", options) for name in SHAPES
    )

    def feed(network: onnxruntime.InferenceSession, image: Image.Image) -> None:
        _, _, height, width = network.get_inputs()[0].shape
        pixels = np.asarray(image.resize((width, height), RESAMPLING).convert("RGB"))
        network.run(None, {"picture": pixels.transpose(2, 0, 1)[None] / np.float32(255)})

    def run(image: Image.Image, is_animal: bool) -> None:
        feed(detector, image)
        if is_animal:
            feed(classifier, image.crop([n * side // 3 for n in (1, 2) for side in image.size]))

    return run


def inception_weights() -> Path:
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
        self._file.sign("main")
        return super().to_bytes()


class _PlainInception(Inception):
    _graph: _PlainGraph

    def _pool_branch(self, x: Tensor) -> Tensor:
        return self._conv(self._graph.average_pool(x, 3), "branch_pool")

    def _project(self, name: str, x: Tensor) -> None:
        pass

    def _heads(self, x: Tensor) -> None:
        self._graph.average_pool(x, x.side)


class Untrained:
    """An ONNX graph with random weights, which take as long as trained ones."""

    def __init__(self, height: int, width: int) -> None:
        self.parameters = self.products = 0
        self._nodes, self._constants, self._size = [], [], [1, 3, height, width]
        self._rng = np.random.default_rng(0)
        self.shapes = {"picture": (3, height, width)}

    def apply(self, operator: str, *inputs: str, shape: tuple = (), **attributes: object) -> str:
        name = f"x{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        self.shapes[name] = shape or self.shapes[inputs[0]]
        return name

    def constant(self, values: object, kind: type = np.int64) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return name

    def conv(self, x: str, out: int, size: int = 1, stride: int = 1, silu: bool = True) -> str:
        """With no `out`, it is depthwise."""
        channels, height, width = self.shapes[x]
        kernel = (out, channels, size, size) if out else (channels, 1, size, size)
        weights = self._rng.standard_normal(kernel, np.float32) / np.sqrt(np.prod(kernel[1:]))
        bias = self._rng.normal(0, 0.1, len(weights))  # Signals must not fade to slow subnormals.
        shape = len(weights), height // stride, width // stride
        self.parameters += weights.size + bias.size
        self.products += weights.size * shape[1] * shape[2]
        given = x, self.constant(weights, np.float32), self.constant(bias, np.float32)
        layout = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": 1 if out else channels}
        x = self.apply("Conv", *given, shape=shape, **layout)
        return self.apply("Mul", x, self.apply("Sigmoid", x)) if silu else x

    def join(self, *parts: str) -> str:
        shape = sum(self.shapes[part][0] for part in parts), *self.shapes[parts[0]][1:]
        return self.apply("Concat", *parts, shape=shape, axis=1)

    def channels(self, x: str, start: int, end: int) -> str:
        bounds = (self.constant([value]) for value in (start, end, 1))
        return self.apply("Slice", x, *bounds, shape=(end - start, *self.shapes[x][1:]))

    def mean(self, x: str) -> str:
        return self.apply("GlobalAveragePool", x, shape=(self.shapes[x][0], 1, 1))

    def save(self, path: Path, outputs: list[str]) -> None:
        shapes = {"picture": self._size} | {name: [1, *self.shapes[name]] for name in outputs}
        picture, *results = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in shapes.items()
        )
        graph = helper.make_graph(self._nodes, path.stem, [picture], results, self._constants)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
        path.write_bytes(model.SerializeToString())


def yolo_v10_nano(net: Untrained) -> list[str]:
    """MegaDetector v6's smallest (Wang et al. 2024), without the choice of boxes at its end."""

    def partial(x: str, out: int, blocks: int = 1, shortcut: bool = True, light: bool = False):
        x, half = net.conv(x, out), out // 2
        parts = [net.channels(x, 0, half), net.channels(x, half, out)]
        layers = [(0, 3), (out, 1), (0, 7), (half, 1), (0, 3)] if light else [(half, 3)] * 2
        for _ in range(blocks):
            y = parts[-1]
            for layer in layers:
                y = net.conv(y, *layer)
            parts.append(net.apply("Add", y, parts[-1]) if shortcut else y)
        return net.conv(net.join(*parts), out)

    def down(x: str, out: int) -> str:
        return net.conv(net.conv(x, out), 0, 3, 2, silu=False)

    def up(x: str, beside: str) -> str:
        scales, (channels, height, width) = net.constant([1, 1, 2, 2], np.float32), net.shapes[x]
        x = net.apply("Resize", x, "", scales, shape=(channels, 2 * height, 2 * width))
        return partial(net.join(x, beside), net.shapes[beside][0], shortcut=False)

    def attend(x: str) -> str:
        queries, keys, values = (net.conv(x, out, silu=False) for out in (64, 64, 128))
        q, k, v = (
            net.apply("Reshape", one, net.constant([2, net.shapes[one][0] // 2, -1]))
            for one in (queries, keys, values)
        )
        scores = net.apply("MatMul", net.apply("Transpose", k, perm=[0, 2, 1]), q)
        mixed = net.apply("MatMul", v, net.apply("Softmax", scores, axis=1))
        mixed = net.apply("Reshape", mixed, net.constant([1, *net.shapes[x]]))
        mixed = net.apply("Add", mixed, net.conv(values, 0, 3, silu=False))
        x = net.apply("Add", x, net.conv(mixed, 128, silu=False))
        return net.apply("Add", x, net.conv(net.conv(x, 256), 128, silu=False))

    x = partial(net.conv(net.conv("picture", 16, 3, 2), 32, 3, 2), 32)
    fine = partial(net.conv(x, 64, 3, 2), 64, 2)
    middle = partial(down(fine, 128), 128, 2)
    pools = [net.conv(partial(down(middle, 256), 256), 128)]
    for _ in range(3):
        pools.append(net.apply("MaxPool", pools[-1], kernel_shape=[5, 5], pads=[2] * 4))
    x = net.conv(net.conv(net.join(*pools), 256), 256)
    coarse = net.conv(net.join(net.channels(x, 0, 128), attend(net.channels(x, 128, 256))), 256)
    middle = up(coarse, middle)
    fine = up(middle, fine)
    middle = partial(net.join(net.conv(fine, 64, 3, 2), middle), 128, shortcut=False)
    coarse = partial(net.join(down(middle, 128), coarse), 256, light=True)
    outputs = []
    for x in fine, middle, coarse:
        outputs.append(net.conv(net.conv(net.conv(x, 64, 3), 64, 3), 64, silu=False))
        for _ in range(2):
            x = net.conv(net.conv(x, 0, 3), 64)
        outputs.append(net.conv(x, 3, silu=False))
    return outputs


def efficientnet_v2_m(net: Untrained) -> list[str]:
    """SpeciesNet's classifier (Tan and Le 2021)."""
    x = net.conv("picture", 24, 3, 2)
    # Blocks, stride, expansion and channels. The first three stages have no depthwise layers.
    stages = [(3, 1, 1, 24), (5, 2, 4, 48), (5, 2, 4, 80), (7, 2, 4, 160)]
    stages += [(14, 1, 6, 176), (18, 2, 6, 304), (5, 1, 6, 512)]
    for stage, (blocks, first_stride, expansion, out) in enumerate(stages):
        for stride in [first_stride] + [1] * (blocks - 1):
            channels = net.shapes[x][0]
            if stage < 3:
                y = net.conv(x, channels * expansion, 3, stride)
            else:
                y = net.conv(net.conv(x, channels * expansion), 0, 3, stride)
                gates = net.conv(
                    net.conv(net.mean(y), channels // 4), channels * expansion, silu=False
                )
                y = net.apply("Mul", y, net.apply("Sigmoid", gates))
            y = net.conv(y, out, silu=False) if expansion > 1 else y
            x = net.apply("Add", y, x) if net.shapes[y] == net.shapes[x] else y
    return [net.conv(net.mean(net.conv(x, 1280)), 2498, silu=False)]


SHAPES = {"detector": (yolo_v10_nano, 480, 640), "classifier": (efficientnet_v2_m, 480, 480)}


def write_untrained(folder: Path) -> None:
    for name, (write, height, width) in SHAPES.items():
        net = Untrained(height, width)
        net.save(folder / f"{name}.onnx", write(net))
        size = f"{net.parameters / 1e6:.1f} million weights, {net.products / 1e9:.1f} G products"
        print(f"The untrained {name} at {width} x {height}: {size}")
