"""The gradients of clip and frame. Each pair of them is its own adjoint, so they can be taken again."""

from collections.abc import Callable
from typing import Any

import torch

from .. import _library as c
from .._library import Error


def _no_gradient(what: str) -> Error:
    return Error(
        f"{what} has no gradient in Tenon; clip and frame have. Detach its inputs, or use torch.no_grad()",
        c.UNSUPPORTED,
    )


def _clip(context: Any, dy: Any) -> tuple[Any, ...]:
    x, *bounds = context.saved_tensors
    if any(context.needs_input_grad[1:]):
        raise _no_gradient("a bound of clip")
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
        raise _no_gradient(name)

    return _GRADIENTS.get(name, missing)


def save_for_gradient(name: str) -> Callable[..., None]:
    def save(ctx: Any, inputs: tuple[Any, ...], keyword_only_inputs: dict[str, Any], output: Any) -> None:
        ctx.settings, ctx.shape = keyword_only_inputs, inputs[0].shape
        if name in ("clip", "clip_grad"):
            ctx.save_for_backward(*inputs)

    return save
