"""What the provider leaves, so that a model is never much slower than ONNX Runtime alone makes it."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from graphs import Graph, assert_agree, calls, checked, left, normal, options, ours, partitions, theirs

import tenon.onnxruntime

GROUP_IS_LEFT = "another node of its quantised group is left"
ZERO = np.uint8(128)


def eight_bit_float_weight(g, rows=64, columns=16):
    codes = normal(rows, columns).astype(ml_dtypes.float8_e4m3fn)
    return g.DequantizeLinear(codes, np.abs(normal(columns)), axis=1)


def eight_bit_weight(g):
    return g.DequantizeLinear((normal(16, 16) * 20).astype(np.int8), 0.125, np.int8(0))


def quantised(g, x):
    return g.DequantizeLinear(g.QuantizeLinear(x, 0.125, ZERO), 0.125, ZERO)


def excluding(model, types, **settings):
    made = options(**settings)
    made.add_session_config_entry("ep.tenonexecutionprovider.exclude_ops", types)
    return tenon.onnxruntime.session(model, made)


def test_a_product_is_left_with_its_8_bit_float_weight():
    g = Graph(opset=21)
    session = checked(g, g.Neg(g.MatMul(g.input(normal(3, 64)), eight_bit_float_weight(g))), optimise=False)
    assert left(session)["MatMul"] == GROUP_IS_LEFT
    assert calls(session) == {"neg": 1}


def test_a_product_is_left_with_such_a_weight_that_is_rearranged():
    g = Graph(opset=21)
    weight = g.Transpose(g.Reshape(eight_bit_float_weight(g), [32, 32]))
    session = checked(g, g.Neg(g.MatMul(g.input(normal(3, 32)), weight)), optimise=False)
    assert set(left(session)) == {"DequantizeLinear", "Reshape", "Transpose", "MatMul"}
    assert calls(session) == {"neg": 1}


def test_an_operator_that_is_left_takes_its_scaling_along():
    g = Graph()
    middle = g.Softsign(quantised(g, g.input(normal(3, 16))))
    session = checked(g, quantised(g, middle), optimise=False)
    assert left(session)["QuantizeLinear"] == left(session)["DequantizeLinear"] == GROUP_IS_LEFT
    assert calls(session) == {"quantize_linear": 1, "dequantize_linear": 1}


def test_a_weight_is_dequantised_in_the_partition_of_its_product():
    g = Graph()
    x = quantised(g, g.Softsign(g.Neg(g.input(normal(3, 16)))))
    session = checked(g, g.MatMul(x, eight_bit_weight(g)), optimise=False)
    assert partitions(session) == 2
    assert calls(session) == {"neg": 1, "quantize_linear": 1, "linear_integer": 1}


def alternating(g, island, count):
    x = g.input(normal(3, 4))
    for _ in range(count):
        x = g.Softsign(island(x))
    return x


@pytest.mark.parametrize("count, kept", [(100, 100), (101, 0), (2000, 0)])
def test_tiny_islands_are_left_only_when_there_are_many(count, kept):
    g = Graph()
    session = checked(g, alternating(g, g.Neg, count))
    assert partitions(session) == kept
    assert kept or left(session)["Neg"] == f"it would be in a tiny partition, one of {count}"


@pytest.mark.parametrize("count, kept", [(150, 150), (1001, 0)])
def test_islands_with_a_product_are_left_only_among_a_thousand(count, kept):
    g = Graph()
    assert partitions(checked(g, alternating(g, lambda x: g.MatMul(x, normal(4, 4)), count))) == kept


def test_islands_with_a_product_or_many_nodes_stay():
    g = Graph()
    x = g.Softsign(g.MatMul(alternating(g, g.Neg, 150), normal(4, 4)))
    for _ in range(8):
        x = g.Sin(x)
    session = checked(g, x)
    assert partitions(session) == 2
    assert calls(session) == {"matmul": 1, "sin": 8}


@pytest.mark.parametrize("op, dtype", [("Exp", "BFLOAT16"), ("Erf", "DOUBLE"), ("Relu", "INT64")])
def test_an_island_that_onnx_runtime_may_not_run_stays(op, dtype):
    g = Graph()
    x = g.Cast(alternating(g, g.Neg, 101), to=getattr(onnx.TensorProto, dtype))
    session = ours(g.model(g.Cast(getattr(g, op)(x), to=onnx.TensorProto.FLOAT)))
    session.run(None, g.feeds)
    assert calls(session)[op.lower()] == 1


def test_a_product_that_onnx_runtime_cannot_run_stays():
    g, bf16 = Graph(opset=21), onnx.TensorProto.BFLOAT16
    product = g.MatMul(g.Cast(g.input(normal(3, 64)), to=bf16), g.Cast(eight_bit_float_weight(g), to=bf16))
    session = ours(g.model(g.Cast(product, to=onnx.TensorProto.FLOAT)), optimise=False)
    session.run(None, g.feeds)
    assert set(left(session)) == {"DequantizeLinear"}


def test_islands_stay_when_nothing_may_be_left():
    g = Graph()
    length = g.input(np.array([2]))
    for _ in range(101):
        length = g.Cast(g.ReduceSum(g.Expand(np.ones(1, np.float32), length)), to=onnx.TensorProto.INT64)
    assert partitions(checked(g, length, alone=True)) > 100


@pytest.mark.parametrize("types", ["Exp,Sin", " Sin , Exp,", "Exp Sin Exp"])
def test_excluded_types_are_left(types):
    g = Graph()
    model = g.model(g.Sin(g.Neg(g.Exp(g.input(normal(5))))))
    session = excluding(model, types)
    assert_agree(session.run(None, g.feeds), theirs(model).run(None, g.feeds))
    assert left(session) == dict.fromkeys(["Exp", "Sin"], "the option exclude_ops names it")
    assert calls(session) == {"neg": 1}


def test_an_excluded_product_takes_its_weight_along():
    g = Graph()
    model = g.model(g.MatMul(g.input(normal(3, 16)), eight_bit_weight(g)))
    assert left(excluding(model, "MatMul", optimise=False))["DequantizeLinear"] == GROUP_IS_LEFT


def test_a_misspelt_type_is_refused():
    g = Graph()
    with pytest.raises(Exception, match="exclude_ops names 'softmax', which Tenon never claims"):
        excluding(g.model(g.Neg(g.input(normal(3)))), "Neg,softmax")
