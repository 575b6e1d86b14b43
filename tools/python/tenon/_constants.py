"""Constants: inputs that never change, which a backend may pack once for all its calls."""

import ctypes
import weakref
from ctypes import POINTER, byref, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _library as c
from ._library import check, library
from ._tensors import Described, View, numpy_dtypes


def _as_array(tensor: c.Tensor) -> NDArray[Any]:
    """The bytes of a host tensor's elements, whatever their dtype."""
    size = numpy_dtypes()[tensor.dtype].itemsize
    strides = tuple(stride * size for stride in tensor.strides[: tensor.rank]) if tensor.strides else None
    interface = {
        "version": 3,
        "typestr": f"|V{size}",
        "data": (tensor.data + tensor.byte_offset, False),
        "shape": tuple(tensor.shape[: tensor.rank]),
        "strides": strides,
    }
    return np.asarray(type("Memory", (), {"__array_interface__": interface})())


def _copy_of(context: c_void_p, values: c.Tensor) -> Any:
    copy = POINTER(c.Tensor)()
    device = c.Device(values.device_type, values.device_index)
    check(library().tn_tensor_create(context, device, values.dtype, values.rank, values.shape, byref(copy)))
    try:
        if values.device_type != c.CPU:
            check(library().tn_tensor_copy(context, byref(values), copy, None))
            check(library().tn_synchronize(context, device, None))
        elif copy.contents.data:
            _as_array(copy.contents)[...] = _as_array(values)
    except BaseException:
        library().tn_tensor_destroy(copy)
        raise
    return copy


class Constant(Described):
    """A copy of some values, made by `constant`. Pass it wherever an input goes.

    The copy is freed once a backend has packed it, so weights stay in memory only once if you drop your own array.
    """

    def __init__(self, context: c_void_p, values: Any) -> None:
        view = View(values)
        copy, handle = _copy_of(context, view.tensor), POINTER(c.Tensor)()
        status = library().tn_constant_create(context, copy, library().tn_tensor_destroy, copy, byref(handle))
        if status:
            library().tn_tensor_destroy(copy)
        check(status)
        self._tensor = handle.contents
        self._address = ctypes.addressof(self._tensor)  # For the C extension.
        self.shape: tuple[int, ...] = tuple(self._tensor.shape[: self._tensor.rank])
        self.dtype = numpy_dtypes()[self._tensor.dtype]
        weakref.finalize(self, library().tn_tensor_destroy, handle).atexit = False

    def __repr__(self) -> str:
        return f"<tenon constant {self.dtype}{list(self.shape)}>"

    def __reduce__(self) -> Any:
        raise TypeError(
            "a constant belongs to its context, so it cannot be copied or pickled; keep its values instead"
        )
