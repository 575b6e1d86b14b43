"""Bare oneDNN primitives, through onednn.c."""

import ctypes
import weakref

import numpy as np

from ..calls import BUILD, Array, Call, Operand, numpy_dtype
from ..timing import Run

_bare = ctypes.CDLL(str(BUILD / "onednn.so"))
_bare.bare_create.restype = ctypes.c_void_p
_bare.bare_version.restype = ctypes.POINTER(ctypes.c_int)

VERSION = ".".join(map(str, _bare.bare_version()[:3]))
KINDS = (
    "clip", "clip_grad", "requantize", "matmul", "gelu", "tanh", "sigmoid", "softmax", "layer_normalization", "conv",
)  # fmt: skip
TN_DTYPES = {"i8": 0x10800, "u8": 0x10801, "i32": 0x12000, "bf16": 0x11004, "f32": 0x12002}


class _Operand(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p), ("dtype", ctypes.c_uint32), ("is_constant", ctypes.c_int32),
        ("rank", ctypes.c_int64), ("shape", ctypes.c_int64 * 5), ("strides", ctypes.c_int64 * 5),
    )  # fmt: skip


def _describe(operand: Operand, x: Array) -> _Operand:
    strides = tuple(stride // x.itemsize for stride in x.strides)
    return _Operand(x.ctypes.data, TN_DTYPES[operand.dtype], operand.is_constant, x.ndim, x.shape, strides)


def _numbers(call: Call) -> list[float]:
    if call.op == "requantize":
        return [call.attrs["scale_out"] / call.attrs["scale_in"]]
    if call.op == "conv":
        return [call.attrs["strides"][0], call.attrs["pads"][0]]
    return [call.attrs[name] for name in ("min", "max") if name in call.attrs]


def build(call: Call, inputs: list[Array], threads: int) -> Run | None:
    kind = call.op.removesuffix("_integer")
    if kind not in KINDS or call.has_views or not call.dtypes.issubset(TN_DTYPES):
        return None
    if kind == "matmul" and [x.ndim for x in inputs] != [2, 2]:
        return None

    output = call.outputs[0]
    arrays = [np.zeros(output.shape, numpy_dtype(output.dtype)), *inputs]
    if (groups := call.attrs.get("group", 1)) > 1:  # oneDNN's weights have an axis for the groups.
        arrays[2] = arrays[2].reshape(groups, -1, *arrays[2].shape[1:])

    operands = (_Operand * 4)(*map(_describe, [output, *call.inputs], arrays))
    numbers = (ctypes.c_float * 2)(*_numbers(call))
    primitive = ctypes.c_void_p(_bare.bare_create(KINDS.index(kind), operands, numbers, threads))
    if not primitive:
        return None
    if _bare.bare_run(primitive) or _bare.bare_fetch(primitive):
        raise RuntimeError(f"oneDNN failed on {call.title}")

    def run() -> Array:
        _bare.bare_run(primitive)
        return arrays[0]

    weakref.finalize(run, _bare.bare_destroy, primitive)
    return run
