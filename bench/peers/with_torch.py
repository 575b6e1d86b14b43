"""PyTorch, with `out=` wherever it has one. The benchmarks of the CPU and of the GPU both use this."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..calls import DTYPE_NAMES, Array, Call
from ..timing import Run

VERSION = torch.__version__


def from_numpy(x: Array) -> Tensor:
    is_bf16 = x.dtype.name == "bfloat16"
    return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16) if is_bf16 else torch.from_numpy(x)


def torch_dtype(name: str) -> Any:
    return getattr(torch, DTYPE_NAMES[name])


def gaussian(shape: list[int], dtype: str, seed: int) -> Run:
    out = torch.empty(shape, dtype=torch_dtype(dtype))
    return lambda: out.normal_()


def eigvals(x: Tensor) -> Run:
    out = torch.linalg.eigvals(x)
    return lambda: torch.linalg.eigvals(x, out=out)


def frame(x: Tensor, frame_length: int, hop_length: int) -> Run:
    return copy(x.unfold(-1, frame_length, hop_length).transpose(-1, -2))


def frame_grad(dy: Tensor, hop_length: int) -> Run:
    """Adds one hop's worth of every frame at a time, which is faster than fold and than unfold's backward."""
    batch, length, frames = dy.shape
    out = dy.new_empty(batch, frames + length // hop_length, hop_length)

    def run() -> Tensor:
        out.zero_()
        for shift, part in enumerate(dy.transpose(-1, -2).split(hop_length, -1)):
            out[:, shift : shift + frames, : part.shape[-1]] += part
        return out.view(batch, -1)[:, : (frames - 1) * hop_length + length]

    return run


def requantize(x: Tensor, scale_in: float, scale_out: float) -> Run:
    wide, out = x.new_empty(x.shape, dtype=torch.float32), x.new_empty(x.shape)
    return lambda: out.copy_(wide.copy_(x).mul_(scale_out / scale_in).round_().clamp_(0, 255))


def clip(x: Tensor, min: float, max: float) -> Run:
    out = x.new_empty(x.shape)
    return lambda: torch.clamp(x, min, max, out=out)


def clip_grad(x: Tensor, dy: Tensor, min: float, max: float) -> Run:
    out = x.new_empty(x.shape)
    return lambda: torch.ops.aten.hardtanh_backward.grad_input(dy, x, min, max, grad_input=out)


def with_output(function: Callable[..., Any], *inputs: Any, **named: Any) -> Run:
    """The output is row-major, like Tenon's."""
    out = function(*inputs, **named).contiguous()
    return lambda: function(*inputs, out=out, **named)


SAME_NAMES = "add sub mul abs neg sqrt exp log matmul tanh sigmoid erf sin cos pow atan2 where less greater"
PLAIN: dict[str, Callable[..., Any]] = {
    **{name: getattr(torch, name) for name in SAME_NAMES.split()},
    "gelu": torch._C._nn.gelu,
    "leaky_relu": torch._C._nn.leaky_relu,
    "max": torch.maximum,
    "min": torch.minimum,
    "equal": torch.eq,
    "less_or_equal": torch.le,
    "greater_or_equal": torch.ge,
    "and": torch.logical_and,
    "or": torch.logical_or,
    "not": torch.logical_not,
}


def div(a: Tensor, b: Tensor) -> Run:
    return with_output(torch.div, a, b, rounding_mode=None if a.is_floating_point() else "trunc")


def matmul_integer(a: Tensor, b: Tensor) -> Run | None:
    if a.dtype != torch.int8 or a.dim() != 2 or b.dim() != 2:
        return None
    return with_output(torch._int_mm, a, b)


def cast(x: Tensor, to: str) -> Run:
    out = x.new_empty(x.shape, dtype=torch_dtype(to))
    return lambda: out.copy_(x)


def pad(x: Tensor, pads: list[int], mode: str) -> Run:
    """The borders are on the last two axes, and alike on both sides."""
    top, left = pads[-2:]
    sides, planes = [left, left, top, top], x.reshape(-1, *x.shape[-2:])
    out = x.new_empty(len(planes), x.shape[-2] + 2 * top, x.shape[-1] + 2 * left)

    if mode == "wrap":
        return lambda: torch.nn.functional.pad(x.reshape(planes.shape), sides, "circular")
    if mode != "constant":
        function = torch.ops.aten.reflection_pad2d if mode == "reflect" else torch.ops.aten.replication_pad2d
        return lambda: function.out(x.reshape(planes.shape), sides, out=out)

    # Copies the middle and zeroes the borders, so that each element is written once.
    bottom, right = top + x.shape[-2], left + x.shape[-1]
    middle = out.view(*x.shape[:-2], *out.shape[1:])[..., top:bottom, left:right]

    def run() -> Tensor:
        middle.copy_(x)
        out[:, :top] = out[:, bottom:] = out[:, :, :left] = out[:, :, right:] = 0
        return out

    return run


def reduce_sum(x: Tensor, axes: list[int]) -> Run:
    return with_output(torch.sum, x, axes, dtype=x.dtype)


def reduce_max(x: Tensor, axes: list[int]) -> Run:
    return with_output(torch.amax, x, axes)


def cumsum(x: Tensor, axis: int) -> Run:
    return with_output(torch.cumsum, x, axis, dtype=x.dtype)


def quantize_linear(x: Tensor, scale: Tensor, axis: int = 0) -> Run | None:
    """PyTorch's one-pass form has no `out=`. The bytes are viewed, not copied."""
    if scale.dim() or x.dtype != torch.float32 or not x.is_contiguous():
        return None
    step = float(scale)
    return lambda: torch.empty(0, dtype=torch.uint8).set_(
        torch.quantize_per_tensor(x, step, 0, torch.quint8).untyped_storage()
    )


def dequantize_linear(x: Tensor, scale: Tensor, axis: int = 0) -> Run:
    """Faster than Tensor.dequantize, which must allocate."""
    out = x.new_empty(x.shape, dtype=torch.float32)
    steps = scale.reshape(-1, *[1] * (x.dim() - 1 - axis)) if scale.dim() else scale
    return lambda: out.copy_(x).mul_(steps)


def relu(x: Tensor) -> Run:
    return with_output(torch.clamp_min, x, 0)


def is_nan(x: Tensor) -> Run:
    return with_output(torch.ne, x, x)


def copy(x: Tensor) -> Run:
    out = x.new_empty(x.shape)
    return lambda: out.copy_(x)


def gather(x: Tensor, indices: Tensor, axis: int) -> Run:
    return with_output(torch.index_select, x, axis, indices)


def gather_nd(x: Tensor, indices: Tensor) -> Run:
    columns = indices.unbind(-1)
    return lambda: x[columns]


def reduce_mean(x: Tensor, axes: list[int]) -> Run:
    return with_output(torch.mean, x, axes)


def arg_max(x: Tensor, axis: int) -> Run:
    return with_output(torch.argmax, x, axis)


def softmax(x: Tensor, axis: int = -1) -> Run:
    return with_output(torch._softmax, x, axis, False)


def log_softmax(x: Tensor, axis: int) -> Run:
    return with_output(torch._log_softmax, x, axis, False)


def layer_normalization(x: Tensor, scale: Tensor, bias: Tensor) -> Run:
    return lambda: torch.nn.functional.layer_norm(x, scale.shape, scale, bias)


def rms_normalization(x: Tensor, scale: Tensor) -> Run:
    return lambda: torch.nn.functional.rms_norm(x, list(scale.shape), scale, 1e-5)


def linear(x: Tensor, w: Tensor, bias: Tensor, activation: str = "none") -> Run:
    """On the CPU, f32 takes oneDNN's fused form, on packed weights."""
    if x.dtype != torch.float32 or not x.is_cpu:
        activate = getattr(torch.nn.functional, activation, lambda sums: sums)
        return lambda: activate(torch.addmm(bias, x, w))
    packed = torch.ops.mkldnn._reorder_linear_weight(w.T.contiguous(), len(x))
    algorithm = "none" if activation == "gelu" else ""
    return lambda: torch.ops.mkldnn._linear_pointwise(x, packed, bias, activation, [], algorithm)


def linear_integer(x: Tensor, w: Tensor, x_scale: Tensor, w_scale: Tensor) -> Run | None:
    scale = x_scale * w_scale
    return (lambda: torch._int_mm(x, w) * scale) if x.dtype == torch.int8 else None


def attention(q: Tensor, k: Tensor, v: Tensor, is_causal: int) -> Run:
    return lambda: torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=bool(is_causal))


def conv(x: Tensor, w: Tensor, bias: Tensor, strides: list[int], pads: list[int], group: int) -> Run:
    """f32 images take oneDNN's convolution, on packed weights."""
    if x.dtype != torch.float32 or x.dim() == 3:
        convolve = getattr(torch, f"conv{len(strides)}d")
        return lambda: convolve(x, w, bias, strides, pads[: len(strides)], 1, group)
    placement = (pads[:2], strides, [1, 1], group)
    packed = torch.ops.mkldnn._reorder_convolution_weight(w, *placement, list(x.shape))
    return lambda: torch.ops.mkldnn._convolution_pointwise(x, packed, bias, *placement, "none", [], "")


def max_pool(x: Tensor, kernel_shape: list[int], strides: list[int], pads: list[int]) -> Run:
    pool = getattr(torch.nn.functional, f"max_pool{len(strides)}d")
    return lambda: pool(x, kernel_shape, strides, pads[: len(strides)])


def average_pool(x: Tensor, kernel_shape: list[int], strides: list[int], pads: list[int]) -> Run:
    pool = getattr(torch.nn.functional, f"avg_pool{len(strides)}d")
    return lambda: pool(x, kernel_shape, strides, pads[: len(strides)], count_include_pad=False)


def transform(name: str, x: Tensor, axis: int = -1) -> Run:
    """With `out=`, PyTorch would copy its result."""
    function = getattr(torch.fft, name)
    return lambda: function(x, dim=axis)


def job_functions(threads: int) -> SimpleNamespace:
    torch.set_num_threads(threads)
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


def prepare(call: Call, inputs: list[Tensor]) -> Run | None:
    """The call runs on the device of its inputs, or without inputs on the default device."""
    if call.op in PLAIN:
        return with_output(PLAIN[call.op], *inputs)
    if call.op.endswith("fft"):
        return transform(call.op, inputs[0], **call.attrs)
    make = globals().get(call.op)
    return make(*inputs, **call.attrs) if make else None


def build(call: Call, inputs: list[Array], threads: int) -> Run | None:
    torch.set_num_threads(threads)
    return prepare(call, [from_numpy(x) for x in inputs])


def _fold(dy: Tensor, hop_length: int) -> Run:
    length, frames = dy.shape[1:]
    samples = (frames - 1) * hop_length + length
    return lambda: torch.nn.functional.fold(dy, (1, samples), (1, length), stride=(1, hop_length))


def _quantize(x: Tensor, scale: Tensor, zero_point: Tensor) -> Run:
    shift = int(zero_point)
    return lambda: (x / scale).round_().add_(shift).clamp_(0, 255).byte()


def _requantize(x: Tensor, scale_out: float) -> Run:
    """The scale is below 1, so nothing saturates."""
    return lambda: (x * scale_out).round_().to(x.dtype)


# On a GPU, PyTorch reuses freed memory and converts dtypes inside a kernel. So these forms take fewer passes there.
GPU_FORMS: dict[str, Callable[..., Run]] = {
    "frame_grad": _fold,
    "quantize_linear": _quantize,
    "dequantize_linear": lambda x, scale: with_output(torch.mul, x, scale),
    "requantize": _requantize,
}


def prepare_for_gpu(call: Call, inputs: list[Tensor]) -> Run:
    run = GPU_FORMS[call.op](*inputs, **call.attrs) if call.op in GPU_FORMS else prepare(call, inputs)
    if run is None:
        raise RuntimeError(f"PyTorch has no form of this {call.op} call")
    return run
