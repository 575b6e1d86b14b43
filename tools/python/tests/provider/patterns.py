"""The patterns of the graph passes, in each spelling and with their near misses, for random_graphs.py."""

import math

import ml_dtypes
import numpy as np
from onnx import TensorProto
from random_graphs import PATTERNS, pattern, replaced

LOWEST = float(np.finfo(np.float32).min)
ROOT_2, SLOPE = 2**0.5, (2 / np.pi) ** 0.5


# ---- Composite operators ----


@pattern("atan2", [1, 2, 3], ["another turn", "the turns swapped", "the tests swapped", "another quotient"])
def atan2(g, shape, miss):
    y, x = g.plain(shape), g.plain(g.broadcastable(shape))
    angle = g.Atan(g.witness(g.Div(g.plain(shape) if miss == "another quotient" else y, x), "div"))

    turn = {"another turn": 3.1, "the turns swapped": -np.pi}.get(miss, np.pi)
    if g.spelling("a - pi", "a + -pi") == "a - pi":
        below = g.Sub(angle, turn)
    else:
        below = g.either_order(g.Add, angle, -turn)
    if miss == "the tests swapped":
        x, y = y, x
    is_above = g.Greater(y, 0.0) if g.spelling("y > 0", "y >= 0") == "y > 0" else g.GreaterOrEqual(y, 0.0)
    return g.Where(g.Less(x, 0.0), g.Where(is_above, g.either_order(g.Add, angle, turn), below), angle)


def gelu_curve(g, x, miss):
    slope = 1.01 if miss == "another slope" else 1.0
    form = g.spelling("erf of a quotient", "erf of a product", "tanh with a power", "tanh, factored")
    if miss == "another cubic" or form == "tanh with a power":
        cubic = g.Mul(g.Pow(x, 3.0), 0.05 if miss == "another cubic" else 0.044715)
        return g.Tanh(g.Mul(g.either_order(g.Add, x, cubic), slope * SLOPE)), "tanh"
    if form == "tanh, factored":
        return g.Tanh(g.Mul(g.Mul(x, slope * SLOPE), g.Add(1.0, g.Mul(g.Mul(x, 0.044715), x)))), "tanh"
    if form == "erf of a quotient":
        return g.Erf(g.Div(x, ROOT_2 / slope)), "erf"
    return g.Erf(g.either_order(g.Mul, x, slope / ROOT_2)), "erf"


@pattern(
    "gelu",
    [1, 2, 3, 4],
    ["another slope", "another cubic", "2 + curve", "a quarter", "no half", "a gate of y"],
)
def gelu(g, shape, miss):
    def halved(value):
        factor = {"a quarter": 0.25, "no half": 1.0}.get(miss, 0.5)
        if g.spelling("times 0.5", "over 2") == "over 2":
            return g.Div(value, 1 / factor)
        return g.either_order(g.Mul, value, factor)

    x = g.tensor(shape)
    curve = g.witness(*gelu_curve(g, g.plain(shape) if miss == "a gate of y" else x, miss))
    gate = g.either_order(g.Add, curve, 2.0 if miss == "2 + curve" else 1.0)
    half = g.spelling("half of x", "half of the gate", "half of the product")
    if half == "half of the product":
        return halved(g.either_order(g.Mul, x, gate))
    return g.either_order(g.Mul, *((halved(x), gate) if half == "half of x" else (x, halved(gate))))


def divided_by_root(g, x, radicand):
    form = g.spelling("a quotient", "Reciprocal", "1 / root", "a power of -0.5")
    if form == "a quotient":
        return g.Div(x, g.Sqrt(radicand))
    if form == "a power of -0.5":
        return g.either_order(g.Mul, x, g.Pow(radicand, -0.5))
    root = g.Sqrt(radicand)
    return g.either_order(g.Mul, x, g.Reciprocal(root) if form == "Reciprocal" else g.Div(1.0, root))


@pattern(
    "norm",
    [2, 3, 4],
    [
        "the first axis",
        "the squares of y",
        "fourth powers",
        "centred along another axis",
        "centred by the mean of y",
        "a scale for each row",
        "a bias after an RMS norm",
    ],
)
def norm(g, shape, miss):
    axes = [-1] if miss or g.spelling("one axis", "two axes") == "one axis" else [-2, -1]
    row = shape[axes[0] :]
    if miss == "the first axis":
        axes = [0]
    x = g.tensor(shape)

    # A wrong centring leaves a true RMS norm, so there the mean of x is what must stay.
    wrong_mean = None
    if miss == "centred along another axis":
        wrong_mean = g.ReduceMean(x, [-2])
    if miss == "centred by the mean of y":
        wrong_mean = g.ReduceMean(g.plain(shape), axes)
    is_centred = wrong_mean or (miss != "a bias after an RMS norm" and g.spelling("layer", "RMS") == "layer")
    if is_centred:
        x = g.Sub(x, wrong_mean or g.ReduceMean(x, axes))

    base = g.plain(shape) if miss == "the squares of y" else x
    if miss == "fourth powers" or g.spelling("x^2", "x * x") == "x^2":
        squares = g.Pow(base, 4.0 if miss == "fourth powers" else 2.0)
    else:
        squares = g.Mul(base, base)
    mean_square = g.ReduceMean(squares, axes)
    g.witness(wrong_mean or mean_square, "reduce_mean")
    y = divided_by_root(g, x, g.either_order(g.Add, mean_square, g.pick(0.03, 0.5)))

    if miss == "a scale for each row":
        return g.witness(g.Mul(y, g.parameter(g.normal((shape[-2], 1)))), "mul")
    if g.spelling("a scale", "no scale") == "a scale":
        y = g.either_order(g.Mul, y, g.parameter(g.normal(g.pick(row, g.broadcastable(row)))))
    if miss == "a bias after an RMS norm":
        return g.witness(g.Add(y, g.parameter(g.normal(row))), "add")
    if g.spelling("a bias", "no bias") == "a bias":
        y = g.either_order(g.Add, y, g.parameter(g.normal(row)))
    return y


@pattern("softmax", [2, 3, 4], ["a sum along another axis", "two axes", "the maximum of y", "the sum of y"])
def softmax(g, shape, miss):
    axis = (
        -1 if g.spelling("the last axis", "an inner axis") == "the last axis" else g.pick(-2, 1 - len(shape))
    )
    other_axis = -2 if axis == -1 else -1
    axes = [axis, other_axis] if miss == "two axes" else [axis]

    x = g.tensor(shape)
    shifted = g.Sub(x, g.ReduceMax(g.plain(shape) if miss == "the maximum of y" else x, axes))
    exponentials = g.Exp(shifted)
    summed = g.Exp(g.plain(shape)) if miss == "the sum of y" else exponentials
    total = g.ReduceSum(summed, [other_axis] if miss == "a sum along another axis" else axes)
    g.witness(total, "reduce_sum")
    if g.spelling("softmax", "log_softmax") == "softmax":
        return g.Div(exponentials, total)
    return g.Sub(shifted, g.Log(total))


@pattern("rotary", [4], ["unequal halves", "no negation", "angles for each head", "the halves in order"])
def rotary(g, shape, miss):
    batch, heads, length, pairs = shape
    x = g.tensor(replaced(shape, -1, 2 * pairs))
    first, second = (g.Slice(x, [start], [start + pairs], [-1]) for start in (0, pairs))
    if miss == "the halves in order":
        first, second = second, first
    turned = g.Concat(g.Abs(second) if miss == "no negation" else g.Neg(second), first, axis=-1)

    items = batch if g.spelling("angles for each item", "shared angles") == "angles for each item" else 1
    half_shape = (items, heads if miss == "angles for each head" else 1, length, pairs)
    half = g.leaf(half_shape)
    angles = g.Concat(half, g.leaf(half_shape) if miss == "unequal halves" else half, axis=-1)
    cosines, sines = g.Cos(angles), g.Sin(angles)
    if g.spelling("scaled tables", "plain tables") == "scaled tables":
        cosines, sines = g.Mul(cosines, 0.7), g.Mul(sines, 0.7)

    with_sines = g.witness(g.either_order(g.Mul, turned, sines), "mul")
    return g.Slice(
        g.either_order(g.Add, g.either_order(g.Mul, x, cosines), with_sines), [0], [2 * pairs], [-1], [2]
    )


def masked_scores(g, scores, shape, is_guarded, miss):
    """Without a guard, every query sees its first key, so that no result is NaN."""
    keep = g.numbers.random((*g.broadcastable(shape[:-1]), shape[-1])) < 0.6
    keep[..., 0] |= not is_guarded
    fill = -np.inf if is_guarded else g.pick(-np.inf, LOWEST, -1e4)

    if miss == "a mild fill":
        return g.Where(g.input(keep), scores, -3.0)
    if miss == "a scale after the mask":
        return g.Mul(g.Add(scores, g.plain(shape[-2:])), 0.5)
    if miss == "where after a bias":
        return g.Where(g.input(keep), g.Add(scores, g.plain(shape[-2:])), fill)

    form = g.spelling("no mask", "an added mask", "where", "where not")
    if form == "an added mask":
        scores = g.either_order(g.Add, scores, g.parameter(np.where(keep, 0, fill).astype(np.float32)))
    if form == "where":
        scores = g.Where(g.parameter(keep), scores, fill)
    if form == "where not":
        scores = g.Where(g.parameter(~keep), fill, scores)
    if g.spelling("a bias", "no bias") == "a bias":
        scores = g.either_order(g.Add, scores, g.plain(g.broadcastable(shape)))
    return scores


@pattern(
    "attention",
    [2, 3, 4, 4, 5],
    [
        "a softmax of columns",
        "a mild fill",
        "a scale after the mask",
        "where after a bias",
        "a guard that gives 1",
    ],
)
def attention(g, shape, miss):
    *batch, queries, value_width = shape
    keys, width = g.length(), g.length()
    scores_shape = (*batch, queries, keys)

    # The products may see another batch than the mask does.
    form = g.spelling("own keys", "shared keys", "a merged batch")
    q_batch = (math.prod(batch),) if form == "a merged batch" else tuple(batch)
    kv_batch = g.broadcastable(q_batch) if form == "shared keys" else q_batch
    scores = g.MatMul(g.tensor((*q_batch, queries, width)), g.tensor((*kv_batch, width, keys)))
    scores = g.reshape(scores, scores_shape)

    scale = g.spelling("no scale", "a factor", "a divisor", "a factor and a divisor")
    if "factor" in scale:
        scores = g.either_order(g.Mul, scores, g.pick(0.3, -0.6))
    if "divisor" in scale:
        scores = g.Div(scores, 1.7)

    is_guarded = miss == "a guard that gives 1" or g.spelling("a guard", "no guard") == "a guard"
    if miss != "a softmax of columns":
        scores = masked_scores(g, scores, scores_shape, is_guarded, miss)
    probs = g.witness(g.Softmax(scores, axis=-2 if miss == "a softmax of columns" else -1), "softmax")
    if is_guarded:
        probs = g.Where(g.IsNaN(probs), 1.0 if miss == "a guard that gives 1" else 0.0, probs)
    probs = g.reshape(probs, (*q_batch, queries, keys))
    return g.reshape(g.MatMul(probs, g.tensor((*kv_batch, keys, value_width))), shape)


def attended(g, q, k, v, is_empty):
    form = g.spelling("Attention", "Attention with a scale", "MatMul and Softmax")
    if form == "MatMul and Softmax" or is_empty:  # ONNX Runtime's Attention refuses an empty batch.
        return g.MatMul(g.Softmax(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2]))), v)
    return g.Attention(q, k, v, is_causal=g.pick(0, 1), **({"scale": 0.6} if "scale" in form else {}))


@pattern("attention_scale", [4], ["a factor of v", "a factor for each column", "a factor under a slice"])
def attention_scale(g, shape, miss):
    def scaled(of):
        factor = g.normal(of[-1:]) if miss == "a factor for each column" else g.pick(0.4, -0.7)
        if miss == "a factor under a slice":
            return g.Slice(
                g.witness(g.Mul(g.tensor(replaced(of, -1, of[-1] + 1)), factor), "mul"), [1], [99], [-1]
            )
        return g.witness(g.either_order(g.Mul, g.tensor(of), factor), "mul")

    batch, heads, queries, value_width = shape
    keys, width = g.length(), g.length()
    shapes = {"q": (batch, heads, queries, width), "k": (batch, heads, keys, width)}
    shapes["v"] = (batch, heads, keys, value_width)
    which = "v" if miss == "a factor of v" else g.spelling("q", "k", "q and k")
    operands = []
    for name, of in shapes.items():
        if name not in which.split():
            operands.append(g.tensor(of))
        elif g.spelling("directly", "under a transpose") == "directly":
            operands.append(scaled(of))
        else:
            operands.append(g.transposed(scaled, of))

    return attended(g, *operands, is_empty=batch == 0)


@pattern("grouped_heads", [4], ["heads in turn", "only the keys repeated"])
def grouped_heads(g, shape, miss):
    batch, kv_heads, queries, value_width = shape
    repeats, keys, width = g.pick(2, 3), g.length(), g.length()

    def repeated(last):
        axis = 1 if miss == "heads in turn" else 2
        lengths = [batch, kv_heads, keys, last]
        once = g.Unsqueeze(g.tensor(lengths), [axis])
        lengths.insert(axis, repeats)
        return g.witness(g.reshape(g.Expand(once, lengths), (batch, kv_heads * repeats, keys, last)), "copy")

    v = repeated(value_width)
    if miss == "only the keys repeated":
        v = g.leaf((batch, kv_heads * repeats, keys, value_width))
    k = repeated(width)
    y = attended(g, g.tensor((batch, kv_heads * repeats, queries, width)), k, v, is_empty=batch == 0)
    return g.Slice(y, [1], [kv_heads * repeats], [1], [repeats])


# ---- Products, and their epilogues ----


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


# ---- Layouts. The pass has fired if it adds or saves a copy, and it has no near misses. ----


@pattern("layout", [3, 4])
def channels_last(g, shape, miss):
    y = g.witness(conv(g, shape), "copy")
    window = {"kernel_shape": [3] * len(shape[2:]), "pads": [1] * 2 * len(shape[2:])}
    form = g.spelling("MaxPool", "AveragePool", "a gate", "Concat")
    if form == "a gate":
        return g.Mul(y, g.Sigmoid(g.GlobalAveragePool(y)))
    if form == "Concat":
        return g.Slice(g.Concat(y, conv(g, shape), axis=1), [1], [1 + shape[1]], [1])
    return getattr(g, form)(y, **window)


@pattern("layout", [2, 3, 4])
def strided_operands(g, shape, miss):
    x = g.view(g.tensor, shape)
    form = g.spelling("unary", "binary", "a reduction", "a product")
    if form == "unary":
        return g.witness(g.Sigmoid(x), "copy")
    if form == "binary":
        return g.witness(g.either_order(g.Sub, x, g.view(g.tensor, g.broadcastable(shape))), "copy")
    if form == "a reduction":
        return g.Sub(x, g.witness(g.ReduceMax(x, [g.pick(1, -1)]), "copy"))
    return g.witness(g.MatMul(x, g.normal((shape[-1], shape[-1]), shape[-1] ** -0.5)), "copy")


@pattern("layout", [3])
def merged_heads(g, shape, miss):
    batch, queries, width = shape
    heads, keys, head_width = g.length(), g.length(), g.length()
    q, k = g.tensor((batch, heads, queries, 2)), g.tensor((batch, heads, keys, 2))
    v = g.tensor((batch, heads, keys, head_width))
    y = attended(g, q, k, v, is_empty=batch == 0)
    order = g.pick([0, 2, 1, 3], [0, 2, 1, 3], [0, 2, 3, 1])
    merged = g.reshape(g.Transpose(y, perm=order), (batch, queries, heads * head_width))
    w = g.normal((heads * head_width, width), (heads * head_width) ** -0.5)
    return g.witness(g.MatMul(merged, w), "copy")


@pattern("concat_in_place", [1, 2, 3, 4])
def concat_in_place(g, shape, miss):
    axis = g.random.randrange(len(shape))
    first = g.Tanh(g.tensor(shape))
    form = g.spelling("two results", "a result of the other")
    second = g.Neg(g.tensor(shape) if form == "two results" else first)
    whole = g.witness(g.Concat(first, second, axis=axis), "copy")
    return g.Slice(g.Neg(whole), [1], [2 * shape[axis]], [axis], [2])
