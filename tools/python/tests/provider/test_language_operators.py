"""The operators of language models, beside ONNX Runtime's own kernels."""

import ml_dtypes
import numpy as np
import pytest
from decoder import angle_tables, blocked_weights, random_bytes, skip_norm
from graphs import (
    MICROSOFT,
    Graph,
    assert_agree,
    calls,
    checked,
    checked_alone,
    left,
    normal,
    result_of,
    theirs,
)
from numpy.testing import assert_array_equal

# ---- Weights in blocks ----


@pytest.mark.parametrize(
    "bits, zero_points", [(4, None), (4, "packed"), (4, "float"), (8, None), (8, "packed")]
)
@pytest.mark.parametrize("block, depth", [(16, 40), (32, 160), (256, 300)])
@pytest.mark.parametrize("rows", [(1,), (2, 3), (70,), (0,)])
def test_matmul_nbits(rows, bits, block, depth, zero_points):
    g, columns = Graph(), 37
    codes, scales = blocked_weights(depth, columns, bits, block)
    given = {
        None: "",
        "packed": random_bytes(columns, -(-scales.shape[1] * bits // 8)),
        "float": normal(*scales.shape) + 7,
    }[zero_points]
    form = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    x = g.input(normal(*rows, depth))
    y = g.MatMulNBits(x, codes, scales, given, "", normal(columns), domain=MICROSOFT, **form)
    assert calls(checked_alone(g, y)) == {"linear_blocked": 1}


def test_matmul_nbits_with_blocks_of_512_and_vectors_of_scales():
    g = Graph()
    operands = np.full((1, 2, 256), 0x22, np.uint8), np.float32([0.5, 0.25]), np.uint8([0x33])
    x = g.input(np.ones((1, 1024), np.float32))
    assert result_of(g, g.MatMulNBits(x, *operands, domain=MICROSOFT, K=1024, N=1, block_size=512)) == -384


def test_matmul_nbits_in_f16():
    g = Graph()
    codes, scales = blocked_weights(64, 24)
    x = g.input(normal(3, 64).astype(np.float16))
    y = g.MatMulNBits(x, codes, scales.astype(np.float16), domain=MICROSOFT, K=64, N=24, block_size=32)
    assert_agree([result_of(g, y)], theirs(g.model(y)).run(None, g.feeds), tolerance=2e-3)


def test_matmul_nbits_with_group_indices_is_left():
    g = Graph()
    operands = *blocked_weights(64, 8), "", np.arange(64, dtype=np.int32) % 2
    y = g.MatMulNBits(g.input(normal(3, 64)), *operands, domain=MICROSOFT, K=64, N=8, block_size=32)
    assert left(checked(g, g.Neg(y))) == {"MatMulNBits": "it has g_idx"}


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8])
@pytest.mark.parametrize("scaling", ["blocks", "transposed blocks", "columns", "whole"])
def test_a_product_by_dequantised_weights(scaling, dtype, has_zero_points):
    g, (depth, columns) = Graph(opset=21), (80, 21)
    codes = random_bytes(depth, columns).astype(dtype)
    shape, form = {"columns": ((columns,), {"axis": 1}), "whole": ((), {})}.get(
        scaling, ((3, columns), {"axis": 0, "block_size": 32})
    )
    operands = [codes, np.abs(normal(*shape)), *[random_bytes(*shape).astype(dtype)] * has_zero_points]
    if scaling == "transposed blocks":
        w = g.Transpose(g.DequantizeLinear(*(each.T for each in operands), axis=1, block_size=32))
    else:
        w = g.DequantizeLinear(*operands, **form)
    assert calls(checked_alone(g, g.MatMul(g.input(normal(2, 3, depth)), w))) == {"linear_blocked": 1}


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize("dtype", [ml_dtypes.int4, np.uint8])
@pytest.mark.parametrize("scaling", ["blocks", "tied blocks", "rows", "columns", "whole"])
def test_only_the_embeddings_that_are_taken_are_dequantised(
    scaling, dtype, has_zero_points, tmp_path, monkeypatch
):
    g, (rows, width) = Graph(opset=21), (301, 80)
    shape, form = {"rows": ((rows,), {"axis": 0}), "columns": ((width,), {}), "whole": ((), {})}.get(
        scaling, ((rows, 3), {"axis": 1, "block_size": 32})
    )
    zero_points = [random_bytes(*shape).astype(dtype)] * has_zero_points
    table = g.DequantizeLinear(
        random_bytes(rows, width).astype(dtype), np.abs(normal(*shape)), *zero_points, **form
    )
    y = g.Gather(table, g.input(np.array([[3, 300, -2], [0, 3, 7]])))

    monkeypatch.setenv("TENON_RECORD", str(tmp_path / "calls.txt"))
    checked_alone(g, g.MatMul(y, g.Transpose(table)) if scaling == "tied blocks" else y)
    expansions = [
        line for line in (tmp_path / "calls.txt").read_text().splitlines() if line.startswith("dequantize")
    ]
    assert expansions
    assert not any(str(rows) in line.partition("#")[0] for line in expansions)


def test_embeddings_in_blocks_that_span_rows():
    g = Graph(opset=21)
    table = g.DequantizeLinear(random_bytes(64, 80), np.abs(normal(2, 80)), axis=0, block_size=32)
    checked_alone(g, g.Gather(table, g.input(np.array([63, 0]))))


def test_a_short_last_block_is_dequantised():
    g = Graph(opset=21)
    operands = g.input(np.full((1, 1, 5), 9, np.int8)), np.float32([[[1, 2, 3]]]), np.int8([[[1, 2, 3]]])
    assert_array_equal(
        result_of(g, g.DequantizeLinear(*operands, axis=2, block_size=2)), [[[8, 8, 14, 14, 18]]]
    )


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize("width", [64, 48])
@pytest.mark.parametrize(
    "dtype, bits", [(np.uint8, 4), (np.uint8, 8), (ml_dtypes.int4, 4), (ml_dtypes.uint4, 4)]
)
def test_gather_block_quantized(dtype, bits, width, has_zero_points):
    g, values_in_element = Graph(opset=21), 8 // bits if dtype == np.uint8 else 1
    table = random_bytes(50, width // values_in_element).astype(dtype)
    zero_points = [random_bytes(50, 2 // values_in_element).astype(dtype)] * has_zero_points
    operands = table, g.input(np.array([[3, 49, -2], [0, 3, 7]])), normal(50, 2), *zero_points
    checked_alone(g, g.GatherBlockQuantized(*operands, domain=MICROSOFT, bits=bits, block_size=32))


# ---- Attention ----

HEADS, KEY_HEADS, WIDTH = 6, 2, 32


def group_query_attention(g, lengths, tokens, capacity, further=(), **attributes):
    """`lengths` count the new tokens too."""
    batch = len(lengths)
    q, k, v = (
        g.input(normal(batch, tokens, n * WIDTH, seed=i)) for i, n in enumerate([HEADS, KEY_HEADS, KEY_HEADS])
    )
    pasts = [g.input(normal(batch, KEY_HEADS, capacity, WIDTH, seed=seed)) for seed in range(2)]
    counts = g.input(np.int32(lengths) - 1), g.input(np.array(max(lengths), np.int32))
    heads = {"num_heads": HEADS, "kv_num_heads": KEY_HEADS}
    return g.GroupQueryAttention(
        q, k, v, *pasts, *counts, *further, domain=MICROSOFT, outputs=3, **heads, **attributes
    )


STEPS = {
    "a first prompt": ([9, 9], 9, 0),
    "a later prompt": ([20], 6, 14),
    "decoding": ([12, 5, 9], 1, 11),
    "decoding with room": ([300, 40], 1, 400),
}
each_step = pytest.mark.parametrize("step", STEPS)


@each_step
@pytest.mark.parametrize(
    "attributes", [{}, {"local_window_size": 3}, {"softcap": 1.5}, {"scale": 0.05}], ids=str
)
def test_group_query_attention(step, attributes):
    g = Graph()
    checked_alone(g, group_query_attention(g, *STEPS[step], **attributes)[0])


@each_step
@pytest.mark.parametrize("pairs, interleaved, has_positions", [(16, 0, False), (8, 1, False), (8, 0, True)])
def test_group_query_attention_rotates(step, pairs, interleaved, has_positions):
    g, (lengths, tokens, _) = Graph(), STEPS[step]
    positions = [g.input(np.tile(np.arange(tokens) + 7, (len(lengths), 1)))] if has_positions else []
    further = *angle_tables(400, pairs), *positions
    checked_alone(
        g, group_query_attention(g, *STEPS[step], further, do_rotary=1, rotary_interleaved=interleaved)[0]
    )


@each_step
def test_group_query_attention_with_a_bias(step):
    g, (lengths, tokens, _) = Graph(), STEPS[step]
    bias = g.input(normal(len(lengths), 1, tokens, max(lengths)))
    checked_alone(g, group_query_attention(g, *STEPS[step], ("", "", "", bias))[0])


@pytest.mark.parametrize("step", ["a first prompt", "a later prompt"])
def test_group_query_attention_gives_its_cache(step):
    g = Graph()
    checked_alone(g, *group_query_attention(g, *STEPS[step]))


@pytest.mark.parametrize(
    "step, cause",
    [
        (([20], 1, 5), "total_sequence_length is 20, but there are only 5 past and 1 new tokens"),
        (([20], 6, 0), "total_sequence_length is 20, but there are only 0 past and 6 new tokens"),
        (([20, 17], 6, 30), "a prompt that follows a past must be a batch of 1"),
    ],
)
def test_a_step_that_would_spoil_the_cache_is_refused(step, cause):
    g = Graph()
    with pytest.raises(Exception, match=cause):
        result_of(g, group_query_attention(g, *step)[0])


def test_a_first_prompt_refuses_the_cache_of_another_batch():
    g = Graph()
    y = group_query_attention(g, *STEPS["a first prompt"])[0]
    g.feeds["x3"] = normal(3, KEY_HEADS, 0, WIDTH)
    with pytest.raises(Exception, match="only their third axes may differ"):
        result_of(g, y)


def test_a_window_counts_the_querys_own_place():
    g, values = Graph(), np.float32([1, 2, 4, 8]).reshape(1, 4, 1).repeat(8, axis=2)
    q, k = (g.input(np.zeros((1, 4, width), np.float32)) for width in (16, 8))
    operands = q, k, g.input(values), "", "", np.int32([3]), np.int32(4)
    y, _, _ = g.GroupQueryAttention(
        *operands, domain=MICROSOFT, outputs=3, num_heads=2, kv_num_heads=1, local_window_size=2
    )
    assert_array_equal(result_of(g, y)[0, :, -1], [1, 1.5, 3, 6])


def test_a_softmax_with_a_sink_is_left():
    g = Graph()
    y = group_query_attention(g, *STEPS["decoding"], smooth_softmax=1)[0]
    assert left(checked(g, g.Neg(y))) == {"GroupQueryAttention": "its softmax has a sink"}


@pytest.mark.parametrize(
    "extra",
    ["nothing", "bias", "lengths", "lengths and offsets", "padding", "attention bias", "past", "causal"],
)
def test_multi_head_attention(extra):
    g, keys = Graph(), 5 if extra == "causal" else 7
    operands = [g.input(normal(2, length, 3 * WIDTH, seed=i)) for i, length in enumerate([5, keys, keys])]
    operands += {
        "bias": lambda: [normal(9 * WIDTH)],
        "lengths": lambda: ["", g.input(np.int32([7, 3]))],
        "lengths and offsets": lambda: ["", g.input(np.int32([7, 3, 0, 5, 10, 0, 7, 14]))],
        "padding": lambda: ["", g.input(np.int32(normal(2, keys) > -0.5))],
        "attention bias": lambda: ["", "", g.input(normal(1, 3, 5, keys))],
        "past": lambda: ["", "", "", *(g.input(normal(2, 3, 4, WIDTH, seed=seed)) for seed in range(2))],
    }.get(extra, list)()
    outputs = g.MultiHeadAttention(
        *operands, domain=MICROSOFT, outputs=3, num_heads=3, unidirectional=int(extra == "causal")
    )
    assert calls(checked_alone(g, *outputs[: 3 if extra == "past" else 1]))["attention"] == 1


def test_a_single_unidirectional_query_sees_all_keys():
    g = Graph()
    operands = (g.input(normal(2, length, WIDTH, seed=i)) for i, length in enumerate([1, 7, 7]))
    checked_alone(g, g.MultiHeadAttention(*operands, domain=MICROSOFT, num_heads=2, unidirectional=1))


# ---- Rotary embeddings and norms ----


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("positions", [[[4, 0, 9], [1, 2, 3]], [5]], ids=["each", "first"])
@pytest.mark.parametrize(
    "shape, pairs, attributes",
    [
        ((2, 3, 64), 8, {}),
        ((2, 4, 3, 16), 8, {}),
        ((2, 3, 64), 4, {"num_heads": 4, "rotary_embedding_dim": 8}),
        ((2, 3, 64), 8, {"num_heads": 4, "rotary_embedding_dim": 8}),
    ],
)
def test_microsofts_rotary_embedding(shape, pairs, attributes, positions, interleaved):
    g = Graph()
    operands = g.input(normal(*shape)), g.input(np.array(positions)), *angle_tables(10, pairs)
    checked_alone(g, g.RotaryEmbedding(*operands, domain=MICROSOFT, interleaved=interleaved, **attributes))


def test_each_item_is_rotated_to_its_own_position():
    g = Graph(opset=23)
    x, tables = np.tile(np.float32([1, 2]), (2, 1, 1, 1)), np.float32([[1, 0, -1], [0, 1, 0]])[..., None]
    y = g.RotaryEmbedding(g.input(x), *tables, g.input(np.array([[1], [2]])))
    assert_array_equal(result_of(g, y).ravel(), [-2, 1, -1, -2])


@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize("skip_shape", [(2, 3, 40), (1, 3, 40), (3, 40)])
def test_skip_simplified_layer_normalization(skip_shape, has_bias):
    g = Graph()
    operands = g.input(normal(2, 3, 40)), g.input(normal(*skip_shape, seed=1)), normal(40)
    y, total = skip_norm(g, *operands, *[normal(40, seed=2)] * has_bias, epsilon=0.02)
    assert calls(checked_alone(g, y, total))["rms_normalization"] == 1


@pytest.mark.parametrize("vectors", [1, 2, 3])
def test_skip_layer_normalization(vectors):
    g = Graph()
    operands = g.input(normal(2, 3, 40)), g.input(normal(2, 3, 40, seed=1))
    scale_shift_and_bias = (normal(40, seed=seed) for seed in range(vectors))
    y = g.SkipLayerNormalization(*operands, *scale_shift_and_bias, domain=MICROSOFT, epsilon=0.02)
    assert calls(checked_alone(g, y))["layer_normalization"] == 1
