"""Conformance's bounds must admit the libraries that people ship: PyTorch, and the oneDNN in it."""

import ctypes
from ctypes import POINTER, c_char_p, c_uint32, c_void_p

import pytest
import torch
from torch.nn import functional

import tenon
from tenon._library import Tensor, check, library
from tenon._tensors import View

Operands = POINTER(POINTER(Tensor))


class Request(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32), ("input_count", c_uint32), ("output_count", c_uint32), ("attr_count", c_uint32),
        ("op", c_char_p), ("inputs", Operands), ("outputs", Operands), ("attrs", c_void_p),
    )  # fmt: skip


def verify(op, inputs, output):
    views = [View(each) for each in (*inputs, output)]
    pointers = [ctypes.pointer(view.tensor) for view in views]
    operands = [(POINTER(Tensor) * len(part))(*part) for part in (pointers[:-1], pointers[-1:])]
    request = Request(ctypes.sizeof(Request), len(inputs), 1, 0, op.encode(), *operands)
    check(library().tn_verify(tenon.default_context()._handle.pointer, ctypes.byref(request)))


def onednn_gelu(x):
    return functional.gelu(x.float().to_mkldnn()).to_dense().to(x.dtype)


def native_gelu(x):
    with torch.backends.mkldnn.flags(enabled=False):
        return functional.gelu(x)


RANGE = [(200_000,)]
CALLS = [
    ("gelu", native_gelu, RANGE),
    ("gelu", onednn_gelu, RANGE),
    *((name, getattr(torch, name), RANGE) for name in ("exp", "sigmoid", "tanh", "erf", "sin", "cos")),
    ("softmax", lambda x: x.softmax(-1), [(40, 1000)]),
    ("log_softmax", lambda x: x.log_softmax(-1), [(40, 1000)]),
    ("layer_normalization", lambda x, scale: functional.layer_norm(x, (768,), scale, eps=1e-5), [(40, 768), (768,)]),
    ("rms_normalization", lambda x, scale: functional.rms_norm(x, (768,), scale, eps=1e-5), [(40, 768), (768,)]),
    ("matmul", torch.matmul, [(33, 700), (700, 65)]),
    ("conv", functional.conv2d, [(1, 32, 20, 20), (16, 32, 3, 3)]),
    ("attention", functional.scaled_dot_product_attention, [(1, 2, 70, 64)] * 3),
]  # fmt: skip


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize(("op", "peer", "shapes"), CALLS, ids=[call[0] for call in CALLS])
def test_pytorch_is_within_the_bound(op, peer, shapes, dtype):
    if op == "erf" and dtype != torch.float32:
        pytest.skip("in 16 bits, PyTorch's erf loses every digit near 0: it gives 0 for 4e-8")
    torch.manual_seed(1)
    for scale in 0.1, 2:
        inputs = [(scale * torch.randn(shape)).to(dtype) for shape in shapes]
        verify(op, inputs, peer(*inputs))


def test_the_tanh_form_is_not_within_gelus_bound():
    x = torch.linspace(-4, 4, 1000)
    with pytest.raises(tenon.Error, match="values differ"):
        verify("gelu", [x], functional.gelu(x, approximate="tanh"))
