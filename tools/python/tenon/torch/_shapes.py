"""The results of an operator while PyTorch traces it.

The library knows only whole numbers. So it checks the call at the sizes of the moment, and a rule here keeps the
lengths symbolic. An operator without a rule is compiled again for each new shape.

A length that depends on data has no size of the moment, so stand-ins are tried. The run checks the real one.
"""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _library as c
from .._library import Error
from .._operator import Operator
from .._schema import ShapeRule
from .._sites import Site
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


def _linear_blocked(inputs: dict[str, Any], attrs: dict[str, Any]) -> list[Any]:
    return [*inputs["x"].shape[:-1], inputs["w"].shape[0]]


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


_RULES: dict[ShapeRule, Rule] = {
    ShapeRule.OF_FIRST: _like_first,
    ShapeRule.BROADCAST: _broadcast,
    ShapeRule.MATMUL: _matmul,
    ShapeRule.LINEAR: _linear,
    ShapeRule.LINEAR_BLOCKED: _linear_blocked,
    ShapeRule.ATTENTION: _attention,
    ShapeRule.REDUCE_SUM: _reduction,
    ShapeRule.FRAME: _frame,
    ShapeRule.FRAME_GRAD: _frame_grad,
}


def _depends_on_data(length: Any) -> bool:
    return isinstance(length, torch.SymInt) and length.node.hint is None


def _whole(value: Any, stays_symbolic: bool, stand_in: int) -> Any:
    """int() ties the compiled code to the value, and a hint does not."""
    if isinstance(value, list | tuple):
        return [_whole(item, stays_symbolic, stand_in) for item in value]
    if _depends_on_data(value):
        return stand_in
    if isinstance(value, torch.SymInt):
        return int(value.node.hint) if stays_symbolic else int(value)
    return float(value) if isinstance(value, torch.SymFloat) else value


class _Outline(Described):
    """A tensor's dtype and shape, without its data."""

    def __init__(self, shape: Sequence[int], dtype: torch.dtype) -> None:
        self.shape, self.dtype = list(shape), dtype
        lengths = (ctypes.c_int64 * len(shape))(*shape)
        self._tensor = c.Tensor(
            ctypes.sizeof(c.Tensor),
            device_type=c.CPU,
            dtype=dtype_code(dtype),
            rank=len(shape),
            shape=lengths,
        )


class _OutliningSite(Site):
    def make(self, index: int, outline: tuple[tuple[int, ...], Any]) -> int:
        self.outputs[index] = View(_Outline(*outline))
        return self.output(index)

    def finish(self, request: int, backends: bytes | None) -> list[_Outline]:
        return [view.source for view in self.outputs if view]


def _outlines(
    operator: Operator,
    inputs: dict[str, Any],
    attrs: dict[str, Any],
    count: int,
    has_rule: bool,
    stand_in: int,
) -> list[_Outline]:
    named = {key: _whole(value, has_rule, stand_in) for key, value in attrs.items()} | {
        "out": (None,) * count
    }
    given = (inputs.get(field.name) for field in operator._schema.inputs)
    positional = tuple(
        None if each is None else _Outline(_whole(each.shape, has_rule, stand_in), each.dtype)
        for each in given
    )
    return list(operator._call_at(operator._site(_OutliningSite), positional, named))


def _outlines_at_stand_ins(describe: Callable[[int], list[_Outline]], lengths: list[Any]) -> list[_Outline]:
    """A length is -1 unless it is the same for two stand-ins that are far apart, and beyond any real setting."""
    try:
        outlines, others = describe(2**24), describe(2**38)
    except Error:
        outlines = _outlines_at_any(describe, [*_whole(lengths, True, 1), 2**12, 2**24])
        others = [_Outline([-1] * len(outline.shape), outline.dtype) for outline in outlines]
    for outline, other in zip(outlines, others, strict=True):
        outline.shape = [-1 if a != b else a for a, b in zip(outline.shape, other.shape, strict=True)]
    return outlines


def _outlines_at_any(describe: Callable[[int], list[_Outline]], stand_ins: list[int]) -> list[_Outline]:
    """The length may have to match another one, or be 1. Several such lengths cannot all be large."""
    for stand_in in stand_ins[:-1]:
        with contextlib.suppress(Error):
            return describe(stand_in)
    return describe(stand_ins[-1])


def empty_results(
    operator: Operator, inputs: dict[str, Any], attrs: dict[str, Any], count: int, device: Any
) -> Any:
    packs_last_axis = operator._schema.shape_rule == ShapeRule.OF_FIRST and attrs.get("bits") == 4
    rule = _RULES.get(operator._schema.shape_rule) if count == 1 and not packs_last_axis else None
    describe = functools.partial(_outlines, operator, inputs, attrs, count, bool(rule))
    lengths = [length for tensor in inputs.values() for length in tensor.shape]
    numbers = [
        number for value in attrs.values() for number in (value if isinstance(value, list) else [value])
    ]
    needs_stand_ins = any(map(_depends_on_data, [*lengths, *numbers]))
    results = []
    for outline in _outlines_at_stand_ins(describe, lengths) if needs_stand_ins else describe(1):
        if rule:
            shape = rule(inputs, attrs)
        else:
            shape = [
                torch.library.get_ctx().new_dynamic_size() if each < 0 else each for each in outline.shape
            ]
        results.append(torch.empty(shape, dtype=outline.dtype, device=device))
    return results[0] if count == 1 else tuple(results)
