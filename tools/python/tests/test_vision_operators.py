"""The operators of vision and speech models, and those on 8 bits, against PyTorch and NumPy."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn import functional

import tenon

BYTES = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


@pytest.fixture(params=["cpu_ref", "cpu_simd"])
def backend(request):
    return request.param


def any_values(rng, dtype, shape):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def quantized(steps, zero_point):
    limits = np.iinfo(zero_point.dtype)
    return np.clip(np.rint(steps) + zero_point, limits.min, limits.max).astype(zero_point.dtype)


def channels_last(x):
    return np.ascontiguousarray(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


@BYTES
@pytest.mark.parametrize("groups", [1, 2, 12])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 2)])
def test_conv_integer(rng, backend, dtype, groups, stride, dilation):
    x, x_zero = any_values(rng, dtype, (2, 12, 9, 11)), dtype(37)
    w, w_zeros = any_values(rng, np.int8, (12, 12 // groups, 3, 2)), rng.integers(-9, 9, 12, np.int8)
    scales, bias = rng.uniform(2e-4, 1e-3, 12).astype(np.float32), rng.integers(-9999, 9999, 12, np.int32)
    factors = x - np.float64(x_zero), w - w_zeros[:, None, None, None].astype(float)
    sums = functional.conv2d(*map(torch.from_numpy, factors), None, stride, (2, 1), dilation, groups).numpy()
    steps = (sums + bias[:, None, None]).astype(np.float32) * scales[:, None, None]
    placement = {"strides": [stride] * 2, "dilations": [dilation] * 2, "pads": [2, 1, 2, 1], "group": groups}

    for image in x, channels_last(x):
        inputs = image, tenon.constant(w), x_zero, w_zeros
        assert_array_equal(tenon.conv_integer(*inputs, backend=backend, **placement), sums)
        y = tenon.conv_integer(*inputs, scales, np.array(101, np.uint8), bias, backend=backend, **placement)
        assert_array_equal(y, quantized(steps, np.uint8(101)), strict=True)
        y = tenon.conv_integer(*inputs, scales, residual=-3, activation="relu", backend=backend, **placement)
        assert_allclose(y, np.maximum(sums * scales[:, None, None] - 3, 0), 1e-6, 1e-6)


@BYTES
@pytest.mark.parametrize(("op", "function"), [("qlinear_add", np.add), ("qlinear_mul", np.multiply)])
def test_every_pair_of_bytes(backend, dtype, op, function):
    a, b = np.arange(256).astype(dtype)[:, None], np.arange(256).astype(np.int8)
    a_scale, b_scale, c_scale = np.float32([0.1, 0.3, 0.2])
    y = getattr(tenon, op)(a, a_scale, 5, b, b_scale, -7, c_scale, 11, backend=backend)
    result = function((a - np.float32(5)) * a_scale, (b + np.float32(7)) * b_scale)
    assert_array_equal(y, quantized(result / c_scale, dtype(11)), strict=True)


@BYTES
def test_look_up(rng, backend, dtype):
    x, table = np.arange(256).astype(dtype), any_values(rng, np.int8, 256)
    expected = table[x.astype(int) - np.iinfo(dtype).min]
    assert_array_equal(tenon.look_up(x, table, backend=backend), expected, strict=True)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"mode": "nearest"}, ("nearest", "asymmetric")),
        ({"mode": "nearest-exact"}, ("nearest", "tf_half_pixel_for_nn")),
        ({"mode": "bilinear"}, ("linear", "half_pixel")),
        ({"mode": "bicubic"}, ("cubic", "half_pixel")),
        ({"mode": "bilinear", "align_corners": True}, ("linear", "align_corners")),
        ({"mode": "bicubic", "align_corners": True}, ("cubic", "align_corners")),
    ],
)
def test_resize(rng, backend, theirs, ours):
    x = rng.standard_normal((2, 3, 7, 13))
    mode, coordinates = ours
    settings = {"mode": mode, "coordinate_transformation_mode": coordinates, "nearest_mode": "floor"}
    for sizes in [16, 4], [1, 70]:
        expected = functional.interpolate(torch.from_numpy(x), sizes, **theirs)
        assert_allclose(tenon.resize(x, sizes=sizes, backend=backend, **settings), expected, 0, 1e-12)

    # A position that comes from a scale is rounded to f32.
    expected = functional.interpolate(torch.from_numpy(x), scale_factor=(2.5, 0.75), **theirs)
    y = tenon.resize(channels_last(x), np.float32([2.5, 0.75]), backend=backend, **settings)
    assert_allclose(y, expected, 0, 1e-5)


@pytest.mark.parametrize("largest", [False, True])
@pytest.mark.parametrize(("axis", "k"), [(0, 3), (1, 1), (1, 40), (1, 700)])
def test_top_k_is_a_stable_sort(rng, backend, largest, axis, k):
    x = rng.choice(np.float32([np.nan, np.inf, -np.inf, 0, -0.0, *range(-99, 99)]), (5, 700))
    expected = torch.from_numpy(x).sort(dim=axis, descending=largest, stable=True)
    results = tenon.top_k(x, k=k, axis=axis, largest=largest, backend=backend)
    for result, whole in zip(results, expected, strict=True):
        assert_array_equal(result, whole.narrow(axis, 0, k))


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.float16, np.float32])
@pytest.mark.parametrize(
    ("reduction", "function"),
    [("add", np.add), ("mul", np.multiply), ("max", np.maximum), ("min", np.minimum)],
)
def test_scatter_nd_reduces_in_order(rng, backend, dtype, reduction, function):
    data, updates = (
        (3 * rng.standard_normal(shape)).round(1).astype(dtype) for shape in [(3, 4, 5), (30, 5)]
    )
    indices = rng.integers(-3, 3, (30, 2))
    expected = data.copy()
    function.at(expected, tuple(indices.T), updates)
    y = tenon.scatter_nd(data, indices, updates, reduction=reduction, backend=backend)
    assert_array_equal(y, expected, strict=True)


def assert_same_values_and_zeros(actual, expected):
    assert_array_equal(actual, expected, strict=True)
    assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.float16, np.float32, np.float64])
@pytest.mark.parametrize(("fmod", "function"), [(False, np.mod), (True, np.fmod)])
def test_mod(rng, backend, dtype, fmod, function):
    if np.issubdtype(dtype, np.integer):
        values = np.append(
            any_values(rng, dtype, 40), np.array([np.iinfo(dtype).min, -1, 0, 3]).astype(dtype)
        )
    else:
        values = np.array([*rng.normal(0, 99, 40), 0, -0.0, 3, -6, 1e-7, 6e4, np.inf, -np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):
        expected = function(values[:, None], values)
    assert_same_values_and_zeros(tenon.mod(values[:, None], values, fmod=fmod, backend=backend), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("op", ["floor", "ceil", "round"])
def test_roundings(backend, dtype, op):
    centres = np.array([0, 0.5, 1.5, 2.5, 2**22 + 0.5, 2**23, 2**31, 2**51 + 0.5, 2**52, 2.0**63], dtype)
    magnitudes = np.concatenate([np.nextafter(centres, 0), centres, np.nextafter(centres, np.inf)])
    x = np.concatenate([magnitudes, -magnitudes])
    assert_same_values_and_zeros(getattr(tenon, op)(x, backend=backend), getattr(np, op)(x))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_activations_keep_their_relative_accuracy(backend, dtype):
    magnitudes = np.geomspace(1e-30, 80, 2000)
    x = np.concatenate([magnitudes, -magnitudes]).astype(dtype)
    wide, bound = x.astype(np.longdouble), 4 * np.finfo(dtype).eps
    assert_allclose(tenon.softplus(x, backend=backend), np.logaddexp(0, wide), bound)
    assert_allclose(tenon.elu(x, alpha=1.5, backend=backend), np.where(x < 0, 1.5 * np.expm1(wide), x), bound)
