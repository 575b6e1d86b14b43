"""Constants."""

import copy
import gc
import os
import resource
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import tenon


def whole_numbers(*shape):
    return np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32)


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, torch.from_numpy, lambda w: w[::-1].copy()[::-1]]
)
def test_a_constant_is_a_copy_that_serves_every_shape(form):
    w = whole_numbers(70, 90)
    given = form(w.copy())
    weights = tenon.constant(given)
    given[...] = 0
    assert (weights.shape, weights.dtype) == (w.shape, w.dtype)
    for rows in (1, 5, 40, 5, 5):
        x = whole_numbers(rows, 70)
        for backend in (None, "cpu_ref"):
            assert_array_equal(tenon.matmul(x, weights, backend=backend), x @ w)
    assert_array_equal(tenon.neg(weights), -w)


@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])
@pytest.mark.parametrize(
    "last_bits", [0x3F800000, 0x3F800001, 0x80000000, 0x00010000, 0x7F800000, 0x7F810000]
)
@pytest.mark.parametrize("shape, transposed", [((600, 150), False), ((150, 600), True), ((3, 70, 40), False)])
def test_f32_weights_that_are_exact_in_bf16_keep_their_bits(shape, transposed, last_bits, isa):
    """cpu_simd packs those in 16 bits, unless even one value is not exact there."""
    random, context = np.random.default_rng(0), tenon.Context(isa=isa)
    w = (random.standard_normal(shape, np.float32).view(np.uint32) >> 16 << 16).view(np.float32)
    w.view(np.uint32).flat[-1] = last_bits
    weights, matmul = context.constant(w), context.operator("matmul")
    for rows in 1, 5, 9, 100:
        x = random.standard_normal((rows, shape[-1 if transposed else -2]), np.float32)
        packed, plain = (
            matmul(*((each, x.T) if transposed else (x, each)), backend="cpu_simd") for each in (weights, w)
        )
        assert_array_equal(packed, plain)
    assert context.operator("copy")(weights).tobytes() == w.tobytes()


def test_a_prepared_call_outlives_its_constant():
    x, w = whole_numbers(3, 70), whole_numbers(70, 90)
    call = tenon.matmul.prepare(x, tenon.constant(w))
    gc.collect()
    assert_array_equal(call(), x @ w)


def test_a_dropped_constant_frees_its_memory():
    x, w = whole_numbers(1, 2048), whole_numbers(2048, 2048)

    def peak_after(rounds):
        for _ in range(rounds):
            weights = tenon.constant(w)
            for _ in range(3):
                tenon.matmul(x, weights)
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

    warm = peak_after(5)
    assert peak_after(60) - warm < 4 * w.nbytes


def test_misuse_is_named():
    weights = tenon.constant(whole_numbers(3))
    with pytest.raises(tenon.Error, match="another context"):
        tenon.Context().neg(weights)
    with pytest.raises(tenon.Error, match="output y"):
        tenon.neg(whole_numbers(3), out=weights)
    with pytest.raises(tenon.Error, match="a constant already"):
        tenon.constant(weights)
    with pytest.raises(TypeError, match="cannot be copied or pickled"):
        copy.deepcopy(weights)


@pytest.mark.parametrize("value", [3, np.float32(3), np.array(3, np.uint8)])
def test_a_constant_of_rank_0(value):
    assert tenon.cast(tenon.constant(value), to="f64") == 3


def test_a_misaligned_constant_stays_where_its_plan_saw_it(monkeypatch):
    for name, value in ("ON_HOST", "1"), ("KEEPS_CONSTANTS", "1"), ("ALIGNMENT", "4096"):
        monkeypatch.setenv(f"SMALL_{name}", value)
    library = Path(os.environ["TENON_LIBRARY"]).parents[1] / "tests/small_devices.so"
    context = tenon.Context(config=f"[backend.small]\nlibrary = {library}\n")
    hundreds = context.constant(np.float32([100, 200]))

    memory = np.ones(2048, np.float32)
    aligned = -memory.ctypes.data % 4096 // 4
    for start in aligned, aligned + 1, aligned:
        assert context.add(memory[start : start + 2], hundreds).tolist() == [101, 201]
