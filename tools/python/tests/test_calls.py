"""Arguments, sharing and errors."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import tenon


def test_an_array_is_the_input_and_a_number_the_attribute():
    x, four = np.array([1, 5, 9], np.float32), np.array(4, np.float32)
    assert_array_equal(tenon.clip(x, min=four, max=6), [4, 5, 6])
    assert_array_equal(tenon.clip(x, None, four), [1, 4, 4])
    assert_array_equal(tenon.clip(x, 2, np.float64(6)), [2, 5, 6])
    assert tenon.gaussian(np.array([2]), np.array([3]), dtype=np.float16).shape == (2, 3)
    assert tenon.clip(np.array([2**63 - 1]), max=2**63 - 2)[0] == 2**63 - 2


def test_an_array_of_one_element_stands_for_an_attribute():
    expected = tenon.gaussian(shape=4, std=2.5, seed=1)
    for std in (np.float32([2.5]), np.array([[2.5]]), torch.tensor([2.5]), [2.5]):
        assert_array_equal(tenon.gaussian(shape=4, std=std, seed=np.uint64([1])), expected)
    with pytest.raises(tenon.Error, match=r"std is -3.*cannot be negative"):
        tenon.gaussian(shape=4, std=np.float32([-3]))
    with pytest.raises(tenon.Error, match=r"std is \[1.5, 2.0\]; it must be a single value"):
        tenon.gaussian(shape=4, std=np.float32([1.5, 2]))
    with pytest.raises(tenon.Error, match="unknown attribute 'sigma'"):
        tenon.gaussian(shape=4, sigma=[1.5, 2])


def test_a_number_as_an_input_takes_the_dtype_that_it_needs():
    x = np.arange(3, dtype=np.float32)
    assert tenon.add(x, 1).dtype == np.float32
    assert tenon.quantize_linear(x, 0.5, 7).tolist() == [7, 9, 11]
    assert tenon.quantize_linear(x, 1, -7, output_dtype="i8").tolist() == [-7, -6, -5]
    assert tenon.dequantize_linear(x.astype(np.uint8), 2, 1).tolist() == [-2, 0, 2]


def test_repeated_calls_see_new_arrays_and_values():
    for step in range(3):
        x, bound = np.full(4, step, np.float32), np.array(step / 2, np.float32)
        assert_array_equal(tenon.clip(x, max=1), [min(step, 1)] * 4)
        assert_array_equal(tenon.clip(x, None, bound), [step / 2] * 4)
        assert_array_equal(tenon.clip(x, bound, bound, out=x), [step / 2] * 4)
        assert tenon.gaussian(np.array([step])).shape == (step,)


def test_nothing_is_copied():
    x = torch.arange(12.0).reshape(3, 4)
    view = x.T[1:3]
    assert tenon.clip(view, max=5, out=view) is view
    assert x.tolist() == [[0, 1, 2, 3], [4, 5, 5, 7], [8, 5, 5, 11]]
    again = tenon.clip.prepare(x, min=20, out=x, backend="cpu_ref")
    assert again.backend == "cpu_ref"
    assert again().min() == 20


def test_an_optional_output_is_asked_for_by_name():
    w, info = tenon.eigvals(np.array([[[2.0]], [[np.nan]]]), info=True)
    assert w[0, 0] == 2
    assert info.tolist() == [0, 1]


def test_a_context_has_its_own_state():
    own = tenon.Context(threads=1, config="[backend.only]\nlibrary = cpu_simd.so")
    assert (own.backends(), own.threads) == (["only"], 1)
    own.seed(10)
    own.default_dtype = "float64"
    assert own.gaussian(shape=2)[0] == pytest.approx(0.896939834327167)
    assert own.generator_state == (10, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: tenon.clip(x, min=2, max=1), "greater than max"),
        (lambda x: tenon.clip(x, low=2), "unknown attribute 'low'"),
        (lambda x: tenon.clip(x, 1, min=2), "min is given twice"),
        (lambda x: tenon.clip(x, min=object()), "no number"),
        (lambda x: tenon.clip(x, backend="nobody"), "unknown backend 'nobody'"),
        (lambda x: tenon.clip(x, out=np.broadcast_to(x, x.shape)), "read-only"),
        (lambda x: tenon.clip(x[:3], out=x[1:]), "overlaps"),
        (lambda x: tenon.clip(x, out=[0] * 4), "neither a NumPy array"),
        (lambda x: tenon.clip(x.astype(">f4")), "byte order"),
        (lambda x: tenon.clip(x.astype(np.uint32)), "unknown dtype 'uint32'"),
        (lambda x: tenon.clip(torch.ones(1, requires_grad=True)), "DLPack"),
        (lambda x: tenon.clip(torch.ones(1, dtype=torch.complex64).conj().imag), "negative bit"),
        (lambda x: tenon.gaussian(shape=[1.5]), "whole numbers"),
        (lambda x: tenon.gaussian(shape=1, seed=-1), "seed is -1"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(tenon.Error, match=message):
        call(np.zeros(4, np.float32))


def test_a_missing_library_is_named():
    environment = {**os.environ, "TENON_LIBRARY": "/nowhere/libtenon.so"}
    result = subprocess.run(
        [sys.executable, "-c", "import tenon"], env=environment, capture_output=True, text=True
    )
    assert "/nowhere/libtenon.so" in result.stderr
    assert "TENON_LIBRARY" in result.stderr


def test_a_new_shape_behaves_like_a_first_call():
    context = tenon.Context()
    for length in range(1, 6):
        x = np.arange(2 * length, dtype=np.int32)
        assert_array_equal(context.add(x[::2], x[::-2]), x[::2] + x[::-2])
        assert_array_equal(context.mul(x, length), length * x)
    for number in (2.5, 2**40, float("nan")):
        with pytest.raises(tenon.Error):
            context.mul(np.arange(77, dtype=np.int32), number)
    with pytest.raises(tenon.Error, match="broadcast"):
        context.add(np.zeros(78, np.int32), np.zeros(79, np.int32))
