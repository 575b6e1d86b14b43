"""CUDA tensors without a GPU. PyTorch traces fake ones, and stand-ins hold memory of the CUDA backend's host build,
which runs a stream's work only when that stream is waited for."""

import ctypes
from ctypes import POINTER, byref, c_int32, c_int64, c_uint32, c_uint64, c_void_p

import numpy as np
import pytest
import torch
from compiling import calls, left
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import tenon.torch
from tenon import _library as c
from tenon.torch import _sessions
from tenon.torch.compiler.compiled import compiled_function
from tenon.torch.compiler.options import Options


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p), ("device", c.Device), ("rank", c_int32), ("dtype", c_uint32),
        ("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("byte_offset", c_uint64),
    )  # fmt: skip


Describe = ctypes.PYFUNCTYPE(c_int32, ctypes.py_object, POINTER(DLTensor))
CurrentStream = ctypes.PYFUNCTYPE(c_int32, c_int32, c_int32, POINTER(c_void_p))


class ExchangeApi(ctypes.Structure):
    _fields_ = (("unused", c_void_p * 5), ("describe", Describe), ("current_stream", CurrentStream))


class Gpu:
    def __init__(self, monkeypatch):
        self.context, self.device, self.stream = tenon.Context(), c.Device(c.CUDA, 0), c_void_p()
        c.check(c.library().tn_stream_create(self.context._handle.pointer, self.device, byref(self.stream)))

        self.api = ExchangeApi(
            describe=Describe(self.describe), current_stream=CurrentStream(self.current_stream)
        )
        interfaces = ctypes.addressof(self.api), _sessions._torch_interfaces()[1]
        monkeypatch.setattr(_sessions, "_torch_interfaces", lambda: interfaces)

        def empty_strided(shape, strides, dtype, device):
            return self.put(np.zeros(shape, np.float32))

        self.empty_strided = empty_strided

    def describe(self, tensor, described):
        own = tensor._tensor
        described[0] = DLTensor(own.data, self.device, own.rank, own.dtype, own.shape, own.strides)
        return 0

    def current_stream(self, kind, index, stream):
        stream[0] = self.stream
        return 0

    def put(self, values):
        return self.context.to_device(values, "cuda")

    def wait(self):
        c.check(c.library().tn_synchronize(self.context._handle.pointer, self.device, self.stream))


def traced_on_cuda(function, *arrays):
    with FakeTensorMode():
        return make_fx(function)(*(torch.empty(each.shape, device="cuda:0") for each in arrays))


def test_tensors_stay_on_the_gpu_and_its_current_stream(install_device, monkeypatch, rng):
    install_device("cuda")
    gpu = Gpu(monkeypatch)
    x, w = rng.standard_normal((2, 8, 8), np.float32)
    module = traced_on_cuda(lambda x, w: [(x @ w).relu() + 1], x, w)
    monkeypatch.setattr(torch, "empty_strided", gpu.empty_strided)
    function = compiled_function(module, Options(), {})

    inputs = gpu.put(x), gpu.put(w)
    (result,) = function(inputs)
    assert not result.numpy().any()
    gpu.wait()
    np.testing.assert_allclose(result.numpy(), np.maximum(x @ w, 0) + 1, 1e-5)
    assert calls() == calls("cuda") and not {"upload", "download"} & set(calls())


def test_what_the_cuda_backend_lacks_stays_with_pytorch_on_the_gpu(install_device):
    install_device("cuda")
    image = np.zeros((1, 1, 4, 4))
    function = compiled_function(
        traced_on_cuda(lambda x: [torch.nn.functional.avg_pool2d(x, 2).exp()], image), Options(), {}
    )
    assert function and left() == {"aten.avg_pool2d": "no backend has average_pool for f32"}


def test_a_list_without_a_backend_for_the_gpu_is_an_error():
    with pytest.raises(tenon.Error, match="none of the backends cpu_simd runs on cuda:0"):
        compiled_function(traced_on_cuda(lambda x: [x + 1], np.zeros(3)), Options(backend="cpu_simd"), {})
