"""Views, shapes and partitions."""

import numpy as np
import onnxruntime
import pytest
from graphs import Graph, assert_agree, calls, checked, left, normal, ours, partitions, theirs
from onnx import TensorProto, helper


def random_step(rng, g, pool):
    """Adds a node, and gives its name and an array of its shape."""
    x, like = pool[rng.integers(max(0, len(pool) - 3), len(pool))]
    axis = int(rng.integers(like.ndim))
    twin = pool[rng.choice([i for i, (_, each) in enumerate(pool) if each.shape == like.shape])][0]
    kind = rng.integers(11)
    if kind == 0:
        order = rng.permutation(like.ndim).tolist()
        return g.Transpose(x, perm=order), like.transpose(order)
    if kind == 1:
        first = rng.choice([n for n in range(1, 9) if like.size % n == 0])
        shape = rng.permutation([first, like.size // first, 1][: rng.integers(2, 4)]).tolist()
        return g.Reshape(x, shape, allowzero=1), like.reshape(shape)
    if kind == 2:
        step, start = int(rng.choice([1, 2, -1, -2])), int(rng.integers(0, 2))
        start, end = (start, 99) if step > 0 else (-1, -99)
        return g.Slice(x, [start], [end], [axis], [step]), like[
            (slice(None),) * axis + (slice(start, end, step),)
        ]
    if kind == 3 and like.ndim < 5:
        shape = [*like.shape[:axis], 3, *like.shape[axis:]]
        return g.Expand(g.Unsqueeze(x, [axis]), shape), np.empty(shape)
    if kind == 4:
        return g.Concat(x, twin, axis=axis), np.concatenate([like, like], axis)
    if kind == 5 and like.shape[axis] >= 2:
        return g.Split(x, [1, like.shape[axis] - 1], axis=axis, outputs=2)[1], np.delete(like, 0, axis)
    if kind == 6:
        return g.ReduceSum(x, [axis]), np.zeros(like.shape).sum(axis, keepdims=True)
    if kind == 7 and like.size:
        return g.MatMul(x, normal(like.shape[-1], 4) / 4), np.empty((*like.shape[:-1], 4))
    if kind == 8:
        return g.Reshape(twin, g.Shape(x), allowzero=1), like
    return (g.Add(x, twin) if kind == 9 else g.Tanh(x)), like


@pytest.mark.parametrize("seeds", [range(start, start + 100) for start in (0, 100, 200)], ids=str)
def test_random_graphs_of_views(seeds):
    for seed in seeds:
        rng, g = np.random.default_rng(seed), Graph()
        x = normal(*rng.integers(1, 7, rng.integers(1, 5)))
        pool = [(g.input(x), x), (g.Sigmoid(x), x)]
        for _ in range(10):
            pool.append(random_step(rng, g, pool))
        outputs = {pool[-1][0], *(pool[i][0] for i in rng.integers(1, len(pool), 2))}
        assert partitions(checked(g, *sorted(outputs), optimise=False, alone=True)) == 1, seed


def test_arithmetic_on_shapes_costs_no_call():
    g = Graph()
    x = g.input(normal(4, 6, 10))
    length = g.Gather(g.Shape(x), 1)
    half = g.Cast(g.Div(g.Cast(length, to=TensorProto.FLOAT), 2.0), to=TensorProto.INT64)
    shape = g.Concat([-1], g.Unsqueeze(half, [0]), g.Slice(g.Shape(x), [-1], [99]), axis=0)
    session = checked(g, g.Exp(g.Transpose(g.Reshape(x, shape), perm=[1, 0, 2])))
    assert (calls(session), partitions(session)) == ({"exp": 1}, 1)


def test_each_set_of_shapes_gets_its_own_answer():
    g = Graph()
    x = g.input(normal(1, 1))
    positions = g.Cast(g.Range(0, g.Gather(g.Shape(x), 1), 1), to=TensorProto.FLOAT)
    model = g.model(g.Add(x, positions), g.Size(x))
    session, reference = ours(model), theirs(model)
    for length in [*range(0, 90), 3, 89, 0]:
        feeds = {x: normal(2, length)}
        assert_agree(session.run(None, feeds), reference.run(None, feeds))


def test_an_input_that_decides_a_shape_is_read_on_every_run():
    g = Graph()
    x, axes = g.input(normal(3, 3)), g.input(np.array([0]))
    session = ours(g.model(g.ReduceSum(x, axes)), alone=True)
    for axis in 0, 1, 0:
        assert_agree(
            session.run(None, g.feeds | {axes: np.array([axis])}), [g.feeds[x].sum(axis, keepdims=True)]
        )


def test_a_shape_from_data_starts_another_partition():
    g = Graph()
    count = g.Cast(g.ReduceSum(g.Abs(g.input(normal(40))), keepdims=0), to=TensorProto.INT64)
    session = checked(g, g.Mul(g.Range(0, count, 1), 2))
    assert (partitions(session), left(session)) == (2, {})


def test_nodes_that_tenon_lacks_run_between_ours():
    g = Graph()
    x = g.Relu(g.input(normal(1, 4, 30)))
    wide = g.Tanh(g.Einsum(x, normal(4, 4), equation="ncw,cm->nmw"))
    session = checked(g, g.Add(wide, x), g.GatherND(wide, g.Transpose(g.NonZero(x))))
    assert left(session) == dict.fromkeys(["Einsum", "NonZero"], "Tenon has no such operator")


def test_a_weight_serves_two_partitions_and_onnx_runtime():
    g = Graph()
    weights = g.operand(normal(20, 20))
    x = g.Einsum(g.MatMul(g.input(normal(3, 20)), weights), weights, equation="ij,jk->ik")
    assert partitions(checked(g, g.MatMul(x, weights), g.Identity(weights), optimise=False)) == 2


@pytest.mark.parametrize("flag", [False, True])
def test_control_flow(flag):
    g, then, otherwise, body = Graph(), Graph(prefix="then_"), Graph(prefix="else_"), Graph(prefix="body_")
    weights = g.operand(normal(20, 20) / 5)
    x = g.Tanh(g.MatMul(g.input(normal(3, 20)), weights))
    chosen = g.If(
        g.input(np.array(flag)),
        then_branch=then.graph(then.Relu(then.MatMul(x, weights))),
        else_branch=otherwise.graph(otherwise.Reshape(otherwise.Add(x, normal(3, 20)), g.operand([3, -1]))),
    )
    body.input(np.array(0), "turn")
    goes_on, carried = body.input(np.array(True), "goes_on"), body.input(normal(3, 20), "carried")
    looped = g.Loop(
        3, True, chosen, body=body.graph(body.Identity(goes_on), body.Add(body.MatMul(carried, weights), x))
    )
    assert set(left(checked(g, g.Add(looped, x)))) == {"If", "Loop"}


def test_an_initializer_that_is_also_an_input_can_be_replaced():
    g = Graph()
    x, weights = g.input(normal(3, 20)), g.operand(normal(20, 20))
    g.inputs.append(helper.make_tensor_value_info(weights, TensorProto.FLOAT, [20, 20]))
    session = checked(g, g.MatMul(x, weights))
    assert_agree(session.run(None, g.feeds | {weights: np.eye(20, dtype=np.float32)}), [g.feeds[x]])


def test_the_report_says_why_a_node_is_left():
    g = Graph()
    x = g.input(normal(1, 2, 4, 4))
    outputs = [
        g.MaxPool(x, kernel_shape=[2, 2], outputs=2)[1],
        g.Conv(g.Unsqueeze(x, [2]), normal(2, 2, 1, 1, 1)),
        g.Abs(g.input(np.ones(3, np.uint32), "counts")),
        g.Neg(g.input(np.ones(3, np.int16))),
    ]
    assert left(checked(g, *outputs)) == {
        "MaxPool": "it has an output of indices",
        "Conv": "it is not known to have one or two spatial axes",
        "Abs": "'counts' has a type that Tenon lacks",
        "Neg": "no backend has neg for i16",
    }


@pytest.mark.parametrize("opset", [7, 9, 10, 11, 12])
def test_older_opsets(opset):
    g = Graph(opset)
    x = g.input(normal(2, 3, 4, 5))
    outputs = [
        g.Softmax(x),
        g.LogSoftmax(x, axis=2),
        g.Squeeze(g.Unsqueeze(g.ReduceSum(x, axes=[1]), axes=[0]), axes=[2]),
        g.Split(x, split=[1, 2], axis=1, outputs=2)[1],
        g.Pad(x, pads=[0, 1, 0, 0, 0, 0, 2, 0], value=7.0)
        if opset < 11
        else g.Pad(x, [0, 1, 0, 0, 0, 0, 2, 0], 7.0),
        g.Clip(x, max=0.5) if opset < 11 else g.Clip(x, "", 0.5),
        g.Slice(x, starts=[1], ends=[-1], axes=[3]) if opset < 10 else g.Slice(x, [1], [-1], [3]),
    ]
    checked(g, *outputs, alone=True)


def test_what_onnx_runtime_allows_beyond_the_standard():
    g = Graph()
    x = g.input(normal(1, 3, 5, 5))
    outputs = [
        g.Concat(g.input(normal(0, 0, 0, 0)), x, x, axis=1),
        g.Slice(x, [-1], [2**63 - 1], [2], [-1]),
        g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2], auto_pad="VALID", ceil_mode=1),
        g.AveragePool(x, kernel_shape=[2, 2], auto_pad=""),
    ]
    assert set(left(checked(g, *outputs))) == {"MaxPool"}


def test_an_output_may_be_bound_to_an_input():
    g = Graph()
    x = g.input(normal(30, 20))
    y = g.Add(x, g.MatMul(g.Tanh(x), normal(20, 20)))
    session = checked(g, y)
    state = onnxruntime.OrtValue.ortvalue_from_numpy(g.feeds[x].copy())
    binding = session.io_binding()
    binding.bind_ortvalue_input(x, state)
    binding.bind_ortvalue_output(y, state)
    session.run_with_iobinding(binding)
    assert_agree([state.numpy()], session.run(None, g.feeds), 0)


@pytest.mark.parametrize("bounds", [(0.1, 0.4, 0.1), (1.0, 1.3, 0.1), (0.7, -0.2, -0.3)])
def test_the_length_of_a_range_of_floats(bounds):
    g = Graph()
    checked(g, g.Range(*(g.input(np.array(bound, np.float32)) for bound in bounds)))


@pytest.mark.parametrize("rank", [9, 16])
def test_a_tile_of_high_rank(rank):
    g = Graph()
    checked(g, g.Tile(g.input(normal(*[2, 1, 1, 1] * 4).reshape([2] * 4 + [1] * (rank - 4))), [2] * rank))


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "VALID"])
def test_auto_pad_wins_over_pads(op, auto_pad):
    g = Graph()
    checked(
        g, getattr(g, op)(g.input(normal(1, 2, 7, 7)), kernel_shape=[3, 3], pads=[1] * 4, auto_pad=auto_pad)
    )


@pytest.mark.parametrize("op", ["LayerNormalization", "RMSNormalization"])
def test_a_stash_type_of_0(op):
    g = Graph(opset=23)
    checked(g, getattr(g, op)(g.input(normal(3, 8)), normal(8), stash_type=0))


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize("length", [1, 2])
def test_a_window_that_is_longer_than_its_input(op, ceil_mode, length):
    g = Graph()
    x = g.input(normal(1, 2, length, 7))
    checked(g, getattr(g, op)(x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=ceil_mode))


def test_an_axis_that_is_reduced_twice():
    g = Graph()
    checked(g, g.ReduceMean(g.input(normal(3, 4)), [1, -1]))


def test_one_side_of_a_complex_spectrum():
    g = Graph()
    checked(g, g.DFT(g.input(normal(3, 8, 2)), onesided=1))


def test_attributes_outside_their_ranges_are_left():
    g = Graph()
    y = g.ReduceSum(g.LayerNormalization(g.input(normal(3, 8)), normal(8), epsilon=-1e-5), [0], keepdims=2)
    assert set(left(checked(g, g.Neg(y)))) == {"LayerNormalization", "ReduceSum"}


@pytest.mark.parametrize("batch_dims, indices", [(0, (0,)), (0, (4, 0)), (1, (2, 4, 0))])
def test_empty_tuples_of_indices_pick_everything(batch_dims, indices):
    g = Graph()
    picks = g.input(np.zeros(indices, np.int64))
    assert not left(checked(g, g.GatherND(g.input(normal(2, 3)), picks, batch_dims=batch_dims)))


@pytest.mark.parametrize("parts, inverse", [(1, 0), (2, 0), (2, 1)])
def test_the_spectrum_of_an_empty_signal(parts, inverse):
    g = Graph()
    assert not left(checked(g, g.DFT(g.input(normal(2, 0, parts)), inverse=inverse)))


def test_a_norm_of_no_channels():
    g = Graph()
    x, scale, bias = (g.input(normal(*shape)) for shape in [(2, 0, 3), (0,), (0,)])
    assert not left(checked(g, g.InstanceNormalization(x, scale, bias)))
