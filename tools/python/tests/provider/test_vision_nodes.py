"""Resampling, indexing and rounding, which vision and speech models need, beside ONNX Runtime's own kernels."""

import numpy as np
import pytest
from graphs import (
    Graph,
    assert_agree_on,
    calls,
    checked,
    checked_alone,
    left,
    normal,
    partitions,
    result_of,
)
from numpy.testing import assert_array_equal

# ---- ConvTranspose ----


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize(
    "taps, attributes, convolutions",
    [
        ((2, 2), {"strides": [2, 2]}, 1),
        ((3, 3), {"strides": [2, 2], "pads": [1, 0, 1, 2], "output_padding": [1, 1], "group": 2}, 4),
        ((4, 1), {"strides": [2, 3], "output_padding": [0, 2], "group": 4}, 1),
        ((3, 2), {"strides": [2, 1], "dilations": [2, 3], "auto_pad": "VALID"}, 1),
        ((5,), {"strides": [2], "auto_pad": "SAME_UPPER"}, 2),
        ((5,), {"strides": [2], "auto_pad": "SAME_LOWER"}, 2),
        ((2,), {"strides": [3], "auto_pad": "SAME_UPPER"}, 1),
    ],
)
def test_conv_transpose(taps, attributes, convolutions, is_constant):
    g, w = Graph(), normal(4, 5, *taps)
    x, bias = g.input(normal(2, 4, *[5] * len(taps))), normal(5 * attributes.get("group", 1))
    y = g.ConvTranspose(x, w if is_constant else g.input(w), bias, **attributes)
    session = checked_alone(g, y)
    assert calls(session)["conv"] == convolutions
    images = (normal(batch, 4, *[length] * len(taps)) for batch, length in [(3, 8), (1, 1), (0, 3)])
    assert_agree_on(session, g, [y], *([image, w][: 2 - is_constant] for image in images))


@pytest.mark.parametrize(
    "length, expected", [(6, [10, 102, 20, 203, 30, 300]), (8, [1, 10, 102, 20, 203, 30, 300, 0])]
)
def test_conv_transpose_with_an_output_shape(length, expected):
    g = Graph()
    y = g.ConvTranspose(
        g.input(np.float32([[[1, 2, 3]]])), np.float32([[[1, 10, 100]]]), strides=[2], output_shape=[length]
    )
    assert_array_equal(result_of(g, y).ravel(), expected)


@pytest.mark.parametrize(
    "attributes, message",
    [
        ({"strides": [0, 1]}, "strides holds 0"),
        ({"pads": [9, 0, 9, 0]}, "its pads leave nothing"),
        ({"group": 3}, "do not fit each other in 3 groups"),
        ({"kernel_shape": [3, 2]}, "kernel_shape holds 3"),
        ({"auto_pad": "SAME"}, "auto_pad"),
    ],
)
def test_a_bad_conv_transpose_is_an_error(attributes, message):
    g = Graph()
    y = g.ConvTranspose(g.input(normal(1, 4, 3, 3)), g.input(normal(4, 2, 2, 2)), **attributes)
    with pytest.raises(Exception, match=message + "|ShapeInferenceError"):
        result_of(g, y)


# ---- Resize ----


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("coordinates", ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"])
def test_resize_by_scales_that_change(mode, coordinates):
    g = Graph()
    x, factors = g.input(normal(2, 3, 5, 7)), g.input(np.float32([1, 1, 2, 0.6]))
    y = g.Resize(x, "", factors, mode=mode, coordinate_transformation_mode=coordinates)
    session = checked_alone(g, y)
    assert calls(session) == {"resize": 1}
    feeds = [([1, 2, 4, 3], [2, 0.6]), ([1, 2, 4, 3], [0.25, 4]), ([0, 2, 4, 3], [2, 2])]
    assert_agree_on(session, g, [y], *([normal(*shape), np.float32([1, 1, *each])] for shape, each in feeds))


@pytest.mark.parametrize(
    "shape, sizes, attributes, count",
    [
        ((5,), [8], {}, 1),
        ((4, 5), [7, 3], {"mode": "linear"}, 2),
        (
            (2, 3, 4, 5),
            [7, 6],
            {"axes": [-1, 2], "mode": "cubic", "exclude_outside": 1, "cubic_coeff_a": -0.5},
            1,
        ),
        ((2, 4, 5, 3), [2, 8, 9, 3], {"mode": "linear"}, 2),
        ((1, 2, 3, 4, 5), [1, 2, 6, 3, 7], {"mode": "linear"}, 3),
    ],
)
def test_resize_along_any_axes(shape, sizes, attributes, count):
    g = Graph()
    assert (
        calls(checked_alone(g, g.Resize(g.input(normal(*shape)), "", "", sizes, **attributes)))["resize"]
        == count
    )


def test_resize_to_the_shape_of_another_input():
    g, nothing = Graph(opset=11), np.float32([])
    y = g.Resize(
        g.input(normal(1, 2, 3, 4)), nothing, nothing, g.Shape(g.input(normal(1, 2, 6, 5))), mode="linear"
    )
    feeds = [normal(1, 2, 5, 6), normal(1, 2, 7, 9)], [normal(1, 2, 5, 6), normal(1, 2, 5, 6)]
    assert_agree_on(checked_alone(g, y), g, [y], *feeds)


def test_resize_keeps_exact_ties():
    g = Graph()
    y = g.Resize(g.input(np.arange(20, dtype=np.float32)), "", "", [6], nearest_mode="round_prefer_ceil")
    assert_array_equal(result_of(g, y), [1, 5, 8, 11, 15, 18])


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_upsample(mode):
    g = Graph(opset=9)
    y = g.Upsample(g.input(normal(1, 2, 3, 4)), np.float32([1, 1, 2, 1.5]), mode=mode)
    assert calls(checked_alone(g, y)) == {"resize": 1}


@pytest.mark.parametrize(
    "dtype, attributes, reason",
    [
        (np.float32, {"mode": "linear", "antialias": 1}, "it antialiases or crops"),
        (np.float32, {"axes": [2, 3], "keep_aspect_ratio_policy": "not_larger"}, "it keeps the aspect ratio"),
        (np.float32, {"mode": "cubic", "cubic_coeff_a": 0.5}, "its cubic_coeff_a is not from -2 to 0"),
        (np.uint8, {"mode": "linear"}, "it is claimed only for floats"),
    ],
)
def test_a_resize_that_is_left(dtype, attributes, reason):
    g = Graph()
    x = g.input(np.abs(normal(1, 2, 6, 6) * 9).astype(dtype))
    y = g.Resize(x, "", "", [3, 4] if "axes" in attributes else [1, 2, 3, 4], **attributes)
    assert left(checked(g, y)) == {"Resize": reason}


# ---- Indices ----


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("axis, shape", [(0, (7, 2, 5)), (1, (3, 1, 2)), (-1, (2, 4, 9)), (1, (3, 0, 5))])
def test_gather_elements(axis, shape, dtype):
    g = Graph()
    indices = np.random.default_rng(0).integers(-3, 3, shape, dtype)
    y = g.GatherElements(g.input(normal(3, 4, 5)), g.input(indices), axis=axis)
    assert left(checked_alone(g, y)) == {}


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "min", "max"])
@pytest.mark.parametrize(
    "indices",
    [np.array([[2], [-3]]), np.array([[[0, 1], [2, -1]]]), np.zeros((0, 1), int), np.zeros((1, 0), int)],
)
def test_scatter_nd(reduction, indices):
    g = Graph()
    data = g.Neg(g.input(normal(3, 4)))
    updates = normal(*indices.shape[:-1], *(3, 4)[indices.shape[-1] :])
    y = g.ScatterND(data, g.input(indices), g.input(updates), reduction=reduction)
    assert calls(checked_alone(g, y, g.Abs(data)))["scatter_nd"] == 1


def test_scatter_nd_reduces_repeated_indices():
    g = Graph()
    operands = g.input(np.full((2, 2), 5, np.float32)), [[0, 1], [0, 1], [1, 0]], np.float32([3, 4, 7])
    assert_array_equal(result_of(g, g.ScatterND(*operands, reduction="min")), [[5, 3], [5, 5]])


@pytest.mark.parametrize("attributes", [{}, {"axis": 0, "largest": 0}])
def test_top_k_with_ties_and_a_k_that_changes(attributes):
    g, x = Graph(), np.round(normal(6, 9))
    outputs = g.TopK(g.input(x), g.input(np.array([4])), outputs=2, **attributes)
    session = checked_alone(g, *outputs)
    assert calls(session)["top_k"] == 1
    assert_agree_on(session, g, outputs, *([x, np.array([k])] for k in (6, 1, 0)))


def test_top_k_with_a_k_from_data_starts_another_partition():
    g = Graph()
    x = g.input(normal(9))
    assert partitions(checked_alone(g, g.TopK(x, g.ArgMax(x), outputs=2)[1])) == 2


# ---- Elementwise ----

EDGES = np.float32(
    [-np.inf, -100, -2.5, -1.5, -0.5, -0.0, 0, 1e-30, 0.5, 2.5, 100, 2**23 + 1, np.inf, np.nan]
)


@pytest.mark.parametrize("op", ["Floor", "Ceil", "Round", "Sign", "Softplus", "Elu"])
def test_functions_at_their_edges(op):
    g = Graph()
    x, large = g.input(EDGES[np.abs(EDGES) < 9]), g.input(EDGES)
    assert left(checked_alone(g, getattr(g, op)(x), getattr(g, op)(large))) == {}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64])
def test_sign_and_mod_of_integers(dtype):
    g = Graph()
    a, b = (g.input(np.array(each).astype(dtype)) for each in ([-7, 0, 7, 127, -128], [[3], [-3], [-1]]))
    assert calls(checked_alone(g, g.Sign(a), g.Mod(a, b), g.Mod(a, b, fmod=1)))["mod"] == 2


def test_mod_of_a_length_decides_a_shape():
    g = Graph()
    x = g.input(normal(7))
    y = g.Pad(x, g.Concat([0], g.Mod(g.Neg(g.Shape(x)), [4]), axis=0))
    session = checked_alone(g, y)
    assert "mod" not in calls(session)
    assert_agree_on(session, g, [y], [normal(8)], [normal(9)])


def test_mod_by_zero_is_an_error():
    g = Graph()
    with pytest.raises(Exception, match="Mod node"):
        result_of(g, g.Mod(g.input(np.int32([1, 2])), g.input(np.int32([1, 0]))))
