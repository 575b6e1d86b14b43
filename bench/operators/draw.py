"""Drawing shapes at random, and writing them in the words of a call list."""

import math
import random
from collections.abc import Callable
from typing import Any

FLOATS = ("f32", "f32", "f32", "f64", "f16", "bf16")
INTEGERS = ("i8", "u8", "i32", "i64")
NUMBERS = (*FLOATS, *INTEGERS)
COMPLEXES = ("c64", "c128")
SHORT = (2, 3, 4, 5, 7, 8, 12, 16)
LONG = (32, 49, 64, 100, 128, 224, 256, 384, 500, 768, 1000, 1024, 3072, 4096, 10000, 50257)

# Values stay small and positive, so that every library divides, sums and converts them alike.
WHOLE, FRACTIONS = "1:100", "0.0625:1.0625"

# Without VNNI the peers saturate on larger 8-bit weights, and their answers could not be compared.
SMALL_BYTES = "-64:63"

Shape = tuple[int, ...]


def _commas(items: Any) -> str:
    return ",".join(map(str, items))


def _strides(shape: Shape, view: str) -> list[int]:
    axes = list(range(len(shape)))
    outermost_first = {
        "transposed": axes[::-1],
        "swapped": axes[:-2] + axes[-2:][::-1],
        "channels_last": axes[:1] + axes[2:] + axes[1:2],
    }.get(view, axes)

    # A stepped view has every other element, and a sliced one has a gap after each row.
    strides, stride = [0] * len(shape), 2 if view == "stepped" else 1
    for axis in reversed(outermost_first):
        strides[axis] = stride
        stride *= shape[axis] + (10 if view == "sliced" and axis == axes[-1] else 0)
    return strides


def layout(dtype: str, shape: Shape, view: str = "") -> str:
    return f"{dtype}[{_commas(shape)}]" + (f":[{_commas(_strides(shape, view))}]" if view else "")


def tensor(dtype: str, shape: Shape, view: str = "", bounds: str = "") -> str:
    if dtype == "bool":
        return layout(dtype, shape, view)
    usual = WHOLE if dtype in INTEGERS else FRACTIONS
    return f"{layout(dtype, shape, view)}@{bounds or usual}"


def words(*operands: str, **attrs: Any) -> str:
    """What follows the operator's name in a line."""
    values = {name: _commas(value) if isinstance(value, list) else value for name, value in attrs.items()}
    return " ".join([*operands, *(f"{name}={value}" for name, value in values.items())])


class Draw(random.Random):
    def shape(self, min_rank: int = 1) -> Shape:
        """Short and long axes, one of which takes up the rest of 2^16 to 2^22 elements."""
        count = 2 ** self.uniform(16, 22)
        while True:
            lengths = [self.choice(self.choice((SHORT, LONG))) for _ in range(self.randint(min_rank, 4) - 1)]
            if math.prod(lengths) <= count / 2:
                place = self.choice((0, self.randint(0, len(lengths))))
                lengths.insert(place, int(count / math.prod(lengths)))
                return tuple(lengths)

    def tensor(self, dtype: str, shape: Shape, bounds: str = "") -> str:
        """About one in three is a view."""
        views = ("transposed", "swapped", "sliced", "stepped") if len(shape) > 1 else ("stepped",)
        view = self.choice(views) if math.prod(shape) > 1 and self.random() < 0.35 else ""
        return tensor(dtype, shape, view, bounds)

    def broadcast(self, shape: Shape) -> Shape:
        """A shape that broadcasts to `shape`."""
        if self.random() < 0.4:
            return shape
        kept = [length if self.random() < 0.5 else 1 for length in shape]
        while kept and kept[0] == 1:
            kept.pop(0)
        return tuple(kept)

    def broadcast_pair(self) -> tuple[Shape, Shape]:
        """Usually the first is the result's shape. At times each supplies the axes that the other lacks."""
        first = self.shape()
        second = self.broadcast(first)
        if self.random() < 0.15 and len(second) == len(first):
            first = tuple(whole if other == 1 else 1 for whole, other in zip(first, second, strict=True))
        return first, second

    def axis(self, shape: Shape) -> int:
        return self.choice((-1, self.randrange(len(shape))))

    def reduced(self, dtype: str) -> tuple[Shape, list[int], str]:
        """A shape, some of its axes, and a tensor whose long sums stay within its dtype's range."""
        shape = self.shape()
        axes = sorted(self.sample(range(len(shape)), self.choice((1, self.randint(1, len(shape))))))
        return shape, axes, self.tensor(dtype, shape, f"0:{2**-8}" if dtype == "f16" else "")


# For each operator: what draws the words of a call in a dtype, the dtypes, and the operator's share of the calls.
Makers = dict[str, tuple[Callable[[Draw, str], str], tuple[str, ...], int]]


def unary(draw: Draw, dtype: str) -> str:
    return draw.tensor(dtype, draw.shape())


def binary(draw: Draw, dtype: str) -> str:
    return words(*(draw.tensor(dtype, shape) for shape in draw.broadcast_pair()))


def reduction(draw: Draw, dtype: str) -> str:
    _, axes, x = draw.reduced(dtype)
    return words(x, axes=axes)
