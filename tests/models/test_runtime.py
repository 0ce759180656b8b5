import threading

import numpy as np
import psutil
import pytest

from wildsift.models.cache import PICTURE_MODELS, ensure_model
from wildsift.models.runtime import Model, unload_models, use_cores


def run(model):
    interpreter = model.interpreter
    (given,) = interpreter.get_input_details()
    pixels = np.random.default_rng(0).integers(0, 100, given["shape"])
    interpreter.set_tensor(given["index"], pixels.astype(given["dtype"]))
    interpreter.invoke()
    return [interpreter.get_tensor(out["index"]) for out in interpreter.get_output_details()]


def threads():
    return {thread.id for thread in psutil.Process().threads()}


@pytest.mark.parametrize("name", PICTURE_MODELS)
def test_more_cores_give_the_same_result_and_are_given_back(name):
    model = Model(ensure_model(name))
    alone, before = run(model), threads()
    use_cores(3)
    try:
        assert all(map(np.array_equal, run(model), alone))
        helpers = threads() - before
        assert len(helpers) >= 2
    finally:
        use_cores(1)
    assert model.interpreter
    assert not helpers & threads()


def test_a_large_model_and_the_others_make_room_for_each_other(model_file):
    first, second, large = Model(model_file), Model(model_file), Model(model_file, large=True)

    def loaded():
        return [model for model in (first, second, large) if model._interpreter]

    assert first.interpreter is not second.interpreter
    assert loaded() == [first, second]
    assert large.interpreter
    assert loaded() == [large]
    assert first.interpreter
    assert loaded() == [first]
    unload_models()
    assert not loaded()


def test_cores_are_allowed_thread_by_thread(model_file):
    model = Model(model_file)
    loaded = model.interpreter
    other = threading.Thread(target=use_cores, args=[3])
    other.start()
    other.join()
    assert model.interpreter is loaded


@pytest.mark.parametrize("name", PICTURE_MODELS[1:])
def test_no_linear_layer_has_the_scales_that_tflite_runtime_misreads(name):
    interpreter = Model(ensure_model(name)).interpreter
    tensors = {tensor["index"]: tensor for tensor in interpreter.get_tensor_details()}
    layers = [op for op in interpreter._get_ops_details() if op["op_name"] == "FULLY_CONNECTED"]
    scales = [tensors[op["inputs"][1]]["quantization_parameters"]["scales"] for op in layers]
    assert max(len(set(one)) for one in scales) == 1  # XNNPACK repeats a single one.
