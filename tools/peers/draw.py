"""Drawing shapes and operands at random, for the ordinary calls."""

import math
import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .rows import Operand

FLOATS = ("f32", "f32", "f32", "f64", "f16", "bf16")
INTEGERS = ("i8", "u8", "i32", "i64")
NUMBERS = (*FLOATS, *INTEGERS)
COMPLEXES = ("c64", "c128")
SHORT = (2, 3, 4, 5, 7, 8, 12, 16)
LONG = (32, 49, 64, 100, 128, 224, 256, 384, 500, 768, 1000, 1024, 3072, 4096, 10000, 50257)

# Integers stay small and positive, so that every library divides and converts them alike.
WHOLE = (1, 100)


class Draw(random.Random):
    def shape(self, least_rank: int = 1, most_count: int = 1 << 22) -> tuple[int, ...]:
        """Short and long axes, one of which takes up the rest of the elements."""
        count = 2 ** self.uniform(16, math.log2(most_count))
        while True:
            lengths = [
                self.choice(self.choice((SHORT, LONG))) for _ in range(self.randint(least_rank, 4) - 1)
            ]
            if math.prod(lengths) <= count / 2:
                lengths.insert(
                    self.choice((0, self.randint(0, len(lengths)))), int(count / math.prod(lengths))
                )
                return tuple(lengths)

    def operand(self, shape: tuple[int, ...], dtype: str) -> Operand:
        views = ("transposed", "swapped", "sliced", "stepped") if len(shape) > 1 else ("stepped",)
        view = self.choice(views) if math.prod(shape) > 1 and self.random() < 0.35 else ""
        return Operand(shape, dtype, view, bounds=WHOLE if dtype in INTEGERS else None)

    def broadcast(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if self.random() < 0.4:
            return shape
        kept = [length if self.random() < 0.5 else 1 for length in shape]
        while kept and kept[0] == 1:
            kept.pop(0)
        return tuple(kept)


Call = tuple[list[Operand], dict[str, Any]]
Maker = Callable[[Draw, str], Call]
Makers = dict[str, tuple[Maker, tuple[str, ...], int]]
"""For each operator: what draws its call, its dtypes, and its share of the calls."""


def unary(draw: Draw, dtype: str) -> Call:
    return [draw.operand(draw.shape(), dtype)], {}


def binary(draw: Draw, dtype: str) -> Call:
    shape = draw.shape()
    second = draw.broadcast(shape)
    first = shape
    if draw.random() < 0.15 and len(second) == len(shape):
        first = tuple(whole if other == 1 else 1 for whole, other in zip(shape, second, strict=True))
    return [draw.operand(first, dtype), draw.operand(second, dtype)], {}


def reduction(draw: Draw, dtype: str) -> Call:
    shape = draw.shape()
    axes = sorted(draw.sample(range(len(shape)), draw.choice((1, draw.randint(1, len(shape))))))
    operand = draw.operand(shape, dtype)
    # A long sum must stay within f16's range.
    return [replace(operand, bounds=(0, 2**-8)) if dtype == "f16" else operand], {"axes": axes}
