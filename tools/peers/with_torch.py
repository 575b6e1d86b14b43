"""PyTorch, with `out=` wherever it has one. The functions work on any device."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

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


def build(row: Row, inputs: list[Array], threads: int) -> Call | None:
    torch.set_num_threads(threads)
    make = globals().get(row.op)
    return make(*map(from_numpy, inputs), **row.attrs) if make else None
