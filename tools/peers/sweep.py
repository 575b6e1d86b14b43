"""Ordinary calls of every operator, drawn at random, to find what the chosen rows miss."""

import math
from dataclasses import replace
from typing import Any

from .draw import (
    COMPLEXES,
    FLOATS,
    INTEGERS,
    LONG,
    NUMBERS,
    SHORT,
    WHOLE,
    Call,
    Draw,
    Makers,
    binary,
    reduction,
    unary,
)
from .model_sweep import MODEL_MAKERS
from .rows import SCALES, Operand, Row

GROUP = "ordinary calls"


def _cast(draw: Draw, dtype: str) -> Call:
    targets = [each for each in (*FLOATS, *INTEGERS, "bool") if each != dtype]
    return unary(draw, dtype)[0], {"to": draw.choice(targets)}


def _clip(draw: Draw, dtype: str) -> Call:
    return unary(draw, dtype)[0], {"min": 20, "max": 70} if dtype in INTEGERS else {"min": 0.25, "max": 0.75}


def _clip_grad(draw: Draw, dtype: str) -> Call:
    shape = draw.shape()
    return [draw.operand(shape, dtype), draw.operand(shape, dtype)], {"min": 0.25, "max": 0.75}


def _cumsum(draw: Draw, dtype: str) -> Call:
    (operand,), _ = reduction(draw, dtype)
    return [operand], {"axis": draw.choice((-1, draw.randrange(len(operand.shape))))}


def _pad(draw: Draw, dtype: str) -> Call:
    shape = draw.shape(2)
    padded = draw.randint(1, 2)
    borders = [
        min(draw.randint(1, 3), length - 1) if axis >= len(shape) - padded else 0
        for axis, length in enumerate(shape)
    ]
    return [draw.operand(shape, dtype)], {
        "pads": borders * 2,
        "mode": draw.choice(("constant", "reflect", "edge", "wrap")),
    }


def _scaled(draw: Draw, dtype: str) -> Call:
    shape = draw.shape()
    if len(shape) == 1 or draw.random() < 0.5:
        return [draw.operand(shape, dtype), Operand((), "f32", bounds=(1 / 128, 1 / 128))], {}
    axis = draw.randrange(len(shape))
    return [draw.operand(shape, dtype), Operand((shape[axis],), "f32", bounds=(1 / 128, 1 / 128))], {
        "axis": axis
    }


def _framing(draw: Draw) -> tuple[int, int, int, int]:
    length, hop = draw.choice(((400, 160), (512, 128), (1024, 256), (2048, 512), (16, 8), (64, 16)))
    batch = draw.choice((1, 2, 8, 32))
    return batch, length, hop, max(2, int(2 ** draw.uniform(17, 22)) // length // batch)


def _frame(draw: Draw, dtype: str) -> Call:
    batch, length, hop, frames = _framing(draw)
    return [Operand((batch, (frames - 1) * hop + length), dtype)], {"frame_length": length, "hop_length": hop}


def _frame_grad(draw: Draw, dtype: str) -> Call:
    batch, length, hop, frames = _framing(draw)
    return [Operand((batch, length, frames), dtype, draw.choice(("", "swapped")))], {"hop_length": hop}


def _eigvals(draw: Draw, dtype: str) -> Call:
    order = draw.choice((2, 3, 4, 6, 10, 16, 24, 40, 64, 100))
    return [
        Operand((min(draw.choice((1, 3, 10, 100, 1000)), 1 + 300000 // order**3), order, order), dtype)
    ], {}


def _product(draw: Draw, dtype: str) -> Call:
    while True:
        rows, inner, columns = (draw.choice(draw.choice((SHORT, LONG, LONG, (1,)))) for _ in range(3))
        batch = draw.choice(((), (), (draw.choice(SHORT),), (draw.choice(LONG),), (2, 12)))
        elements = math.prod(batch) * (rows * inner + inner * columns + rows * columns)
        if (
            inner > 1
            and 1 << 19 <= math.prod(batch) * rows * inner * columns <= 1 << 28
            and elements <= 1 << 23
        ):
            break
    shapes = [(*batch, rows, inner), (*draw.choice((batch, batch, ())), inner, columns)]
    bounds = (0, 2**-3) if dtype == "f16" else None
    operands = [
        Operand(shape, dtype, draw.choice(("", "", "", "swapped", "sliced")), bounds=bounds)
        for shape in shapes
    ]
    if dtype in INTEGERS:
        second = "i8" if dtype in ("i8", "u8") else dtype
        operands = [replace(operands[0], bounds=WHOLE), replace(operands[1], dtype=second, bounds=(-64, 63))]
    return operands, {}


MAKERS: Makers = {
    **dict.fromkeys(("add", "sub", "mul"), (binary, (*NUMBERS, *COMPLEXES), 2)),
    "div": (binary, NUMBERS, 3),
    **dict.fromkeys(("abs", "neg"), (unary, (*NUMBERS, *COMPLEXES), 1)),
    **dict.fromkeys(("sqrt", "exp", "log"), (unary, FLOATS, 1)),
    "cast": (_cast, (*NUMBERS, "bool"), 3),
    "clip": (_clip, NUMBERS, 1),
    "clip_grad": (_clip_grad, FLOATS, 1),
    "reduce_sum": (reduction, (*FLOATS, "i32", "i64"), 4),
    "reduce_max": (reduction, NUMBERS, 4),
    "cumsum": (_cumsum, (*FLOATS, "i32", "i64"), 3),
    "pad": (_pad, NUMBERS, 2),
    "quantize_linear": (_scaled, ("f32", "f32", "f16"), 1),
    "dequantize_linear": (_scaled, ("i8", "u8"), 1),
    "requantize": (lambda draw, dtype: (unary(draw, dtype)[0], SCALES), ("u8",), 1),
    "frame": (_frame, FLOATS, 1),
    "frame_grad": (_frame_grad, ("f32", "f64"), 1),
    "gaussian": (lambda draw, dtype: ([], {"shape": math.prod(draw.shape()), "dtype": dtype}), FLOATS, 1),
    "eigvals": (_eigvals, ("f32", "f64", *COMPLEXES), 1),
    "matmul": (_product, (*FLOATS, "i32", "i64"), 6),
    "matmul_integer": (_product, ("u8", "i8"), 2),
    **MODEL_MAKERS,
}


def _label(operands: list[Operand], attrs: dict[str, Any]) -> str:
    words = [
        " ".join(filter(None, ("x".join(map(str, each.shape)) or "a scalar", each.view))) for each in operands
    ]
    settings = [f"{name}={value}".replace(" ", "") for name, value in attrs.items()]
    return " ".join((" and ".join(words), *settings)).strip()


def sweep_rows(count: int, seed: int) -> list[Row]:
    draw = Draw(seed)
    turns = [op for op, (_, _, share) in MAKERS.items() for _ in range(share)]
    rows = []
    for index in range(count):
        op = turns[index % len(turns)]
        make, dtypes, _ = MAKERS[op]
        dtype = draw.choice(dtypes)
        operands, attrs = make(draw, dtype)
        rivals = ("numpy", "torch", "onnxruntime")
        rows.append(
            Row(
                op, dtype, _label(operands, attrs), tuple(operands), 1 / 1.5, attrs, None, rivals, group=GROUP
            )
        )
    return rows
