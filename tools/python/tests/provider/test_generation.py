"""Generation loops of a small 4-bit model. bench/models/tests has the published one."""

import subprocess

import numpy as np
import pytest
from decoder import LAYERS, PRODUCTS, decoder, empty_cache, generate, run_in_place
from graphs import BUILD, Graph, assert_agree, calls, left, normal, ours, partitions, theirs
from numpy.testing import assert_array_equal

MODEL = decoder()
each_kind_of_cache = pytest.mark.parametrize("shares_cache", [False, True], ids=["growing", "shared"])


def assert_generates_alike(session, *arguments):
    assert_agree([generate(session, *arguments)], [generate(theirs(MODEL), *arguments)])


@each_kind_of_cache
@pytest.mark.parametrize("prompt_lengths", [[1], [70], [9, 2, 5]])
def test_it_is_one_partition_and_agrees(prompt_lengths, shares_cache, monkeypatch):
    monkeypatch.setenv("TENON_VERIFY", "fail")
    session = ours(MODEL, alone=True)
    assert_generates_alike(session, prompt_lengths, 5, shares_cache)
    assert (partitions(session), left(session)) == (1, {})
    assert calls(session)["linear_blocked"] == 6 * PRODUCTS
    assert not {"sigmoid", "mul", "matmul"} & set(calls(session))


def test_8_bit_activations_are_as_near_as_onnx_runtimes():
    exact, model = generate(theirs(MODEL), [40] * 4, 30), decoder(accuracy_level=4)
    ours_error, their_error = (np.std(generate(each(model), [40] * 4, 30) - exact) for each in (ours, theirs))
    assert 0 < ours_error <= 1.1 * their_error


@pytest.mark.parametrize("accuracy_level", [0, 4])
def test_a_token_has_the_same_bits_everywhere(accuracy_level, monkeypatch):
    model, results = decoder(accuracy_level), []
    for isa, threads, first_item, shares_cache in (
        ("avx512", 1, 2, True),
        ("avx2", 2, 0, True),
        ("avx512", 5, 1, False),
    ):
        monkeypatch.setenv("TENON_ISA", isa)
        session = ours(model, "cpu_simd", threads=threads)
        results.append(generate(session, [300, 4, 130][first_item:], 3, shares_cache, first_item)[-1])
    for logits in results[1:]:
        assert_array_equal(logits.view(np.uint32), results[0].view(np.uint32))


def test_a_shared_cache_gets_only_its_new_rows():
    session, cache = ours(MODEL), empty_cache(1, 8, fill=np.nan)
    for total in 3, 4:
        tokens = np.ones((1, 3 if total == 3 else 1), np.int64)
        logits = run_in_place(session, {"tokens": tokens, "mask": np.ones((1, total), np.int64)}, cache)
        assert np.isfinite(logits).all()
        for array in cache.values():
            assert np.isfinite(array[:, :, :total]).all() and np.isnan(array[:, :, total:]).all()


def copies_in_a_step(session, shares_cache):
    counts = []
    for steps in 3, 4:
        before = calls(session).get("copy", 0)
        generate(session, [6], steps, shares_cache)
        counts.append(calls(session).get("copy", 0) - before)
    return counts[1] - counts[0]


def test_a_growing_cache_is_copied_once_a_step():
    shared, growing = (copies_in_a_step(ours(MODEL), shares_cache) for shares_cache in (True, False))
    assert shared < LAYERS
    assert growing - shared == 2 * LAYERS * 2  # For keys and for values: the past, and zeros for the new row.


@each_kind_of_cache
def test_decoding_compiles_no_more(shares_cache, monkeypatch, capfd):
    monkeypatch.setenv("TENON_LOG", "info")
    session = ours(MODEL)
    generate(session, [5], 3, shares_cache)
    assert "compiling a graph" in capfd.readouterr().err
    generate(session, [21], 90, shares_cache)
    assert "compiling a graph" not in capfd.readouterr().err


def test_a_position_past_the_cache_is_an_error():
    inputs = {"tokens": np.ones((1, 1), np.int64), "mask": np.full((1, 2), 9)}
    with pytest.raises(Exception, match=r"GroupQueryAttention node .*tensor_scatter"):
        run_in_place(ours(MODEL), inputs, empty_cache(1, 8))


def test_a_backend_with_only_linear_blocked_gets_those_calls(install_acme):
    install_acme("blocked_only.so")
    session = ours(MODEL)
    assert_generates_alike(session, [5], 2)
    assert calls(session, "acme") == {"linear_blocked": 3 * PRODUCTS}


@each_kind_of_cache
def test_a_backend_with_only_matmul_gets_the_products(install_acme, shares_cache):
    install_acme()
    session = ours(MODEL)
    assert_generates_alike(session, [5, 3], 2, shares_cache)
    assert calls(session, "acme") == {"matmul": 3 * (PRODUCTS + 2 * LAYERS)}


@pytest.mark.parametrize("length", [-1, 8])
def test_split_attention_refuses_a_length_outside_the_cache(install_acme, length):
    install_acme()
    g = Graph(opset=24)
    operands = (g.input(normal(1, 2, rows, 8, seed=i)) for i, rows in enumerate([1, 7, 7]))
    session = ours(g.model(g.Attention(*operands, "", "", "", g.input(np.array([7]), "lengths"))))
    session.run(None, g.feeds)
    assert calls(session, "acme") == {"matmul": 2}
    with pytest.raises(Exception, match="Attention node"):
        session.run(None, g.feeds | {"lengths": np.array([length])})


def test_a_device_with_matmul_gets_the_products(install_device):
    install_device("opencl")
    session = ours(MODEL, "opencl,cpu_simd")
    assert_generates_alike(session, [5], 2)
    assert calls(session, "opencl")["matmul"] >= 3 * PRODUCTS


@each_kind_of_cache
def test_a_loop_has_a_short_call_list_that_conforms(shares_cache, install_acme, tmp_path, monkeypatch):
    def record(steps):
        file = tmp_path / f"{steps}.txt"
        monkeypatch.setenv("TENON_RECORD", str(file))
        generate(ours(MODEL), [8], steps, shares_cache)
        monkeypatch.delenv("TENON_RECORD")
        return file

    short, long = record(20), record(400)
    assert len(long.read_text().splitlines()) <= len(short.read_text().splitlines()) + 40
    assert "linear_blocked" in long.read_text()
    subprocess.run([BUILD / "bin/tenon", "conform", "cpu_simd", "--calls", long], check=True)

    install_acme("blocked_only.so")
    command = [BUILD / "bin/tenon", "explain", "--calls", long, "--backend", "acme"]
    to_do, taken = subprocess.check_output(command, text=True).split("It takes:")
    assert "no attention kernel" in to_do and "linear_blocked" not in to_do and "linear_blocked" in taken
