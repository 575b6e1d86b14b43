"""Products, attention, norms, and the operators on images."""

import math
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch.utils._sympy.functions import FloorDiv

from ...._schema import schemas
from ..listing import Value
from ..sizes import Size, size_of
from .context import Context, lowers, require

# ---- Products ----


@lowers("mm bmm mv dot")
def matmul(ctx: Context, a: Value, b: Value) -> Value:
    return a.call("matmul", b)


@lowers("addmm baddbmm")
def addmm(ctx: Context, addend: Value, a: Value, b: Value, beta: Any = 1, alpha: Any = 1) -> Value:
    """With a beta of 0, not even a NaN of the addend counts."""
    if alpha == 1 and beta == 1:
        return a.call("matmul", b) + addend
    product = ctx.widened(a).call("matmul", ctx.widened(b)) * ctx.widened(alpha)
    return product if beta == 0 else product + ctx.widened(addend) * ctx.widened(beta)


# ---- Attention. The first result is the only one that an inference graph uses. ----


def _attention(
    ctx: Context, factors: Sequence[Value], mask: Value | None, dropout: Any, is_causal: bool, scale: Any
) -> list[Value]:
    require(dropout == 0, "it has dropout")
    has_wider_mask = mask is not None and mask.dtype not in (ctx.dtype, torch.bool)
    q, k, v = map(ctx.widened if has_wider_mask or isinstance(scale, Value) else ctx.cast, factors)
    if isinstance(scale, Value):
        q, scale = q * scale.to(q.dtype), 1
    if mask and mask.dtype != torch.bool:
        mask = mask.to(q.dtype)
    return [q.call("attention", k, v, mask, is_causal=is_causal or None, scale=scale)]


@lowers("_scaled_dot_product_flash_attention_for_cpu _scaled_dot_product_flash_attention")
def flash_attention(
    ctx: Context,
    q: Value,
    k: Value,
    v: Value,
    dropout: Any = 0,
    is_causal: bool = False,
    *_: Any,
    **named: Any,
) -> list[Value]:
    # On a GPU, this kernel aligns the causal mask with the last key, and not with the first.
    is_on_cpu = ctx.name.endswith("cpu")
    require(is_on_cpu or not is_causal or q.shape[-2] == k.shape[-2], "its mask is aligned with the last key")
    return _attention(ctx, [q, k, v], named.get("attn_mask"), dropout, is_causal, named.get("scale"))


@lowers("_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention")
def attention_with_bias(
    ctx: Context,
    q: Value,
    k: Value,
    v: Value,
    bias: Value | None,
    _: bool,
    dropout: Any = 0,
    is_causal: bool = False,
    *__: Any,
    scale: Any = None,
) -> list[Value]:
    return _attention(ctx, [q, k, v], bias, dropout, is_causal, scale)


# ---- Norms ----


@lowers("native_layer_norm")
def layer_norm(
    ctx: Context, x: Value, shape: Sequence[Size], weight: Value | None, bias: Value | None, epsilon: float
) -> list[Value]:
    has_statistics = ctx.wants(1, 2)
    require(not has_statistics or x.dtype != torch.float64, "its mean is needed in f64")
    is_mixed = any(each and each.dtype != x.dtype for each in (weight, bias))
    cast = ctx.widened if is_mixed else ctx.cast

    operands = [cast(x), cast(weight or 1).expand(*shape), bias and cast(bias)]
    dtypes = [cast(x).dtype, *[torch.float32] * 2 * has_statistics]
    attrs = {"axis": -len(shape), "epsilon": epsilon}
    return ctx.listing.call(schemas()["layer_normalization"], operands, dtypes, attrs)


def _for_each_channel(ctx: Context, parameter: Value) -> Value:
    return ctx.widened(parameter).reshape(ctx.shape[1], *[1] * (len(ctx.shape) - 2))


@lowers("native_group_norm")
def group_norm(
    ctx: Context, x: Value, weight: Value | None, bias: Value | None, *settings: Any
) -> list[Value]:
    images, channels, pixels, groups, epsilon = settings
    length = size_of(FloorDiv(channels, groups)) * pixels
    rows = ctx.widened(x).reshape(images, groups, length)
    y = rows.call("layer_normalization", ctx.widened(1).expand(length), epsilon=epsilon).reshape(*x.shape)
    if weight:
        y = y * _for_each_channel(ctx, weight)
    return [y + _for_each_channel(ctx, bias) if bias else y]


@lowers("_native_batch_norm_legit.no_stats")
def instance_norm(
    ctx: Context, x: Value, weight: Value | None, bias: Value | None, *settings: Any
) -> list[Value]:
    """PyTorch spells an instance norm as a batch norm of one image."""
    require(x.shape[0] == 1, "it has the statistics of a batch")
    return group_norm(ctx, x, weight, bias, 1, x.shape[1], math.prod(x.shape[2:]), x.shape[1], settings[-1])


@lowers("_native_batch_norm_legit_no_training")
def batch_norm(
    ctx: Context, x: Value, weight: Value | None, bias: Value | None, *settings: Any
) -> list[Value]:
    mean, variance, _, epsilon = settings
    scale = ctx.widened(weight or 1) / (ctx.widened(variance) + ctx.widened(epsilon)).call("sqrt")
    shift = ctx.widened(bias or 0) - ctx.widened(mean) * scale
    return [ctx.widened(x) * _for_each_channel(ctx, scale) + _for_each_channel(ctx, shift)]


# ---- Images ----


def _for_each_axis(setting: Sequence[int] | int, axes: int) -> list[int]:
    listed = [setting] if isinstance(setting, int) else list(setting)
    return listed * axes if len(listed) == 1 else listed


@lowers("convolution")
def convolution(ctx: Context, x: Value, w: Value, bias: Value | None, *settings: Any) -> Value:
    strides, pads, dilations, is_transposed, _, groups = settings
    require(not is_transposed, "it is transposed")
    axes = x.rank - 2
    return x.call(
        "conv",
        w,
        bias,
        strides=_for_each_axis(strides, axes),
        pads=_for_each_axis(pads, axes) * 2,
        dilations=_for_each_axis(dilations, axes),
        group=groups,
    )


def _pooled(ctx: Context, op: str, x: Value, kernel: Any, strides: Any, pads: Any, **attrs: Any) -> Value:
    """x may lack the axis of the batch."""
    return (
        x.reshape(*[1] * (4 - x.rank), *x.shape)
        .call(
            op,
            kernel_shape=_for_each_axis(kernel, 2),
            strides=_for_each_axis(strides or kernel, 2),
            pads=_for_each_axis(pads, 2) * 2,
            **attrs,
        )
        .reshape(*ctx.shape)
    )


@lowers("max_pool2d_with_indices")
def max_pool(
    ctx: Context,
    x: Value,
    kernel: Any,
    strides: Any = (),
    pads: Any = 0,
    dilations: Any = 1,
    ceils: bool = False,
) -> list[Value]:
    return [
        _pooled(
            ctx, "max_pool", x, kernel, strides, pads, dilations=_for_each_axis(dilations, 2), ceil_mode=ceils
        )
    ]


@lowers("avg_pool2d")
def average_pool(
    ctx: Context,
    x: Value,
    kernel: Any,
    strides: Any = (),
    pads: Any = 0,
    ceils: bool = False,
    counts_pads: bool = True,
    divisor: int | None = None,
) -> Value:
    require(divisor is None, "it has a divisor of its own")
    return _pooled(
        ctx, "average_pool", x, kernel, strides, pads, ceil_mode=ceils, count_include_pad=counts_pads
    )


def _whole_ratios(larger: Sequence[Size], smaller: Sequence[Size]) -> list[int]:
    ratios = [sympy.sympify(a) / b for a, b in zip(larger, smaller, strict=True)]
    require(all(ratio.is_Integer for ratio in ratios), "one length is no fixed multiple of the other")
    return list(map(int, ratios))


@lowers("_adaptive_avg_pool2d")
def adaptive_average_pool(ctx: Context, x: Value, _: Any) -> Value:
    return _pooled(ctx, "average_pool", x, _whole_ratios(x.shape[-2:], ctx.shape[-2:]), (), 0)


def _resized(ctx: Context, x: Value, scales: Sequence[Any], **attrs: Any) -> Value:
    for scale, before, after in zip(scales, x.shape[2:], ctx.shape[2:], strict=False):
        is_plain = scale is None or (isinstance(scale, float) and sympy.Rational(scale) * before == after)
        require(is_plain, "its scale is not the ratio of the lengths")
    return x.call("resize", None, ctx.listing.vector(ctx.shape[2:]), **attrs)


@lowers("upsample_nearest1d upsample_nearest2d")
def upsample_nearest(ctx: Context, x: Value, _: Any, *scales: Any) -> Value:
    """At other ratios, PyTorch's rounding in f32 may choose the neighbour."""
    require(max(_whole_ratios(ctx.shape[2:], x.shape[2:])) <= 32, "it enlarges more than 32 times")
    return _resized(ctx, x, scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor")


@lowers("upsample_linear1d upsample_bilinear2d upsample_bicubic2d")
def interpolate(ctx: Context, x: Value, _: Any, aligns_corners: bool, *scales: Any) -> Value:
    return _resized(
        ctx,
        x,
        () if aligns_corners else scales,
        mode="cubic" if "cubic" in ctx.name else "linear",
        coordinate_transformation_mode="align_corners" if aligns_corners else "half_pixel",
    )
