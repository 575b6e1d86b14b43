"""On cpu_simd, an item's result has the same bits in any batch, on any threads, and under AVX2 and AVX-512."""

import numpy as np
import pytest

import tenon

CONTEXTS = [
    tenon.Context(threads=threads, isa=isa) for threads, isa in ((2, "avx512"), (1, "avx2"), (5, "avx2"))
]


def assert_same_bits(op, x, **attrs):
    whole = CONTEXTS[0].operator(op)(x, backend="cpu_simd", **attrs)
    for context in CONTEXTS:
        for count in 1, 3, len(x):
            part = context.operator(op)(x[-count:], backend="cpu_simd", **attrs)
            assert part.tobytes() == whole[-count:].tobytes(), (context.threads, count)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("op", ["reduce_mean", "reduce_sum"])
@pytest.mark.parametrize(
    "shape, axes",
    [
        ((32, 512, 384), [1]),
        ((8, 9000, 3), [1]),
        ((9, 100, 5000), [1]),
        ((16, 14, 14, 64), [1, 2]),
        ((8, 70, 3, 30, 5), [1, 3]),
        ((8, 40000), [1]),
    ],
)
def test_sums(op, dtype, shape, axes):
    assert_same_bits(op, np.random.default_rng(1).standard_normal(shape).astype(dtype), axes=axes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("op", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize("n", [257, 400, 512, 1000, 2048, 5000, 8192, 16384, 20011])
def test_fourier_transforms(op, dtype, n):
    x = np.random.default_rng(2).standard_normal((2, 18, n)).astype(dtype)
    assert_same_bits(op, x[0] if op == "rfft" else x[0] + 1j * x[1], n=n)


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize(
    "shape", [(9, 5000, 3), (9, 703, 40), (900, 7), (9, 3, 2000), (40, 30, 2), (20, 5001)]
)
def test_running_sums(shape, exclusive):
    assert_same_bits("cumsum", np.random.default_rng(3).standard_normal(shape), axis=1, exclusive=exclusive)


@pytest.mark.parametrize("quantize_x", [False, True])
@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize("bits, block, depth", [(4, 32, 576), (4, 16, 200), (4, 256, 1300), (8, 64, 4200)])
def test_blocked_products(bits, block, depth, has_zero_points, quantize_x):
    random, columns, blocks = np.random.default_rng(4), 150, -(-depth // block)
    operands = {
        "w": random.integers(0, 256, (columns, blocks, block * bits // 8), np.uint8),
        "scales": random.standard_normal((columns, blocks), np.float32),
    }
    if has_zero_points:
        operands["zero_points"] = random.integers(0, 256, (columns, -(-blocks * bits // 8)), np.uint8)
    x = random.standard_normal((70, depth), np.float32)
    assert_same_bits("linear_blocked", x, **operands, bits=bits, quantize_x=quantize_x, activation="silu")


@pytest.mark.parametrize("queries, capacity", [(1, 40), (1, 3000), (3, 700), (90, 300)])
def test_attention_on_a_cache(queries, capacity):
    random = np.random.default_rng(5)
    q = random.standard_normal((4, 6, queries, 64), np.float32)
    k, v = random.standard_normal((2, 4, 2, capacity, 64), np.float32)
    lengths = random.integers(queries, capacity, 4)

    def attend(context, items, rows):
        operands = q[items], k[items, :, :rows], v[items, :, :rows]
        return context.operator("attention")(
            *operands, nonpad_kv_seqlen=lengths[items], is_causal=True, backend="cpu_simd"
        )

    whole = attend(CONTEXTS[0], slice(None), capacity)
    for context in CONTEXTS:
        for item in range(4):
            assert attend(context, [item], lengths[item]).tobytes() == whole[item].tobytes()
