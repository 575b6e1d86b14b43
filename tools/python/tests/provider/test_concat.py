"""Calls write their results straight into the Concat that they are parts of."""

import pytest
from graphs import Graph, assert_agree_on, calls, checked_alone, normal

SHAPES = [(2, 4, 3, 5), (3, 4, 6, 2), (1, 4, 1, 1), (0, 4, 3, 5)]


def nested(g, x, a, b, join):
    return [join(join(a, b), g.Abs(x))]


def growing(g, x, a, b, join):
    """As in a DenseNet: an earlier concat is read before the later one is complete."""
    return [join(a, b, g.Sin(join(a, b)))]


def split_and_joined(g, x, a, b, join):
    return [join(*g.Split(join(a, b), num_outputs=2, axis=join.axis, outputs=2))]


# The concats, from an input and two results, and the parts that need a copy.
CASES = {
    "results": (lambda g, x, a, b, join: [join(a, b)], 0),
    "an input": (lambda g, x, a, b, join: [join(a, x, b)], 1),
    "a part twice": (lambda g, x, a, b, join: [join(a, b, a)], 1),
    "a part with a later reader": (lambda g, x, a, b, join: [join(a, b), g.Mul(a, b)], 0),
    "two orders": (lambda g, x, a, b, join: [join(a, b), join(b, a)], 2),
    "nested": (nested, 1),
    "growing": (growing, 0),
    "split and joined": (split_and_joined, 0),
}


def parts(g):
    x = g.input(normal(*SHAPES[0]))
    a = g.Tanh(x)
    return x, a, g.Add(a, x)


@pytest.mark.parametrize("axis", [0, 1, 3])
@pytest.mark.parametrize("build, copies", CASES.values(), ids=CASES)
def test_only_some_parts_are_copied(build, copies, axis):
    def join(*operands):
        return g.Concat(*operands, axis=axis)

    g, join.axis = Graph(), axis
    outputs = [*map(g.Neg, build(g, *parts(g), join))]
    session = checked_alone(g, *outputs)
    assert calls(session).get("copy", 0) == copies
    assert_agree_on(session, g, outputs, *([normal(*shape)] for shape in SHAPES[1:3]))


def test_parts_and_wholes_that_are_outputs():
    g = Graph()
    _, a, b = parts(g)
    whole = g.Concat(a, b, axis=1)
    outputs = a, g.Transpose(b), whole, g.Neg(g.Concat(b, whole, a, axis=1))
    session = checked_alone(g, *outputs)
    assert_agree_on(session, g, outputs, *([normal(*shape)] for shape in SHAPES[1:]))


def test_convolutions_share_a_channels_last_whole():
    g = Graph()
    x = g.Conv(g.input(normal(*SHAPES[0])), normal(4, 4, 1, 1))
    whole = g.Concat(
        x, g.Conv(x, normal(6, 4, 3, 3), pads=[1] * 4), g.MaxPool(x, kernel_shape=[1, 1]), axis=1
    )
    y = g.GlobalMaxPool(g.Conv(whole, normal(3, 14, 1, 1)))
    session = checked_alone(g, y)
    assert calls(session)["copy"] == 1  # Of the input.
    assert_agree_on(session, g, [y], *([normal(*shape)] for shape in SHAPES[1:3]))


@pytest.mark.parametrize("order, copies", [((0, 1), 0), ((1, 0), 2), ((0, 0), 2)])
def test_only_pieces_in_their_order_undo_a_split(order, copies):
    g = Graph()
    pieces = g.Split(g.input(normal(3, 8)), num_outputs=2, axis=1, outputs=2)
    y = g.Neg(g.Concat(*(pieces[index] for index in order), axis=1))
    assert calls(checked_alone(g, y)).get("copy", 0) == copies


def products(g):
    x = g.input(normal(5, 20))
    return g.Neg(g.Concat(g.MatMul(x, normal(20, 12)), g.Tanh(x), g.MatMul(x, normal(20, 7)), axis=1))


def test_a_backend_that_takes_no_strides_keeps_its_parts(install_acme):
    install_acme()
    g = Graph()
    assert calls(checked_alone(g, products(g)), "acme") == {"matmul": 2}


def test_parts_on_two_devices(install_device, monkeypatch):
    install_device("cuda")
    monkeypatch.setenv("TENON_PREFER", "tanh=cpu_simd")
    g = Graph()
    session = checked_alone(g, products(g), backend="cuda,cpu_simd")
    assert (calls(session, "cuda")["matmul"], calls(session, "cpu_simd")["tanh"]) == (2, 1)
