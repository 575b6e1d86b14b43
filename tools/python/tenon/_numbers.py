"""The dtype that a Python number takes when it stands for an input."""

from collections.abc import Mapping
from typing import Any

from . import _library as c
from ._schema import Field, Schema
from ._tensors import View, dtype_code

_KEEP_THEIR_OWN = ("condition", "exponent", "indices")
_OF_THE_SECOND_FACTOR = ("b_zero_point", "w_zero_point")


def dtype_for_number(
    schema: Schema, field: Field, tensors: Mapping[int, View], attrs: Mapping[str, Any]
) -> int | None:
    """`tensors` has the other inputs by position. None leaves the choice to the number's own type."""
    if field.flags & c.HOST or field.name in _KEEP_THEIR_OWN:
        return None
    if field.name.endswith("_scale"):
        return dtype_code("f32")
    if field.name == "y_zero_point":
        return dtype_code(attrs.get("output_dtype", "u8"))
    if field.name in _OF_THE_SECOND_FACTOR:
        like = tensors.get(1)
    elif schema.name == "linear_integer" and field.name != "x_zero_point":
        return dtype_code("f32")
    elif schema.name == "where":
        like = tensors.get(1) or tensors.get(2)
    else:
        like = tensors.get(0)
    return like.tensor.dtype if like else None
