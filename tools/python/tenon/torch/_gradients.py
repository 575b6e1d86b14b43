"""The gradients of clip and frame. Each pair of them is its own adjoint, so they can be taken again."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _library as c
from .._library import Error


def no_gradient(what: str) -> Error:
    return Error(
        f"{what} has no gradient in Tenon; clip and frame have. Detach its inputs, or use torch.no_grad()",
        c.UNSUPPORTED,
    )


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
        for outline, is_needed in zip(context.outlines, context.needs_input_grad, strict=False)
    )


def _clip(context: Any, dy: Any) -> tuple[Any, ...]:
    x, *bounds = context.saved_tensors
    if any(context.needs_input_grad[1:]):
        return _missing_gradients(context, dy, "a bound of clip")
    return torch.ops.tenon.clip_grad(x, dy, *bounds, **context.settings), None, None


def _clip_grad(context: Any, ddx: Any) -> tuple[Any, ...]:
    x, _, *bounds = context.saved_tensors
    return None, torch.ops.tenon.clip_grad(x, ddx, *bounds, **context.settings), None, None


def _frame(context: Any, dy: Any) -> Any:
    settings = {key: context.settings[key] for key in ("hop_length", "axis", "backend")}
    length = context.shape[0 if settings["axis"] == 0 else -1]
    return torch.ops.tenon.frame_grad(dy, length=length, **settings)


def _frame_grad(context: Any, ddx: Any) -> Any:
    settings = {key: context.settings[key] for key in ("hop_length", "axis", "backend")}
    frame_length = context.shape[1 if settings["axis"] == 0 else -2]
    return torch.ops.tenon.frame(ddx, frame_length=frame_length, **settings)


_GRADIENTS: dict[str, Callable[..., Any]] = {
    "clip": _clip,
    "clip_grad": _clip_grad,
    "frame": _frame,
    "frame_grad": _frame_grad,
}


def gradient_of(name: str) -> Callable[..., Any]:
    def missing(context: Any, *gradients: Any) -> Any:
        return _missing_gradients(context, next(each for each in gradients if each is not None), name)

    return _GRADIENTS.get(name, missing)


def save_for_gradient(name: str) -> Callable[..., None]:
    def save(ctx: Any, inputs: tuple[Any, ...], keyword_only_inputs: dict[str, Any], output: Any) -> None:
        ctx.settings, ctx.shape = keyword_only_inputs, inputs[0].shape
        ctx.outlines = [None if tensor is None else (tensor.shape, tensor.dtype) for tensor in inputs]
        if name in ("clip", "clip_grad"):
            ctx.save_for_backward(*inputs)

    return save
