"""The provider shares ONNX Runtime's initializers, wherever those have come from."""

import gc
import os

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import Graph, assert_agree, calls, left, normal, options, theirs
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


def saved(model, folder, is_external):
    if is_external:
        (folder / "data").write_bytes(move_out(model))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


@pytest.fixture
def branching():
    """Its weights c0 to c3 are large, small and a shape, and are used in three partitions and two graphs."""
    g = Graph()
    y = g.Mul(g.MatMul(g.input(normal(4, 300)), WEIGHTS), normal(200))
    y = g.MatMul(g.Softsign(g.Mul(y, normal(4, 1))), g.Transpose("c0"))
    taken, other = Graph(prefix="taken"), Graph(prefix="other")
    y = g.If(
        g.input(np.array(True)),
        then_branch=taken.graph(taken.Add(taken.MatMul(y, "c0"), "c1")),
        else_branch=other.graph(other.MatMul(y, "c0")),
    )
    return onnx.load_from_string(g.model(g.Neg(y))), g.feeds


@pytest.mark.parametrize("is_external", [False, True])
@pytest.mark.parametrize("replaced", ["c0", "c1", "c2"])
@pytest.mark.parametrize("through_session", [False, True])
def test_add_initializer_replaces_a_weight(branching, tmp_path, is_external, replaced, through_session):
    model, feeds = branching
    changed = onnx.load_from_string(model.SerializeToString())
    (tensor,) = (tensor for tensor in changed.graph.initializer if tensor.name == replaced)
    array = normal(*tensor.dims, seed=1)
    tensor.raw_data = array.tobytes()
    value, settings = onnxruntime.OrtValue.ortvalue_from_numpy(array), options(optimise=False)
    settings.add_initializer(replaced, value)
    file = saved(model, tmp_path, is_external)
    tenon.onnxruntime.register()
    if through_session:
        session = tenon.onnxruntime.session(file, settings)
    else:
        session = onnxruntime.InferenceSession(file, settings, [tenon.onnxruntime.PROVIDER])
    for _ in range(2):
        assert_agree(session.run(None, feeds), theirs(changed.SerializeToString()).run(None, feeds))
    assert calls(session)


def test_a_replacement_may_be_mapped_from_a_file_of_the_same_layout(model, tmp_path):
    file = saved(model, tmp_path, is_external=True)
    (tmp_path / "tuned").write_bytes((2 * TABLE).tobytes())
    table = np.memmap(tmp_path / "tuned", np.float32, "c", shape=TABLE.shape)
    value, settings = onnxruntime.OrtValue.ortvalue_from_numpy(table), options()
    settings.add_initializer("c0", value)
    assert_agree(tenon.onnxruntime.session(file, settings).run(None, {"x0": ROWS}), [table[ROWS] @ WEIGHTS])


@pytest.mark.parametrize("has_options", [False, True])
@pytest.mark.parametrize("new_size", [0, 1 << 20])
def test_external_data_may_be_rewritten_once_the_session_is_made(branching, tmp_path, has_options, new_size):
    model, feeds = branching
    expected = theirs(model.SerializeToString()).run(None, feeds)
    session = tenon.onnxruntime.session(saved(model, tmp_path, True), options() if has_options else None)
    (tmp_path / "data").write_bytes(bytes(new_size))
    assert_agree(session.run(None, feeds), expected)


@pytest.fixture
def with_left_weight(tmp_path):
    g = Graph()
    model = g.model(
        g.Einsum(g.MatMul(g.input(normal(3000, 300, seed=1)), normal(300, 300)), TABLE, equation="ij,ij->i")
    )
    session = tenon.onnxruntime.session(saved(onnx.load_from_string(model), tmp_path, True))
    assert set(left(session)) == {"Einsum"}
    return session, g.feeds, session.run(None, g.feeds)


@pytest.mark.parametrize("keeps_size", [False, True])
def test_a_left_node_never_reads_rewritten_weights(with_left_weight, tmp_path, keeps_size):
    session, feeds, _ = with_left_weight
    file = tmp_path / "data"
    file.write_bytes(bytes(file.stat().st_size * keeps_size))
    with pytest.raises(Exception, match=r"data has changed since the session was made.*'c1'"):
        session.run(None, feeds)


@pytest.mark.parametrize("role", ["input", "output"])
def test_weights_that_are_inputs_or_outputs_are_never_read_once_rewritten(tmp_path, role):
    g = Graph()
    model = onnx.load_from_string(g.model(g.Add(g.input(WEIGHTS), WEIGHTS)))
    declared = onnx.helper.make_tensor_value_info("c0", onnx.TensorProto.FLOAT, WEIGHTS.shape)
    getattr(model.graph, role).append(declared)
    session = tenon.onnxruntime.session(saved(model, tmp_path, True))
    (tmp_path / "data").write_bytes(b"")
    with pytest.raises(Exception, match="data has changed"):
        session.run(None, g.feeds)


def test_a_new_file_of_the_same_name_does_not_disturb_a_left_node(with_left_weight, tmp_path):
    session, feeds, expected = with_left_weight
    (tmp_path / "new").write_bytes(b"")
    (tmp_path / "new").replace(tmp_path / "data")
    assert_agree(session.run(None, feeds), expected)


@pytest.mark.parametrize("has_options", [False, True])
def test_external_data_must_be_whole_and_beside_the_model(model, tmp_path, has_options):
    settings = options() if has_options else None
    file = saved(model, tmp_path, is_external=True)
    (tmp_path / "inner").mkdir()
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = "../data"
    with pytest.raises(Exception, match="escapes"):
        tenon.onnxruntime.session(saved(model, tmp_path / "inner", False), settings)
    os.truncate(tmp_path / "data", TABLE.nbytes)
    with pytest.raises(Exception, match="too short"):
        tenon.onnxruntime.session(file, settings)
