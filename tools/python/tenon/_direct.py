"""Calls on NumPy arrays of a shape that has no plan yet. Their descriptors are written as plain words, which takes a
fifth of the time of building ctypes structs."""

import ctypes
from array import array
from collections.abc import Sequence
from ctypes import c_void_p
from typing import Any

import numpy as np

from . import _library as c
from ._library import library
from ._tensors import View

# NumPy's C ABI keeps an array's data pointer right after the object's header. Reading it there is ten times faster
# than `array.ctypes.data`, which would be most of a small call.
DATA_OFFSET = object.__basicsize__

_TENSOR_BYTES = ctypes.sizeof(c.Tensor)
_word_at = ctypes.c_uint64.from_address


def _address(words: "array[int]") -> int:
    return words.buffer_info()[0]


def _describe(x: Any, dtype: int, flags: int, alive: list[Any]) -> int:
    """The address of a tn_tensor. An array whose strides are not whole elements raises ValueError."""
    lengths = array("q", x.shape)
    if not x.flags.c_contiguous:
        if any(stride % x.itemsize for stride in x.strides):
            raise ValueError
        lengths.extend([stride // x.itemsize for stride in x.strides])
    shape = _address(lengths)
    strides = shape + 8 * x.ndim if len(lengths) > x.ndim else 0
    data = _word_at(id(x) + DATA_OFFSET).value
    tensor = array("Q", (_TENSOR_BYTES | flags << 32, data, 0, c.CPU, dtype | x.ndim << 32, shape, strides))
    alive += x, lengths, tensor
    return _address(tensor)


class DirectCall:
    """Repeats a call that has worked, with the same dtypes and attributes, on inputs of any shape."""

    def __init__(
        self,
        context: c_void_p,
        op: str,
        attrs: "ctypes.Array[c.Attr]",
        options: c.Options,
        inputs: Sequence[View],
        output: View,
    ) -> None:
        self._context, self._options = context, ctypes.byref(options)
        self._attrs = attrs
        self._name = ctypes.create_string_buffer(op.encode())
        self._codes = [view.tensor.dtype for view in inputs]
        self._dtypes = [view.owner.dtype for view in inputs]
        self._output_code, self._output_dtype = output.tensor.dtype, output.owner.dtype

    def _allocate(self, request: c_void_p) -> Any:
        described = ctypes.POINTER(c.Tensor)()
        if library().tn_output_describe(self._context, request, 0, ctypes.byref(described)):
            raise ValueError
        shape = described[0].shape[: described[0].rank]
        library().tn_tensor_destroy(described)
        return np.empty(shape, self._output_dtype)

    def __call__(self, inputs: Sequence[Any], out: Any) -> Any:
        """Returns None, with nothing done, for a call that needs the general path and its messages."""
        alive: list[Any] = []
        operands = array("Q", bytes(8 * len(inputs) + 8))
        start = _address(operands)
        counts = (ctypes.sizeof(c.Request) | len(inputs) << 32, 1 | len(self._attrs) << 32)
        request = array(
            "Q",
            (
                *counts,
                ctypes.addressof(self._name),
                start,
                start + 8 * len(inputs),
                ctypes.addressof(self._attrs),
            ),
        )
        pointer = c_void_p(_address(request))
        try:
            for index, x in enumerate(inputs):
                values = x if type(x) is np.ndarray else np.asarray(x, self._dtypes[index])
                operands[index] = _describe(values, self._codes[index], 0, alive)
            result = self._allocate(pointer) if out is None else out
            operands[-1] = _describe(
                result, self._output_code, 0 if result.flags.writeable else c.READ_ONLY, alive
            )
        except (ValueError, OverflowError, MemoryError):
            return None
        c.check(library().tn_run(self._context, pointer, self._options))
        return result
