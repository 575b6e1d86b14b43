"""The dtype that a number takes when it stands for an input."""

from dataclasses import dataclass

from . import _library as c
from ._schema import Schema

_KEEP_THEIR_OWN = ("condition", "exponent", "indices")
_OF_THE_SECOND_FACTOR = ("b_zero_point", "w_zero_point")


@dataclass(frozen=True)
class NumberRule:
    """The dtype of the first tensor among the inputs `like`, or else `dtype`, or else the number's own."""

    like: tuple[int, ...] = ()
    dtype: str | None = None
    must_match: bool = False  # The operator takes no other dtype here.
    attribute: str | None = None  # It names the dtype, which is u8 without it.


def number_rule(schema: Schema, index: int) -> NumberRule:
    field = schema.input_at(index)
    if field.flags & c.HOST or field.name in _KEEP_THEIR_OWN:
        return NumberRule()
    if field.name.endswith("_scale"):
        return NumberRule(dtype="f32")
    if field.name == "y_zero_point":
        return NumberRule(attribute="output_dtype")
    if field.name in _OF_THE_SECOND_FACTOR:
        return NumberRule(like=(1,))
    if schema.name == "linear_integer" and field.name != "x_zero_point":
        return NumberRule(dtype="f32")
    if schema.name == "pow":
        return NumberRule(like=(1,))
    if schema.name == "where":
        return NumberRule(like=(1, 2), must_match=True)
    if [each.name for each in schema.inputs] == ["a", "b"] and not schema.is_vendors:
        return NumberRule(like=(0, 1), must_match=True)
    return NumberRule(like=(0,))
