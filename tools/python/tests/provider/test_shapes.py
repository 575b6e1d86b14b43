"""One compile serves many shapes. A missing guard would be a silent wrong answer."""

import os

import numpy as np
import pytest
from graphs import Graph, assert_agree, block, normal, ours, theirs
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto
from symbolic_graphs import SymbolicGraph
from test_faults import heap_bytes

# SHAPE_GRAPHS=5000 tries more.
GRAPHS = int(os.environ.get("SHAPE_GRAPHS", "120"))
RUNS = 14


def outcome(session, feeds):
    """The results, or None for an error."""
    try:
        return session.run(None, feeds)
    except Exception as error:
        assert "guards of its own" not in str(error)
        return None


def compare_with_fresh_compiles(seed, backend=None):
    """Returns how many of the runs were valid."""
    g = SymbolicGraph(seed)
    model = g.model(*g.outputs)
    settings = {"optimise": False, "alone": True, "threads": 1}
    session, reference = ours(model, backend, **settings), theirs(model)

    valid = 0
    for run in range(RUNS):
        feeds = g.draw_feeds(keeps_shapes=run % 5 == 4)
        where = f"seed {seed}, {[each.shape for each in feeds.values()]}, n = {feeds['n']}"
        results, fresh = outcome(session, feeds), outcome(ours(model, backend, **settings), feeds)
        assert (results is None) == (fresh is None), where
        for result, wanted in zip(results or [], fresh or [], strict=True):
            assert_array_equal(result, wanted, where, strict=True)

        # ONNX Runtime is wrong, or crashes, in several ways once a tensor is empty.
        if results and all(each.size and each.any() for each in [*feeds.values(), *results]):
            valid += 1
            for result, wanted in zip(results, outcome(reference, feeds) or results, strict=True):
                assert_allclose(result, wanted, 1e-3, 1e-3, err_msg=where, strict=True)
    return valid


def test_random_graphs_over_random_shapes_agree_with_a_fresh_compile():
    valid = sum(compare_with_fresh_compiles(seed) for seed in range(GRAPHS))
    assert valid > GRAPHS * RUNS / 4


@pytest.mark.parametrize("kernels", ["matmul add softmax sub", None])
def test_so_they_do_on_a_device_that_refuses_one_length(install_device, monkeypatch, kernels):
    install_device("small", refuse=3)
    if kernels:
        monkeypatch.setenv("SMALL_KERNELS", kernels)
    seeds = range(GRAPHS, GRAPHS + GRAPHS // 4)
    assert sum(compare_with_fresh_compiles(seed, "small,cpu_simd") for seed in seeds) > len(seeds) * RUNS / 4


@pytest.fixture
def count_compiles(monkeypatch, capfd):
    monkeypatch.setenv("TENON_LOG", "info")
    return lambda: capfd.readouterr().err.count("compiling a graph")


def assert_agree_on(model, feeds):
    session, reference = ours(model, optimise=False, alone=True), theirs(model)
    for each in feeds:
        assert_agree(session.run(None, each), reference.run(None, each))


def test_a_transformer_is_compiled_once_for_all_lengths(count_compiles):
    g = Graph()
    x = g.input(normal(1, 1, 32))
    assert_agree_on(
        g.model(block(g, x)), [{x: normal(2 + length % 3, length, 32)} for length in range(5, 70)]
    )
    assert count_compiles() == 1


def test_a_growing_cache_is_compiled_once(count_compiles):
    g = Graph()
    token, past = g.input(normal(1, 2, 1, 8)), g.input(normal(1, 2, 1, 8))
    position = g.Shape(past, start=2, end=3)
    q = g.Add(token, g.Slice(normal(100, 8), position, g.Add(position, [1]), [0]))
    keys = g.Concat(past, q, axis=2)
    seen = g.LessOrEqual(g.Range(0, g.Gather(g.Shape(keys), 2), 1), position)
    scores = g.Where(seen, g.MatMul(q, g.Transpose(keys, perm=[0, 1, 3, 2])), -np.inf)
    feeds = [{token: normal(1, 2, 1, 8), past: normal(1, 2, length, 8)} for length in range(3, 90)]
    assert_agree_on(g.model(g.MatMul(g.Softmax(scores), keys), keys), feeds)
    assert count_compiles() == 1


def test_images_and_a_size_from_the_caller_are_compiled_once(count_compiles):
    g = Graph()
    x, extra = g.input(normal(1, 3, 1, 1)), g.input(np.array([1, 1]))
    y = g.MaxPool(g.Relu(g.Conv(x, normal(8, 3, 3, 3), strides=[2, 2])), kernel_shape=[2, 2])
    y = g.Pad(y, extra, "", [3])
    feeds = [
        {x: normal(1, 3, side, 60 - side), extra: np.array([side % 3, side % 5 + 2])}
        for side in range(11, 40)
    ]
    assert_agree_on(g.model(g.Div(y, g.Cast(g.Size(y), to=TensorProto.FLOAT))), feeds)
    assert count_compiles() == 1


def test_long_ranges_do_not_grow_memory():
    g = Graph()
    x = g.input(normal(1))
    positions = g.Range(0, g.Mul(g.Size(x), 1000), 1)
    session = ours(g.model(g.ReduceSum(positions)), threads=1)
    used = []
    for length in range(300, 260, -1):
        assert session.run(None, {x: normal(length)})[0] == sum(range(1000 * length))
        used.append(heap_bytes())
    assert used[-1] - used[0] < 2 << 20


@pytest.mark.parametrize(
    "last_position",
    [
        lambda g, positions, past: g.Gather(g.Add(positions, past), -1),
        lambda g, positions, past: g.ReduceMax(g.Unsqueeze(g.Mul(2, positions), [0]), keepdims=0),
        lambda g, positions, past: g.ReduceMax(g.Sub(past, positions), keepdims=0),
    ],
)
def test_a_shape_from_a_range_is_compiled_once(count_compiles, last_position):
    g = Graph()
    x, past = g.input(normal(1)), g.input(normal(1))
    last = last_position(g, g.Range(0, g.Size(x), 1), g.Size(past))
    feeds = [{x: normal(length), past: normal(200 - length)} for length in range(70, 90)]
    assert_agree_on(g.model(g.Range(0, g.Add(last, 1), 1)), feeds)
    assert count_compiles() == 1


def test_a_softmax_that_is_scaled_by_a_length_is_compiled_once(count_compiles):
    g = Graph()
    x = g.input(normal(1, 8))
    y = g.MatMul(g.Softmax(g.Div(x, g.Cast(g.Size(x), to=TensorProto.FLOAT))), normal(8, 9))
    assert_agree_on(g.model(y), [{x: normal(length, 8)} for length in range(10, 20)])
    assert count_compiles() == 1


def test_long_values_that_decide_a_shape_do_not_grow_memory():
    g = Graph()
    x = g.input(normal(1))
    positions = g.Abs(g.Range(0, g.Mul(g.Size(x), 1000), 1))
    session = ours(
        g.model(g.Mul(g.Expand(g.Size(x), g.Add(g.ReduceMax(positions), 1)), positions)), threads=1
    )
    used = []
    for length in range(300, 260, -1):
        assert_array_equal(session.run(None, {x: normal(length)})[0], np.arange(1000 * length) * length)
        used.append(heap_bytes())
    assert max(used) - used[0] < 20 << 20
