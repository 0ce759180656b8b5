import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from scipy.signal import correlate

from wildsift.models.graph import Graph, round_weights


@pytest.mark.parametrize("shape", [(8, 3, 3, 40), (8, 1, 1, 200), (8, 1, 7, 5), (8, 3, 3)])
def test_rounding_keeps_sums(shape):
    steps = np.random.default_rng(0).uniform(-127, 127, shape)
    error = round_weights(steps) - steps
    assert np.abs(error).max() < 1
    assert np.abs(error.sum(axis=(1, 2))).max() < 1
    assert np.abs(error.reshape(8, -1).sum(axis=1)).max() <= 0.5


def layer(values, weights, bias):
    padded = np.pad(values, [(weights.shape[1] // 2,) * 2] * 2 + [(0, 0)])
    sums = np.concatenate([correlate(padded, kernel, "valid") for kernel in weights], axis=2)
    return np.maximum(sums + bias, 0)


@pytest.mark.parametrize("quantized", [False, True])
def test_branches_of_unlike_range_join_correctly(quantized):
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, 256, (9, 9, 3), np.uint8)
    faint = rng.normal(0, 0.01, (4, 3, 3, 3)), np.full(4, 0.03)
    strong = rng.normal(0, 10, (4, 1, 1, 3)), np.full(4, 20.0)
    last = rng.normal(0, 1, (5, 3, 3, 8)) * np.repeat([100, 0.1], 4), rng.normal(size=5)
    branches = [layer(pixels / 255, *faint), layer(pixels / 255, *strong)]
    expected = layer(np.concatenate(branches, axis=2), *last)

    ranges = {"faint": branches[0].max(), "strong": list(branches[1].max(axis=(0, 1)))}
    graph = Graph(ranges | {"last": expected.max()} if quantized else None)
    picture = graph.picture(9)
    both = [graph.convolve("faint", picture, *faint), graph.convolve("strong", picture, *strong)]
    graph.convolve("last", graph.join(both), *last, output=True)
    interpreter = Interpreter(model_content=graph.to_bytes())
    interpreter.allocate_tensors()
    given = (pixels ^ 0x80).view(np.int8) if quantized else pixels.astype(np.float32) / 255
    interpreter.set_tensor(0, given[None])
    interpreter.invoke()

    [output] = interpreter.get_output_details()
    scale, zero = output["quantization"] if quantized else (1, 0)
    found = (interpreter.get_tensor(output["index"])[0].astype(float) - zero) * scale
    assert np.abs(found - expected).max() < expected.max() * (0.02 if quantized else 1e-5)
