"""While it traces, PyTorch spells an upsampling out as gathers. For Tenon's traces, it stays one operator."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch._decomp.decompositions import upsample_compute_output_size

_AUTOGRAD, _COMPOSITE = torch._C.DispatchKey.Autograd, torch._C.DispatchKey.CompositeImplicitAutograd
_UPSAMPLINGS = ("nearest1d", "nearest2d", "linear1d", "bilinear2d", "bicubic2d")


def _by_its_size(packet: Any, spelt_out: Any, x: torch.Tensor, size: Any, *settings: Any) -> Any:
    """From the overload with a size or factors, to the one with both. PyTorch cannot trace that one's gradient."""
    if x.requires_grad and torch.is_grad_enabled():
        return spelt_out(x, size, *settings)

    *aligns_corners, factors = settings
    with torch._C._AutoDispatchBelowAutograd():
        return packet.default(
            x, upsample_compute_output_size(x.size(), size, factors), *aligns_corners, *factors or ()
        )


@contextlib.contextmanager
def _with_kernels(op: Any, kernels: dict[Any, Any]) -> Iterator[None]:
    """In place of the operator's Python kernels for those keys. None takes one away."""
    usual = op.py_kernels
    op.py_kernels = {key: kernel for key, kernel in (usual | kernels).items() if kernel}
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
            whole = functools.partial(_by_its_size, packet, packet.vec.py_kernels[_AUTOGRAD])
            stack.enter_context(_with_kernels(packet.vec, {_AUTOGRAD: whole, _COMPOSITE: whole}))
            stack.enter_context(_with_kernels(packet.default, {_COMPOSITE: None}))
        yield
