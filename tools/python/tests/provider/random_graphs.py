"""Random ONNX graphs that hold the patterns of the graph passes, and near misses of those. patterns/ has them.

A graph grows from its output. `tensor(shape)` returns a value of that shape: a leaf, a view, an earlier value or a
pattern, whose operands come from `tensor` again. So nothing has to infer a shape. Values stay near 1 in magnitude, and
a discontinuous function reads only leaves, so that a difference in rounding stays small.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from graphs import Graph


@dataclass(frozen=True)
class Pattern:
    pass_name: str
    build: Callable  # (graph, shape, miss) -> a value of that shape
    ranks: tuple[int, ...]
    misses: tuple[str, ...]


@dataclass(eq=False)
class Instance:
    """One use of a pattern. Its pass has fired if it changes whether the node `witness` calls `operator`."""

    pattern: Pattern
    miss: str | None
    must_not_fire: bool
    witness: str = ""
    operator: str = ""
    chosen: set[str] = field(default_factory=set)  # Of the spellings.
    offered: set[str] = field(default_factory=set)

    @property
    def call(self):
        return self.witness, self.operator


PATTERNS = {}


def pattern(pass_name, ranks, misses=()):
    def register(build):
        PATTERNS[build.__name__] = Pattern(pass_name, build, tuple(ranks), tuple(misses))
        return build

    return register


def replaced(shape, axis, length):
    lengths = list(shape)
    lengths[axis] = length
    return tuple(lengths)


class RandomGraph(Graph):
    """One pattern, or its near miss, in random surroundings. `shortest` is the shortest length of an axis."""

    def __init__(self, seed, root, miss=None, shortest=2):
        super().__init__(opset=23)
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(self.random.getrandbits(64))
        self.shortest = shortest
        self.depth = 0
        self.earlier = {}  # By shape.
        self.instances, self.open_instances = [], []

        shape = tuple(self.length() for _ in range(self.pick(*root.ranks)))
        if shortest == 0:
            shape = replaced(shape, 0, 0)
        result = self.instantiate(root, shape, miss)
        self.outputs = [self.consume(result, shape)]

        # An intermediate value that is also an output must survive any fusion.
        if self.chance(0.3):
            self.outputs.append(self.random.choice(self.nodes).output[0])
        self.outputs = list(dict.fromkeys(self.outputs))

    # ---- Choices ----

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def length(self):
        return 1 if self.shortest < 2 and self.chance(0.4) else self.pick(2, 3, 3, 4, 5, 9)

    def spelling(self, *names):
        """A choice that must not keep the pass from firing."""
        name = self.pick(*names)
        self.open_instances[-1].offered.update(names)
        self.open_instances[-1].chosen.add(name)
        return name

    def witness(self, value, operator):
        instance = self.open_instances[-1]
        instance.witness, instance.operator = value.partition(":")[0], operator
        return value

    def either_order(self, op, a, b):
        return op(a, b) if self.chance(0.5) else op(b, a)

    def broadcastable(self, shape):
        """A shape that broadcasts to this one."""
        kept = shape[self.random.randint(0, len(shape)) :]
        return tuple(1 if self.chance(0.3) else length for length in kept)

    # ---- Values ----

    def normal(self, shape, scale=1.0):
        return np.asarray(self.numbers.standard_normal(shape) * scale, np.float32)

    def leaf(self, shape):
        return self.input(self.normal(shape))

    def parameter(self, array):
        """Mostly an initializer, which is folded if it is small and a weight otherwise."""
        return self.operand(array) if self.chance(0.75) else self.input(array)

    def reshape(self, x, shape):
        return self.Reshape(x, np.array(shape, np.int64), allowzero=1)

    def transposed(self, make, shape):
        """A value of this shape that is a transpose of make(another shape)."""
        order = self.random.sample(range(len(shape)), len(shape))
        return self.Transpose(make(tuple(shape[order.index(axis)] for axis in range(len(shape)))), perm=order)

    def view(self, make, shape):
        """A value of this shape that only rearranges values from `make`."""
        kind = self.pick("transpose", "transpose", "reshape", "slice", "expand", "concat")
        if not shape or 0 in shape:
            return self.reshape(make(shape), shape)
        axis = self.random.randrange(len(shape))

        if kind == "transpose":
            return self.transposed(make, shape)
        if kind == "reshape":
            merged = (math.prod(shape[:axis]), *shape[axis:]) if axis else (math.prod(shape),)
            return self.reshape(make(self.pick(merged, shape[::-1])), shape)
        if kind == "slice":
            start, step = self.pick((1, 1), (0, 2), (-1, -1), (-2, -2))
            whole = make(replaced(shape, axis, shape[axis] * abs(step) + 1))
            return self.Slice(whole, [start], [start + step * shape[axis]], [axis], [step])
        if kind == "expand":
            return self.Expand(make(self.broadcastable(shape)), list(shape))

        if shape[axis] < 2:
            return make(shape)
        first = self.random.randint(1, shape[axis] - 1)
        parts = [make(replaced(shape, axis, length)) for length in (first, shape[axis] - first)]
        if self.shortest < 2:
            parts.insert(self.pick(0, 1, 2), self.leaf(replaced(shape, axis, 0)))
        return self.Concat(*parts, axis=axis)

    def plain(self, shape):
        """An input or a view of inputs: exact, and no part of any pattern."""
        return self.view(self.leaf, shape) if self.chance(0.4) else self.leaf(shape)

    def tensor(self, shape):
        shape = tuple(shape)
        if shape in self.earlier and self.chance(0.4):
            return self.random.choice(self.earlier[shape])
        self.depth += 1
        value = self.new_tensor(shape)
        self.depth -= 1
        self.earlier.setdefault(shape, []).append(value)
        return value

    def new_tensor(self, shape):
        patterns = [each for each in PATTERNS.values() if len(shape) in each.ranks]
        if self.depth > 2 or not patterns or 0 in shape[1:]:
            return self.plain(shape)

        kind = self.pick("leaf", "leaf", "constant", "view", "view", "arithmetic", "pattern", "pattern")
        if kind == "constant":
            return self.operand(self.normal(shape))
        if kind == "view":
            return self.view(self.tensor, shape)
        if kind == "arithmetic":
            op = self.pick(self.Add, self.Sub, self.Max)
            return self.either_order(op, self.tensor(shape), self.tensor(self.broadcastable(shape)))
        if kind == "pattern":
            chosen = self.pick(*patterns)
            miss = self.pick(*chosen.misses) if chosen.misses and self.chance(0.2) else None
            return self.instantiate(chosen, shape, miss)
        return self.leaf(shape)

    def instantiate(self, chosen, shape, miss):
        # An axis of length 1 turns some near misses into true matches.
        must_not_fire = bool(miss) and self.shortest > 1 and 1 not in shape
        self.instances.append(Instance(chosen, miss, must_not_fire))
        self.open_instances.append(self.instances[-1])
        value = chosen.build(self, shape, miss)
        self.open_instances.pop()
        return value

    def consume(self, x, shape):
        """Follows x by something, since a value that is an output gets other treatment."""
        kind = self.pick("nothing", "flatten", "transpose", "reverse", "tanh", "concat")
        if kind == "flatten":
            return self.Neg(self.reshape(x, [math.prod(shape)]))
        if kind == "transpose":
            return self.Transpose(x)
        if kind == "reverse":
            return self.Slice(x, [-1], [-(2**31)], [-1], [-1])
        if kind == "tanh":
            return self.Tanh(x)
        if kind == "concat":
            return self.Neg(self.Concat(x, self.tensor(shape), axis=self.random.randrange(len(shape))))
        return x
