"""PyTorch, with `out=` wherever it has one. The functions work on any device."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import jobs
from .rows import DTYPES, Array, Row

VERSION = torch.__version__
Call = Callable[[], Any]


def from_numpy(x: Array) -> Tensor:
    is_bf16 = x.dtype.name == "bfloat16"
    return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16) if is_bf16 else torch.from_numpy(x)


def torch_dtype(name: str) -> Any:
    return torch.bfloat16 if name == "bf16" else getattr(torch, np.dtype(DTYPES[name]).name)


def gaussian(shape: int, dtype: str) -> Call:
    out = torch.empty(shape, dtype=torch_dtype(dtype))
    return lambda: torch.randn(shape, out=out)


def eigvals(x: Tensor) -> Call:
    out = torch.linalg.eigvals(x)
    return lambda: torch.linalg.eigvals(x, out=out)


def frame(x: Tensor, frame_length: int, hop_length: int) -> Call:
    view = x.unfold(-1, frame_length, hop_length).transpose(-1, -2)
    out = x.new_empty(view.shape)
    return lambda: out.copy_(view)


def frame_grad(dy: Tensor, hop_length: int) -> Call:
    """Adds one hop's worth of every frame at a time, which is faster than fold and than unfold's backward."""
    batch, length, frames = dy.shape
    out = dy.new_empty(batch, frames + length // hop_length, hop_length)

    def call() -> Tensor:
        out.zero_()
        for shift, part in enumerate(dy.transpose(-1, -2).split(hop_length, -1)):
            out[:, shift : shift + frames, : part.shape[-1]] += part
        return out.view(batch, -1)[:, : (frames - 1) * hop_length + length]

    return call


def requantize(x: Tensor, scale_in: float, scale_out: float) -> Call:
    wide, out = torch.empty_like(x, dtype=torch.float32), torch.empty_like(x)
    return lambda: out.copy_(wide.copy_(x).mul_(scale_out / scale_in).round_().clamp_(0, 255))


def clip(x: Tensor, min: float, max: float) -> Call:
    out = x.new_empty(x.shape)
    return lambda: torch.clamp(x, min, max, out=out)


def clip_grad(x: Tensor, dy: Tensor, min: float, max: float) -> Call:
    out = torch.empty_like(x)
    return lambda: torch.ops.aten.hardtanh_backward.grad_input(dy, x, min, max, grad_input=out)


def elementwise(function: Callable[..., Any]) -> Callable[..., Call]:
    def make(*inputs: Tensor) -> Call:
        out = torch.empty_like(inputs[0])
        return lambda: function(*inputs, out=out)

    return make


ELEMENTWISE = {
    name: elementwise(getattr(torch, name))
    for name in ("add", "sub", "mul", "div", "abs", "sqrt", "exp", "log")
}


def cast(x: Tensor, to: str) -> Call:
    out = torch.empty_like(x, dtype=torch_dtype(to))
    return lambda: out.copy_(x)


def pad(x: Tensor, pads: list[int], mode: str) -> Call:
    out = torch.nn.functional.pad(x[None], pads, mode)
    if mode == "reflect":
        return lambda: torch.ops.aten.reflection_pad2d.out(x[None], pads, out=out)
    edge = pads[0]

    def call() -> Tensor:
        out[0, edge:-edge, edge:-edge] = x
        out[0, :edge] = out[0, -edge:] = out[0, :, :edge] = out[0, :, -edge:] = 0
        return out

    return call


def reduce_sum(x: Tensor, axes: list[int]) -> Call:
    out = x.sum(axes)
    return lambda: torch.sum(x, axes, out=out)


def reduce_max(x: Tensor, axes: list[int]) -> Call:
    out = x.amax(axes)
    return lambda: torch.amax(x, axes, out=out)


def cumsum(x: Tensor, axis: int) -> Call:
    out = torch.empty_like(x)
    return lambda: torch.cumsum(x, axis, out=out)


def quantize_linear(x: Tensor, y_scale: float) -> Call:
    """Its one-pass form has no `out=`. The bytes are viewed, not copied."""
    return lambda: torch.empty(0, dtype=torch.uint8).set_(
        torch.quantize_per_tensor(x, y_scale, 0, torch.quint8).untyped_storage()
    )


def dequantize_linear(x: Tensor, x_scale: float) -> Call:
    """Faster than Tensor.dequantize, which must allocate."""
    out = torch.empty_like(x, dtype=torch.float32)
    return lambda: out.copy_(x).mul_(x_scale)


def job_functions() -> SimpleNamespace:
    window = torch.hann_window(400)
    return SimpleNamespace(
        tensor=from_numpy,
        add=torch.add,
        mul=torch.mul,
        log=torch.log,
        exp=torch.exp,
        clip=torch.clamp,
        matmul=torch.matmul,
        eigvals=torch.linalg.eigvals,
        largest=torch.max,
        total=torch.sum,
        row_sums=lambda x: x.sum(1),
        row_cumsum=lambda x: x.cumsum_(1),
        power=lambda x: torch.stft(x, 400, 160, window=window, return_complex=True)[:, :-1].abs() ** 2,
        normal=lambda shape, mean, std: torch.normal(mean, std, shape, dtype=torch.float64),
        layer=lambda x, step, weights, scale: (
            torch._int_mm((x / step).round_().to(torch.int8), weights) * scale
        ),
    )


def build(row: Row, inputs: list[Array], threads: int) -> Call | None:
    torch.set_num_threads(threads)
    if row.is_job:
        return jobs.build(job_functions(), row, inputs)
    make = ELEMENTWISE.get(row.op, globals().get(row.op))
    return make(*map(from_numpy, inputs), **row.attrs) if make else None
