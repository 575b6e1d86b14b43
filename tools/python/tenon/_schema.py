"""The operators' schemas, and how Python arguments map onto them."""

import ctypes
import functools
import itertools
import keyword
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _library as c
from ._library import Error
from ._tensors import Described, dtype_code, refuse_masks


@dataclass(frozen=True)
class Field:
    name: str
    summary: str
    flags: int
    type: int


@dataclass(frozen=True)
class Schema:
    name: str
    summary: str
    inputs: tuple[Field, ...]
    outputs: tuple[Field, ...]
    attrs: Mapping[str, Field]

    @property
    def is_vendors(self) -> bool:
        return "." in self.name

    @functools.cached_property
    def named_outputs(self) -> list[str]:
        """Those that a caller can ask for by name."""
        taken = {*self.attrs, *(field.name for field in self.inputs)}
        return [field.name for field in self.outputs[1:] if field.name not in taken]

    def input_at(self, index: int) -> Field:
        return self.inputs[min(index, len(self.inputs) - 1)]

    def describe(self) -> str:
        lines = [f"{self.summary}."]
        for title, fields in (
            ("Inputs", self.inputs),
            ("Attributes", self.attrs.values()),
            ("Outputs", self.outputs),
        ):
            lines += (
                ["", f"{title}:", *(f"    {field.name}: {field.summary}" for field in fields)]
                if fields
                else []
            )
        return "\n".join(lines)


def _fields(pointers: Any) -> tuple[Field, ...]:
    listed = (pointer.contents for pointer in itertools.takewhile(bool, pointers))
    return tuple(
        Field(field.name.decode(), field.summary.decode(errors="replace"), field.flags, field.type)
        for field in listed
    )


def _read(raw: c.Schema) -> Schema:
    attrs = {field.name: field for field in _fields(raw.attrs)}
    summary = raw.summary.decode(errors="replace")
    return Schema(raw.name.decode(), summary, _fields(raw.inputs), _fields(raw.outputs), attrs)


@functools.cache
def schemas() -> dict[str, Schema]:
    """Those of Tenon's own operators."""
    pointers = itertools.takewhile(bool, map(c.library().tn_schema_at, itertools.count()))
    return {schema.name: schema for schema in (_read(pointer.contents) for pointer in pointers)}


@functools.cache
def functions() -> dict[str, str]:
    """The operator behind each function's name. A name that is a keyword gets an underscore, as in `and_`."""
    return {f"{name}_" if keyword.iskeyword(name) else name: name for name in schemas()}


def look_up(context: ctypes.c_void_p, name: str) -> Schema:
    """Also finds a vendor's operator, by loading its backend."""
    pointer = ctypes.POINTER(c.Schema)()
    c.check(c.library().tn_schema_lookup(context, c.encoded(name), ctypes.byref(pointer)))
    return _read(pointer.contents)


def is_tensor(value: object) -> bool:
    if isinstance(value, list | tuple):
        return False
    if isinstance(value, Described):
        return True
    return hasattr(value, "__dlpack__") and not isinstance(value, np.generic | type)


def sort_arguments(
    schema: Schema, positional: Sequence[Any], named: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Splits arguments into inputs in schema order, and attributes. Where a name is both, an array is the input."""
    names = [field.name for field in schema.inputs]
    if len(positional) > len(names) and not schema.inputs[-1].flags & c.VARIADIC:
        raise Error(f"{schema.name}: it takes at most {len(names)} inputs, not {len(positional)}")
    inputs: list[Any] = [None] * max(len(names), len(positional))
    attrs: dict[str, Any] = {}
    placed = [(index, schema.input_at(index).name, value) for index, value in enumerate(positional)]
    placed += [(names.index(name) if name in names else -1, name, value) for name, value in named.items()]
    for index, name, value in placed:
        if value is None and (index >= 0 or name in schema.attrs):
            continue
        is_input = index >= 0 and (name not in schema.attrs or is_tensor(value))
        if (inputs[index] is not None) if is_input else (name in attrs):
            raise Error(f"{schema.name}: {name} is given twice")
        if is_input:
            inputs[index] = value
        else:
            attrs[name] = value
    return inputs, attrs


def _whole(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or not -(2**63) <= int(value) < 2**63:
        raise Error(f"{name} holds {value!r}; it must be a list of whole numbers of 64 bits")
    return int(value)


def _only_element(name: str, value: Any) -> Any:
    """An array or a list of one element may stand for that element."""
    while isinstance(value, list | tuple):
        if len(value) != 1:
            raise Error(f"{name} is {value!r:.80}; it must be a single value")
        value = value[0]
    return value


def _value(name: str, wanted: int, value: Any) -> c.Value:
    if wanted == c.NONE:
        return c.Value()  # The name is unknown, which is what the library should report.
    refuse_masks(value)
    if wanted == c.DTYPE and not isinstance(value, str):
        return c.Value(c.DTYPE, 0, c.Payload(u=dtype_code(value)))
    if hasattr(value, "tolist") and is_tensor(value):
        value = value.tolist()
    if wanted != c.LIST:
        value = _only_element(name, value)
    if isinstance(value, str):
        return c.Value(c.STRING, 0, c.Payload(string=c.encoded(value)))
    if isinstance(value, Sequence):
        items = (ctypes.c_int64 * len(value))(*(_whole(name, item) for item in value))
        return c.Value(c.LIST, len(value), c.Payload(list=items))
    if isinstance(value, numbers.Integral | np.bool_) and -(2**63) <= int(value) < 2**64:
        whole = int(value)
        return c.Value(c.I64 if whole < 2**63 else c.U64, 0, c.Payload(u=whole % 2**64))
    try:
        return c.Value(c.F64, 0, c.Payload(f=float(value)))
    except (TypeError, ValueError, OverflowError):
        raise Error(f"{name} is {value!r:.80}, which is no number, string or list that Tenon takes") from None


def encode_attrs(schema: Schema, attrs: Mapping[str, Any]) -> "ctypes.Array[c.Attr]":
    """The library checks the names and the values."""
    kinds = {name: schema.attrs[name].type if name in schema.attrs else c.NONE for name in attrs}
    return (c.Attr * len(attrs))(
        *(c.Attr(c.encoded(name), _value(name, kinds[name], attrs[name])) for name in attrs)
    )
