"""Tensors of other libraries: memory that moves, outputs that cannot be written, and devices."""

import ctypes
import gc
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import tenon

FIXTURES = Path(os.environ["TENON_LIBRARY"]).parents[1] / "tests"


@pytest.fixture(
    params=[lambda x: x, lambda x: torch.nn.Parameter(x, requires_grad=False)], ids=["tensor", "subclass"]
)
def tensor(request):
    return lambda: request.param(torch.ones(100000))


def grow_and_shrink(x):
    x.resize_(5000000).resize_(100000)


def replace_data(x):
    x.data = torch.ones(100000)


@pytest.mark.parametrize("move", [grow_and_shrink, replace_data, torch.Tensor.share_memory_])
def test_a_prepared_call_follows_its_tensors(tensor, move):
    x, y = tensor(), tensor()
    call = tenon.neg.prepare(x, out=y)
    move(x), move(y)
    x.fill_(2)
    assert call() is y
    assert (y == -2).all()


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda x: x.resize_(7), r"float32 \[100000\].*is now float32 \[7\]"),
        (lambda x: setattr(x, "data", x.double()), "is now float64"),
        (lambda x: x.as_strided_([100000], [0]), r"strides \[0\]"),
        (lambda x: x.requires_grad_(), "gradient"),
        (lambda x: x.untyped_storage().resize_(0), "NULL|DLPack"),
    ],
)
def test_a_prepared_call_refuses_a_tensor_that_has_changed(tensor, change, message):
    x = tensor()
    call = tenon.neg.prepare(x)
    change(x)
    with pytest.raises(tenon.Error, match=message):
        call()


def test_a_prepared_call_notices_changes_of_an_array():
    x, y = np.ones(4), np.ones(4)
    call = tenon.neg.prepare(x, out=y)
    y.flags.writeable = False
    with pytest.raises(tenon.Error, match="read-only"):
        call()
    y.flags.writeable = True
    x.resize(1000000, refcheck=False)
    with pytest.raises(tenon.Error, match="1000000"):
        call()


@pytest.mark.parametrize("prepares", [False, True])
def test_autograd_notices_a_write(tensor, prepares):
    saved, weights = tensor(), torch.ones(100000, requires_grad=True)
    call = tenon.neg.prepare(saved, out=saved) if prepares else lambda: tenon.neg(saved, out=saved)
    loss = (saved * weights).sum()
    call()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


class Producer:
    """Shares another tensor through DLPack, with some flags, and notes the streams that it is told of."""

    def __init__(self, inner, flags=0):
        self.inner, self.flags, self.streams = inner, flags, []
        self.__dlpack_device__ = inner.__dlpack_device__

    def __dlpack__(self, stream=None, **options):
        self.streams.append(stream)
        capsule = self.inner.__dlpack__(**options)
        get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        ctypes.c_uint64.from_address(get_pointer(capsule, b"dltensor_versioned") + 24).value = self.flags
        return capsule


@pytest.mark.parametrize("flags, message", [(1, "read-only"), (2, "only a copy")])
def test_an_output_that_cannot_be_written_is_refused(flags, message):
    shared = Producer(np.ones(3), flags)
    assert tenon.neg(shared).tolist() == [-1, -1, -1]
    with pytest.raises(tenon.Error, match=message):
        tenon.neg(np.ones(3), out=shared)


def device_context(library):
    """With a way to put an array on its device. That is a stand-in, which runs its work only when it is waited for."""
    context = tenon.Context(config=f"[backend.device]\nlibrary = {FIXTURES / library}\ndevice = auto\n")
    return context, lambda values: context.to_device(values, "cuda")


def test_results_and_numbers_go_on_the_inputs_device():
    context, put = device_context("cuda_host.so")
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    y = context.reduce_sum(context.sub(1.0, Producer(put(x))), axes=[1])
    gc.collect()
    assert (y.shape, y.__dlpack_device__()) == ((2, 1), (2, 0))
    assert_array_equal(y.numpy(), (1 - x).sum(1, keepdims=True))


def test_each_run_of_a_prepared_call_has_the_stream_handshake():
    context, put = device_context("cuda_host.so")
    x, y = Producer(put(np.ones(3, np.float32))), Producer(put(np.ones(3, np.float32)))
    call = context.neg.prepare(x, out=y)
    call(), call()
    assert x.streams == y.streams == [1, 1, 1]
    assert y.inner.numpy().tolist() == [-1, -1, -1]


def test_managed_memory_counts_as_cuda():
    context, put = device_context("cuda_host.so")
    x = put(np.ones(3, np.float32))
    x._tensor.device_type = 13
    managed = Producer(x)
    assert managed.__dlpack_device__() == (13, 0)
    assert context.add(managed, put(np.ones(3, np.float32))).numpy().tolist() == [2, 2, 2]
    assert managed.streams == [1]


def test_a_call_takes_pytorchs_current_stream(monkeypatch):
    """The stand-in device has no torch tensors, so a producer is taken for one."""
    context, put = device_context("cuda_host.so")
    x, y = Producer(put(np.ones(3, np.float32))), Producer(put(np.zeros(3, np.float32)))
    device, side, library = tenon._library.Device(2, 0), ctypes.c_void_p(), tenon._library.library()
    library.tn_stream_create(context._handle.pointer, device, ctypes.byref(side))
    prepared = context.add.prepare(x, y, out=y)
    monkeypatch.setattr(tenon._pytorch, "current_stream", lambda value: side.value)
    context.neg(x, out=y)
    prepared(), prepared()
    assert x.streams[1:] == y.streams[-3:] == [side.value] * 3
    assert y.inner.numpy().tolist() == [0, 0, 0]
    library.tn_stream_destroy(context._handle.pointer, device, side)
    assert y.inner.numpy().tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "values",
    [
        np.arange(12.0).reshape(3, 4).T[::-1],
        np.zeros((0, 3), np.int8),
        np.float32(2),
        [[1, 2], [3, 4]],
        torch.arange(6.0).reshape(2, 3).T,
        torch.zeros(0),
    ],
)
def test_values_go_to_a_device_and_back(values):
    context, _ = device_context("small_devices.so")
    copy = context.to_device(values, "small:1")
    assert copy.__dlpack_device__()[1] == 1
    assert_array_equal(context.copy(copy).numpy(), np.asarray(values), strict=True)


def test_to_device_names_what_is_wrong():
    context, _ = device_context("small_devices.so")
    x = np.ones(3)
    for values, device, message in [
        (x, "cpu", "cpu is the host"),
        (x, 0, "give its name"),
        (x, "nowhere", "nowhere"),
        (x, "small:2", "no index 2"),
        (np.ma.masked_array(x), "small", "would lose its mask"),
        (context.to_device(x, "small"), "small:1", "on the host"),
        (["a"], "small", "dtype"),
    ]:
        with pytest.raises(tenon.Error, match=message):
            context.to_device(values, device)
    with pytest.raises(TypeError, match=r"numpy\(\)"):
        np.asarray(context.to_device(x, "small"))
