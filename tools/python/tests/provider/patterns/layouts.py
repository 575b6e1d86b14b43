"""Layouts. The pass has fired if it adds or saves a copy, and it has no near misses."""

from random_graphs import pattern

from .composites import attended
from .products import conv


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
