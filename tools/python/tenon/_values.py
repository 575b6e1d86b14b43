"""Rare values, which the C extension hands here one at a time. It also finds `Error` and `check` here."""

import contextlib
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _library as c
from ._library import Error, check
from ._tensors import Described, dtype_code, from_python, numpy_dtypes, refuse_masks

__all__ = ["Error", "backend_list", "check", "input_array", "is_refusal", "is_tensor", "plain_attribute"]

_LONGEST_LIST = 32


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, Error) and error.status == c.INVALID_ARGUMENT


def is_tensor(value: object) -> bool:
    if isinstance(value, Described):
        return True
    return hasattr(value, "__dlpack__") and not isinstance(value, np.generic | type)


def backend_list(backends: str | Sequence[str]) -> bytes | None:
    return c.encoded(backends if isinstance(backends, str) else ",".join(backends))


def input_array(value: Any, wanted_dtype: int, as_number: bool) -> NDArray[Any]:
    """With `as_number`, NumPy's scalars and a bool count as Python numbers."""
    if as_number and isinstance(value, list | tuple):
        refuse_masks(value)
        with contextlib.suppress(ValueError):
            value = np.asarray(value).tolist()
    elif as_number:
        value = np.asarray(value).item()
        value = int(value) if isinstance(value, bool) else value
    return from_python(value, wanted_dtype)


def _whole_numbers(name: str, values: Sequence[Any]) -> list[int]:
    if len(values) > _LONGEST_LIST:
        raise Error(f"{name} has {len(values)} entries; the limit is {_LONGEST_LIST}")
    for value in values:
        if not isinstance(value, numbers.Integral) or not -(2**63) <= int(value) < 2**63:
            raise Error(f"{name} holds {value!r}; it must be a list of whole numbers of 64 bits")
    return [*map(int, values)]


def _only_element(name: str, value: Any) -> Any:
    """An array or a list of one element may stand for that element."""
    while isinstance(value, Sequence) and not isinstance(value, str):
        if len(value) != 1:
            raise Error(f"{name} is {value!r:.80}; it must be a single value")
        value = value[0]
    return value


def plain_attribute(name: str, wanted_type: int, value: Any) -> Any:
    """The same as a dtype, a string, a list of integers, an integer of 64 bits, or a float."""
    refuse_masks(value)
    if isinstance(value, bytes | bytearray):
        raise Error(f"{name} is {value!r:.80}, which is no number, string or list that Tenon takes")
    if isinstance(value, str):
        c.encoded(value)  # For its message about a zero character.
        return str(value)
    if wanted_type == c.DTYPE:
        return numpy_dtypes()[dtype_code(value)]
    if hasattr(value, "tolist") and is_tensor(value):
        value = value.tolist()
    if wanted_type == c.LIST and isinstance(value, Sequence):
        return _whole_numbers(name, value)
    value = _only_element(name, value)
    if is_tensor(value) and hasattr(value, "tolist"):
        value = _only_element(name, value.tolist())
    if isinstance(value, str):
        return str(value)
    if isinstance(value, numbers.Integral | np.bool_) and -(2**63) <= int(value) < 2**64:
        return int(value)
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise Error(f"{name} is {value!r:.80}, which is no number, string or list that Tenon takes") from None
