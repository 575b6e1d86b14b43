"""Constants: inputs that never change, which a backend may pack once for all its calls."""

import ctypes
import weakref
from ctypes import POINTER, byref, c_void_p
from typing import Any

from . import _library as c
from ._library import check, library
from ._tensors import Described, View, bytes_of, numpy_dtypes


def _copy_of(context: c_void_p, values: c.Tensor) -> Any:
    copy = POINTER(c.Tensor)()
    device = c.Device(values.device_type, values.device_index)
    check(library().tn_tensor_create(context, device, values.dtype, values.rank, values.shape, byref(copy)))
    try:
        if values.device_type != c.CPU:
            check(library().tn_tensor_copy(context, byref(values), copy, None))
            check(library().tn_synchronize(context, device, None))
        elif copy.contents.data:
            bytes_of(copy.contents)[...] = bytes_of(values)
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
