"""Networks in 8 bits, in QDQ, QOperator and dynamically quantised form, beside ONNX Runtime's own kernels.

Most scales are powers of 2, so that both sides are exact until they round, and must give the same codes.
"""

import numpy as np
import pytest
from graphs import (
    MICROSOFT,
    Graph,
    assert_agree_on,
    calls,
    checked,
    checked_alone,
    left,
    normal,
    ours,
    result_of,
    theirs,
)
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto

U8, I8 = np.uint8, np.int8
either_sign = pytest.mark.parametrize("dtype", [U8, I8])


def zero_point(dtype, offset=3):
    return dtype(offset + (120 if dtype == U8 else 0))


def codes(dtype, *shape, seed=0):
    """Near the zero point, since ONNX Runtime's sums of products may saturate on AVX2."""
    return (np.clip(normal(*shape, seed=seed) * 12, -30, 30) + zero_point(dtype)).astype(dtype)


def every_code(dtype):
    return np.arange(256).astype(dtype).reshape(2, 2, 8, 8)


def scales(*shape):
    return np.asarray(2.0 ** -(4 + np.arange(np.prod(shape, dtype=int)) % 3), np.float32).reshape(shape)


def operand(g, values, scale=0.125, offset=3):
    """An input with its scale and zero point."""
    return g.input(values), scale, zero_point(values.dtype.type, offset)


def real(g, *arguments):
    return g.DequantizeLinear(*operand(g, *arguments))


def quantized(g, x, dtype=U8, scale=0.25):
    return g.QuantizeLinear(x, scale, zero_point(dtype, -7))


def operators(session):
    return set(calls(session)) - {"copy", "fill"}


# ---- Convolutions ----

WINDOWS = {
    "padded": ((6, 4, 3, 3), {"pads": [1, 0, 2, 1]}),
    "grouped": ((70, 2, 2, 3), {"group": 2, "strides": [2, 1], "auto_pad": "SAME_LOWER"}),
    "depthwise": ((4, 1, 5, 5), {"group": 4, "dilations": [2, 1], "pads": [3] * 4}),
    "one axis": ((7, 4, 3), {"pads": [1, 1]}),
}
each_window = pytest.mark.parametrize("w_shape, window", WINDOWS.values(), ids=WINDOWS)


def image_for(w_shape, dtype, batch=2, length=7):
    return codes(dtype, batch, 4, *[length] * len(w_shape[2:]))


@each_window
@pytest.mark.parametrize("dtype, w_dtype", [(U8, U8), (U8, I8), (I8, I8)])
@pytest.mark.parametrize("per_filter", [False, True])
def test_qlinear_conv(w_shape, window, dtype, w_dtype, per_filter):
    g, each = Graph(), w_shape[:per_filter]
    w = codes(w_dtype, *w_shape), scales(*each), np.full(each, zero_point(w_dtype))
    bias = [(normal(w_shape[0]) * 300).astype(np.int32)] * per_filter
    y = g.QLinearConv(*operand(g, image_for(w_shape, dtype)), *w, 0.25, zero_point(dtype), *bias, **window)
    session = checked_alone(g, y)
    assert operators(session) == {"conv_integer"}
    assert_agree_on(session, g, [y], [image_for(w_shape, dtype, 3, 9)], [image_for(w_shape, dtype, 1, 4)])


def test_qlinear_conv_with_a_zero_point_for_each_filter():
    g = Graph()
    x = g.input(np.full((1, 1, 2, 2), 130, U8)), 0.5, U8(128)
    w = np.full((2, 1, 2, 2), 100, U8), np.float32([0.25, 0.25]), U8([5, 90])
    assert_array_equal(result_of(g, g.QLinearConv(*x, *w, 1.0, U8(128))).ravel(), [223, 138])


def test_qlinear_conv_with_scales_that_change():
    g = Graph()
    x, w = codes(U8, 1, 4, 5, 5), codes(I8, 3, 4, 2, 2)
    inputs = [x, scales(1), U8([120]), w, scales(3), I8([0] * 3), scales(1) * 4, U8([99])]
    y = g.QLinearConv(*map(g.input, inputs))
    halved = [each / 2 if each.dtype == np.float32 else each for each in inputs]
    assert_agree_on(checked_alone(g, y), g, [y], halved)


def qdq_conv(g, w_shape=(6, 4, 3, 3), dtype=U8, w_dtype=I8, **window):
    filters = w_shape[0]
    zero_points = zero_point(w_dtype) + (np.arange(filters) % 5).astype(w_dtype)
    w = g.DequantizeLinear(codes(w_dtype, *w_shape), scales(filters), zero_points, axis=0)
    bias = g.DequantizeLinear((normal(filters) * 300).astype(np.int32), scales(filters) / 8, axis=0)
    return g.Conv(real(g, image_for(w_shape, dtype)), w, bias, **window)


@each_window
@pytest.mark.parametrize("dtype, w_dtype, y_dtype", [(U8, I8, U8), (I8, U8, U8), (U8, U8, I8), (I8, I8, I8)])
def test_a_qdq_conv_is_one_call(w_shape, window, dtype, w_dtype, y_dtype):
    g = Graph()
    y = quantized(g, qdq_conv(g, w_shape, dtype, w_dtype, **window), y_dtype)
    session = checked_alone(g, y)
    assert operators(session) == {"conv_integer"}
    assert_agree_on(session, g, [y], [image_for(w_shape, dtype, 0)])


@pytest.mark.parametrize(
    "after, more",
    [
        (lambda g, y: g.QuantizeLinear(g.Relu(y), 0.25), set()),
        (lambda g, y: quantized(g, g.Relu(y)), {"clip"}),
        (lambda g, y: quantized(g, g.Clip(y, -1.1, 6.0), I8), {"clip"}),
        (lambda g, y: quantized(g, g.Clip(y, 2.0, 1.0)), {"clip"}),
        (lambda g, y: quantized(g, g.MaxPool(y, kernel_shape=[2, 2])), {"max_pool"}),
        (lambda g, y: quantized(g, g.Add(y, g.input(np.round(normal(2, 6, 5, 5))))), {"quantize_linear"}),
        (lambda g, y: g.QuantizeLinear(y, scales(6) * 8, np.full(6, 9, I8)), {"quantize_linear"}),
        (lambda g, y: g.Add(g.Cast(quantized(g, y), to=1), y), {"quantize_linear", "cast", "add"}),
    ],
)
def test_what_follows_a_qdq_conv(after, more):
    g = Graph()
    assert operators(checked_alone(g, after(g, qdq_conv(g)))) == {"conv_integer", *more}


@pytest.mark.parametrize("device", ["lazy", "cuda"])
def test_a_qdq_network_on_a_device(install_device, device):
    install_device(device)
    g = Graph()
    y = g.DequantizeLinear(quantized(g, g.Relu(qdq_conv(g))), 0.25, zero_point(U8, -7))
    y = quantized(g, g.Concat(g.Abs(y), g.Add(y, real(g, codes(I8, 6, 1, 1))), axis=1))
    assert left(checked_alone(g, y, backend=f"{device},cpu_simd")) == {}


@each_window
@pytest.mark.parametrize("per_filter", [False, True])
def test_a_dynamically_quantised_conv(w_shape, window, per_filter):
    g, channel_shape = Graph(), (w_shape[0], *[1] * len(w_shape[2:]))
    x, x_scale, x_zero_point = g.DynamicQuantizeLinear(
        g.input(image_for(w_shape, I8) / np.float32(9)), outputs=3
    )
    sums = g.ConvInteger(x, codes(U8, *w_shape), x_zero_point, zero_point(U8), **window)
    y = g.Mul(g.Cast(sums, to=TensorProto.FLOAT), g.Mul(x_scale, scales(*channel_shape * per_filter)))
    session = checked_alone(g, g.Relu(g.Add(y, normal(*channel_shape))))
    assert operators(session) == {"dynamic_quantize_linear", "mul", "conv_integer"}
    assert calls(session)["mul"] == 1


@pytest.mark.parametrize("channels, scale_shape", [(4, (3,)), (4, (2, 1, 1, 1)), (34000, ())])
def test_integer_sums_stay_if_they_may_wrap_or_their_scale_is_of_another_axis(channels, scale_shape):
    g = Graph()
    sums = g.ConvInteger(
        g.input(np.full((2, channels, 1, 3), 255, U8)), np.full((3, channels, 1, 1), 255, U8)
    )
    assert "cast" in calls(checked_alone(g, g.Mul(g.Cast(sums, to=TensorProto.FLOAT), scales(*scale_shape))))


# ---- Between QuantizeLinear and DequantizeLinear ----

FUNCTIONS = {
    "another scale": lambda g, x: x,
    "leaky": lambda g, x: g.LeakyRelu(x, alpha=0.25),
    "clip": lambda g, x: g.Clip(x, -1.0, 6.0),
    "gate": lambda g, x: g.Mul(x, g.Clip(g.Add(x, np.float32([[[[3]]]])), 0.0, 6.0)),
    "prelu": lambda g, x: g.PRelu(x, np.float32([0.5])),
    "two steps": lambda g, x: g.Neg(g.DequantizeLinear(quantized(g, g.Abs(x), I8), 0.5, I8(1))),
}


@pytest.mark.parametrize("dtype, y_dtype", [(U8, U8), (I8, U8), (I8, I8)])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_of_one_tensor_is_a_table(function, dtype, y_dtype):
    g = Graph()
    y = quantized(g, FUNCTIONS[function](g, real(g, every_code(dtype))), y_dtype)
    assert calls(checked_alone(g, y)) == {"look_up": 1}


def test_a_table_with_scales_of_rank_1_and_an_axis():
    g = Graph()
    x = g.DequantizeLinear(g.input(every_code(U8)), scales(1), U8([9]), axis=3)
    y = g.QuantizeLinear(g.Reshape(g.Abs(x), [-1, 2, 2]), scales(1), I8([-9]), axis=2)
    assert operators(checked_alone(g, y)) == {"look_up"}


@pytest.mark.parametrize("role", ["zero point", "scale", "bound"])
def test_a_parameter_is_no_index_of_a_table(role):
    g = Graph()
    code = g.input(np.array(3, U8))
    y = {
        "zero point": lambda: g.DequantizeLinear(U8(40), 0.5, code),
        "scale": lambda: g.DequantizeLinear(U8(40), g.DequantizeLinear(code, 0.5)),
        "bound": lambda: g.Clip(1.0, g.DequantizeLinear(code, 0.5)),
    }[role]()
    assert "look_up" not in calls(checked_alone(g, quantized(g, y)))


MOVES = {
    "none": (lambda g, x: x, set()),
    "views": (lambda g, x: g.Flatten(g.Transpose(g.Slice(x, [7], [0], [3], [-2]))), set()),
    "concat": (lambda g, x: g.Concat(x, x, axis=1), set()),
    "pad": (lambda g, x: g.Pad(x, [0, 0, 1, 2, 0, 1, 0, -1]), {"pad"}),
    "pad with 0": (lambda g, x: g.Pad(x, [1, 2], 0.0, [-1]), {"pad"}),
    "reflect": (lambda g, x: g.Pad(x, [1, 2], "", [2], mode="reflect"), {"pad"}),
    "pad with 1": (lambda g, x: g.Pad(x, [1, 2], 1.0, [-1]), {"dequantize_linear", "pad", "quantize_linear"}),
    "max pool": (lambda g, x: g.MaxPool(x, kernel_shape=[3, 3], pads=[1] * 4), {"max_pool"}),
    "nearest": (lambda g, x: g.Resize(x, "", np.float32([1, 1, 2, 3])), {"resize"}),
    "linear": (
        lambda g, x: g.Resize(x, "", np.float32([1, 1, 2, 2]), mode="linear"),
        {"dequantize_linear", "resize", "quantize_linear"},
    ),
}


@either_sign
@pytest.mark.parametrize("move, expected", MOVES.values(), ids=MOVES)
def test_codes_move_as_they_are(move, expected, dtype):
    g = Graph()
    y = quantized(g, move(g, real(g, every_code(dtype), 0.25, -7)), dtype)
    assert operators(checked_alone(g, y)) == expected


@pytest.mark.parametrize("value, is_in_8_bits", [(0.0, True), (2.0, False)])
def test_a_pad_whose_value_is_an_attribute(value, is_in_8_bits):
    g = Graph(opset=10)
    y = quantized(g, g.Pad(real(g, codes(U8, 3, 4)), pads=[1, 0, 0, 2], value=value))
    assert ("quantize_linear" not in calls(checked_alone(g, y))) == is_in_8_bits


def test_only_the_real_part_of_a_concat_is_quantised():
    g = Graph()
    parts = (
        real(g, codes(I8, 2, 3)),
        g.input(normal(2, 5)),
        real(g, codes(U8, 2, 0)),
        real(g, codes(U8, 2, 4), 0.25, -7),
    )
    assert operators(checked_alone(g, quantized(g, g.Concat(*parts, axis=1)))) == {
        "look_up",
        "quantize_linear",
    }


@pytest.mark.parametrize("dtypes", [(U8, U8, U8), (I8, U8, I8), (U8, I8, I8)])
@pytest.mark.parametrize("op", ["Add", "Mul"])
def test_sums_and_products_of_two_tensors(op, dtypes):
    g = Graph()
    y = getattr(g, op)(real(g, every_code(dtypes[0])), real(g, codes(dtypes[1], 2, 1, 8), 0.0625))
    assert calls(checked_alone(g, quantized(g, y, dtypes[2]))) == {f"qlinear_{op.lower()}": 1}


# ---- ONNX Runtime's operators from 8 bits to 8 bits ----


def assert_within_one_code(g, y, expected_operators):
    """ONNX Runtime's kernels round in their own ways."""
    session = ours(g.model(y), alone=True, optimise=False)
    (result,), (wanted,) = session.run(None, g.feeds), theirs(g.model(y)).run(None, g.feeds)
    assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
    assert_allclose(result.astype(int), wanted.astype(int), rtol=0, atol=1)
    assert operators(session) == expected_operators


def in_f32(name):
    return {"dequantize_linear", name, "quantize_linear"}


POOL = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 1, 1]}


@either_sign
@pytest.mark.parametrize(
    "op, scale, attributes, expected",
    [
        ("Sigmoid", 1 / 256, {}, {"look_up"}),
        ("LeakyRelu", 0.07, {"alpha": 0.3}, {"look_up"}),
        ("LeakyRelu", 0.07, {}, {"look_up"}),
        ("Softmax", 1 / 256, {"opset": 13, "axis": 2}, in_f32("softmax")),
        ("Softmax", 1 / 256, {"opset": 13}, in_f32("softmax")),
        ("Softmax", 1 / 256, {"opset": 11, "axis": 2}, in_f32("softmax")),
        ("GlobalAveragePool", 0.11, {}, in_f32("reduce_mean")),
        ("AveragePool", 0.11, POOL, in_f32("average_pool")),
        ("AveragePool", 0.11, {**POOL, "count_include_pad": 1}, in_f32("average_pool")),
        ("AveragePool", 0.11, {**POOL, "ceil_mode": 1}, in_f32("average_pool")),
        (
            "AveragePool",
            0.11,
            {"kernel_shape": [3, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"},
            in_f32("average_pool"),
        ),
    ],
)
def test_qlinear_operators_of_one_tensor(op, scale, attributes, expected, dtype):
    g = Graph()
    operands = *operand(g, every_code(dtype), 0.1), scale, zero_point(dtype, -100)
    assert_within_one_code(g, getattr(g, "QLinear" + op)(*operands, domain=MICROSOFT, **attributes), expected)


@either_sign
@pytest.mark.parametrize("op", ["Add", "Mul"])
def test_qlinear_add_and_mul(op, dtype):
    g, zero = Graph(), zero_point(dtype)
    a, b = g.input(every_code(dtype)), g.input(codes(dtype, 8, 1))
    y = getattr(g, "QLinear" + op)(a, 0.1, zero, b, 0.02, zero, 0.3, zero, domain=MICROSOFT)
    assert_within_one_code(g, y, {f"qlinear_{op.lower()}"})


@either_sign
def test_qlinear_concat_and_where(dtype):
    g, result = Graph(), (0.125, zero_point(dtype))
    a, b = operand(g, codes(dtype, 2, 5)), operand(g, codes(dtype, 2, 5, seed=1), 0.5, -4)
    assert_within_one_code(g, g.QLinearConcat(*result, *a, *b, axis=-1, domain=MICROSOFT), {"look_up"})
    g.nodes.clear()
    y = g.QLinearWhere(normal(2, 5) > 0, *a, *b, *result, domain=MICROSOFT)
    assert_within_one_code(g, y, in_f32("where"))


@pytest.mark.parametrize(
    "attributes, reason",
    [
        ({"channels_last": 1}, "its channels are last"),
        (
            {"ceil_mode": 1, "count_include_pad": 1},
            "ONNX Runtime counts the part of a window that is past the pads",
        ),
    ],
)
def test_a_quantised_pool_that_is_left(attributes, reason):
    g = Graph()
    operands = *operand(g, every_code(U8)), 0.125, U8(0)
    y = g.QLinearAveragePool(*operands, kernel_shape=[3, 3], strides=[2, 2], domain=MICROSOFT, **attributes)
    assert left(checked(g, y)) == {"QLinearAveragePool": reason}


@pytest.mark.parametrize("place", [1, 6])
def test_several_scales_for_a_whole_tensor_are_an_error(place):
    g = Graph()
    operands = [*operand(g, codes(U8, 2, 2, 2)), *operand(g, codes(U8, 2, 2, 2)), 0.5, U8(0)]
    operands[place] = scales(2)
    with pytest.raises(Exception, match="must have one element"):
        result_of(g, g.QLinearConv(*operands))


# ---- Products ----


@pytest.mark.parametrize("dtype, b_dtype", [(U8, U8), (U8, I8), (I8, I8)])
@pytest.mark.parametrize(
    "a_shape, b_shape, each",
    [((2, 3, 9), (9, 8), (8,)), ((9,), (9, 8), ()), ((3, 9), (9,), ()), ((2, 3, 9), (2, 9, 8), ())],
)
def test_qlinear_matmul(a_shape, b_shape, each, dtype, b_dtype):
    g = Graph()
    b = codes(b_dtype, *b_shape), scales(*each), np.full(each, zero_point(b_dtype))
    y = g.QLinearMatMul(*operand(g, codes(dtype, *a_shape)), *b, 0.25, zero_point(dtype))
    assert ("linear_integer" in calls(checked_alone(g, y))) == (len(b_shape) == 2)


@pytest.mark.parametrize("quantizes", [False, True])
@pytest.mark.parametrize(
    "transposes, c_shape, alpha", [((0, 0), (8,), 1.0), ((0, 1), (5, 1), 0.5), ((1, 1), None, 2.0)]
)
def test_qgemm(transposes, c_shape, alpha, quantizes):
    g, (a, b) = Graph(), (codes(U8, 5, 9), codes(I8, 9, 8))
    a, b = (each.T.copy() if flag else each for each, flag in zip((a, b), transposes, strict=True))
    c = (normal(*c_shape) * 300).astype(np.int32) if c_shape else ""
    operands = *operand(g, a), b, scales(8), np.arange(8, dtype=I8), c, *[0.25, U8(99)] * quantizes
    y = g.QGemm(*operands, alpha=alpha, transA=transposes[0], transB=transposes[1], domain=MICROSOFT)
    assert ("matmul" if transposes[0] else "linear_integer") in calls(checked_alone(g, y))


@either_sign
@pytest.mark.parametrize("each", [(), (8,)])
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_products_with_a_real_result(is_dynamic, each, dtype):
    g, b = Graph(), codes(dtype, 9, 8)
    zero_points, bias = (np.full(each, zero_point(dtype)), normal(8)) if each else ("", "")
    if is_dynamic:
        y = g.DynamicQuantizeMatMul(
            g.input(normal(2, 3, 9)), b, scales(*each), zero_points, bias, domain=MICROSOFT
        )
    else:
        a, a_scale, a_zero_point = operand(g, codes(U8, 2, 3, 9))
        y = g.MatMulIntegerToFloat(
            a, b, a_scale, scales(*each), a_zero_point, zero_points, bias, domain=MICROSOFT
        )
    session = checked_alone(g, y)
    assert operators(session) - {"dynamic_quantize_linear"} == {"linear_integer"}
    assert_agree_on(session, g, [y], [g.feeds["x0"][:1, :2]], [g.feeds["x0"][:, :0]])
