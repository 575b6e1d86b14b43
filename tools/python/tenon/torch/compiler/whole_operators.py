"""While it traces, PyTorch spells an upsampling out as gathers. For Tenon's traces, it stays one operator."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch._decomp.decompositions import upsample_compute_output_size

_KEYS = (torch._C.DispatchKey.Autograd, torch._C.DispatchKey.CompositeImplicitAutograd)
_UPSAMPLINGS = ("nearest1d", "nearest2d", "linear1d", "bilinear2d", "bicubic2d")


def _by_its_size(packet: Any, x: torch.Tensor, size: Any, *settings: Any) -> Any:
    """From the overload with a size or factors, to the one with both."""
    *aligns_corners, factors = settings
    return packet.default(
        x, upsample_compute_output_size(x.size(), size, factors), *aligns_corners, *factors or ()
    )


@contextlib.contextmanager
def _with_kernel(op: Any, kernel: Any) -> Iterator[None]:
    """In place of the operator's Python kernels. None leaves it those of C++."""
    usual = op.py_kernels
    op.py_kernels = {key: each for key, each in usual.items() if key not in _KEYS}
    op.py_kernels.update(dict.fromkeys(_KEYS, kernel) if kernel else {})
    op._dispatch_cache.clear()
    try:
        yield
    finally:
        op.py_kernels = usual
        op._dispatch_cache.clear()


@contextlib.contextmanager
def whole_upsampling() -> Iterator[None]:
    """Dynamo compiles one graph at a time, so no other trace sees the change."""
    with contextlib.ExitStack() as stack:
        for name in _UPSAMPLINGS:
            packet = getattr(torch.ops.aten, f"upsample_{name}")
            stack.enter_context(_with_kernel(packet.vec, functools.partial(_by_its_size, packet)))
            stack.enter_context(_with_kernel(packet.default, None))
        yield
