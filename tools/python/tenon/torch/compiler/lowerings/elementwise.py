"""Arithmetic, comparisons and activations. The operands are first cast as PyTorch promotes them."""

import math
from typing import Any

import torch
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes
from torch.fx import Node

from ..fx import value_of
from ..listing import Value
from .context import HALVES, Context, axis_of, lowers, require

# ---- Arithmetic ----


def _needs_f32(operand: Any) -> bool:
    """Beside a tensor of 16 bits, PyTorch keeps a number or a wider scalar in f32."""
    if isinstance(operand, Value):
        return operand.dtype in (torch.float32, torch.float64)
    return not isinstance(operand, int | float) or not _fits_both_halves(operand)


def _fits_both_halves(number: float) -> bool:
    """bf16 has the fewer bits, and f16 the smaller range."""
    return number == 0 or (2**-14 <= abs(number) < 2**15 and (math.frexp(number)[0] * 2**8).is_integer())


def _operands(ctx: Context, *operands: Any) -> list[Value]:
    """For a node that is a single call."""
    widens = ctx.dtype in HALVES and any(map(_needs_f32, operands))
    return [ctx.widened(operand) if widens else ctx.cast(operand) for operand in operands]


@lowers("add.Tensor add.Scalar sub.Tensor sub.Scalar rsub.Tensor rsub.Scalar")
def add(ctx: Context, a: Any, b: Any, alpha: Any = 1) -> Value:
    if ctx.name == "rsub":
        a, b = b, a
    if alpha == 1:
        first, second = _operands(ctx, a, b)
    else:
        first, second = ctx.widened(a), ctx.widened(b) * ctx.widened(alpha)
    return first.call("add" if ctx.name == "add" else "sub", second)


@lowers("mul.Tensor mul.Scalar")
def mul(ctx: Context, a: Any, b: Any) -> Value:
    first, second = _operands(ctx, a, b)
    return first.call("and" if ctx.dtype == torch.bool else "mul", second)


@lowers("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode true_divide.Tensor floor_divide")
def div(ctx: Context, a: Any, b: Any, rounding_mode: str | None = None) -> Value:
    rounding_mode = "floor" if ctx.name == "floor_divide" else rounding_mode
    dividend, divisor = _operands(ctx, a, b)
    if rounding_mode is None:
        return dividend / divisor

    require(not ctx.dtype.is_floating_point, "it rounds a quotient of floats")
    quotient = dividend.call("div", divisor, zero_divisor="error")
    if rounding_mode == "trunc":
        return quotient

    # The two remainders differ just where the quotient was rounded up.
    is_floor = dividend.call("mod", divisor).test("equal", dividend.call("mod", divisor, fmod=True))
    return is_floor.choose(quotient, quotient - 1, ctx.dtype)


@lowers("remainder.Tensor remainder.Scalar fmod.Tensor fmod.Scalar")
def remainder(ctx: Context, a: Any, b: Any) -> Value:
    return ctx.cast(a).call("mod", ctx.cast(b), fmod=ctx.name == "fmod", zero_divisor="error")


@lowers("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar")
def power(ctx: Context, base: Any, exponent: Any) -> Value:
    """PyTorch takes a root for an exponent of 0.5, which differs at -inf."""
    if not ctx.dtype.is_floating_point:
        require(exponent == 2, "it is a power of integers")
        return ctx.cast(base) * ctx.cast(base)
    if exponent == 0.5:
        return ctx.cast(base).call("sqrt")
    if exponent == -0.5:
        return rsqrt(ctx, base)
    return ctx.cast(base).call("pow", ctx.cast(exponent))


@lowers("maximum minimum atan2")
def binary(ctx: Context, a: Value, b: Value) -> Value:
    return ctx.cast(a).call(ctx.name.removesuffix("imum"), ctx.cast(b))


@lowers("neg abs sqrt exp log sin cos tanh erf sigmoid floor ceil round relu")
def unary(ctx: Context, x: Value) -> Value:
    return ctx.cast(x).call(ctx.name)


@lowers("reciprocal")
def reciprocal(ctx: Context, x: Value) -> Value:
    return 1 / ctx.cast(x)


@lowers("rsqrt")
def rsqrt(ctx: Context, x: Value) -> Value:
    return 1 / ctx.widened(x).call("sqrt")


@lowers("clamp clamp.Tensor clamp_min clamp_min.Tensor")
def clamp(ctx: Context, x: Value, low: Any = None, high: Any = None) -> Value:
    """clip is for numbers in order. max and min take anything, and keep a NaN."""
    x = ctx.cast(x)
    numbers = [bound for bound in (low, high) if bound is not None]
    are_plain = all(isinstance(bound, int | float) and not math.isnan(bound) for bound in numbers)
    if are_plain and numbers == sorted(numbers):
        return x.call("clip", low, high)

    if low is not None:
        x = x.call("max", ctx.cast(low))
    return x if high is None else x.call("min", ctx.cast(high))


@lowers("clamp_max clamp_max.Tensor")
def clamp_max(ctx: Context, x: Value, high: Any) -> Value:
    return clamp(ctx, x, None, high)


# ---- Comparisons and logic ----

_COMPARISONS = {
    "eq": "equal", "ne": "equal", "lt": "less", "le": "less_or_equal", "gt": "greater", "ge": "greater_or_equal",
}  # fmt: skip


@lowers(" ".join(f"{name}.Tensor {name}.Scalar" for name in _COMPARISONS))
def compare(ctx: Context, a: Any, b: Any) -> Value:
    traced = [value_of(operand) if isinstance(operand, Node) else operand for operand in ctx.node.args]
    _, common = elementwise_dtypes(*traced, type_promotion_kind=ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT)
    result = ctx.cast(a, common).test(_COMPARISONS[ctx.name], ctx.cast(b, common))
    return result.call("not") if ctx.name == "ne" else result


@lowers("logical_and logical_or logical_not")
@lowers("bitwise_and.Tensor bitwise_and.Scalar bitwise_or.Tensor bitwise_or.Scalar bitwise_not")
def logic(ctx: Context, *operands: Any) -> Value:
    require(ctx.dtype == torch.bool, "it works on the bits of integers")
    first, *others = map(ctx.cast, operands)
    return first.call(ctx.name.partition("_")[2], *others)


@lowers("isnan")
def isnan(ctx: Context, x: Value) -> Value:
    return x.test("is_nan")


@lowers("isinf")
def isinf(ctx: Context, x: Value) -> Value:
    require(x.dtype.is_floating_point, "its operand is never infinite")
    return x.call("abs").test("equal", math.inf)


@lowers("where.self")
def where(ctx: Context, condition: Value, if_true: Any, if_false: Any) -> Value:
    return condition.to(torch.bool).choose(ctx.cast(if_true), ctx.cast(if_false), ctx.dtype)


@lowers("masked_fill.Scalar masked_fill.Tensor")
def masked_fill(ctx: Context, x: Value, mask: Value, value: Any) -> Value:
    return where(ctx, mask, value, x)


# ---- Activations, in the spellings that the graph library fuses ----


@lowers("hardtanh")
def hardtanh(ctx: Context, x: Value, low: Any = -1, high: Any = 1) -> Value:
    return clamp(ctx, x, low, high)


@lowers("gelu")
def gelu(ctx: Context, x: Value, approximate: str = "none") -> Value:
    return x.call("gelu", approximate=approximate)


@lowers("silu")
def silu(ctx: Context, x: Value) -> Value:
    x = ctx.widened(x)
    return x * x.call("sigmoid")


@lowers("hardsigmoid hardswish")
def hard_sigmoid(ctx: Context, x: Value) -> Value:
    require(ctx.dtype.is_floating_point, "it is for floats")
    x = ctx.widened(x)
    gate = (x * (1 / 6) + 0.5).call("clip", 0, 1)
    return gate if ctx.name == "hardsigmoid" else x * gate


@lowers("leaky_relu")
def leaky_relu(ctx: Context, x: Value, slope: Any = 0.01) -> Value:
    return x.call("leaky_relu", alpha=slope)


@lowers("elu")
def elu(ctx: Context, x: Value, alpha: Any = 1, scale: Any = 1, input_scale: Any = 1) -> Value:
    require(input_scale == 1, "it scales its input")
    return (
        x.call("elu", alpha=alpha)
        if scale == 1
        else ctx.widened(x).call("elu", alpha=alpha) * ctx.widened(scale)
    )


@lowers("softplus")
def softplus(ctx: Context, x: Value, beta: Any = 1, threshold: Any = 20) -> Value:
    x = ctx.widened(x)
    scaled = x if beta == 1 else x * ctx.widened(beta)
    soft = scaled.call("softplus")
    soft = soft if beta == 1 else soft / ctx.widened(beta)
    return scaled.test("greater", ctx.widened(threshold)).choose(x, soft, x.dtype)


@lowers("mish")
def mish(ctx: Context, x: Value) -> Value:
    x = ctx.widened(x)
    return x * x.call("softplus").call("tanh")


@lowers("glu")
def glu(ctx: Context, x: Value, dim: int = -1) -> Value:
    axis = axis_of(dim, x.rank)
    x, half = ctx.widened(x), ctx.shape[axis]
    return x.narrow(axis, 0, half) * x.narrow(axis, half, half).call("sigmoid")


# ---- Gradients ----


@lowers("threshold_backward")
def threshold_backward(ctx: Context, gradient: Value, x: Value, threshold: Any) -> Value:
    return (
        ctx.widened(x).test("less_or_equal", ctx.widened(threshold)).choose(0, ctx.cast(gradient), ctx.dtype)
    )


@lowers("sigmoid_backward")
def sigmoid_backward(ctx: Context, gradient: Value, y: Value) -> Value:
    return ctx.widened(gradient) * (1 - ctx.widened(y)) * ctx.widened(y)


@lowers("tanh_backward")
def tanh_backward(ctx: Context, gradient: Value, y: Value) -> Value:
    return ctx.widened(gradient) * (1 - ctx.widened(y) * ctx.widened(y))
