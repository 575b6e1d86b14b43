"""Small values that follow from weights alone are computed once, and no others are."""

import numpy as np
import onnx
import pytest
from graphs import Graph, assert_agree, assert_agree_on, calls, checked_alone, normal, ours


def test_equal_expressions_with_other_settings_stay_apart():
    g, x = Graph(), normal(10, 10)
    w, other = g.operand(normal(10, 10, seed=1)), g.operand(normal(10, 10, seed=2))
    values = [
        *(g.Softmax(w, axis=axis) for axis in (0, 1)),
        *(g.LeakyRelu(w, alpha=alpha) for alpha in (0.1, 0.2)),
        *(g.Mul(w, factor) for factor in (2.0, 3.0, other)),
        *(g.Neg(each) for each in (w, other, g.Transpose(w), g.Slice(w, [9], [-99], [0], [-1]))),
        *(g.Slice(g.Concat(w, other, axis=0), [start], [start + 10]) for start in (3, 4)),
    ]
    added = g.input(x)
    outputs = [g.Add(added, each) for each in values]
    session = checked_alone(g, *outputs)
    assert_agree_on(session, g, outputs, [x[:1]])
    assert calls(session) == {"add": 2 * len(values)}


def test_a_precomputed_output_is_new_in_each_run():
    g = Graph()
    y = g.Exp(normal(99))
    session = checked_alone(g, y, g.Neg(g.input(normal(3))))
    session.run(None, g.feeds)[0][:] = 0
    assert_agree(session.run([y], g.feeds), [np.exp(normal(99))])
    assert "exp" not in calls(session)


@pytest.mark.parametrize(
    "value",
    [
        lambda g: g.Sin(normal(20000)),
        lambda g: g.ReduceMax(g.Sin(normal(70000))),
        lambda g: g.ReduceMax(g.Sin(g.Expand(normal(99), [1000, 1]))),
    ],
    ids=["a large result", "a large weight", "a large value on the way"],
)
def test_large_values_are_computed_in_each_run(value):
    g = Graph()
    assert calls(checked_alone(g, g.Add(g.input(normal(1)), value(g))))["sin"] == 1


def test_a_value_that_depends_on_a_length_follows_it():
    g = Graph()
    x = g.input(normal(70))
    scaled = g.Mul(normal(99), g.Cast(g.Shape(x), to=onnx.TensorProto.FLOAT))
    outputs = g.Add(x, g.Sin(g.Slice(normal(99), [0], g.Shape(x)))), scaled
    assert_agree_on(checked_alone(g, *outputs), g, outputs, [normal(80)], [normal(1)], [normal(70)])


def test_an_initializer_that_is_also_an_input_may_be_overridden():
    g, x, w = Graph(), normal(99), normal(99, seed=1)
    model = onnx.load_from_string(g.model(g.Add(g.input(x), g.Exp(w))))
    model.graph.input.append(onnx.helper.make_tensor_value_info("c0", onnx.TensorProto.FLOAT, w.shape))
    session = ours(model.SerializeToString(), alone=True)
    for feeds, used in [({}, w), ({"c0": -w}, -w), ({}, w)]:
        assert_agree(session.run(None, g.feeds | feeds), [x + np.exp(used)])


def test_random_values_stay_random():
    g = Graph()
    session = ours(g.model(g.Exp(g.RandomNormalLike(normal(99)))))
    assert not np.array_equal(session.run(None, {}), session.run(None, {}))
    assert calls(session) == {"exp": 2}
