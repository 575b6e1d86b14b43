"""The functions that users call. torch.compile reads this code, so it uses only plain values and PyTorch."""

import functools
import keyword
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from .. import _library as c
from .._context import default_context
from .._library import Error
from .._schema import Schema, schemas
from ._registration import register, tensor_inputs
from ._values import DTYPES, NUMPY_TYPES, as_attribute, as_tensor, number_as_tensor

_ARITHMETIC = ("add", "sub", "mul", "div")


def _half_beside_a_number(values: list[Any]) -> Any:
    """The dtype of the one tensor among two operands, if that is f16 or bf16. PyTorch then keeps the number in f32."""
    tensors = [value for value in values if isinstance(value, torch.Tensor)]
    has_number = any(
        isinstance(value, (int, float, *NUMPY_TYPES)) and getattr(value, "ndim", 0) == 0 for value in values
    )
    is_half = has_number and len(tensors) == 1 and tensors[0].dtype in (torch.float16, torch.bfloat16)
    return tensors[0].dtype if is_half else None


def _is_wide_integer(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, np.integer) and value.itemsize > 1)


def _as_tensors(inputs: list[Any], rules: list[tuple[tuple[int, ...], Any]]) -> list[Any]:
    tensors = {index: value for index, value in enumerate(inputs) if isinstance(value, torch.Tensor)}
    device = next(iter(tensors.values())).device if tensors else None
    converted = list(inputs)
    for index, (like, dtype) in enumerate(rules):
        if inputs[index] is not None and index not in tensors:
            models = [tensors[position].dtype for position in like if position in tensors]
            converted[index] = as_tensor(inputs[index], models[0] if models else None, dtype, device)
    return converted


def _sort(
    name: str, given: list[tuple[str, Any]], inputs: list[str], attrs: Mapping[str, int]
) -> tuple[list[Any], dict[str, Any]]:
    """Where a name is both an input and an attribute, a tensor is the input."""
    tensors: dict[str, Any] = {}
    values: dict[str, Any] = {}
    for key, value in given:
        if key not in inputs and key not in attrs:
            raise Error(f"{name}: unknown argument '{key}'; it has {', '.join([*inputs, *attrs])}")
        if value is None:
            continue
        if key in tensors or key in values:
            raise Error(f"{name}: {key} is given twice")
        if key in inputs and (key not in attrs or isinstance(value, torch.Tensor)):
            tensors[key] = value
        else:
            values[key] = as_attribute(key, attrs[key], value)
    return [tensors.get(key) for key in inputs], values


def _function_for(schema: Schema) -> Callable[..., Any]:
    name = f"{schema.name}_" if keyword.iskeyword(schema.name) else schema.name
    usual, with_all_outputs = register(schema)
    positions = [field.name for field in schema.inputs]
    inputs = [field.name for field in tensor_inputs(schema)]
    attrs = {key: field.type for key, field in schema.attrs.items()} | {"backend": c.STRING}
    if not inputs:
        attrs["device"] = c.NONE
    rules = [
        (rule.like, None if rule.attribute else DTYPES.get(rule.dtype))
        for rule in (schema.input_at(positions.index(key)).number_rule for key in inputs)
    ]
    optional_outputs = {
        field.name: index for index, field in enumerate(schema.outputs) if field.flags & c.OPTIONAL
    }

    def function(*arguments: Any, **named: Any) -> Any:
        if len(arguments) > len(positions):
            raise Error(f"{name}: it takes at most {len(positions)} inputs, not {len(arguments)}")
        asked = [index for key, index in optional_outputs.items() if named.pop(key, False)]
        given = [(positions[index], value) for index, value in enumerate(arguments)] + list(named.items())
        values, settings = _sort(name, given, inputs, attrs)
        if name == "quantize_linear" and _is_wide_integer(values[2]):
            values[2] = number_as_tensor(
                int(values[2]), settings.get("output_dtype", torch.uint8), values[0].device
            )
        half = (
            _half_beside_a_number(values)
            if name in _ARITHMETIC and not all(map(torch.is_tensor, values))
            else None
        )
        if half is not None:
            widened = [value.float() if isinstance(value, torch.Tensor) else value for value in values]
            return usual(*_as_tensors(widened, rules), **settings).to(half)
        tensors = _as_tensors(values, rules)
        if not asked:
            return usual(*tensors, **settings)
        outputs = with_all_outputs(*tensors, **settings)
        return tuple(outputs[index] for index in [0, *asked])

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "tenon.torch", schema.describe()
    return function


@functools.cache
def operator(name: str) -> Callable[..., Any]:
    """A vendor's operator, such as "acme.hard_swish", or one of Tenon's own. Look it up outside compiled code."""
    return _function_for(schemas().get(name) or default_context().operator(name)._schema)
