"""The benchmark's calls, with the same work in PyTorch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, bfloat16, float32, float64, randn
from torch.nn import functional

STREAMING, TURNING = 0.85, 0.6


@dataclass(frozen=True)
class Row:
    name: str
    op: str
    make_inputs: Callable[[], list[Tensor]]
    peer: Callable[..., Tensor]
    attrs: dict[str, Any] = field(default_factory=dict)
    share_of_copy: float = STREAMING  # Its target. With 0, only PyTorch's speed is one.
    over_peer: float = 1


def _bytes(*shape: int) -> Tensor:
    return torch.randint(-128, 127, shape, dtype=torch.int8)


def _normal(*shapes: tuple[int, ...], dtype: torch.dtype = float32) -> Callable[[], list[Tensor]]:
    return lambda: [randn(shape, dtype=dtype) for shape in shapes]


def _maps(n: int) -> Iterator[Row]:
    square, bounds = (n, n), {"min": -1, "max": 1}
    one, clamp = _normal(square), partial(torch.clamp, **bounds)
    yield Row("add", "add", _normal(square, square), torch.add)
    yield Row("add bf16", "add", _normal(square, square, dtype=bfloat16), torch.add)
    yield Row("add a row", "add", _normal(square, (n,)), torch.add)
    yield Row("mul by a scalar", "mul", _normal(square, ()), torch.mul)
    yield Row("div by a column", "div", _normal(square, (n, 1)), torch.div)
    for op in "exp", "tanh", "sigmoid", "erf", "sin", "relu":
        yield Row(op, op, one, getattr(torch, op))
    for op in "log", "sqrt":
        yield Row(op, op, lambda: [randn(square).abs() + 1], getattr(torch, op))
    yield Row("gelu", "gelu", one, functional.gelu)
    yield Row("max", "max", _normal(square, square), torch.maximum)
    yield Row("less", "less", _normal(square, square), torch.less)
    yield Row("where", "where", lambda: [randn(square) > 0, randn(square), randn(())], torch.where)
    yield Row("cast to bf16", "cast", one, lambda x: x.to(bfloat16), {"to": "bf16"})
    yield Row("cast to i32", "cast", lambda: [randn(square) * 99], lambda x: x.int(), {"to": "i32"})
    yield Row("clip", "clip", one, clamp, bounds)
    yield Row("clip bf16", "clip", _normal(square, dtype=bfloat16), clamp, bounds)
    yield Row("clip, sliced", "clip", lambda: [randn(n, n + 64)[:, :n]], clamp, bounds)
    yield Row("clip, 1,024 elements", "clip", _normal((1024,)), clamp, bounds, 0)
    yield Row(
        "clip, transposed",
        "clip",
        lambda: [randn(square).T],
        lambda x: clamp(x, out=x.new_empty(square)),
        bounds,
        TURNING,
    )
    yield Row(
        "clip_grad",
        "clip_grad",
        _normal(square, square),
        lambda x, dy: torch.ops.aten.hardtanh_backward(dy, x, -1, 1),
        bounds,
    )


def _quantization(n: int) -> Iterator[Row]:
    scale = 1 / 32
    yield Row(
        "quantize",
        "quantize_linear",
        lambda: [randn(n, n), torch.tensor(scale), torch.tensor(128, dtype=torch.uint8)],
        lambda x, step, _: (x / step).round_().add_(128).clamp_(0, 255).byte(),
    )
    yield Row("dequantize", "dequantize_linear", lambda: [_bytes(n, n), torch.tensor(scale)], torch.mul)
    yield Row(
        "requantize",
        "requantize",
        lambda: [_bytes(2 * n, 2 * n)],
        lambda x: (x * 0.75).round_().char(),
        {"scale_out": 0.75},
    )


def _overlap_add(frames: Tensor) -> Tensor:
    samples = (frames.shape[2] - 1) * 160 + 400
    return functional.fold(frames, (1, samples), (1, 400), stride=(1, 160)).flatten(1)


def _movement(n: int) -> Iterator[Row]:
    one, border, signals = _normal((n, n)), n // 40, max(n // 64, 1)
    yield Row("pad, constant", "pad", one, lambda x: functional.pad(x, (2, 2, 2, 2)), {"pads": [2, 2, 2, 2]})
    yield Row(
        "pad, reflect",
        "pad",
        one,
        lambda x: functional.pad(x, (border, border), "reflect"),
        {"pads": [0, border, 0, border], "mode": "reflect"},
    )
    yield Row("copy, transposed", "copy", lambda: [randn(n, n).T], Tensor.contiguous, {}, TURNING)
    yield Row(
        "gather rows",
        "gather",
        lambda: [randn(n, n), torch.randperm(n)],
        lambda x, rows: x.index_select(0, rows),
    )
    yield Row(
        "frame",
        "frame",
        _normal((signals, 480000)),
        lambda x: x.unfold(1, 400, 160).transpose(1, 2).contiguous(),
        {"frame_length": 400, "hop_length": 160},
        TURNING,
    )
    yield Row(
        "frame_grad", "frame_grad", _normal((signals, 400, 2998)), _overlap_add, {"hop_length": 160}, TURNING
    )


def _along_axes(n: int) -> Iterator[Row]:
    one = _normal((n, n))
    for axes in [0], [1], [0, 1]:
        for op, peer in ("reduce_sum", torch.sum), ("reduce_max", torch.amax):
            yield Row(f"{op} {axes}", op, one, partial(peer, dim=axes, keepdim=True), {"axes": axes})
    yield Row(
        "reduce_sum, rows of 768",
        "reduce_sum",
        _normal((8 * n, 768)),
        partial(torch.sum, dim=1, keepdim=True),
        {"axes": [1]},
    )
    for name, inputs, axis in ("down", one, 0), ("along rows", one, 1), ("of one line", _normal((n * n,)), 0):
        yield Row(
            f"cumsum {name}", "cumsum", inputs, partial(torch.cumsum, dim=axis), {"axis": axis}, TURNING
        )
    yield Row(
        "reduce_sum bf16 [1]",
        "reduce_sum",
        _normal((n, n), dtype=bfloat16),
        partial(torch.sum, dim=1, keepdim=True),
        {"axes": [1]},
    )
    yield Row("softmax bf16", "softmax", _normal((n, n), dtype=bfloat16), partial(torch.softmax, dim=1))
    for rows, length in (n, n), (8 * n, 768):
        shape, row = (rows, length), (length,)
        yield Row(f"softmax of {length}", "softmax", _normal(shape), partial(torch.softmax, dim=1))
        yield Row(
            f"layer norm of {length}",
            "layer_normalization",
            _normal(shape, row, row),
            lambda x, scale, bias: functional.layer_norm(x, scale.shape, scale, bias),
        )
        yield Row(
            f"RMS norm of {length}",
            "rms_normalization",
            _normal(shape, row),
            lambda x, scale: functional.rms_norm(x, scale.shape, scale, 1e-5),
        )


def _products(n: int) -> Iterator[Row]:
    square, product = (n // 2, n // 2), partial(Row, share_of_copy=0, over_peer=0.95)
    for dtype in float32, bfloat16, float64:
        yield product(f"matmul {dtype}", "matmul", _normal(square, square, dtype=dtype), torch.matmul)
        yield product(
            f"linear {dtype}",
            "linear",
            _normal(square, square, square[:1], dtype=dtype),
            lambda x, w, bias: torch.addmm(bias, x, w),
        )
    yield product(
        "matmul of heads",
        "matmul",
        lambda: [randn(32, 128, 12, 64).transpose(1, 2), randn(32, 128, 12, 64).permute(0, 2, 3, 1)],
        torch.matmul,
    )
    yield product(
        "matmul_integer", "matmul_integer", lambda: [_bytes(*square), _bytes(*square).T], torch._int_mm
    )


def _draws(n: int, device: str) -> Iterator[Row]:
    for dtype in float32, bfloat16, float64:
        yield Row(
            f"gaussian {dtype}",
            "gaussian",
            list,
            partial(randn, n * n, dtype=dtype, device=device),
            {"shape": n * n, "dtype": dtype, "seed": 1},
            0,
        )


def rows(side: int, device: str) -> Iterator[Row]:
    """Most have a square tensor of this side."""
    for family in _maps, _quantization, _movement, _along_axes, _products:
        yield from family(side)
    yield from _draws(side, device)


# The dtype, the number of matrices and their order, and any target in milliseconds.
EIGVALS = [
    *(
        (dtype, count, n, 0)
        for dtype in (float32, float64)
        for count, n in ((1000000, 3), (200000, 8), (50000, 16))
    ),
    (float32, 20000, 32, 5),
    (float64, 20000, 32, 0),
    (torch.complex64, 200000, 8, 0),
    (float32, 256, 64, 3),
    (float32, 1000, 128, 40),
    *((float32, count, n, 0) for count, n in ((512, 3), (256, 33), (1, 128), (1, 512), (1, 1024))),
]
