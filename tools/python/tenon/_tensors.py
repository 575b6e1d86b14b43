"""Descriptors of NumPy arrays and DLPack tensors. Nothing here copies data."""

import contextlib
import ctypes
import functools
import importlib.util
import sys
from ctypes import POINTER, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _library as c
from ._library import Error

DTYPE_NAMES = ("bool", "int8", "uint8", "int16", "uint16", "int32", "int64", "float16", "float32", "float64", "complex64", "complex128")  # fmt: skip


def _parse(name: str) -> int:
    code = c_uint32()
    c.check(c.library().tn_dtype_parse(c.encoded(name), ctypes.byref(code)))
    return code.value


@functools.cache
def numpy_dtypes() -> dict[int, np.dtype[Any]]:
    """NumPy has no bf16. Without ml_dtypes it is two-byte void, as in a .npy file."""
    bf16 = importlib.import_module("ml_dtypes").bfloat16 if importlib.util.find_spec("ml_dtypes") else "V2"
    return {_parse("bf16"): np.dtype(bf16), **{_parse(name): np.dtype(name) for name in DTYPE_NAMES}}


def dtype_code(dtype: Any) -> int:
    """Takes a name, a NumPy dtype or type, or another library's dtype that prints as "library.name"."""
    if isinstance(dtype, np.dtype | type):
        dtype = "bf16" if np.dtype(dtype) == np.dtype("V2") else np.dtype(dtype).name
    return _parse(str(dtype).rpartition(".")[2])


@functools.cache
def _code_of_array(dtype: np.dtype[Any]) -> int:
    return dtype_code(dtype)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p), ("device_type", c_int32), ("device_index", c_int32), ("rank", c_int32),
        ("dtype", c_uint32), ("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("byte_offset", c_uint64),
    )  # fmt: skip


class _DLVersioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32), ("minor", c_uint32), ("owner", c_void_p), ("deleter", c_void_p), ("flags", c_uint64),
        ("tensor", _DLTensor),
    )  # fmt: skip


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_CUDA, _CUDA_HOST, _CUDA_MANAGED, _LEGACY_STREAM = 2, 3, 13, 1
_IS_COPY = 2


def refuse_masks(value: Any) -> None:
    if isinstance(value, list | tuple):
        for item in value:
            if not isinstance(item, int | float):
                refuse_masks(item)
    elif isinstance(value, np.ndarray) and type(value) is not np.ndarray and np.ma.isMaskedArray(value):
        raise Error("a masked array would lose its mask; pass its filled() or its data")


def _on_its_gpu(producer: Any) -> Any:
    """PyTorch exports only the tensors of its current GPU."""
    torch = sys.modules.get("torch")
    if torch and isinstance(producer, torch.Tensor) and producer.is_cuda:
        return torch.cuda.device_of(producer)
    return contextlib.nullcontext()


def _export(producer: Any, **order: int) -> Any:
    with _on_its_gpu(producer):
        try:
            return producer.__dlpack__(max_version=(1, 0), **order)
        except TypeError:
            return producer.__dlpack__(**order)


class Described:
    """An input that brings its own descriptor."""

    _tensor: c.Tensor


class View:
    """A descriptor, and whatever keeps its memory alive."""

    def __init__(self, value: Any, stream: int | None = None) -> None:
        self.source, self.is_copy = value, False
        if isinstance(value, np.ndarray):
            self.tensor = self._of_array(value)
        elif isinstance(value, Described):
            self.tensor = value._tensor
        else:
            self.tensor = self._of_dlpack(value, stream)

    @classmethod
    def of_output(cls, value: Any, stream: int | None) -> "View":
        view = cls(value, stream)
        if view.is_copy:
            raise Error(
                f"the output is a {type(value).__name__} that shares only a copy of itself, so the result would be lost"
            )
        if view.tensor.flags == c.READ_ONLY:
            raise Error(f"the output, a {type(value).__name__}, is read-only")
        return view

    @property
    def device(self) -> c.Device | None:
        """None for the host."""
        return (
            None
            if self.tensor.device_type == c.CPU
            else c.Device(self.tensor.device_type, self.tensor.device_index)
        )

    def layout(self) -> str:
        """All that a plan fixes."""
        tensor = self.tensor
        text = f"{numpy_dtypes().get(tensor.dtype, 'of another dtype')} {tensor.shape[: tensor.rank]}"
        if tensor.strides:
            text += f" with strides {tensor.strides[: tensor.rank]}"
        if self.device:
            text += f" at byte {tensor.byte_offset} on device {tensor.device_type}:{tensor.device_index}"
        return text

    @staticmethod
    def _of_array(array: NDArray[Any]) -> c.Tensor:
        refuse_masks(array)
        if not array.dtype.isnative:
            raise Error(f"an array has dtype {array.dtype.str}, which is not in this machine's byte order")
        if any(
            stride % array.itemsize
            for stride, length in zip(array.strides, array.shape, strict=True)
            if length > 1
        ):
            raise Error(
                f"an array has strides {array.strides}, which are not whole elements of {array.itemsize} bytes"
            )
        axes = c_int64 * array.ndim
        dtype = _code_of_array(array.dtype)
        return c.Tensor(
            ctypes.sizeof(c.Tensor), 0 if array.flags.writeable else c.READ_ONLY, array.ctypes.data, 0, c.CPU, 0,
            dtype, array.ndim, axes(*array.shape), axes(*(stride // array.itemsize for stride in array.strides)),
        )  # fmt: skip

    def _of_dlpack(self, producer: Any, stream: int | None) -> c.Tensor:
        """The capsule is only borrowed, so the producer frees its tensor when we drop it."""
        if not hasattr(producer, "__dlpack__"):
            raise Error(f"a {type(producer).__name__} is neither a NumPy array nor a DLPack tensor")
        # PyTorch exports the memory of a lazily negated view without the negation.
        if getattr(producer, "is_neg", bool)():
            raise Error("a tensor has its negative bit set; call resolve_neg() on it")
        has_streams = producer.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)
        order = {"stream": stream or _LEGACY_STREAM} if has_streams else {}
        try:
            self._capsule = _export(producer, **order)
        except (BufferError, RuntimeError) as error:
            raise Error(f"a tensor cannot be shared through DLPack: {error}") from error
        name = _capsule_name(self._capsule)
        address = _capsule_pointer(self._capsule, name)
        versioned = _DLVersioned.from_address(address) if name == b"dltensor_versioned" else None
        if versioned and versioned.major != 1:
            raise Error(f"a tensor comes in DLPack {versioned.major}, and Tenon reads 0 and 1")
        found = versioned.tensor if versioned else _DLTensor.from_address(address)
        flags = versioned.flags if versioned else 0
        self.is_copy = bool(flags & _IS_COPY)
        if found.device_type in (c.CPU, _CUDA_HOST):
            place = (found.data or 0) + found.byte_offset, 0, c.CPU, 0
        else:
            place = found.data, found.byte_offset, found.device_type, found.device_index
        return c.Tensor(
            ctypes.sizeof(c.Tensor),
            flags & c.READ_ONLY,
            *place,
            found.dtype,
            found.rank,
            found.shape,
            found.strides,
        )


def bytes_of(tensor: c.Tensor) -> NDArray[Any]:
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


def host_array(value: Any) -> NDArray[Any]:
    """An array itself, or a copy of another library's tensor."""
    view = View(value)
    if isinstance(value, np.ndarray):
        return value
    if view.device or isinstance(value, Described):
        raise Error("the values must be an array or a tensor on the host")
    if view.tensor.dtype not in numpy_dtypes():
        raise Error(f"Tenon has no dtype for that of the {type(value).__name__}")

    array = np.empty(view.tensor.shape[: view.tensor.rank], numpy_dtypes()[view.tensor.dtype])
    if array.size:
        bytes_of(View(array).tensor)[...] = bytes_of(view.tensor)
    return array


def from_python(value: Any, code: int | None) -> NDArray[Any]:
    """A Python number takes the given dtype if that can hold its kind. A float otherwise becomes f32."""
    refuse_masks(value)
    dtype = numpy_dtypes().get(code) if code and type(value) in (int, float, complex) else None
    if dtype is not None and type(value) is not int and dtype.kind in "biu":
        dtype = np.dtype(np.float32)
    try:
        if code == _parse("bf16") and type(value) in (int, float):
            # ml_dtypes may be missing, and some of its versions round twice.
            bits = importlib.import_module("tenon._native").bf16_bits(value)
            return np.array(bits, np.uint16).view(numpy_dtypes()[_parse("bf16")])
        return np.asarray(value, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(f"{value!r:.80} cannot be an input: {error}") from None
