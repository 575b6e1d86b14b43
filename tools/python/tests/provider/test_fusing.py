"""Each spelling of a pattern becomes one call, and what only looks like one stays as it is."""

import numpy as np
import pytest
from graphs import Graph, assert_agree, block, calls, checked, left_copy, normal, ours

LOWEST = float(np.finfo(np.float32).min)
ROOT_2, SLOPE = 2**0.5, (2 / np.pi) ** 0.5


def cubed(g, x):
    return g.Mul(g.Add(x, g.Mul(g.Pow(x, 3.0), 0.044715)), SLOPE)


GELUS = {
    "half last": lambda g, x: g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, ROOT_2)), 1.0)), 0.5),
    "half first": lambda g, x: g.Mul(g.Mul(0.5, x), g.Add(1.0, g.Erf(g.Mul(x, 1 / ROOT_2)))),
    "half on the gate": lambda g, x: g.Mul(g.Div(g.Add(g.Erf(g.Div(x, ROOT_2)), 1.0), 2.0), x),
    "tanh": lambda g, x: g.Mul(g.Mul(x, 0.5), g.Add(g.Tanh(cubed(g, x)), 1.0)),
    "tanh, factored": lambda g, x: g.Mul(
        g.Mul(x, 0.5), g.Add(g.Tanh(g.Mul(g.Mul(x, SLOPE), g.Add(1.0, g.Mul(g.Mul(x, 0.044715), x)))), 1.0)
    ),
}


@pytest.mark.parametrize("form", GELUS)
def test_gelu(form):
    g = Graph()
    assert calls(checked(g, GELUS[form](g, g.input(normal(3, 50))))) == {"gelu": 1}


@pytest.mark.parametrize("divisor, one, half", [(1.4, 1.0, 0.5), (ROOT_2, 2.0, 0.5), (ROOT_2, 1.0, 0.25)])
def test_another_curve_is_no_gelu(divisor, one, half):
    g = Graph()
    x = g.input(normal(3, 50))
    assert "gelu" not in calls(checked(g, g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, divisor)), one)), half)))


def normalised(g, x, axes, centred=True):
    if centred:
        x = g.Sub(x, g.ReduceMean(x, axes))
    return g.Div(x, g.Sqrt(g.Add(g.ReduceMean(g.Pow(x, 2.0), axes), 1e-3)))


@pytest.mark.parametrize("shape", [(2, 5, 70), (1, 1, 70)])
def test_layer_normalization_with_its_residual(shape):
    g = Graph()
    x = g.Add(g.input(normal(*shape)), g.input(normal(*shape[1:])))
    y = g.Add(g.Mul(normalised(g, x, [-1]), normal(70)), normal(70, seed=1))
    assert calls(checked(g, y)) == {"layer_normalization": 1}


def test_norms_without_parameters_and_over_two_axes():
    g = Graph()
    x = g.input(normal(2, 5, 7))
    session = checked(g, normalised(g, x, [1, 2]), normalised(g, x, [2], centred=False))
    assert calls(session) == {"layer_normalization": 1, "rms_normalization": 1}


def test_rms_normalization_by_a_reciprocal():
    g = Graph()
    x = g.input(normal(2, 5, 70))
    factor = g.Reciprocal(g.Sqrt(g.Add(g.ReduceMean(g.Mul(x, x), [-1]), 1e-6)))
    assert calls(checked(g, g.Mul(normal(70), g.Mul(x, factor)))) == {"rms_normalization": 1}


def test_a_norm_of_a_middle_axis_stays_arithmetic():
    g = Graph()
    assert "reduce_mean" in calls(checked(g, normalised(g, g.input(normal(2, 5, 7)), [1])))


def test_a_scale_for_each_row_stays_outside_the_norm():
    g = Graph()
    y = g.Mul(normalised(g, g.input(normal(5, 5)), [-1]), normal(5, 1))
    assert calls(checked(g, y)) == {"layer_normalization": 1, "mul": 1}


@pytest.mark.parametrize("sum_axis, fuses", [(1, True), (2, False)])
def test_softmax_from_arithmetic(sum_axis, fuses):
    g = Graph()
    x, y = g.input(normal(2, 5, 5)), g.input(normal(2, 5, 5, seed=1))
    exponentials, shifted = g.Exp(g.Sub(x, g.ReduceMax(x, [1]))), g.Sub(y, g.ReduceMax(y, [1]))
    probabilities = g.Div(exponentials, g.ReduceSum(exponentials, [sum_axis]))
    logarithms = g.Sub(shifted, g.Log(g.ReduceSum(g.Exp(shifted), [sum_axis])))
    assert (calls(checked(g, probabilities, logarithms)) == {"softmax": 1, "log_softmax": 1}) == fuses


def heads(g, batch=2):
    return g.input(normal(batch, 3, 5, 8)), g.input(normal(batch, 3, 8, 6)), g.input(normal(batch, 3, 6, 4))


def visible():
    """The last query sees nothing."""
    return np.tri(5, 6, dtype=bool) & (np.arange(5) < 4)[:, None]


MASKINGS = {
    "none": lambda g, scores: scores,
    "lowest": lambda g, scores: g.Add(scores, g.input(np.where(visible(), 0, LOWEST).astype(np.float32))),
    "infinite": lambda g, scores: g.Add(g.input(np.where(visible(), 0, -np.inf).astype(np.float32)), scores),
    "where": lambda g, scores: g.Where(g.input(visible()), scores, LOWEST),
    "where not, and a bias": lambda g, scores: g.Add(
        g.Where(g.input(~visible()), -np.inf, scores), normal(3, 1, 6)
    ),
}


@pytest.mark.parametrize("masking", MASKINGS)
@pytest.mark.parametrize("guarded", [False, True])
def test_attention(masking, guarded):
    g = Graph()
    q, k, v = heads(g)
    weights = g.Softmax(MASKINGS[masking](g, g.Div(g.MatMul(g.Mul(q, 0.5), g.Mul(k, 0.7)), 1.5)), axis=-1)
    if guarded:
        weights = g.Where(g.IsNaN(weights), 0.0, weights)
    made = calls(checked(g, g.MatMul(weights, v)))
    assert made["attention"] == 1
    assert not {"matmul", "softmax", "mul", "div", "copy"} & set(made)


@pytest.mark.parametrize("masking", MASKINGS)
@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e35])
@pytest.mark.parametrize("backend", ["cpu_simd", "cpu_ref"])
def test_attention_with_an_extreme_key(masking, guarded, value, backend):
    g = Graph()
    q, k, v = heads(g)
    g.feeds[k][..., 0, -1] = value
    weights = g.Softmax(MASKINGS[masking](g, g.MatMul(q, k)), axis=-1)
    if guarded:
        weights = g.Where(g.IsNaN(weights), 0.0, weights)
    assert calls(checked(g, g.MatMul(weights, v), backend=backend))["attention"] == 1


def spelt_atan2(g, y, x, dtype):
    angle, pi, zero = g.Atan(g.Div(y, x)), np.array(np.float32(np.pi), dtype), np.zeros((), dtype)
    return g.Where(g.Less(x, zero), g.Where(g.Greater(y, zero), g.Add(angle, pi), g.Sub(angle, pi)), angle)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("after_a_left_node", [False, True])
def test_atan2(dtype, after_a_left_node):
    g = Graph()
    y, x = np.meshgrid(*[np.array([0, -0.0, 1, -2, np.inf], dtype)] * 2)
    first = left_copy(g, g.input(y)) if after_a_left_node else g.input(y)
    session = ours(g.model(spelt_atan2(g, first, g.input(x), dtype)))
    assert_agree(session.run(None, g.feeds), [np.arctan2(y, x)], 2 * np.finfo(dtype).eps)
    assert set(calls(session)) - {"cast"} == {"atan2"}


def test_attention_with_batch_and_heads_merged():
    g = Graph()
    q, k, v = (g.input(normal(6, *shape)) for shape in [(5, 8), (8, 6), (6, 4)])
    scores = g.Add(g.Reshape(g.MatMul(q, k), [2, 3, 5, 6]), g.input(normal(2, 1, 5, 6)))
    assert "attention" in calls(checked(g, g.MatMul(g.Softmax(g.Reshape(scores, [6, 5, 6]), axis=-1), v)))


def test_attention_with_shared_keys():
    g = Graph()
    q, k, v = g.input(normal(2, 3, 5, 8)), g.input(normal(2, 1, 8, 6)), g.input(normal(1, 6, 4))
    assert calls(checked(g, g.MatMul(g.Softmax(g.MatMul(q, k), axis=-1), v))) == {"attention": 1}


@pytest.mark.parametrize(
    "change", ["weights are an output", "other axis", "mild fill", "scale after the mask"]
)
def test_what_is_not_quite_attention(change):
    g = Graph()
    q, k, v = heads(g)
    scores = g.MatMul(q, k)
    if change == "mild fill":
        scores = g.Where(g.input(visible()), scores, -3.0)
    if change == "scale after the mask":
        scores = g.Mul(g.Add(scores, g.input(normal(5, 6))), 0.5)
    weights = g.Softmax(scores, axis=-2 if change == "other axis" else -1)
    outputs = [g.MatMul(weights, v), weights][: 1 + (change == "weights are an output")]
    assert "attention" not in calls(checked(g, *outputs))


@pytest.mark.parametrize("shape", [(2, 7, 32), (1, 1, 32), (1, 9, 32)])
def test_a_transformer_block_needs_no_copy(shape):
    g = Graph()
    assert calls(checked(g, block(g, g.input(normal(*shape))))) == {
        "linear": 6,
        "attention": 1,
        "layer_normalization": 1,
    }


def test_linear_through_reshapes():
    g = Graph()
    product = g.Reshape(g.Gemm(g.input(normal(6, 20)), normal(12, 20), normal(12), transB=1), [2, 3, 12])
    assert calls(checked(g, g.Add(g.input(normal(2, 3, 12)), g.Relu(product)))) == {"linear": 1}


def test_an_addend_along_a_reshaped_axis_is_no_bias():
    g = Graph()
    product = g.Reshape(g.MatMul(g.input(normal(12, 20)), normal(20, 12)), [12, 12, 1])
    checked(g, g.Add(product, normal(12, 1, 1)), optimise=False)


def test_linear_does_not_move_an_activation_before_its_residual():
    g = Graph()
    y = g.Relu(g.Add(g.MatMul(g.input(normal(6, 20)), normal(20, 12)), g.input(normal(6, 12))))
    assert calls(checked(g, y)) == {"linear": 1, "relu": 1}


def test_a_product_that_two_nodes_use_is_computed_once():
    g = Graph()
    product = g.MatMul(g.input(normal(6, 20)), normal(20, 12))
    assert calls(checked(g, g.Relu(product), g.Gelu(product))) == {"matmul": 1, "relu": 1, "gelu": 1}


@pytest.mark.parametrize("scales", [(), (12,)])
def test_a_quantised_layer(scales):
    g = Graph()
    x, x_scale, x_zero = g.DynamicQuantizeLinear(g.input(normal(2, 3, 20)), outputs=3)
    weights, zero = (normal(20, 12) * 20).astype(np.int8), np.full(scales, 3, np.int8)
    product = g.Cast(g.MatMulInteger(x, weights, x_zero, zero), to=1)
    y = g.Gelu(g.Add(normal(12), g.Mul(product, g.Mul(x_scale, normal(*scales) / 50))))
    assert calls(checked(g, y)) == {"dynamic_quantize_linear": 1, "linear_integer": 1}


def test_convolutions_take_their_residual_and_change_layout_once():
    g = Graph()
    x = g.Relu(g.Conv(g.input(normal(2, 3, 12, 12)), normal(16, 3, 3, 3), normal(16), pads=[1] * 4))
    x = g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])
    x = g.Relu(g.Add(g.Conv(x, normal(16, 16, 3, 3), pads=[1] * 4), x))
    late_residual = g.Add(g.Relu(g.Conv(x, normal(16, 16, 1, 1))), x)
    session = checked(g, g.Flatten(g.GlobalAveragePool(late_residual)))
    assert calls(session) == {"copy": 1, "conv": 3, "max_pool": 1, "add": 1, "reduce_mean": 1}


def test_a_batch_norm_before_its_activation_is_one_call():
    g = Graph()
    x = g.input(normal(2, 3, 6, 6))
    joined = g.Concat(g.Conv(x, normal(16, 3, 1, 1)), g.Conv(x, normal(8, 3, 1, 1)), axis=1)
    y = g.Relu(
        g.BatchNormalization(joined, normal(24), normal(24, seed=1), normal(24, seed=2), normal(24) ** 2)
    )
    assert set(calls(checked(g, g.GlobalAveragePool(y)))) == {"copy", "conv", "reduce_mean"}


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_product_of_dequantised_factors(transposed, axis):
    g = Graph()
    x = g.DequantizeLinear(g.input((normal(5, 20) * 30 + 128).astype(np.uint8)), 0.02, np.uint8(120))
    w = g.DequantizeLinear(
        (normal(20, 20) * 20).astype(np.int8), normal(20) / 50, np.ones(20, np.int8), axis=axis
    )
    made = calls(checked(g, g.Relu(g.Gemm(x, w, normal(20), transB=transposed)), optimise=False))
    assert (made == {"linear_integer": 1}) == (axis != transposed)
