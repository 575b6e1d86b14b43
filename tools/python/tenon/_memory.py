"""Where a call's results are made, and the numbers among its inputs are put."""

import ctypes
import weakref
from collections.abc import Sequence
from ctypes import POINTER, byref, c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _library as c
from . import _pytorch
from ._kinds import native
from ._library import check, library
from ._tensors import Described, View, numpy_dtypes


class DeviceTensor(Described):
    """A tensor on a device. Pass it to an operator or to another library's `from_dlpack`, or copy it with `numpy()`."""

    def __init__(self, context: c_void_p, device: c.Device, shape: tuple[int, ...], code: int) -> None:
        created = POINTER(c.Tensor)()
        check(
            library().tn_tensor_create(
                context, device, code, len(shape), (c_int64 * len(shape))(*shape), byref(created)
            )
        )
        weakref.finalize(self, library().tn_tensor_destroy, created).atexit = False
        self._context, self._tensor = context, created.contents
        self.shape, self.dtype = shape, numpy_dtypes()[code]

    def __repr__(self) -> str:
        return f"<tenon tensor {self.dtype}{list(self.shape)} on device {self.__dlpack_device__()}>"

    def __reduce__(self) -> Any:
        raise TypeError("a tensor on a device cannot be copied or pickled; use its numpy() instead")

    def __array__(self, *arguments: Any, **named: Any) -> Any:
        raise TypeError("a tensor on a device is no NumPy array; its numpy() copies it to the host")

    def numpy(self) -> NDArray[Any]:
        array = np.empty(self.shape, self.dtype)
        check(library().tn_tensor_copy(self._context, byref(self._tensor), byref(View(array).tensor), None))
        return array

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._tensor.device_type, self._tensor.device_index

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The call that wrote it has waited, so it is ready on any stream."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a Tenon tensor is shared only as it is; numpy() copies it to the host")
        return native.export(self, ctypes.addressof(self._tensor), bool(max_version and max_version[0] >= 1))


class HostMemory:
    def empty(self, shape: tuple[int, ...], code: int) -> Any:
        return np.empty(shape, numpy_dtypes()[code])

    def put(self, array: NDArray[Any]) -> Any:
        return array


class TorchMemory(HostMemory):
    def __init__(self, device: Any) -> None:
        self._device = device

    def empty(self, shape: tuple[int, ...], code: int) -> Any:
        return _pytorch.module().empty(shape, dtype=_pytorch.dtypes()[code], device=self._device)

    def put(self, array: NDArray[Any]) -> Any:
        as_bytes = _pytorch.module().from_numpy(array.reshape(-1).view(np.uint8).copy())
        return (
            as_bytes.to(self._device).view(_pytorch.dtypes()[View(array).tensor.dtype]).reshape(array.shape)
        )


class DeviceMemory(HostMemory):
    def __init__(self, context: c_void_p, device: c.Device, stream: int | None) -> None:
        self._context, self._device, self._stream = context, device, stream

    def empty(self, shape: tuple[int, ...], code: int) -> Any:
        return DeviceTensor(self._context, self._device, shape, code)

    def put(self, array: NDArray[Any]) -> Any:
        source = View(np.asarray(array, order="C"))
        target = self.empty(array.shape, source.tensor.dtype)
        check(
            library().tn_tensor_copy(
                self._context, byref(source.tensor), byref(target._tensor), c_void_p(self._stream)
            )
        )
        return target


def memory_beside(
    context: c_void_p, views: Sequence[View], stream: int | None, gives_torch: bool
) -> HostMemory:
    """On the device of the first of some operands that is on one."""
    for view in views:
        if view.device and _pytorch.is_tensor(view.source):
            return TorchMemory(view.source.device)
        if view.device:
            return DeviceMemory(context, view.device, stream)
    return TorchMemory("cpu") if gives_torch else HostMemory()


def copy_to_device(context: c_void_p, array: NDArray[Any], name: str) -> DeviceTensor:
    if not isinstance(name, str):
        raise c.Error(f'the device is {name!r}; give its name, such as "cuda" or "acme:1"')
    device = c.Device()
    check(library().tn_device_parse(context, c.encoded(name), byref(device)))
    if device.type == c.CPU:
        raise c.Error(f"{name} is the host, where an array needs no copy")

    copy: DeviceTensor = DeviceMemory(context, device, None).put(array)
    check(library().tn_synchronize(context, device, None))
    return copy
