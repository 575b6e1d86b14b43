"""Models on devices. lazy has one kernel, a contiguous clip, and runs its streams as late as it may."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graphs import Graph, assert_agree, block, calls, checked, left, normal, ours, theirs

DEVICES = ["lazy", "cuda", "opencl"]


@pytest.fixture
def install_device(install_device, monkeypatch):
    """A rule names the devices, so that they get even the lightest calls. test_placement.py is without that."""

    def install(*names, **options):
        install_device(*names, **options)
        monkeypatch.setenv("TENON_PREFER", "*.f32=" + ",".join(names))

    return install


def test_values_stay_on_a_device_between_its_nodes(install_device):
    install_device("lazy")
    g = Graph()
    twice = g.Clip(g.Reshape(g.Clip(g.input(normal(6, 4)), -1.0, 1.0), [3, 8]), -0.5, 2.0)
    session = checked(
        g, g.Clip(g.Exp(twice), 0.0, 2.0), g.Neg(twice), backend="lazy,cpu_simd", optimise=False
    )
    assert calls(session, "lazy") == {"upload": 2, "clip": 3, "download": 2}
    assert calls(session, "cpu_simd") == {"exp": 1, "neg": 1}


def test_the_variable_is_a_list_too(install_device, monkeypatch):
    install_device("lazy")
    monkeypatch.setenv("TENON_BACKEND", "lazy")
    g = Graph()
    session = checked(g, g.Exp(g.Clip(g.Transpose(g.input(normal(6, 4))), -1.0, 1.0)))
    assert calls(session, "lazy")["clip"] == 1
    assert left(session) == {"Exp": "no backend has exp for f32"}


def test_weights_are_uploaded_before_any_run_and_once(install_device):
    install_device("lazy")
    g = Graph()
    megabytes = np.ones((150 << 18,), np.float32)  # The device has room for three.
    x = g.input(normal(1))
    y = g.Gather(g.Clip(megabytes, g.ReduceMax(x, keepdims=0)), [0])
    model = g.model(y)
    session = ours(model, "lazy,cpu_simd", optimise=False)
    for length in range(1, 5):
        assert session.run(None, {x: np.full(length, length, np.float32)})[0] == [length]
    assert calls(session, "lazy") == {"upload": 4, "clip": 4, "download": 4}


@pytest.mark.parametrize("device", DEVICES)
def test_views_joins_and_outputs(install_device, device):
    install_device(device)
    g = Graph()
    x = g.input(normal(4, 6))
    y = g.Clip(g.Add(x, normal(6)), -1.0, 1.0)
    turned = g.Transpose(y)
    joined = g.Concat(y, x, normal(4, 30), g.Slice(y, [0], [0], [1]), axis=1)
    parts = g.Split(g.Clip(joined, 0.0), [40, 2], axis=1, outputs=2)
    outputs = y, turned, g.Identity(y), g.Slice(y, [1], [3]), *parts, g.Expand(y, [2, 4, 6]), g.Shape(turned)
    session = checked(g, *outputs, backend=f"{device},cpu_simd", optimise=False)
    assert calls(session, device)
    again = {x: normal(4, 6) * 2}
    assert_agree(session.run(None, again), theirs(g.model(*outputs)).run(None, again))


def test_two_devices_meet_on_the_host(install_device):
    install_device("lazy", "cuda")
    g = Graph()
    y = g.Exp(g.Clip(g.Exp(g.input(normal(5, 3))), 0.5, 2.0))
    session = checked(g, y, backend="lazy,cuda")
    assert calls(session, "lazy") == {"upload": 1, "clip": 1, "download": 1}
    assert calls(session, "cuda") == {"upload": 2, "exp": 2, "download": 2}


@pytest.mark.parametrize("device", ["cuda", "opencl"])
def test_a_transformer_on_many_threads_and_shapes(install_device, device):
    install_device(device)
    g = Graph()
    x = g.input(normal(2, 7, 32))
    model = g.model(block(g, x))
    session, reference = ours(model, f"{device},cpu_simd"), theirs(model)

    def agrees(length):
        inputs = {x: normal(2, length % 9 + 1, 32, seed=length)}
        assert_agree(session.run(None, inputs), reference.run(None, inputs))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(agrees, range(30)))
    assert set(calls(session, "cpu_simd")) == ({"copy"} if device == "opencl" else set())


def test_a_call_that_the_device_refuses_needs_the_host_or_the_fallback(install_device, monkeypatch):
    install_device("opencl")
    g = Graph()
    outputs = g.LayerNormalization(g.input(normal(3, 8)), normal(8), outputs=3)
    with pytest.raises(Exception, match=r"TENON_FALLBACK=host.*opencl: it gives no output but y"):
        checked(g, *outputs, backend="opencl")
    assert calls(checked(g, *outputs, backend="opencl,cpu_simd")) == {"layer_normalization": 1}
    monkeypatch.setenv("TENON_FALLBACK", "host")
    assert calls(checked(g, *outputs, backend="opencl"), "cpu_simd") == {"layer_normalization": 1}


@pytest.mark.parametrize("refused", ["constant", "variable"])
def test_a_kernel_may_need_a_constant_or_refuse_one(install_device, refused):
    install_device("lazy", refuse=refused)
    g = Graph()
    low = g.ReduceMin(g.input(normal(3)), keepdims=0)
    y = g.Clip(g.Transpose(normal(20, 10)), low)
    session = checked(g, y, backend="lazy,cpu_simd", optimise=False)
    assert "clip" in calls(session, "cpu_simd" if refused == "constant" else "lazy")


def test_the_fallback_is_not_taken_for_a_copy_kernel(install_device, monkeypatch):
    install_device("lazy")
    monkeypatch.setenv("TENON_FALLBACK", "host")
    g = Graph()
    part = g.Clip(g.input(normal(50, 4)), 0.0)
    session = checked(g, g.Clip(g.Concat(part, part, axis=1), 0.5), backend="lazy,cpu_simd")
    assert calls(session, "lazy") == {"upload": 2, "clip": 2, "download": 2}


def test_a_slice_of_a_weight_is_not_uploaded_in_each_run(install_device):
    install_device("lazy")
    g = Graph()
    rows = g.Slice(normal(64, 8), [2], g.Shape(g.input(normal(9))), [0])
    session = checked(g, g.Clip(rows, 0.0), backend="lazy,cpu_simd", optimise=False)
    assert calls(session, "lazy") == {"clip": 1, "download": 1}
    assert calls(session, "cpu_simd") == {}


def test_a_small_view_moves_without_its_buffer(install_device):
    install_device("lazy")
    g = Graph()
    x = g.input(np.zeros((600, 1 << 18), np.float32))  # More than the device has.
    g.feeds[x][-2] = normal(1 << 18)
    checked(g, g.Clip(g.Slice(x, [-2], [-1], [0]), 0.0), backend="lazy,cpu_simd")


@pytest.mark.parametrize("devices", [["cuda"], ["opencl"], ["lazy", "cuda"]])
def test_small_views_of_any_layout_move_both_ways(install_device, devices):
    install_device(*devices)
    g = Graph()
    x = g.input(normal(600, 512))
    outputs = []
    for whole in x, g.Clip(g.Add(x, x), -1.0):
        backwards = g.Slice(whole, [40, 500], [30, 7], [0, 1], [-3, -2])
        empty = g.Slice(whole, [5], [5], [0])
        outputs += [
            g.Mul(backwards, backwards),
            g.Exp(backwards),
            g.Clip(backwards, 0.0),
            g.Add(empty, empty),
        ]
    checked(g, *outputs, backend=",".join([*devices, "cpu_simd"]))
