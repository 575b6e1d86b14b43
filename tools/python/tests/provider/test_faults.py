"""Failures, threads and memory."""

import ctypes
import itertools
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from graphs import BUILD, Graph, assert_agree, block, calls, checked, left_copy, normal, ours
from numpy.testing import assert_array_equal
from onnx import numpy_helper

import tenon
import tenon.onnxruntime


def assert_survives(session, good, bad, message):
    before = session.run(None, good)
    for _ in range(2):
        with pytest.raises(Exception, match=message):
            session.run(None, good | bad)
    runs = sum(calls(session).values())
    assert_agree(session.run(None, good), before, 0)
    assert sum(calls(session).values()) > runs


def test_a_bad_index():
    g = Graph()
    session = checked(g, g.Gather(normal(30, 8), g.input(np.array([1, 2])), name="embedding"))
    assert_survives(session, g.feeds, {"x0": np.array([1, 30])}, "Gather node 'embedding'.* 30")


@pytest.mark.parametrize("name", ["é" * 600, "x" + "é" * 600, "€" * 999])
def test_a_long_name_leaves_the_message_readable(name):
    g = Graph()
    session = checked(g, g.Gather(normal(30, 8), g.input(np.array([1, 2])), name=name))
    assert_survives(session, g.feeds, {"x0": np.array([1, 30])}, f"Gather node '{name[:50]}.* 30")


@pytest.mark.parametrize("count", [1, 100])
def test_an_integer_division_by_zero(count):
    g = Graph()
    session = checked(g, g.Div(g.input(np.arange(count)), g.input(np.full(count, 3)), name="ratio"))
    assert_survives(session, g.feeds, {"x1": np.arange(count)}, "'ratio'.*division by zero")


def test_a_failed_kernel(install_acme):
    install_acme(rows=13)
    g = Graph()
    session = checked(g, g.MatMul(g.input(normal(3, 20)), normal(20, 12), name="layer"))
    assert_survives(session, g.feeds, {"x0": normal(13, 20)}, "'layer'.*on fire.*acme")


@pytest.mark.parametrize(
    "shape, message",
    [
        ([1 << 22, 1 << 22, 3], "out of memory"),
        ([1 << 40, 1 << 40, 3], "too large"),
        ([-2, 2, 3], "negative"),
        ([2, 2, 4], r"cannot broadcast \[3\] to \[2, 2, 4\]"),
        ([1] * 16 + [3], "more than 16 axes"),
    ],
)
def test_a_bad_shape(shape, message):
    g = Graph()
    session = checked(g, g.ReduceSum(g.Exp(g.Expand(g.input(normal(3)), g.input(np.array([2, 2, 3]))))))
    assert_survives(session, g.feeds, {"x1": np.array(shape)}, message)


def test_operands_that_do_not_fit():
    g = Graph()
    session = checked(g, g.MatMul(g.input(normal(2, 3, 20)), normal(20, 12), name="layer"))
    assert_survives(session, g.feeds, {"x0": normal(2, 4, 10)}, r"'layer'.*\[2, 4, 10\].*\[20, 12\]")


@pytest.fixture
def transformer():
    g = Graph()
    return g.model(block(g, g.input(normal(1, 1, 32))))


def test_many_threads_share_a_session(transformer):
    """There are more shapes than the cache holds, so programs are dropped while others run them."""
    inputs = [{"x0": normal(1 + index % 2, 1 + index % 50, 32)} for index in range(400)]
    alone, shared = ours(transformer), ours(transformer)
    with ThreadPoolExecutor(8) as pool:
        for feeds, result in zip(
            inputs, pool.map(lambda feeds: shared.run(None, feeds), inputs), strict=True
        ):
            assert_array_equal(result[0], alone.run(None, feeds)[0])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("is_tiny", [False, True])
def test_a_fork_while_another_thread_meets_new_shapes(transformer, is_tiny):
    g, feeds = Graph(), {"x0": normal(3, 7, 32)}
    model = g.model(g.Add(g.input(feeds["x0"]), 1.0)) if is_tiny else transformer
    session, stop = ours(model, threads=1), threading.Event()
    expected = ours(model).run(None, feeds)[0]

    def meet_new_shapes():
        for length in itertools.cycle(range(1, 100)):
            if stop.is_set():
                return
            session.run(None, {"x0": np.ones((1, length, 32), np.float32)})

    with ThreadPoolExecutor(1) as pool:
        pool.submit(meet_new_shapes)
        statuses = []
        for _ in range(30):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(not np.array_equal(session.run(None, feeds)[0], expected))
            statuses.append(os.waitpid(child, 0)[1])
            if any(statuses):
                break
        stop.set()
    assert statuses == [0] * 30


class HeapUse(ctypes.Structure):
    _fields_ = [(f"field{index}", ctypes.c_size_t) for index in range(10)]


def heap_bytes():
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = HeapUse
    use = mallinfo()
    return use.field4 + use.field7  # hblkhd and uordblks


def test_ten_thousand_runs_over_changing_shapes_do_not_grow_memory(transformer):
    session = ours(transformer, threads=1)
    x = normal(5 * 50 * 32)

    def run(batch, length):
        session.run(None, {"x0": x[: batch * length * 32].reshape(batch, length, 32)})

    def fill_cache():
        for length in range(1, 51):
            run(5, length)
        return heap_bytes()

    before = fill_cache()
    for batch, length in np.random.default_rng(0).integers(1, [6, 51], (10000, 2)):
        run(batch, length)
    assert fill_cache() - before < 1 << 18


def test_views_of_a_weight_that_follow_the_length_do_not_grow_memory():
    g = Graph()
    x, table = g.input(normal(1, 200)), g.operand(normal(400, 200))
    length = g.Shape(x, end=1)
    outputs = [
        g.MatMul(x, g.Transpose(g.Slice(table, [0], length))),
        g.Neg(g.Reshape(g.Slice(table, [0], length, [1]), [-1])),
        g.MatMul(g.Unsqueeze(x, [1]), g.Expand(g.Transpose(table), g.Concat(length, [1, 1], axis=0))),
    ]
    session = checked(g, *outputs)
    used = []
    for lengths in [200, *range(1, 40)], [*range(40, 200), *range(1, 40)]:
        for rows in lengths:
            session.run(None, {x: normal(rows, 200)})
        used.append(heap_bytes())
    assert used[1] - used[0] < 1 << 20


def test_from_c_with_each_allocation_failing_in_turn(tmp_path):
    g = Graph()
    x = g.input(normal(2, 7, 32))
    ones = g.ConstantOfShape(g.Shape(x), value=numpy_helper.from_array(normal(1)))
    (tmp_path / "model.onnx").write_bytes(g.model(g.Add(left_copy(g, block(g, x)), ones, name="result")))
    runtime = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))
    # Python itself leaks, so under the sanitizer only this program looks for leaks.
    environment = os.environ | {"LD_PRELOAD": "", "LSAN_OPTIONS": "detect_leaks=1"}
    command = [
        BUILD / "tests/provider_host",
        runtime,
        BUILD / "tests/failing_provider.so",
        tmp_path / "model.onnx",
    ]
    subprocess.run(command, env=environment, check=True)


def test_an_old_runtime_is_named(monkeypatch):
    monkeypatch.setattr(onnxruntime, "__version__", "1.24.1")
    with pytest.raises(tenon.Error, match=r"needs onnxruntime 1\.25 or later, and this is 1\.24\.1"):
        tenon.onnxruntime.session(b"")
