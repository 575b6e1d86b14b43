"""The functions that users call. torch.compile reads this code, so it uses only plain values and PyTorch."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from .. import _library as c
from .. import _pytorch
from .._library import Error, library
from .._numbers import number_rule
from .._schema import Schema
from .._tensors import numpy_dtypes
from ._registration import register, tensor_inputs

_DTYPES: dict[Any, Any] = {
    name: dtype
    for code, dtype in _pytorch.dtypes().items()
    for name in (
        dtype,
        str(dtype).removeprefix("torch."),
        library().tn_dtype_name(code).decode(),
        numpy_dtypes()[code].type,
    )
}


def _as_dtype(name: str, value: Any) -> Any:
    key = value.type if isinstance(value, np.dtype) else value
    if key not in _DTYPES:
        raise Error(f"{name} is {value}, which is none of Tenon's dtypes")
    return _DTYPES[key]


def _as_attribute(name: str, kind: int, value: Any) -> Any:
    if kind == c.DTYPE:
        return _as_dtype(name, value)
    if isinstance(value, torch.Tensor | np.ndarray | np.generic):
        value = value.tolist()
    if kind == c.LIST:
        return list(value) if isinstance(value, list | tuple) else [value]
    if kind == c.BOOL and value in (0, 1):
        return bool(value)
    if kind != c.U64:
        return value
    if not 0 <= value < 2**64:
        raise Error(f"{name} is {value}; it must be a whole number from 0 to 2^64 - 1")
    return value - 2**64 if value >= 2**63 else value


def _number_as_tensor(number: Any, dtype: Any, device: Any) -> Any:
    if isinstance(number, np.generic):
        number = number.item()
    if not isinstance(number, int | float | complex):
        return torch.as_tensor(number, device=device)
    if (
        dtype is not None
        and not isinstance(number, int)
        and not (dtype.is_floating_point or dtype.is_complex)
    ):
        dtype = None
    if dtype is None and isinstance(number, float):
        dtype = torch.float64
    return torch.full((), number, dtype=dtype, device=device)


def _as_tensors(inputs: list[Any], rules: list[tuple[tuple[int, ...], Any]]) -> list[Any]:
    tensors = {index: value for index, value in enumerate(inputs) if isinstance(value, torch.Tensor)}
    device = next(iter(tensors.values())).device if tensors else None
    converted = list(inputs)
    for index, (like, dtype) in enumerate(rules):
        if inputs[index] is not None and index not in tensors:
            models = [tensors[position].dtype for position in like if position in tensors]
            converted[index] = _number_as_tensor(inputs[index], models[0] if models else dtype, device)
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
            values[key] = _as_attribute(key, attrs[key], value)
    return [tensors.get(key) for key in inputs], values


def function_for(name: str, schema: Schema) -> Callable[..., Any]:
    usual, with_all_outputs = register(schema)
    positions = [field.name for field in schema.inputs]
    inputs = [field.name for field in tensor_inputs(schema)]
    attrs = {key: field.type for key, field in schema.attrs.items()} | {"backend": c.STRING}
    if not inputs:
        attrs["device"] = c.NONE
    rules = [
        (rule.like, _DTYPES.get(rule.dtype))
        for rule in (number_rule(schema, positions.index(key)) for key in inputs)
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
        if name == "quantize_linear" and isinstance(values[2], int):
            values[2] = torch.full(
                (), values[2], dtype=settings.get("output_dtype", torch.uint8), device=values[0].device
            )
        tensors = _as_tensors(values, rules)
        if not asked:
            return usual(*tensors, **settings)
        outputs = with_all_outputs(*tensors, **settings)
        return tuple(outputs[index] for index in [0, *asked])

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "tenon.torch", schema.describe()
    return function
