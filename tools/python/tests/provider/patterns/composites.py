"""Composite operators."""

import math

import numpy as np
from random_graphs import pattern, replaced

LOWEST = float(np.finfo(np.float32).min)
ROOT_2, SLOPE = 2**0.5, (2 / np.pi) ** 0.5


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
