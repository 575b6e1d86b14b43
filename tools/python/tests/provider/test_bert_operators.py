"""The operators that ONNX Runtime's optimiser fuses a BERT or a GPT-2 into, beside its own kernels."""

import numpy as np
import pytest
from graphs import (
    MICROSOFT,
    Graph,
    assert_agree,
    assert_agree_on,
    calls,
    checked_alone,
    left,
    normal,
    ours,
    theirs,
)

BATCH, QUERIES, WIDTH, HEADS = 2, 4, 12, 3


def padding_mask(form, keys):
    """Each query keeps a key, even under the causal mask."""
    kept = np.int32(normal(BATCH, QUERIES, keys) > 0)
    kept[..., 0] = 1
    return {
        "lengths": np.int32([keys, 2]),
        "ends and starts": np.int32([keys - 1, keys, 0, 0 if keys == QUERIES else 2]),
        "keys": kept[:, 1].copy(),
        "queries and keys": kept,
        "one column": np.ones((BATCH, 1), np.int32),
    }[form]


def fused_attention(g, mask="", past="", score_bias="", columns=3 * WIDTH, **attributes):
    operands = g.input(normal(BATCH, QUERIES, WIDTH)), normal(WIDTH, columns) / 3, normal(columns)
    return g.Attention(*operands, mask, past, score_bias, num_heads=HEADS, domain=MICROSOFT, **attributes)


def past_of(g, length):
    return g.input(normal(2, BATCH, HEADS, length, WIDTH // HEADS))


@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize("past", [0, 3])
@pytest.mark.parametrize(
    "form", [None, "lengths", "ends and starts", "keys", "queries and keys", "one column"]
)
def test_attention(form, past, unidirectional):
    g = Graph()
    mask = g.input(padding_mask(form, past + QUERIES)) if form else ""
    outputs = fused_attention(
        g, mask, past_of(g, past) if past else "", unidirectional=unidirectional, outputs=2
    )
    made = calls(checked_alone(g, *outputs))
    assert (made["linear"], made["attention"]) == (1, 1)


def test_causal_attention_with_padding_on_the_left():
    """A query that sees only padding has 10000 taken from each score, which leaves those 10 bits."""
    g = Graph()
    model = g.model(fused_attention(g, np.int32([[0, 0, 1, 1], [0, 1, 1, 1]]), unidirectional=1))
    (result,), (wanted,) = (each.run(None, g.feeds) for each in (ours(model, alone=True), theirs(model)))
    assert_agree([result[:, 2:]], [wanted[:, 2:]])
    assert_agree([result], [wanted], 2**-9)


def test_attention_with_all_its_settings():
    g = Graph()
    mask, bias = g.input(np.int32([4, 3, 1, 2])), g.input(normal(1, HEADS, QUERIES, QUERIES))
    y = fused_attention(g, mask, "", bias, 21, qkv_hidden_sizes=[6, 6, 9], scale=0.7, mask_filter_value=-2.0)
    session = checked_alone(g, y)
    assert calls(session)["attention"] == 1
    assert_agree_on(
        session,
        g,
        [y],
        [np.int32([7, 2, 5, 0]), normal(4, 1, 7, 7), normal(4, 7, WIDTH)],
        [np.int32([1]), normal(1, 1, 1, 1), normal(1, 1, WIDTH)],
    )


def test_attention_in_f16_rounds_once():
    g = Graph()
    operands = [each.astype(np.float16) for each in (normal(2, 4, 12), normal(12, 36) / 3, normal(36))]
    y = g.Attention(g.input(operands[0]), *operands[1:], np.int32([4, 2]), num_heads=3, domain=MICROSOFT)
    model = g.model(y)
    assert_agree(ours(model, alone=True).run(None, g.feeds), theirs(model).run(None, g.feeds), 2**-10)


@pytest.mark.parametrize(
    "mask, attributes, reason",
    [
        ("", {"do_rotary": 1}, "it rotates its heads or shares its cache"),
        (np.ones((BATCH, 1, 8, 8), np.int32), {}, "its mask has four axes"),
    ],
)
def test_attention_that_is_left(mask, attributes, reason):
    g = Graph()
    assert left(ours(g.model(fused_attention(g, mask, **attributes)))) == {"Attention": reason}


@pytest.mark.parametrize("dtype, each, past", [(np.int8, (3 * WIDTH,), 0), (np.uint8, (), 3)])
def test_quantised_attention(dtype, each, past):
    g = Graph()
    x, w = (np.abs(normal(*shape)) * 15 for shape in [(BATCH, QUERIES, WIDTH), (WIDTH, 3 * WIDTH)])
    factors = g.input(x.astype(np.uint8)), w.astype(dtype), normal(3 * WIDTH)
    scales = 0.05, np.asarray(np.abs(normal(*each)) / 30)
    rest = g.input(padding_mask("keys", past + QUERIES)), np.uint8(11), np.full(each, 12, dtype)
    cache = [past_of(g, past)] if past else []
    outputs = g.QAttention(
        *factors,
        *scales,
        *rest,
        *cache,
        num_heads=HEADS,
        unidirectional=int(past > 0),
        outputs=2,
        domain=MICROSOFT,
    )
    made = calls(checked_alone(g, *outputs))
    assert (made["linear_integer"], made["attention"]) == (1, 1)


IDS = np.int32([[5, 0, 19, 7], [1, 1, 2, 3]])
TABLES = normal(20, WIDTH), normal(9, WIDTH), normal(2, WIDTH), normal(WIDTH), normal(WIDTH, seed=1)


@pytest.mark.parametrize("has_segments, has_mask", [(False, False), (True, True)])
@pytest.mark.parametrize("positions", [None, IDS % 9, IDS[:1] % 9])
def test_embedding(positions, has_segments, has_mask):
    g, (words, places, segments, *norm) = Graph(), TABLES
    operands = (
        g.input(IDS),
        g.input(IDS % 2) if has_segments else "",
        words,
        places,
        segments if has_segments else "",
    )
    rest = g.input(np.int32(IDS > 1)) if has_mask else "", "" if positions is None else g.input(positions)
    outputs = g.EmbedLayerNormalization(*operands, *norm, *rest, epsilon=0.01, outputs=3, domain=MICROSOFT)
    session = checked_alone(g, *outputs)
    assert calls(session)["layer_normalization"] == 1
    assert_agree_on(session, g, outputs, [each[:1, :3] for each in g.feeds.values()])


def test_quantised_embedding():
    g = Graph()
    tables = [(each * 30 + 128).astype(np.uint8) for each in TABLES]
    scaling = 0.01, 0.02, 0.03, 0.04, 0.05, *np.uint8([120, 125, 130, 135, 140])
    operands = g.input(IDS), g.input(IDS % 2), *tables, g.input(np.int32(IDS > 1)), *scaling
    outputs = g.QEmbedLayerNormalization(*operands, outputs=2, domain=MICROSOFT)
    assert calls(checked_alone(g, *outputs))["gather"] == 3


@pytest.mark.parametrize(
    "op, has_bias, attributes",
    [
        ("Gelu", 0, {}),
        ("BiasGelu", 1, {}),
        ("FastGelu", 0, {}),
        ("FastGelu", 1, {}),
        ("QuickGelu", 0, {"alpha": 1.0}),
    ],
)
def test_an_activation_joins_its_product(op, has_bias, attributes):
    g = Graph()
    product = g.MatMul(g.input(normal(2, 3, 9)), normal(9, 8))
    y = getattr(g, op)(product, *[normal(8)] * has_bias, domain=MICROSOFT, **attributes)
    assert calls(checked_alone(g, y)) == {"linear": 1}


def test_quick_gelu_has_its_own_default():
    g = Graph()
    assert "sigmoid" in calls(checked_alone(g, g.QuickGelu(g.input(normal(40)), domain=MICROSOFT)))


@pytest.mark.parametrize(
    "a, b, flags",
    [
        ((2, 3, 5), (5, 4), ""),
        ((2, 5, 3), (2, 4, 5), "transA transB"),
        ((5,), (4, 5), "transA transB"),
        ((3, 2, 6, 5), (2, 6, 5, 4), "transBatchA"),
        ((5, 2, 6, 3), (4, 2, 6, 5), "transA transB transBatchA transBatchB"),
    ],
)
def test_fused_matmul(a, b, flags):
    g = Graph()
    operands = g.input(normal(*a)), g.input(normal(*b))
    y = g.FusedMatMul(*operands, alpha=0.3, domain=MICROSOFT, **dict.fromkeys(flags.split(), 1))
    assert calls(checked_alone(g, y))["matmul"] == 1
