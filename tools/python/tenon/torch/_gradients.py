"""The gradients of clip and frame. Each pair of them is its own adjoint, so they can be taken again."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from .. import _library as c
from .._library import Error


def no_gradient(what: str) -> Error:
    return Error(
        f"{what} has no gradient in Tenon; clip and frame have. Detach its inputs, or use torch.no_grad()",
        c.UNSUPPORTED,
    )


def refuse_tangent(what: str, tensor: Any) -> None:
    if forward_ad.unpack_dual(tensor).tangent is not None:
        raise Error(f"{what} has no forward-mode gradient in Tenon", c.UNSUPPORTED)


def _refuse(dy: torch.Tensor, shape: Sequence[int], dtype: torch.dtype, what: str) -> torch.Tensor:
    """torch.compile traces the backward pass even if nobody asks for it, so the error must wait until it runs."""
    raise no_gradient(what)


def _outline(dy: torch.Tensor, shape: Sequence[int], dtype: torch.dtype, what: str) -> torch.Tensor:
    return dy.new_empty(shape, dtype=dtype)


_missing_gradient = torch.library.custom_op("tenon::missing_gradient", _refuse, mutates_args=())
_missing_gradient.register_fake(_outline)


def _missing_gradients(context: Any, dy: Any, what: str) -> tuple[Any, ...]:
    return tuple(
        _missing_gradient(dy, outline[0], outline[1], what) if is_needed else None
        for outline, is_needed in zip(context.outlines, context.needs_gradient, strict=True)
    )


def _clip(context: Any, dy: Any) -> tuple[Any, ...]:
    x, *bounds = context.saved_tensors
    if any(context.needs_gradient[1:]):
        return _missing_gradients(context, dy, "a bound of clip")
    return torch.ops.tenon.clip_grad(x, dy, *bounds, **context.settings), None, None


def _clip_grad(context: Any, ddx: Any) -> tuple[Any, ...]:
    x, _, *bounds = context.saved_tensors
    return None, torch.ops.tenon.clip_grad(x, ddx, *bounds, **context.settings), None, None


def _frame(context: Any, dy: Any) -> Any:
    settings = {key: context.settings.get(key) for key in ("hop_length", "axis", "backend")}
    length = context.shape[0 if settings["axis"] == 0 else -1]
    return torch.ops.tenon.frame_grad(dy, length=length, **settings)


def _frame_grad(context: Any, ddx: Any) -> Any:
    settings = {key: context.settings.get(key) for key in ("hop_length", "axis", "backend")}
    frame_length = context.shape[1 if settings["axis"] == 0 else -2]
    return torch.ops.tenon.frame(ddx, frame_length=frame_length, **settings)


_GRADIENTS: dict[str, Callable[..., Any]] = {
    "clip": _clip,
    "clip_grad": _clip_grad,
    "frame": _frame,
    "frame_grad": _frame_grad,
}


def _gradients(name: str, context: Any, of_outputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """One for each input."""
    if name not in _GRADIENTS:
        return _missing_gradients(context, next(each for each in of_outputs if each is not None), name)
    found = _GRADIENTS[name](context, *of_outputs)
    return (found if isinstance(found, tuple) else (found,))[: len(context.outlines)]


def autograd_kernel(name: str, operator: Any) -> Callable[..., Any]:
    """The kernel that `torch.library.register_autograd` makes would drop a tangent without a word."""

    def run_below_autograd(settings: dict[str, Any], tensors: tuple[Any, ...]) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return operator(*tensors, **settings)

    class Differentiable(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, settings: dict[str, Any], *tensors: Any) -> Any:
            context.settings, context.shape = settings, tensors[0].shape
            context.outlines = [None if each is None else (each.shape, each.dtype) for each in tensors]
            if name in ("clip", "clip_grad"):
                context.save_for_backward(*tensors)
            return run_below_autograd(settings, tensors)

        @staticmethod
        def backward(context: Any, *gradients: Any) -> Any:
            context.needs_gradient = context.needs_input_grad[1:]
            return None, *_gradients(name, context, gradients)

    def kernel(*tensors: Any, **settings: Any) -> Any:
        given = [each for each in tensors if each is not None]
        for each in given:
            refuse_tangent(name, each)
        if torch.is_grad_enabled() and any(each.requires_grad for each in given):
            return Differentiable.apply(settings, *tensors)
        return run_below_autograd(settings, tensors)

    return kernel
