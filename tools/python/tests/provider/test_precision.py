"""Models in 16 bits: a node rounds once, and on the host an f16 value between two nodes is f32."""

import numpy as np
import pytest
from graphs import Graph, calls, left, left_copy, normal, options, ours, partitions
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto

import tenon.onnxruntime

HALF = np.float16


def half(*values):
    return np.array(values, HALF)


def result(g, output, **settings):
    session = ours(g.model(output), **settings)
    (y,) = session.run(None, g.feeds)
    assert not left(session)
    return y


def gemm(alpha):
    return lambda g: g.Gemm(g.input(half([400])), g.input(half([400])), alpha=alpha)


def instance_norm(g):
    return g.InstanceNormalization(g.input(half([[-1, -1, -1, -1, 4]])), half(40000), half(-30000))


def group_norm(g):
    return g.GroupNormalization(g.input(half([[-1, -1, -1, -1, 4]])), half(40000), half(-30000), num_groups=1)


def batch_norm(g):
    return g.BatchNormalization(g.input(half([1000])), half(100), half(0), half(999), half(1), epsilon=0.0)


NODES = {
    "Gemm by 1/16": (gemm(1 / 16), [[10000]]),
    "Gemm by 1e-8": (gemm(1e-8), [[1.6e-3]]),
    "Gemm with C": (lambda g: g.Gemm(g.input(half([300])), g.input(half([300])), half(-60000)), [[30000]]),
    "Mean": (lambda g: g.Mean(g.input(half(40000)), g.input(half(40000))), [40000]),
    "Sum": (lambda g: g.Sum(*(g.input(half(x)) for x in (40000, 40000, -40000))), [40000]),
    "InstanceNormalization": (instance_norm, [[[-50000] * 4 + [50000]]]),
    "GroupNormalization": (group_norm, [[[-50000] * 4 + [50000]]]),
    "BatchNormalization": (batch_norm, [[100]]),
    "ReduceL2": (lambda g: g.ReduceL2(g.input(half(300, 400))), [500]),
    "HardSigmoid": (lambda g: g.HardSigmoid(g.input(half(40000)), alpha=1e-8, beta=0.0), [4e-4]),
}


@pytest.mark.parametrize("node", NODES)
@pytest.mark.parametrize("backend", [None, "cpu_ref", "cuda"])
def test_a_node_rounds_once(node, backend, install_device):
    if backend == "cuda":
        install_device("cuda")
    g, (build, expected) = Graph(opset=21), NODES[node]
    assert_array_equal(result(g, build(g), backend=backend), np.array(expected, HALF), strict=True)


def test_a_node_rounds_once_in_bf16():
    g = Graph()
    terms = [g.Cast(g.input(np.float32([x])), to=TensorProto.BFLOAT16) for x in (256, 1, 1)]
    assert result(g, g.Cast(g.Sum(*terms), to=TensorProto.FLOAT)) == 258


def test_a_value_between_two_nodes_is_f32():
    g = Graph()
    x = g.input(half(300, 400))
    squares = g.Reshape(g.Concat(g.Mul(x, x), half(0), axis=0), [-1, 1])
    assert_array_equal(result(g, g.Div(x, g.Sqrt(g.ReduceSum(squares)))), half([0.6, 0.8]), strict=True)


def test_a_left_node_on_another_branch_rounds_nothing():
    g = Graph()
    x = g.input(half(300, 400))
    y = g.Div(x, g.Sqrt(g.ReduceSum(g.Where(g.IsInf(g.Abs(x)), half(0), g.Mul(x, x)))))
    assert_array_equal(ours(g.model(y)).run(None, g.feeds)[0], half(0.6, 0.8))


def through_a_left_node(g, x):
    return left_copy(g, g.Mul(x, x))


def from_a_left_node(g, x):
    return g.Concat(g.ReduceProd(g.Expand(x, [2, 2]), [0], keepdims=0), half(0), axis=0)


def across_a_shape_that_depends_on_data(g, x):
    squares = g.Mul(x, x)
    end = g.Add(g.ArgMax(squares), [1])
    return g.Slice(squares, [0], end)


def around_a_left_node(g, x):
    squares = g.Mul(x, x)
    return g.Gather(squares, g.NonZero(g.Greater(squares, half(0))))


DIVIDED = [through_a_left_node, from_a_left_node, across_a_shape_that_depends_on_data, around_a_left_node]


def normalised(g, squares_of):
    x = g.input(half(300, 400))
    return g.model(g.Div(x, g.Sqrt(g.ReduceSum(squares_of(g, x), keepdims=0))))


@pytest.mark.parametrize("squares_of", DIVIDED)
def test_no_value_is_rounded_between_partitions(squares_of):
    g = Graph()
    session = ours(normalised(g, squares_of))
    assert_array_equal(session.run(None, g.feeds)[0], half(0.6, 0.8), strict=True)
    assert "would be rounded to f16" in left(session)["Sqrt"]


@pytest.mark.parametrize("function", ["Mish", "Gelu"])
def test_a_group_stays_whole_when_onnx_runtime_inlines_a_function(function):
    g = Graph()
    x = g.input(half(300, 400))
    squares = g.Reshape(g.Einsum(x, x, equation="i,i->i"), [2, 1])
    session = ours(g.model(g.Sqrt(getattr(g, function)(squares))))
    assert_array_equal(session.run(None, g.feeds)[0], half([300], [400]), strict=True)


def test_a_group_that_inlining_completes_is_reported_as_claimed():
    g = Graph()
    x = g.input(half(300, 400))
    session = ours(g.model(g.Exp(g.ReduceLogSum(g.Mul(x, x), keepdims=0)), x))
    assert not {"Mul", "Exp"} & set(left(session))


def test_attention_stays_beside_a_left_node():
    g = Graph(opset=23)
    q = left_copy(g, g.input(half(300, 400, 500, 300).reshape(1, 1, 2, 2)))
    session = ours(g.model(g.Attention(q, q, q)))
    assert_array_equal(session.run(None, g.feeds)[0][0, 0], half([500, 300], [500, 300]))


def test_atan2_stays_beside_a_left_node():
    g = Graph()
    x = g.input(half(1, 2))
    assert "Atan" not in left(ours(g.model(left_copy(g, g.Atan(g.Div(x, g.Exp(x)))))))


def test_round_f16_keeps_the_nodes():
    g, settings = Graph(), options()
    settings.add_session_config_entry("ep.tenonexecutionprovider.round_f16", "1")
    session = tenon.onnxruntime.session(normalised(g, through_a_left_node), settings)
    assert set(left(session)) == {"Einsum"}


def test_a_device_keeps_its_nodes(install_device):
    install_device("cuda")
    assert set(left(ours(normalised(Graph(), through_a_left_node), backend="cuda,cpu_simd"))) == {"Einsum"}


def test_values_that_are_exact_in_f16_may_cross():
    g = Graph()
    rounded = g.Cast(g.Exp(g.input(normal(2, 3))), to=TensorProto.FLOAT16)
    kept = g.Compress(g.Floor(g.Transpose(rounded)), [True, False, True], axis=0)
    y = g.Exp(g.Cast(g.ArgMax(kept), to=TensorProto.FLOAT16))
    session = ours(g.model(y))
    assert (set(left(session)), partitions(session)) == ({"Compress"}, 2)


def test_an_output_that_is_read_again_is_rounded_only_for_the_caller():
    g = Graph()
    square = g.Mul(*[g.input(half(300))] * 2)
    assert ours(g.model(square, g.Sqrt(square))).run(None, g.feeds) == [np.inf, 300]


def test_a_cast_rounds():
    g = Graph()
    rounded = g.Cast(g.input(np.float32([2049])), to=TensorProto.FLOAT16)
    assert result(g, g.Neg(g.Sub(rounded, half(2048))), optimise=False) == 0


def test_a_lone_node_needs_no_cast():
    g = Graph()
    session = ours(g.model(g.Exp(g.input(normal(99).astype(HALF)))))
    session.run(None, g.feeds)
    assert calls(session) == {"exp": 1}


def test_weights_stay_in_16_bits(tmp_path, monkeypatch):
    monkeypatch.setenv("TENON_RECORD", str(tmp_path / "calls"))
    g = Graph()
    x, filters, w = (normal(*shape).astype(HALF) for shape in [(2, 8, 1, 1), (40, 8, 1, 1), (50, 40)])
    y = result(g, g.Relu(g.Gemm(g.Flatten(g.Conv(g.input(x), filters)), w, transB=1)))
    exact = x[..., 0, 0].astype(float) @ filters[..., 0, 0].T @ w.T
    assert_allclose(y, np.maximum(exact, 0), 2**-11, 1e-4)
    products = [line for line in (tmp_path / "calls").read_text().splitlines() if "const:" in line]
    assert [line.split()[0] for line in products] == ["conv", "linear"]
    assert all(" f32[" in line and "const:f16[" in line for line in products)


@pytest.mark.parametrize("scales", [(), (40,)])
@pytest.mark.parametrize("opset, quotient", [(21, np.float32), (23, HALF)])
def test_quantize_divides_in_the_scales_precision_from_opset_23(opset, quotient, scales):
    g = Graph(opset)
    x, scale = (normal(9, 40, 30) * 3).astype(HALF), (0.04 + normal(*scales) / 200).astype(HALF)
    y = result(g, g.QuantizeLinear(g.input(x), scale, np.full(scales, 3, np.int8)))
    assert_array_equal(y, np.clip(np.rint(x.astype(quotient) / scale[..., None]) + 3, -128, 127))


def test_quantize_in_f16_is_left_if_no_backend_divides(tmp_path, monkeypatch):
    sections = [f"[backend.{name}]\nonly = quantize_linear" for name in ("cpu_ref", "cpu_simd")]
    (tmp_path / "only.ini").write_text("\n".join(sections))
    monkeypatch.setenv("TENON_CONFIG", str(tmp_path / "only.ini"))
    g = Graph(23)
    y = g.QuantizeLinear(g.input(half(1, 2)), HALF(0.5), np.int8(0))
    assert left(ours(g.model(y))) == {"QuantizeLinear": "no backend has div for f16"}
