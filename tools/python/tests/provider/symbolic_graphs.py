"""Random ONNX graphs whose shapes follow from their inputs' lengths, as those of exported models do.

Only a value's rank is known here. Every size is computed by the graph itself, so most graphs are valid for most
lengths. The lengths are short, so that they often coincide, and often cross the constants in a graph.
"""

import random

import numpy as np
from graphs import Graph
from onnx import TensorProto, numpy_helper

LENGTHS = [0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 9]
MAX_RANK = 4
STEPS = []


def step(build):
    """`build(graph, x, rank)` gives a value and its rank, or None if it does not suit that rank."""
    STEPS.append(build)
    return build


class SymbolicGraph(Graph):
    def __init__(self, seed, steps=5):
        super().__init__(opset=23)
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(self.random.getrandbits(64))

        # An axis of an input is a symbol's name or a number. The input n is a size that the caller gives.
        self.axes = {}
        self.pool = [self.free_input(self.pick(1, 2, 3, 3, 4, 4)) for _ in range(2)]
        self.input(np.array([1]), "n")
        while len(self.pool) < 2 + steps:
            x, rank = self.pick(*self.pool[-2:])
            if added := self.pick(*STEPS)(self, x, rank):
                self.pool.append(added)

        last, other = self.pool[-1][0], self.pick(*self.pool[2:])[0]
        self.outputs = list(dict.fromkeys([self.pick(self.Squeeze, self.Identity, self.Neg)(last), other]))

    def pick(self, *choices):
        return self.random.choice(choices)

    def free_input(self, rank):
        name = self.input(np.zeros([1] * rank, np.float32))
        self.axes[name] = [self.pick("a", "b", "c", "c", 2, 4) for _ in range(rank)]
        return name, rank

    def draw_feeds(self, keeps_shapes):
        if not keeps_shapes:
            self.drawn = {symbol: self.pick(*LENGTHS) for symbol in "abcn"}
        shapes = {name: [self.drawn.get(axis, axis) for axis in axes] for name, axes in self.axes.items()}
        return {name: self.normal(shape) for name, shape in shapes.items()} | {
            "n": np.array([self.drawn["n"]])
        }

    def normal(self, shape):
        return np.asarray(self.numbers.standard_normal(shape), np.float32)

    # ---- Sizes, each an i64 vector of one element ----

    def length(self, x, axis):
        if self.pick(True, False):
            return self.Shape(x, start=axis, end=axis + 1)
        return self.Unsqueeze(self.Gather(self.Shape(x), axis), [0])

    def size(self, depth=0):
        """Small, and never negative."""
        kinds = [
            "length",
            "length",
            "n",
            "number",
            "sum",
            "rest",
            "half",
            "product",
            "min",
            "where",
            "table",
            "float",
            "last",
        ]
        kind = self.pick(*kinds[: 4 if depth > 1 else None])
        if kind == "length":
            x, rank = self.pick(*self.pool[:2])
            return self.length(x, self.random.randrange(rank))
        if kind in ("n", "number"):
            return "n" if kind == "n" else self.operand([self.pick(1, 2, 3)])

        a, b = self.size(depth + 1), self.size(depth + 1)
        if kind == "sum":
            return self.Add(a, b)
        if kind == "rest":
            return self.Sub(self.Add(a, b), self.pick(a, b))
        if kind == "half":
            return self.Cast(self.Div(self.Cast(a, to=TensorProto.INT32), np.int32(2)), to=TensorProto.INT64)
        if kind == "product":
            return self.Div(self.Mul(a, [self.pick(2, 4, 6)]), [self.pick(2, 4)])
        if kind == "min":
            return self.pick(self.Min, self.Max)(a, b)
        if kind == "where":
            return self.Where(self.pick(self.Equal, self.Less)(a, b), [2], a)
        if kind == "table":
            table = self.numbers.integers(0, 5, self.pick(60, 100))
            return self.pick(self.Gather(table, a), self.Slice(table, a, self.Add(a, [1])))
        if kind == "float":
            return self.Cast(self.Mul(self.Cast(a, to=TensorProto.FLOAT), 0.7), to=TensorProto.INT64)
        counted = self.Range(self.Squeeze(b), self.Squeeze(self.Add(self.Add(a, b), [1])), 1)
        return self.Gather(counted, [-1]) if self.pick(True, False) else self.Slice(counted, [-1], [99])

    def lengths(self, x, rank):
        return [self.length(x, axis) for axis in range(rank)]

    def joined(self, sizes):
        return self.Concat(*sizes, axis=0)

    def weights(self, x, rank, columns):
        """A matrix with as many rows as x has columns: a slice of a weight, or of a folded constant."""
        whole = self.normal((self.pick(400, 400, 12), columns)) / 3
        return self.Slice(whole, [0], self.length(x, rank - 1), [0])


@step
def transpose(g, x, rank):
    return g.Transpose(x, perm=g.random.sample(range(rank), rank)), rank


@step
def merge_axes(g, x, rank):
    if rank < 2:
        return None
    sizes, axis = g.lengths(x, rank), g.random.randrange(rank - 1)
    merged = g.pick([-1], g.Mul(sizes[axis], sizes[axis + 1]), g.Mul(sizes[axis + 1], sizes[axis]))
    asked = g.joined([*sizes[:axis], merged, *sizes[axis + 2 :]])
    return g.Reshape(x, asked, allowzero=int(merged != [-1])), rank - 1


@step
def reshape_to_another_order(g, x, rank):
    return g.Reshape(x, g.joined(g.random.sample(g.lengths(x, rank), rank)), allowzero=1), rank


@step
def take_slice(g, x, rank):
    axis, stride = g.random.randrange(rank), g.pick(1, 1, 2, -1, -2)
    start = g.pick([0], [1], [-1], g.size(), g.Neg(g.size()))
    end = g.pick([2**63 - 1], [-99], [-1], g.size(), g.Add(start, [stride]), g.Add(start, g.size()))
    return g.Slice(x, start, end, [axis], [stride]), rank


@step
def concat(g, x, rank):
    axis = g.random.randrange(rank)
    part = g.Slice(g.Neg(x), [0], g.size(), [axis])
    return g.Concat(*g.random.sample([x, part], 2), axis=axis), rank


@step
def split(g, x, rank):
    axis = g.random.randrange(rank)
    whole = g.length(x, axis)
    first = g.Min(whole, g.size())
    if g.pick(True, False):
        return g.pick(*g.Split(x, axis=axis, num_outputs=2, outputs=2)), rank
    return g.pick(*g.Split(x, g.joined([first, g.Sub(whole, first)]), axis=axis, outputs=2)), rank


@step
def repeat(g, x, rank):
    if rank == MAX_RANK:
        return g.Tile(x, g.joined([[1] * (rank - 1), g.Min(g.size(), [2])])), rank

    # As PyTorch exports expand, with -1 for a length that stays.
    asked = g.joined([g.size(), *(g.pick([-1], size) for size in g.lengths(x, rank))])
    ones = g.ConstantOfShape(g.Shape(asked), value=numpy_helper.from_array(np.array([1])))
    return g.Expand(x, g.Where(g.Equal(asked, g.Neg(ones)), ones, asked)), rank + 1


@step
def broadcast(g, x, rank):
    other, other_rank = g.pick(*g.pool)
    if g.pick(True, False, False, False):
        return g.Add(x, other), max(rank, other_rank)  # Valid only at some lengths.
    part = g.Slice(x, [0], [1], [g.random.randrange(rank)])
    return g.pick(g.Sub, g.Max)(*g.random.sample([x, g.Tanh(part)], 2)), rank


@step
def reduce(g, x, rank):
    keeps = int(rank == 1 or g.pick(True, False))
    return g.Tanh(g.ReduceSum(x, [g.random.randrange(rank)], keepdims=keeps)), rank - 1 + keeps


@step
def add_positions(g, x, rank):
    start = g.Squeeze(g.size())
    bounds = [start, g.Add(start, g.Squeeze(g.length(x, rank - 1))), g.operand(1)]
    if g.pick(True, False):
        return g.Add(x, g.Sin(g.Range(*(g.Cast(bound, to=TensorProto.FLOAT) for bound in bounds)))), rank
    return g.Add(x, g.Gather(g.normal([g.pick(60, 300)]), g.Range(*bounds))), rank


@step
def scale_by_a_size(g, x, rank):
    return g.Div(x, g.Sqrt(g.Cast(g.Add(g.size(), [1]), to=TensorProto.FLOAT))), rank


@step
def fill(g, x, rank):
    return g.Add(x, g.ConstantOfShape(g.Shape(x), value=numpy_helper.from_array(g.normal([1])))), rank


@step
def triangle(g, x, rank):
    return (g.Trilu(x, g.Squeeze(g.Sub(g.size(), [2])), upper=g.pick(0, 1)), rank) if rank > 1 else None


@step
def pad(g, x, rank):
    return g.Pad(x, g.joined([g.Min(g.size(), [2]), [1]]), "", [g.random.randrange(rank)]), rank


@step
def layer(g, x, rank):
    columns = g.pick(3, 4)
    y = g.Add(g.MatMul(x, g.weights(x, rank, columns)), g.normal([columns]))
    y = g.Add(g.MatMul(g.pick(g.Relu, g.Gelu)(y), g.normal([columns, 20]) / 3), g.normal([20]))
    return g.Tanh(g.MatMul(y, g.normal([20, columns]) / 4)), rank


@step
def norm(g, x, rank):
    centred = g.Sub(x, g.ReduceMean(x, [-1]))
    return g.Div(centred, g.Sqrt(g.Add(g.ReduceMean(g.Mul(centred, centred), [-1]), 0.1))), rank


@step
def attention(g, x, rank):
    if rank < 2:
        return None
    keys = g.Concat(x, g.Slice(g.Tanh(x), [0], g.size(), [-2]), axis=-2)
    if rank == 4 and g.pick(True, False):
        return g.Attention(x, keys, keys, is_causal=g.pick(0, 1)), rank

    scores = g.MatMul(x, g.Transpose(keys, perm=[*range(rank - 2), rank - 1, rank - 2]))
    scores = g.Div(scores, g.Sqrt(g.Cast(g.Add(g.length(x, rank - 1), [1]), to=TensorProto.FLOAT)))
    mask = g.Trilu(g.Expand(-9.0, g.Shape(scores, start=-2)), 1)
    return g.MatMul(g.Softmax(g.pick(scores, g.Add(scores, mask))), keys), rank


@step
def window(g, x, rank):
    if rank < 3:
        return None
    spatial, taps = rank - 2, g.pick(3, 5)
    sizes = {
        "kernel_shape": [taps] * spatial,
        "strides": [g.pick(1, 2, 3)] * spatial,
        "pads": [g.pick(0, 1)] * 2 * spatial,
    }
    if g.pick(True, False):
        return g.pick(g.MaxPool, g.AveragePool)(x, **sizes), rank
    y = g.Conv(g.ReduceSum(x, [1]), g.normal([g.pick(2, 9), 1, *[taps] * spatial]) / 6, **sizes)
    return g.Tanh(g.Add(g.Relu(y), y)), rank
