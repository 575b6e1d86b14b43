"""A sample gets the same bits in any batch."""

import numpy as np
import pytest
from graphs import Graph, normal, ours
from numpy.testing import assert_array_equal


def norm_with_a_scale_for_each_row(g, x):
    centred = g.Sub(x, g.ReduceMean(x, [-1]))
    deviation = g.Sqrt(g.Add(g.ReduceMean(g.Mul(centred, centred), [-1]), 1e-5))
    return g.Add(g.Mul(g.Div(centred, deviation), g.ReduceMax(x, [1])), g.ReduceMin(x, [1]))


def attention_then_sum(g, x):
    return g.ReduceSum(g.MatMul(g.Softmax(g.MatMul(x, g.Transpose(x, perm=[0, 2, 1]))), x), [1])


MODELS = {
    "mean": ((512, 384), lambda g, x: g.ReduceMean(x, [1])),
    "pooled": ((3, 20, 20), lambda g, x: g.GlobalAveragePool(g.Conv(x, normal(40, 3, 3, 3)))),
    "beside a constant": (
        (3, 9),
        lambda g, x: g.ReduceSum(g.Add(normal(1, 40, 9), g.Conv(x, normal(40, 3, 1))), [2]),
    ),
    "stft": ((800, 1), lambda g, x: g.STFT(x, np.array(160), normal(400))),
    "norm": ((5, 40), norm_with_a_scale_for_each_row),
    "attention": ((40, 5), attention_then_sum),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_batch_changes_no_bit(name):
    g, (shape, build) = Graph(), MODELS[name]
    x = normal(32, *shape)
    session = ours(g.model(build(g, g.input(x))))
    (whole,) = session.run(None, {"x0": x})
    for size in 1, 2, 7:
        assert_array_equal(session.run(None, {"x0": x[-size:]})[0], whole[-size:])
