"""The results of an operator while PyTorch traces it.

The library knows only whole numbers. So it checks the call at the sizes of the moment, and a rule here keeps the
lengths symbolic. An operator without a rule is compiled again for each new shape.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import torch

from .. import _library as c
from .. import _pytorch
from .._call import describe_output, make_request
from .._context import default_context
from .._schema import Schema
from .._tensors import Described, View, dtype_code

Rule = Callable[[dict[str, Any], dict[str, Any]], list[Any]]


def _like_first(inputs: dict[str, Any], attrs: dict[str, Any]) -> list[Any]:
    return list(next(iter(inputs.values())).shape)


def _broadcast(inputs: dict[str, Any], attrs: dict[str, Any]) -> list[Any]:
    return list(torch.broadcast_shapes(*(tensor.shape for tensor in inputs.values())))


def _frame(inputs: dict[str, Any], attrs: dict[str, Any]) -> list[Any]:
    shape, length = inputs["x"].shape, attrs["frame_length"]
    if attrs.get("axis") == 0:
        return [1 + (shape[0] - length) // attrs["hop_length"], length, *shape[1:]]
    return [*shape[:-1], length, 1 + (shape[-1] - length) // attrs["hop_length"]]


def _frame_grad(inputs: dict[str, Any], attrs: dict[str, Any]) -> list[Any]:
    shape, hop = inputs["dy"].shape, attrs["hop_length"]
    if attrs.get("axis") == 0:
        return [attrs.get("length", (shape[0] - 1) * hop + shape[1]), *shape[2:]]
    return [*shape[:-2], attrs.get("length", (shape[-1] - 1) * hop + shape[-2])]


def _linear(inputs: dict[str, Any], attrs: dict[str, Any]) -> list[Any]:
    return [*inputs["x"].shape[:-1], inputs["w"].shape[1]]


def _matmul(inputs: dict[str, Any], attrs: dict[str, Any]) -> list[Any]:
    a, b = inputs["a"].shape, inputs["b"].shape
    columns = b[-1:] if len(b) > 1 else ()
    return [*torch.broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *columns]


def _attention(inputs: dict[str, Any], attrs: dict[str, Any]) -> list[Any]:
    return [*inputs["q"].shape[:-1], inputs["v"].shape[-1]]


def _reduction(inputs: dict[str, Any], attrs: dict[str, Any]) -> list[Any]:
    shape = inputs["data"].shape
    every_axis = () if attrs.get("noop_with_empty_axes") else range(len(shape))
    axes = {int(axis) % len(shape) for axis in attrs.get("axes") or every_axis}
    keeps = attrs.get("keepdims", True)
    return [1 if axis in axes else length for axis, length in enumerate(shape) if keeps or axis not in axes]


_OPERATORS_BY_RULE: dict[Rule, str] = {
    _like_first: "abs cast clip clip_grad cos cumsum dequantize_linear erf exp gelu is_nan layer_normalization leaky_relu log "
    "log_softmax neg not quantize_linear relu requantize rms_normalization sigmoid sin softmax sqrt tanh",
    _broadcast: "add and atan2 div equal greater greater_or_equal less less_or_equal max min mul or pow sub where",
    _frame: "frame",
    _frame_grad: "frame_grad",
    _linear: "linear linear_integer",
    _matmul: "matmul matmul_integer",
    _attention: "attention",
    _reduction: "reduce_max reduce_mean reduce_sum",
}
_RULES = {name: rule for rule, names in _OPERATORS_BY_RULE.items() for name in names.split()}


def _whole(value: Any, stays_symbolic: bool) -> Any:
    """int() ties the compiled code to the value, and a hint does not."""
    if isinstance(value, list | tuple):
        return [_whole(item, stays_symbolic) for item in value]
    if isinstance(value, torch.SymInt):
        return int(value.node.hint) if stays_symbolic and value.node.hint is not None else int(value)
    return float(value) if isinstance(value, torch.SymFloat) else value


class _Outline(Described):
    """A tensor's dtype and shape, without its data."""

    def __init__(self, tensor: Any, stays_symbolic: bool) -> None:
        shape = (ctypes.c_int64 * tensor.dim())(*_whole(tensor.shape, stays_symbolic))
        self._tensor = c.Tensor(
            ctypes.sizeof(c.Tensor), dtype=dtype_code(tensor.dtype), rank=len(shape), shape=shape
        )


def empty_results(
    schema: Schema, inputs: dict[str, Any], attrs: dict[str, Any], count: int, device: Any
) -> Any:
    rule = _RULES.get(schema.name) if count == 1 else None
    views = [
        View(_Outline(inputs[field.name], bool(rule))) if field.name in inputs else None
        for field in schema.inputs
    ]
    request = make_request(schema, views, {key: _whole(value, bool(rule)) for key, value in attrs.items()})
    results = []
    for index in range(count):
        shape, code = describe_output(default_context()._handle.pointer, request, index)
        results.append(
            torch.empty(rule(inputs, attrs) if rule else shape, dtype=_pytorch.dtypes()[code], device=device)
        )
    return results[0] if count == 1 else tuple(results)
