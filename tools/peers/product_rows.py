"""The rows of matrix products."""

import math

from .rows import Operand, Row

WEIGHTS = ((384, 384), (384, 1536), (1536, 384), (768, 3072), (3072, 768), (768, 50257))
TOKENS = (1, 32, 128, 1500)

# Without VNNI the peers saturate on larger weights, and their answers could not be compared.
SMALL_BYTES = (-64, 63)


def _label(*operands: Operand) -> str:
    words = [
        ("constant " if each.is_constant else "")
        + "x".join(map(str, each.shape))
        + (" transposed" if each.view else "")
        for each in operands
    ]
    return " by ".join(words)


def _product(dtype: str, a: Operand, b: Operand, target: float, group: str) -> Row:
    return Row("matmul", dtype, _label(a, b), (a, b), target, group=group)


def _with_constants() -> list[Row]:
    rows = []
    for inner, columns in WEIGHTS:
        for tokens in TOKENS:
            a, b = Operand((tokens, inner)), Operand((inner, columns), is_constant=True)
            rows.append(_product("f32", a, b, 1, "f32 products with constant weights"))
    for inner, columns in WEIGHTS:
        for tokens in TOKENS:
            a, b = (
                Operand((tokens, inner)),
                Operand((inner, columns), "i8", is_constant=True, bounds=SMALL_BYTES),
            )
            zero_point = Operand((), bounds=(120, 120))
            rows.append(
                Row(
                    "matmul_integer",
                    "u8",
                    _label(a, b),
                    (a, b, zero_point),
                    1,
                    rivals=("onnxruntime",),
                    group="u8 by i8 products with constant weights",
                )
            )
    return rows


def _without_constants() -> list[Row]:
    pairs = [(Operand((side, side)), Operand((side, side))) for side in (64, 128, 256, 512, 1024, 2048)]
    pairs += [
        (Operand((1, 768)), Operand((768, 3072))),
        (Operand((1, 768)), Operand((768, 3072), view="swapped")),
        (Operand((1, 4096)), Operand((4096, 4096))),
        (Operand((4096, 4096)), Operand((4096,))),
        (Operand((1 << 20,)), Operand((1 << 20,))),
        (Operand((256, 1, 512)), Operand((512, 512))),
    ]
    for heads, queries, keys in ((12, 128, 128), (6, 1500, 1500), (12, 1, 512)):
        pairs.append((Operand((heads, queries, 64)), Operand((heads, 64, keys), view="swapped")))
        pairs.append((Operand((heads, queries, keys)), Operand((heads, keys, 64))))
    return [
        _product(dtype, a, b, 0.95, "f32 and f64 products without constants")
        for dtype in ("f32", "f64")
        for a, b in pairs
    ]


def _tiny_batches() -> list[Row]:
    shapes = [
        (200000, 2, 2, 2),
        (20000, 3, 3, 1),
        (100000, 3, 3, 3),
        (100000, 4, 4, 4),
        (10000, 8, 8, 8),
        (2000, 16, 16, 16),
    ]
    return [
        _product(
            dtype,
            Operand((count, rows, inner)),
            Operand((count, inner, columns)),
            2,
            "batches of tiny products",
        )
        for dtype in ("f32", "f64")
        for count, rows, inner, columns in shapes
    ]


def peak_demands(row: Row) -> tuple[float, float]:
    """The arithmetic of a float product in f32 operations, and the bytes of its right factor."""
    a, b = (operand.shape for operand in row.operands[:2])
    size = 8 if row.dtype == "f64" else 4
    columns = b[-1] if len(b) > 1 else 1
    return math.prod(a) * columns * size / 2, max(math.prod(a), math.prod(b)) * size


PRODUCT_ROWS = [*_with_constants(), *_without_constants(), *_tiny_batches()]
