"""The provider shares ONNX Runtime's initializers, wherever those have come from."""

import gc

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import Graph, assert_agree, calls, normal, options
from onnx import external_data_helper

import tenon.onnxruntime

TABLE, WEIGHTS, ROWS = normal(3000, 300), normal(300, 200), np.array([0, 2999, 7])


@pytest.fixture
def model():
    """The table is read on every run, and the weights are packed in the first."""
    g = Graph()
    return onnx.load_from_string(g.model(g.MatMul(g.Gather(TABLE, g.input(ROWS)), WEIGHTS)))


def assert_works_after_reuse_of_memory(session):
    gc.collect()
    clutter = [np.full(array.shape, np.nan, np.float32) for array in (TABLE, WEIGHTS) * 4]
    for rows in ROWS, ROWS[:2]:
        assert_agree(session.run(None, {"x0": rows}), [TABLE[rows] @ WEIGHTS])
    assert calls(session) == {"gather": 2, "matmul": 2}
    del clutter


def move_out(model, offset=0):
    """Gives the bytes of a file `data` that the model then refers to."""
    data = bytes(offset)
    for tensor in model.graph.initializer:
        external_data_helper.set_external_data(tensor, "data", len(data), len(tensor.raw_data))
        data += tensor.raw_data
        tensor.ClearField("raw_data")
    return data


def test_from_bytes(model):
    assert_works_after_reuse_of_memory(tenon.onnxruntime.session(model.SerializeToString()))


@pytest.mark.parametrize("offset", [0, 3])
def test_from_a_file_of_their_own(model, tmp_path, offset):
    (tmp_path / "data").write_bytes(move_out(model, offset))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert_works_after_reuse_of_memory(tenon.onnxruntime.session(tmp_path / "model.onnx"))


def test_from_the_callers_arrays_which_it_then_frees(model):
    move_out(model)
    arrays, settings = [TABLE.copy(), WEIGHTS.copy()], options()
    values = [*map(onnxruntime.OrtValue.ortvalue_from_numpy, arrays)]
    settings.add_external_initializers([tensor.name for tensor in model.graph.initializer], values)
    session = tenon.onnxruntime.session(model.SerializeToString(), settings)
    for array in arrays:
        array.fill(np.nan)
    assert_works_after_reuse_of_memory(session)


def test_from_onnx_runtimes_own_format(model, tmp_path):
    settings = options(optimise=False)
    settings.optimized_model_filepath = str(tmp_path / "model.ort")
    onnxruntime.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])
    assert_works_after_reuse_of_memory(tenon.onnxruntime.session(tmp_path / "model.ort"))
