"""What ONNX's node tests do not reach, against PyTorch and NumPy in double."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn import functional

import tenon

FLOATS = pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 3e-5), (np.float64, 1e-12)])
ACTIVATIONS = {
    "none": lambda x: x,
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
}


def draw(rng, dtype, *shapes):
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def wide(*arrays):
    return [torch.from_numpy(array.astype(np.float64)) for array in arrays]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("op", ["sigmoid", "tanh", "erf", "sin", "cos"])
def test_activations_keep_their_relative_accuracy(backend, op, dtype):
    magnitudes = np.geomspace(1e-30, 1e6 if op in ("sin", "cos") else 80, 5000)
    x = np.concatenate([magnitudes, -magnitudes]).astype(dtype)
    expected = getattr(torch, op)(*wide(x))
    assert_allclose(getattr(tenon, op)(x, backend=backend), expected, 4 * np.finfo(dtype).eps)


@FLOATS
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("is_constant", [False, True])
def test_linear(rng, backend, activation, is_constant, dtype, tolerance):
    x, w, bias, residual = draw(rng, dtype, (2, 37, 300), (70, 300), 70, (37, 70))
    weights = tenon.constant(w.T) if is_constant else w.T
    y = tenon.linear(x, weights, bias, residual, activation=activation, backend=backend)
    expected = ACTIVATIONS[activation](functional.linear(*wide(x, w, bias))) + wide(residual)[0]
    assert_allclose(y, expected, tolerance, 2 * tolerance)


def test_linear_integer(rng, backend):
    x, w = rng.integers(0, 256, (9, 300), np.uint8), rng.integers(-128, 128, (300, 41), np.int8)
    scales, bias = draw(rng, np.float32, 41, 41)
    y = tenon.linear_integer(x, w, 0.25, scales, 7, -3, bias, activation="relu", backend=backend)
    sums = (x.astype(np.int64) - 7) @ (w.astype(np.int64) + 3)
    assert_allclose(y, np.maximum(sums * 0.25 * scales + bias, 0), 1e-6, 1e-6)


@FLOATS
@pytest.mark.parametrize("is_causal", [False, True])
def test_attention_over_many_keys(rng, backend, is_causal, dtype, tolerance):
    q, k, v = draw(rng, dtype, (2, 4, 300, 24), (2, 2, 700, 24), (2, 2, 700, 40))
    expected = functional.scaled_dot_product_attention(*wide(q, k, v), is_causal=is_causal, enable_gqa=True)
    assert_allclose(tenon.attention(q, k, v, is_causal=is_causal, backend=backend), expected, 0, tolerance)


@FLOATS
@pytest.mark.parametrize("groups", [1, 2, 12])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (3, 2)])
def test_conv(rng, backend, groups, stride, dilation, dtype, tolerance):
    x, w, bias = draw(rng, dtype, (2, 12, 19, 23), (24, 12 // groups, 3, 2), 24)
    sums = functional.conv2d(*wide(x, w, bias), stride, (2, 1), dilation, groups)
    [residual] = draw(rng, dtype, sums.shape)
    placement = {"strides": [stride] * 2, "dilations": [dilation] * 2, "pads": [2, 1, 2, 1], "group": groups}
    channels_last = np.ascontiguousarray(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
    for image in (x, channels_last):
        y = tenon.conv(
            image, tenon.constant(w), bias, residual, activation="relu", backend=backend, **placement
        )
        assert_allclose(y, functional.relu(sums + wide(residual)[0]), 0, tolerance)


@pytest.mark.parametrize("length", range(5, 12))
@pytest.mark.parametrize("counts_pads", [False, True])
def test_pools_in_ceil_mode(rng, backend, length, counts_pads):
    [x] = draw(rng, np.float64, (2, 3, length, 9))
    placement = {
        "kernel_shape": [3, 2],
        "strides": [3, 2],
        "pads": [1] * 4,
        "ceil_mode": True,
        "backend": backend,
    }
    means = functional.avg_pool2d(*wide(x), (3, 2), (3, 2), 1, True, counts_pads)
    assert_allclose(tenon.average_pool(x, count_include_pad=counts_pads, **placement), means, 0, 1e-14)
    maxima = functional.max_pool2d(*wide(x), (3, 2), (3, 2), 1, ceil_mode=True)
    assert_array_equal(tenon.max_pool(x, **placement), maxima)


@FLOATS
def test_layer_normalization_gives_only_the_outputs_asked_for(rng, backend, dtype, tolerance):
    x, scale, bias, residual = draw(rng, dtype, (5, 384), 384, 384, (5, 384))
    y, total = tenon.layer_normalization(x, scale, bias, residual, sum=True, backend=backend)
    assert_array_equal(total, x + residual)
    assert_allclose(y, functional.layer_norm(*wide(total), [384], *wide(scale, bias)), 0, tolerance)


@FLOATS
@pytest.mark.parametrize("op", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize("n", [None, 1, 2, 7, 97, 400, 512, 1009])
def test_transforms(rng, backend, op, n, dtype, tolerance):
    real, imaginary = draw(rng, dtype, (3, 130, 5), (3, 130, 5))
    x = real if op == "rfft" else real + 1j * imaginary
    for norm in ("backward", "ortho", "forward"):
        expected = getattr(np.fft, op)(x.astype(np.result_type(x, np.float64)), n, 1, norm)
        y = getattr(tenon, op)(x, n=n, axis=1, norm=norm, backend=backend)
        assert_allclose(y, expected, 0, tolerance * np.abs(expected).max() / 10)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_16_bit_integers(rng, backend, dtype):
    x = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (7, 50), dtype, True)
    assert_array_equal(tenon.cast(x, to="f32", backend=backend), x)
    assert_array_equal(tenon.cast(x.astype(np.int64), to=dtype, backend=backend), x, strict=True)
    assert_array_equal(tenon.copy(x.T, backend=backend), x.T, strict=True)
    assert_array_equal(tenon.clip(x, min=99, max=9999, backend=backend), x.clip(99, 9999), strict=True)
    assert_array_equal(
        tenon.pad(x, pads=[1, 2, 1, 2], mode="edge", backend=backend), np.pad(x, [[1], [2]], "edge")
    )
    assert_array_equal(tenon.gather(x, [6, -7], backend=backend), x[[6, 0]], strict=True)


def test_keywords_and_numbers():
    mask, x = np.array([True, False]), np.array([4, 9], np.float16)
    assert_array_equal(tenon.or_(mask, tenon.not_(mask)), [True, True])
    assert_array_equal(tenon.default_context().and_(mask, mask), mask)
    for _ in range(3):
        assert_array_equal(tenon.where(mask, x, 0.5), np.array([4, 0.5], np.float16), strict=True)
        assert_array_equal(tenon.where(mask, 1, x), np.array([1, 9], np.float16), strict=True)
        assert_array_equal(tenon.pow(x, 0.5), np.array([2, 3], np.float16), strict=True)
        assert tenon.gather(x, -1) == 9


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ([1e7, 1e7 + 1, 1e7 + 1], [-(2**0.5), 0.5**0.5, 0.5**0.5]),
        ([3e38, 3e38, 1e38], [0.5**0.5, 0.5**0.5, -(2**0.5)]),
        ([2e19, -2e19], [1, -1]),
        ([1e-30, -1e-30], [1, -1]),
        ([5000] * 64 + [-1] * 5000 * 64, [5000**0.5] * 64 + [-(5000**-0.5)] * 5000 * 64),
    ],
    ids=["large mean", "largest", "large", "tiny", "unlike its start"],
)
def test_the_variance_survives(backend, row, expected):
    x = np.array(row, np.float32)
    y = tenon.layer_normalization(x, np.ones_like(x), epsilon=0, backend=backend)
    np.testing.assert_allclose(y, expected, rtol=1e-3, atol=1e-3)


def test_a_bank_of_long_filters_reads_only_its_own_channel(backend):
    x = np.arange(16, dtype=np.float32).reshape(1, 8, 2).transpose(0, 2, 1)
    y = tenon.conv(x, np.ones((32, 1, 8), np.float32), group=2, backend=backend)
    assert y.ravel().tolist() == [56] * 16 + [64] * 16
