import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from testkit.frames import burst
from wildsift.core.errors import WildsiftError
from wildsift.media.picture.decode import decode
from wildsift.media.picture.embedder import SMALL_SIDE, InceptionEmbedder
from wildsift.models.any_size import without_last_mean
from wildsift.models.fetch import build_model, hub_weights
from wildsift.models.graph import Graph
from wildsift.models.layout import MAP_BLOCKS, SIDE
from wildsift.models.recipe import load_recipe
from wildsift.models.runtime import open_interpreter
from wildsift.models.seal import sealed


@pytest.fixture(scope="module")
def embedder(model_file):
    """At the full size, and without the memo that other tests share."""
    return InceptionEmbedder(model_file, method="paper")


def cosine(left, right):
    left, right = left.ravel().astype(float), right.ravel().astype(float)
    return left @ right / np.linalg.norm(left) / np.linalg.norm(right)


@pytest.mark.parametrize("side", [SIDE, SMALL_SIDE])
def test_the_whole_graph_runs_in_xnnpack(model_file, side):
    interpreter = open_interpreter(
        model_file, lambda: without_last_mean(model_file), shape=(1, side, side, 3)
    )
    # A layer that fell off would split the delegate, or make an output or read the input itself.
    [delegate] = [op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE"]
    assert interpreter.get_input_details()[0]["index"] in delegate["inputs"]
    assert set(delegate["outputs"]) == {out["index"] for out in interpreter.get_output_details()}


@pytest.mark.parametrize(
    ("method", "side", "least"), [("paper", SIDE, 0.99), ("default", SMALL_SIDE, 0.98)]
)
def test_int8_follows_float_on_frames_not_used_for_calibration(
    data, model_file, tmp_path, method, side, least
):
    """The small input's mean is of a quarter as many cells, so less rounding cancels."""
    recipe, embedder = load_recipe("inception-v3"), InceptionEmbedder(model_file, method=method)
    (file := tmp_path / "float").write_bytes(build_model(hub_weights(recipe, recipe.build), None))
    exact = Interpreter(model_content=without_last_mean(file))
    exact.resize_tensor_input(0, (1, side, side, 3))
    exact.allocate_tensors()
    outputs = {out["name"]: out["index"] for out in exact.get_output_details()}
    rainforest = sorted((data / "rainforest").glob("*.JPG"))
    hillside = sorted((data / "hillside").glob("*.jpg"))
    for path in hillside[::300] + rainforest[::13]:
        pixels = decode(path.read_bytes(), SIDE).square(side)
        exact.set_tensor(0, pixels[None].astype(np.float32) / 255)
        exact.invoke()
        features = embedder.run(pixels)
        assert (
            cosine(features.pooled, exact.get_tensor(outputs["halved"]).mean(axis=(1, 2))) > least
        )
        for name, cells in zip(MAP_BLOCKS, features.maps, strict=True):
            assert cosine(cells, exact.get_tensor(outputs[name])) > 0.97


def test_evidence_points_at_the_animal(data, embedder):
    def evidence(name):
        picture = decode((data / "cameras" / name).read_bytes(), SIDE)
        return embedder.run(picture.square(SIDE)).evidence

    baboon, grass = (
        evidence("08-cuddeback-ambush-professional.JPG"),
        evidence("11-scoutguard-sg565fv-8m.JPG"),
    )
    row, column = np.unravel_index(baboon.argmax(), baboon.shape)
    assert row >= 3 and column >= 4
    assert baboon.max() > grass.max() + 10


def test_evidence_stays_finite_at_the_ends_of_the_logits(embedder, monkeypatch):
    steps = embedder._steps
    extreme = np.where(np.arange(1000) < 398, 127, -128).astype(np.int8) * np.ones((8, 8, 1), "i1")
    monkeypatch.setattr(
        embedder, "_steps", lambda name: extreme if name == "logits" else steps(name)
    )
    evidence = embedder.run(np.zeros((SIDE, SIDE, 3), np.uint8)).evidence
    assert np.isfinite(evidence).all() and evidence.min() > 100


def test_a_copy_is_the_same_model_and_loads_quietly(tmp_path, model_file, embedder, capfd):
    copy = shutil.copy(model_file, tmp_path / "copy.tflite")
    assert InceptionEmbedder(copy, method="paper").id == embedder.id != InceptionEmbedder(copy).id
    assert capfd.readouterr().err == ""


def test_the_papers_method_shares_no_pass(embedder, monkeypatch):
    runs, run, data = [], embedder.run, burst(0, False)[0].data
    monkeypatch.setattr(embedder, "run", lambda pixels: runs.append(len(pixels)) or run(pixels))
    embedder.embed(data, [embedder.embed(data)])
    assert runs == [299, 299]


def another_model():
    graph = Graph(None)
    graph.convolve("pooled", graph.picture(4), np.ones((1, 1, 1, 3)), np.zeros(1), output=True)
    return graph.to_bytes()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda model: b"", "is damaged"),
        (lambda model: model[: len(model) // 2], "is damaged"),
        (lambda model: model[:9_000_000] + bytes(512) + model[9_000_512:], "is damaged"),
        (lambda model: another_model(), "not the picture model"),
        (lambda model: sealed(another_model(), "0"), "another version"),
        (
            lambda model: sealed(b"junk" * 9, load_recipe("inception-v3").edition),
            r"not a \.tflite model",
        ),
    ],
    ids=["empty", "half", "hole", "foreign", "outdated", "junk"],
)
def test_a_broken_or_wrong_file_is_refused_in_one_line(tmp_path, model_file, spoil, cause):
    path = tmp_path / "model.tflite"
    path.write_bytes(spoil(model_file.read_bytes()))
    with pytest.raises(WildsiftError, match=f"^The model file {path} .*{cause}.*model fetch.*$"):
        InceptionEmbedder(path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_file_does_not_stay_resident_beside_its_copy(tmp_path, model_file):
    path = shutil.copy(model_file, tmp_path / "model.tflite")
    interpreter = open_interpreter(path)
    interpreter.invoke()
    mapping = Path("/proc/self/smaps").read_text().partition(str(path))[2]
    assert int(re.search(r"Rss: +(\d+) kB", mapping)[1]) < 5000
