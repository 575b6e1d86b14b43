"""The fused operators that nn.MultiheadAttention and nn.TransformerEncoderLayer call when they need no gradient."""

import math
from typing import Any

import torch
from torch.utils._sympy.functions import FloorDiv

from ..listing import Value
from ..sizes import size_of
from .context import Context, lowers, require

QUERY_MASK, PADDING_MASK = 0, 1


def _linear(x: Value, weight: Value, bias: Value) -> Value:
    return (x.call("matmul", weight.permute(1, 0)) + bias).with_shape([*x.shape[:-1], weight.shape[0]])


def _as_addend(mask: Value, kind: int | None, dtype: torch.dtype) -> Value:
    """Any value but 0 hides a key."""
    require(
        kind is not None and mask.rank == (2 if kind in (QUERY_MASK, PADDING_MASK) else 4),
        "its mask has another form",
    )
    if kind == PADDING_MASK:
        mask = mask.reshape(mask.shape[0], 1, 1, mask.shape[1])
    return mask.to(torch.bool).choose(-math.inf, 0, dtype)


def _self_attention(
    x: Value, heads: int, weights: tuple[Value, ...], mask: Value | None, kind: int | None
) -> Value:
    """`weights` are those of q, k and v together, their bias, and those two of the projection."""
    require(x.rank == 3 and all(each.dtype == x.dtype for each in weights), "its dtypes are mixed")
    batch, length, width = x.shape
    head_width = size_of(FloorDiv(width, heads))
    joined = _linear(x, *weights[:2]).reshape(batch, length, 3 * heads, head_width).permute(0, 2, 1, 3)
    q, k, v = (joined.narrow(1, part * heads, heads) for part in range(3))

    # A query that sees no key gives NaN here.
    attended = q.call("attention", k, v, mask and _as_addend(mask, kind, x.dtype), softmax=mask and "plain")
    return _linear(attended.with_shape(q.shape).permute(0, 2, 1, 3).reshape(*x.shape), *weights[2:])


@lowers("_native_multi_head_attention")
def multi_head_attention(
    ctx: Context, x: Value, key: Value, value: Value, _: Any, heads: int, *settings: Any
) -> list[Value]:
    require(x.index == key.index == value.index, "it is not self-attention")
    mask, _, _, kind = [*settings[4:], *[None] * 4][:4]
    return [_self_attention(x, heads, settings[:4], mask, kind)]


@lowers("_transformer_encoder_layer_fwd")
def encoder_layer(ctx: Context, x: Value, _: Any, heads: int, *settings: Any) -> Value:
    of_attention, (uses_gelu, norms_first, epsilon) = settings[:4], settings[4:7]
    first_norm, second_norm, up, down = (settings[start : start + 2] for start in range(7, 15, 2))
    mask, kind = [*settings[15:], None, None][:2]

    def attend(given: Value) -> Value:
        return _self_attention(given, heads, of_attention, mask, kind)

    def feed_forward(given: Value) -> Value:
        hidden = _linear(given, *up)
        return _linear(hidden.call("gelu" if uses_gelu else "relu").with_shape(hidden.shape), *down)

    def normalised(given: Value, norm: tuple[Value, ...]) -> Value:
        return given.call("layer_normalization", *norm, epsilon=epsilon).with_shape(ctx.shape)

    for sublayer, norm in (attend, first_norm), (feed_forward, second_norm):
        x = x + sublayer(normalised(x, norm)) if norms_first else normalised(x + sublayer(x), norm)
        x = x.with_shape(ctx.shape)
    return x
