"""Products, and their epilogues."""

import math

import ml_dtypes
import numpy as np
from onnx import TensorProto
from random_graphs import PATTERNS, pattern, replaced

from .composites import ROOT_2


def codes(g, shape, dtype):
    """8-bit values and their zero point. They have 6 bits, since ONNX Runtime's sums may saturate on AVX2."""
    zero_point = g.pick(30, 33) if dtype == np.uint8 else g.pick(0, 2)
    return np.asarray(g.numbers.integers(-30, 30, shape) + zero_point, dtype), np.array(zero_point, dtype)


def small_scales(g, shape):
    return np.asarray(g.numbers.uniform(0.02, 0.05, shape), np.float32)


@pattern("integer_scales", [2, 3], ["a scale for each row", "a scale for each element", "a batch of weights"])
def integer_scales(g, shape, miss):
    *_, rows, columns = shape
    k = g.length()
    x, x_zero_point = codes(g, (*shape[:-1], k), np.uint8)
    w_batch = (1,) if miss == "a batch of weights" else ()
    w, w_zero_point = codes(g, (*w_batch, k, columns), g.pick(np.int8, np.uint8))
    zero_points = [x_zero_point, w_zero_point]
    if g.spelling("zero points", "no zero points") == "no zero points":
        zero_points, x = [], x // 4
    product = g.witness(g.MatMulInteger(g.input(x), g.parameter(w), *zero_points), "matmul_integer")

    scales_shape = () if g.spelling("one scale", "a scale for each column") == "one scale" else (columns,)
    scales_shape = {"a scale for each row": (rows, 1), "a scale for each element": shape}.get(
        miss, scales_shape
    )
    if g.spelling("a product of scales", "a merged scale") == "a product of scales":
        scale = g.either_order(g.Mul, g.input(small_scales(g, ())), small_scales(g, scales_shape))
    else:
        scale = g.parameter(np.asarray(small_scales(g, scales_shape) / 30))
    return g.reshape(g.either_order(g.Mul, g.Cast(product, to=TensorProto.FLOAT), scale), shape)


@pattern("qdq_matmul", [2, 3], ["scales of w along k", "scales of x along k", "32-bit weights"])
def qdq_matmul(g, shape, miss):
    def dequantized(add, values, zero_point, axis):
        lengths = () if axis is None else (values.shape[axis],)
        zero_points = np.full(lengths, zero_point, zero_point.dtype)
        return g.DequantizeLinear(add(values), small_scales(g, lengths), zero_points, axis=axis or 0)

    k, columns = g.length(), shape[-1]
    form = g.spelling("one scale", "column scales", "one scale, transposed", "column scales, transposed")
    is_transposed = "transposed" in form
    k_axis = 1 if is_transposed else 0
    x, x_zero_point = codes(g, (*shape[:-1], k), g.pick(np.int8, np.uint8))
    w, w_zero_point = codes(g, (columns, k) if is_transposed else (k, columns), g.pick(np.int8, np.uint8))
    if miss == "32-bit weights":
        w, w_zero_point = w.astype(np.int32), np.array(0, np.int32)

    w_axis = None if "one scale" in form else 1 - k_axis
    left = dequantized(g.input, x, x_zero_point, -1 if miss == "scales of x along k" else None)
    right = dequantized(g.parameter, w, w_zero_point, k_axis if miss == "scales of w along k" else w_axis)
    g.witness(left, "dequantize_linear")
    return g.MatMul(left, g.Transpose(right) if is_transposed else right)


def exactly_dequantized(g, shape, add=None, axis=None):
    """The scales are powers of 2, so that sums and products of such values are exact, and round alike."""
    values, zero_point = codes(g, shape, g.pick(np.int8, np.uint8))
    lengths = () if axis is None else (shape[axis],)
    scales = np.asarray(2.0 ** g.numbers.integers(-6, -4, lengths), np.float32)
    zero_points = np.full(lengths, zero_point, zero_point.dtype)
    return g.DequantizeLinear((add or g.input)(values), scales, zero_points, axis=axis or 0)


@pattern("qdq_conv", [3, 4], ["scales of w along its channels", "scales of x along its channels"])
def qdq_conv(g, shape, miss):
    batch, filters, *image = shape
    channels, taps = g.length(), g.pick(1, 3)
    w_axis = None if g.spelling("one scale", "filter scales") == "one scale" else 0
    x = exactly_dequantized(g, (batch, channels, *image), axis=1 if "of x" in (miss or "") else None)
    w_shape = (filters, channels, *[taps] * len(image))
    w = exactly_dequantized(g, w_shape, g.parameter, 1 if "of w" in (miss or "") else w_axis)
    return g.witness(g.Conv(x, w, pads=[taps // 2] * 2 * len(image)), "conv")


@pattern("requantization", [1, 2, 3], ["a difference", "a negative scale"])
def requantization(g, shape, miss):
    def operand(lengths):
        return exactly_dequantized(g, lengths)

    form = g.spelling("a table", "a sum", "a product", "a clipped sum", "a view")
    if miss == "a difference":
        y = g.Sub(operand(shape), operand(shape))
    elif form == "a table":
        y = g.Abs(g.Add(operand(shape), 0.25))
    elif form == "a view":
        y = g.view(operand, shape)
    else:
        y = g.either_order(
            g.Mul if form == "a product" else g.Add, operand(shape), operand(g.broadcastable(shape))
        )
    if form == "a clipped sum":
        y = g.Clip(y, -0.3, 0.4)

    scaling = -(2.0**-4) if miss == "a negative scale" else 2.0**-4, g.pick(np.int8(-3), np.uint8(100))
    return g.DequantizeLinear(g.witness(g.QuantizeLinear(y, *scaling), "quantize_linear"), *scaling)


@pattern("blocked_matmul", [2, 3], ["blocks along the columns", "arithmetic on the weights"])
def blocked_matmul(g, shape, miss):
    k, columns, block = g.pick(96, 112), shape[-1], g.pick(16, 32)
    dtype = (
        getattr(ml_dtypes, g.pick("int4", "uint4"))
        if g.spelling("4 bits", "8 bits") == "4 bits"
        else np.uint8
    )
    blocks = (k, -(-columns // block)) if miss == "blocks along the columns" else (-(-k // block), columns)
    operands = [g.numbers.integers(0, 8, (k, columns)).astype(dtype), small_scales(g, blocks)]
    if g.spelling("zero points", "no zero points") == "zero points":
        operands.append(g.numbers.integers(2, 6, blocks).astype(dtype))

    w = g.DequantizeLinear(*operands, axis=int(miss == "blocks along the columns"), block_size=block)
    if miss == "arithmetic on the weights":
        w = g.Neg(w)
    return g.witness(g.MatMul(g.tensor((*shape[:-1], k)), w), "matmul")


def conv(g, shape, weights=None):
    batch, channels, *image = shape
    taps, group = g.pick(1, 3), g.pick(1, 1, channels)
    inputs_per_group = g.length()
    w = g.normal(
        (channels, inputs_per_group, *[taps] * len(image)), (inputs_per_group * taps ** len(image)) ** -0.5
    )
    x = g.tensor((batch, group * inputs_per_group, *image))
    bias = [g.normal((channels,))] if g.chance(0.5) else []
    window = {"kernel_shape": [taps] * len(image), "pads": [taps // 2] * 2 * len(image)}
    return g.Conv(x, (weights or g.parameter)(w), *bias, group=group, **window)


@pattern("channel_scale", [3, 4], ["a scale for each column", "a shift for each column", "a row-major image"])
def channel_scale(g, shape, miss):
    each_channel = (shape[1], *[1] * len(shape[2:]))
    x = g.leaf(shape) if miss == "a row-major image" else conv(g, shape)
    if g.spelling("of a conv", "of its activation") == "of its activation":
        x = g.Tanh(x)
    scale = g.parameter(g.normal(shape[-1:] if miss == "a scale for each column" else each_channel))
    shift = g.parameter(g.normal(shape[-1:] if miss == "a shift for each column" else each_channel))
    return g.either_order(g.Add, g.witness(g.either_order(g.Mul, x, scale), "mul"), shift)


def linear(g, shape):
    """A product by a matrix, without an epilogue."""
    k = g.length()
    form = g.spelling("MatMul", "a reshaped Gemm", "8-bit")
    if form == "8-bit" and len(shape) in PATTERNS["integer_scales"].ranks:
        return g.instantiate(PATTERNS[g.pick("integer_scales", "qdq_matmul")], shape, None)
    if form == "MatMul":
        return g.MatMul(g.tensor((*shape[:-1], k)), g.parameter(g.normal((k, shape[-1]), k**-0.5)))
    w = g.parameter(g.normal((shape[-1], k), k**-0.5))
    return g.reshape(g.Gemm(g.tensor((math.prod(shape[:-1]), k)), w, transB=1), shape)


@pattern(
    "addend",
    [2, 3, 4],
    [
        "a second residual",
        "a broadcast product",
        "a row along a new axis",
        "a batch of weights",
        "a transpose between",
    ],
)
def linear_addend(g, shape, miss):
    addend_shape = shape
    if miss == "a second residual":
        y = g.Add(linear(g, shape), g.leaf(shape))
    elif miss == "a broadcast product":
        y = linear(g, replaced(shape, -2, 1))
    elif miss == "a row along a new axis":
        # The addend has as many elements as the product has columns, but runs along the result's rows.
        y = g.reshape(linear(g, (math.prod(shape[:-2]) * shape[-1], shape[-2])), (*shape, 1))
        return g.reshape(g.witness(g.Add(y, g.leaf((shape[-2], 1, 1))), "add"), shape)
    elif miss == "a batch of weights":
        y = g.reshape(g.MatMul(g.tensor((*shape[:-1], 2)), g.leaf((1, 2, shape[-1]))), shape)
    elif miss == "a transpose between":
        order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
        y = g.Transpose(linear(g, tuple(shape[axis] for axis in order)), perm=order)
    else:
        y = linear(g, shape)
        if g.spelling("after a bias", "without a bias") == "after a bias":
            y = g.Add(y, g.normal(shape[-1:]))
        if g.spelling("after an activation", "without an activation") == "after an activation":
            y = g.Relu(y)
        shapes = {"a row": shape[-1:], "a residual": shape, "a broadcast residual": g.broadcastable(shape)}
        addend_shape = shapes[g.spelling(*shapes)]
    return g.witness(g.either_order(g.Add, y, (g.leaf if miss else g.tensor)(addend_shape)), "add")


@pattern("addend", [3, 4], ["after an activation", "a second residual", "a reshape between"])
def conv_addend(g, shape, miss):
    if miss == "a reshape between":
        y = g.reshape(conv(g, (shape[0], math.prod(shape[1:]), 1)), shape)
    else:
        y = conv(g, shape)
    if miss == "after an activation":
        y = g.Relu(y)
    if miss == "a second residual":
        y = g.Add(y, g.leaf(shape))
    shapes = {
        "a residual": shape,
        "a row": shape[-1:],
        "one for each channel": (shape[1], *[1] * len(shape[2:])),
    }
    return g.witness(
        g.either_order(g.Add, y, (g.leaf if miss else g.tensor)(shapes[g.spelling(*shapes)])), "add"
    )


def activated(g, x):
    form = g.spelling("Relu", "Gelu", "Gelu with tanh", "Gelu from arithmetic", "SiLU", "HardSwish", "Clip")
    if form == "SiLU":
        return g.either_order(g.Mul, x, g.witness(g.Sigmoid(x), "sigmoid"))
    if form == "HardSwish":
        return g.witness(g.HardSwish(x), "clip")
    if form == "Clip":
        return g.witness(g.Clip(x, *g.pick((0.0, 6.0), (-0.5,), ("", 0.3))), "clip")
    if form == "Relu":
        return g.witness(g.Relu(x), "relu")
    if form == "Gelu from arithmetic":
        return g.Mul(g.Mul(x, g.Add(g.witness(g.Erf(g.Div(x, ROOT_2)), "gelu"), 1.0)), 0.5)
    return g.witness(g.Gelu(x, approximate="tanh" if "tanh" in form else "none"), "gelu")


@pattern("activation", [2, 3, 4], ["after a residual", "a second activation", "a scale between"])
def linear_activation(g, shape, miss):
    y = linear(g, shape)
    if g.spelling("after a bias", "without a bias") == "after a bias":
        y = g.Add(y, g.normal(shape[-1:]))
    if miss == "after a residual":
        y = g.Add(y, g.leaf(shape))
    if miss == "a second activation":
        y = g.Gelu(y)
    if miss == "a scale between":
        y = g.Mul(y, -0.7)
    return activated(g, y)


@pattern("activation", [3, 4], ["a second activation"])
def conv_activation(g, shape, miss):
    y = conv(g, shape)
    if g.spelling("after a residual", "without a residual") == "after a residual":
        y = g.Add(y, g.tensor(shape))
    return activated(g, g.Gelu(y) if miss else y)


@pattern("multiplier", [2, 3], ["no activation", "a broadcast multiplier", "after a residual"])
def multiplier(g, shape, miss):
    k = g.length()
    y = g.MatMul(g.tensor((*shape[:-1], k)), g.normal((k, shape[-1]), k**-0.5))
    if miss != "no activation":
        y = activated(g, y)
    if miss == "after a residual":
        y = g.Add(y, g.leaf(shape))
    return g.witness(
        g.either_order(g.Mul, y, g.leaf(shape[-1:] if miss == "a broadcast multiplier" else shape)), "mul"
    )


@pattern("norm_residual", [2, 3, 4], ["both addends broadcast", "a difference"])
def norm_residual(g, shape, miss):
    if miss == "both addends broadcast":
        shapes = replaced(shape, -1, 1), shape[-1:]
    elif g.spelling("a residual", "a broadcast residual") == "a residual":
        shapes = shape, shape
    else:
        shapes = shape, g.broadcastable(shape)
    op, operator = (g.Sub, "sub") if miss == "a difference" else (g.Add, "add")
    x = g.witness(g.either_order(op, *map(g.tensor, shapes)), operator)

    axis = -1 if g.spelling("one axis", "two axes") == "one axis" or shape[-2] == 0 else -2
    scale, bias = (g.parameter(g.normal(shape[axis:])) for _ in range(2))
    form = g.spelling("with a bias", "without a bias", "from arithmetic", "an RMS norm")
    if form == "an RMS norm":
        return g.RMSNormalization(x, scale, axis=axis, epsilon=0.03)
    if form == "from arithmetic":
        axes = list(range(axis, 0))
        centred = g.Sub(x, g.ReduceMean(x, axes))
        return g.Div(centred, g.Sqrt(g.Add(g.ReduceMean(g.Mul(centred, centred), axes), 0.03)))
    return g.LayerNormalization(x, scale, *[bias] * (form == "with a bias"), axis=axis, epsilon=0.03)


@pattern("weight_cast", [3, 4], ["f64 weights", "a slice of the weights", "arithmetic on the weights"])
def weight_cast(g, shape, miss):
    def widened(array):
        dtype = np.float16 if g.spelling("f16", "bf16") == "f16" else ml_dtypes.bfloat16
        narrow = array.astype(np.float64 if miss == "f64 weights" else dtype)
        # An initializer must be large enough to be a weight, and Python cannot feed bf16.
        if dtype == np.float16 and narrow.size <= 64:
            narrow = g.input(narrow)
        return g.witness(g.Cast(narrow, to=TensorProto.FLOAT), "cast")

    def weights(array):
        if miss == "a slice of the weights":
            return g.Slice(widened(array), [-1], [-(2**31)], [0], [-1])
        if miss == "arithmetic on the weights":
            return g.Neg(widened(array))
        form = g.spelling("as they are", "transposed", "reshaped")
        if form == "transposed":
            return g.Transpose(widened(array.T))
        return g.reshape(widened(array.ravel()), array.shape) if form == "reshaped" else widened(array)

    form = g.spelling("MatMul", "MatMul with a bias", "Conv")
    if form == "Conv":
        return conv(g, shape, weights)
    k = g.pick(g.length(), 40)
    y = g.MatMul(g.tensor((*shape[:-1], k)), weights(g.normal((k, shape[-1]), k**-0.5)))
    return g.Add(y, g.normal(shape[-1:])) if "bias" in form else y


@pattern("precompute", [1, 2, 3], ["a factor that is an input"])
def precompute(g, shape, miss):
    weight = g.Tanh(g.normal((70, *shape[1:])))
    if g.spelling("a call", "a concat") == "a concat":
        weight = g.Concat(weight, g.normal((2, *shape[1:])), axis=0)
    product = g.witness(g.Mul(weight, g.leaf(()) if miss else 0.5), "mul")
    return g.Add(g.tensor(shape), g.ReduceMax(product, [0]))
