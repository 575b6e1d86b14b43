"""The operators' schemas."""

import ctypes
import enum
import functools
import itertools
import keyword
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import _library as c


class ShapeRule(enum.IntEnum):
    """The TN_SHAPE_ values of <tenon/schema.h>."""

    OTHER, OF_FIRST, BROADCAST, MATMUL, LINEAR, ATTENTION, REDUCE_SUM, FRAME, FRAME_GRAD, LINEAR_BLOCKED = (
        range(10)
    )


@dataclass(frozen=True)
class NumberRule:
    """The dtype of a number that stands for an input.

    It is that of the first tensor among the inputs `like`, or what `attribute` names, or `dtype`, or the number's own.
    """

    like: tuple[int, ...] = ()
    dtype: str | None = None
    must_match: bool = False  # The operator takes no other dtype here.
    attribute: str | None = None


@dataclass(frozen=True)
class Field:
    name: str
    summary: str
    flags: int
    type: int
    number_rule: NumberRule


@dataclass(frozen=True)
class Schema:
    name: str
    summary: str
    inputs: tuple[Field, ...]
    outputs: tuple[Field, ...]
    attrs: Mapping[str, Field]
    shape_rule: ShapeRule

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


def _number_rule(field: c.Field) -> NumberRule:
    must_match = bool(field.flags & c.SAME_DTYPE)
    if field.flags & (c.HOST | c.OWN_DTYPE):
        return NumberRule(must_match=must_match)
    like = tuple(index for index in range(field.dtype_like.bit_length()) if field.dtype_like >> index & 1)
    dtype = c.library().tn_dtype_name(field.dtype).decode() if field.dtype else None
    attribute = field.dtype_attr.decode(errors="replace") if field.dtype_attr else None
    if not (like or dtype or attribute):
        like = (0,)
    return NumberRule(like, dtype, must_match, attribute)


def _fields(pointers: Any) -> tuple[Field, ...]:
    listed = (pointer.contents for pointer in itertools.takewhile(bool, pointers))
    return tuple(
        Field(
            field.name.decode(),
            field.summary.decode(errors="replace"),
            field.flags,
            field.type,
            _number_rule(field),
        )
        for field in listed
    )


def _read(raw: c.Schema) -> Schema:
    attrs = {field.name: field for field in _fields(raw.attrs)}
    summary = raw.summary.decode(errors="replace")
    return Schema(
        raw.name.decode(),
        summary,
        _fields(raw.inputs),
        _fields(raw.outputs),
        attrs,
        ShapeRule(raw.shape_rule),
    )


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
