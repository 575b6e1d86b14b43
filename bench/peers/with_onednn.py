"""Bare oneDNN primitives, through onednn.c and onednn_layers.c."""

import ctypes
import weakref

import numpy as np

from ..calls import BUILD, Array, Call, numpy_dtype
from ..timing import Run

_bare = ctypes.CDLL(str(BUILD / "onednn.so"))
_bare.bare_create.restype = ctypes.c_void_p
_bare.layer_create.restype = ctypes.c_void_p
_bare.bare_version.restype = ctypes.POINTER(ctypes.c_int)

VERSION = ".".join(map(str, _bare.bare_version()[:3]))

# The enums `kind` of the two C files, and tn_dtype.
KINDS = {"clip": 0, "clip_grad": 1, "requantize": 2, "matmul": 3, "matmul_integer": 3}
LAYERS = ("gelu", "tanh", "sigmoid", "softmax", "layer_normalization", "conv")
CODES = {"i8": 0x10800, "u8": 0x10801, "i32": 0x12000, "bf16": 0x11004, "f32": 0x12002}


class _Operand(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("rank", ctypes.c_int64),
        ("shape", ctypes.c_int64 * 5),
        ("strides", ctypes.c_int64 * 5),
    )


def _describe(x: Array) -> _Operand:
    return _Operand(x.ctypes.data, x.ndim, x.shape, tuple(stride // x.itemsize for stride in x.strides))


def _layer(call: Call, inputs: list[Array], threads: int) -> Run:
    arrays, stride, pad = [np.zeros(call.outputs[0].shape, np.float32), *inputs], 0, 0
    if call.op == "conv":
        stride, pad, groups = call.attrs["strides"][0], call.attrs["pads"][0], call.attrs["group"]
        if groups > 1:
            arrays[2] = arrays[2].reshape(groups, -1, *arrays[2].shape[1:])

    operands = (_Operand * 4)(*map(_describe, arrays))
    layer = ctypes.c_void_p(_bare.layer_create(LAYERS.index(call.op), operands, stride, pad, threads))
    if _bare.layer_run(layer) or _bare.layer_fetch(layer):
        raise RuntimeError(f"oneDNN failed on {call.title}")

    def run() -> Array:
        _bare.layer_run(layer)
        return arrays[0]

    weakref.finalize(run, _bare.layer_destroy, layer)
    return run


def _numbers(call: Call) -> list[float]:
    if call.op == "requantize":
        return [call.attrs["scale_out"] / call.attrs["scale_in"]]
    return [call.attrs[name] for name in ("min", "max") if name in call.attrs]


def build(call: Call, inputs: list[Array], threads: int) -> Run | None:
    if call.op in LAYERS:
        return _layer(call, inputs, threads)
    if call.op not in KINDS or call.has_views or not call.dtypes.issubset(CODES):
        return None
    if call.op.startswith("matmul") and any(x.ndim != 2 for x in inputs):
        return None

    # With one input, b is a stand-in that the primitive does not read.
    output, a, b = call.outputs[0], call.inputs[0], call.inputs[-1]
    out = np.empty(output.shape, numpy_dtype(output.dtype))
    addresses = [ctypes.c_void_p(x.ctypes.data) for x in (out, *inputs)] + [ctypes.c_void_p()]

    dtypes = (ctypes.c_uint32 * 3)(*(CODES[operand.dtype] for operand in (output, a, b)))
    lengths = (ctypes.c_int64 * 3)(output.shape[0], b.shape[0], output.shape[-1])
    numbers = (ctypes.c_double * 3)(*_numbers(call))
    weights = addresses[2] if b.is_constant else None
    primitive = _bare.bare_create(KINDS[call.op], dtypes, lengths, numbers, weights, threads)
    arguments = [ctypes.c_void_p(primitive), *addresses[:3]]

    def run(_alive: list[Array] = inputs) -> Array:
        if _bare.bare_run(*arguments):
            raise RuntimeError(f"oneDNN failed on {call.title}")
        return out

    return run if primitive else None
