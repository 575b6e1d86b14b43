"""Bare oneDNN primitives, through onednn.c and onednn_layers.c."""

import ctypes
import os
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from .rows import Array, Row

_bare = ctypes.CDLL(os.environ["PEERS_LIBRARIES"] + "/onednn.so")
_bare.bare_create.restype = ctypes.c_void_p
_bare.layer_create.restype = ctypes.c_void_p
_bare.bare_version.restype = ctypes.POINTER(ctypes.c_int)

VERSION = ".".join(map(str, _bare.bare_version()[:3]))
KINDS = {"clip": 0, "clip_grad": 1, "requantize": 2, "matmul": 3, "matmul_integer": 3}
CODES = {"int8": 0x10800, "uint8": 0x10801, "int32": 0x12000, "bfloat16": 0x11004, "float32": 0x12002}
LAYERS = ("gelu", "tanh", "sigmoid", "softmax", "layer_normalization", "conv")


class _Operand(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("rank", ctypes.c_int64),
        ("shape", ctypes.c_int64 * 5),
        ("strides", ctypes.c_int64 * 5),
    )


def _layer(row: Row, inputs: list[Array], threads: int) -> Callable[[], Any]:
    shape, stride, pad = inputs[0].shape, 0, 0
    if row.op == "conv":
        x, w, bias = inputs
        stride, pad, groups = row.attrs["strides"][0], row.attrs["pads"][0], row.attrs["group"]
        side = (x.shape[-1] + 2 * pad - w.shape[-1]) // stride + 1
        shape = (len(x), len(w), side, side)
        inputs = [x, w.reshape(groups, -1, *w.shape[1:]) if groups > 1 else w, bias]
    arrays = [np.zeros(shape, np.float32), *inputs]
    operands = [
        (x.ctypes.data, x.ndim, x.shape, tuple(each // x.itemsize for each in x.strides)) for x in arrays
    ]
    layer = ctypes.c_void_p(
        _bare.layer_create(
            LAYERS.index(row.op),
            (_Operand * 4)(*(_Operand(*each) for each in operands)),
            stride,
            pad,
            threads,
        )
    )
    if _bare.layer_run(layer) or _bare.layer_fetch(layer):
        raise RuntimeError(f"oneDNN failed on {row.name}")

    def call() -> Array:
        _bare.layer_run(layer)
        return arrays[0]

    weakref.finalize(call, _bare.layer_destroy, layer)
    return call


def build(row: Row, inputs: list[Array], threads: int) -> Callable[[], Any] | None:
    if row.op in LAYERS:
        return _layer(row, inputs, threads)
    is_product = row.op.startswith("matmul")
    if row.op not in KINDS or row.has_views or any(x.dtype.name not in CODES for x in inputs):
        return None
    if is_product and any(x.ndim != 2 for x in inputs):
        return None
    shape = (len(inputs[0]), inputs[1].shape[1]) if is_product else inputs[0].shape
    out = np.empty(shape, np.int32 if row.op == "matmul_integer" else inputs[0].dtype)
    lengths = (ctypes.c_int64 * 3)(len(out), len(inputs[-1]), shape[-1])
    weights = inputs[1].ctypes.data if row.operands[-1].is_constant else None
    dtypes = (ctypes.c_uint32 * 3)(*(CODES[x.dtype.name] for x in (out, inputs[0], inputs[-1])))
    numbers = (
        [row.attrs["scale_out"] / row.attrs["scale_in"]] if row.op == "requantize" else row.attrs.values()
    )
    made = _bare.bare_create(
        KINDS[row.op], dtypes, lengths, (ctypes.c_double * 3)(*numbers), ctypes.c_void_p(weights), threads
    )
    arguments = [
        ctypes.c_void_p(address) for address in (made, *(x.ctypes.data for x in (out, *inputs)), None)
    ][:4]

    def call(_alive: list[Array] = inputs) -> Array:
        if _bare.bare_run(*arguments):
            raise RuntimeError(f"oneDNN failed on {row.name}")
        return out

    return call if made else None
