"""Ordinary calls of every operator, drawn at random as lines of a call list, to find what the chosen rows miss."""

import math
import tempfile
from pathlib import Path

from ..calls import Call, read_calls
from .draw import (
    COMPLEXES,
    FLOATS,
    INTEGERS,
    LONG,
    NUMBERS,
    SHORT,
    SMALL_BYTES,
    Draw,
    Makers,
    binary,
    reduction,
    tensor,
    unary,
    words,
)  # fmt: skip
from .model_sweep import MODEL_MAKERS

GROUP = "ordinary calls"
SETTINGS = f'#: group="{GROUP}" backend=any rivals=numpy,torch,onnxruntime target=0.67'


def _cast(draw: Draw, dtype: str) -> str:
    targets = [each for each in (*FLOATS, *INTEGERS, "bool") if each != dtype]
    return words(unary(draw, dtype), to=draw.choice(targets))


def _clip(draw: Draw, dtype: str) -> str:
    return words(unary(draw, dtype), "min=20 max=70" if dtype in INTEGERS else "min=0.25 max=0.75")


def _clip_grad(draw: Draw, dtype: str) -> str:
    shape = draw.shape()
    return words(draw.tensor(dtype, shape), draw.tensor(dtype, shape), min=0.25, max=0.75)


def _cumsum(draw: Draw, dtype: str) -> str:
    shape, _, x = draw.reduced(dtype)
    return words(x, axis=draw.axis(shape))


def _pad(draw: Draw, dtype: str) -> str:
    """The last one or two axes get a border, alike on both sides."""
    shape, padded = draw.shape(2), draw.randint(1, 2)
    borders = [0] * (len(shape) - padded) + [min(draw.randint(1, 3), n - 1) for n in shape[-padded:]]
    x = draw.tensor(dtype, shape)
    return words(x, pads=borders * 2, mode=draw.choice(("constant", "reflect", "edge", "wrap")))


def _scaled(draw: Draw, dtype: str) -> str:
    shape, step = draw.shape(), f"{1 / 128}:{1 / 128}"
    if len(shape) == 1 or draw.random() < 0.5:
        return words(draw.tensor(dtype, shape), tensor("f32", (), bounds=step))
    axis = draw.randrange(len(shape))
    return words(draw.tensor(dtype, shape), tensor("f32", (shape[axis],), bounds=step), axis=axis)


def _framing(draw: Draw) -> tuple[int, int, int, int]:
    length, hop = draw.choice(((400, 160), (512, 128), (1024, 256), (2048, 512), (16, 8), (64, 16)))
    batch = draw.choice((1, 2, 8, 32))
    return batch, length, hop, max(2, int(2 ** draw.uniform(17, 22)) // length // batch)


def _frame(draw: Draw, dtype: str) -> str:
    batch, length, hop, frames = _framing(draw)
    return words(tensor(dtype, (batch, (frames - 1) * hop + length)), frame_length=length, hop_length=hop)


def _frame_grad(draw: Draw, dtype: str) -> str:
    batch, length, hop, frames = _framing(draw)
    return words(tensor(dtype, (batch, length, frames), draw.choice(("", "swapped"))), hop_length=hop)


def _eigvals(draw: Draw, dtype: str) -> str:
    order = draw.choice((2, 3, 4, 6, 10, 16, 24, 40, 64, 100))
    count = min(draw.choice((1, 3, 10, 100, 1000)), 1 + 300000 // order**3)
    return tensor(dtype, (count, order, order))


def _product(draw: Draw, dtype: str) -> str:
    while True:
        m, k, n = (draw.choice(draw.choice((SHORT, LONG, LONG, (1,)))) for _ in range(3))
        batch = draw.choice(((), (), (draw.choice(SHORT),), (draw.choice(LONG),), (2, 12)))
        multiply_adds, elements = math.prod(batch) * m * k * n, math.prod(batch) * (m * k + k * n + m * n)
        if k > 1 and 1 << 19 <= multiply_adds <= 1 << 28 and elements <= 1 << 23:
            break

    a_shape, b_shape = (*batch, m, k), (*draw.choice((batch, batch, ())), k, n)
    a_view, b_view = (draw.choice(("", "", "", "swapped", "sliced")) for _ in range(2))
    if dtype in INTEGERS:
        b_dtype = "i8" if dtype == "u8" else dtype
        return words(tensor(dtype, a_shape, a_view), tensor(b_dtype, b_shape, b_view, SMALL_BYTES))
    bounds = "0:0.125" if dtype == "f16" else ""
    return words(tensor(dtype, a_shape, a_view, bounds), tensor(dtype, b_shape, b_view, bounds))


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
    "requantize": (lambda draw, dtype: words(unary(draw, dtype), scale_in=127, scale_out=100), ("u8",), 1),
    "frame": (_frame, FLOATS, 1),
    "frame_grad": (_frame_grad, ("f32", "f64"), 1),
    "gaussian": (lambda draw, dtype: words(shape=math.prod(draw.shape()), dtype=dtype), FLOATS, 1),
    "eigvals": (_eigvals, ("f32", "f64", *COMPLEXES), 1),
    "matmul": (_product, (*FLOATS, "i32", "i64"), 6),
    "matmul_integer": (_product, ("u8", "i8"), 2),
    **MODEL_MAKERS,
}


def sweep_calls(count: int, seed: int) -> list[Call]:
    draw, lines = Draw(seed), [SETTINGS]
    cycle = [op for op, (_, _, share) in MAKERS.items() for _ in range(share)]
    for index in range(count):
        op = cycle[index % len(cycle)]
        make, dtypes, _ = MAKERS[op]
        lines.append(f"{op} {make(draw, draw.choice(dtypes))}")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sweep.txt")
        path.write_text("\n".join(lines))
        return read_calls(path) if count > 0 else []
