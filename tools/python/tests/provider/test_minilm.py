"""A published model. bench/models/tests has the others."""

import numpy as np
import pytest
from graphs import BUILD, calls, left, ours, partitions, theirs
from numpy.testing import assert_array_equal

import tenon.onnxruntime
from bench.answers import relative_error
from bench.models.catalog import sentences
from bench.models.files import onnx_file

LAYERS = 6


@pytest.fixture(scope="module")
def file():
    return onnx_file("minilm")


@pytest.fixture(scope="module")
def reference(file):
    return theirs(file)


def test_it_is_one_partition_and_agrees(file, reference):
    session = ours(file, alone=True)
    for batch, length in (3, 21), (1, 1), (1, 130):
        inputs = sentences(batch, length)
        assert relative_error(session.run(None, inputs)[0], reference.run(None, inputs)[0]) < 1e-4
    assert (partitions(session), left(session)) == (1, {})
    made = calls(session)
    assert (made["linear"], made["attention"], made["layer_normalization"]) == (
        3 * 6 * LAYERS,
        3 * LAYERS,
        3 * (2 * LAYERS + 1),
    )
    assert made["copy"] == 2  # Of the position numbers, a slice of a weight. A single one is precomputed.


def test_the_quantised_model_is_as_near_as_onnx_runtimes(reference):
    file, inputs = onnx_file("minilm_int8"), sentences(8, 64)
    session, exact = ours(file, alone=True), reference.run(None, inputs)[0]
    error = relative_error(session.run(None, inputs)[0], exact)
    assert error <= 1.05 * relative_error(theirs(file).run(None, inputs)[0], exact)
    assert (partitions(session), calls(session)["linear_integer"]) == (1, 6 * LAYERS)


@pytest.mark.parametrize("length", [1, 7, 70])
def test_a_sentence_has_the_same_bits_everywhere(file, monkeypatch, length):
    inputs = sentences(5, length)
    embeddings = []
    for isa, threads, batch in ("avx512", 1, 1), ("avx2", 2, 1), ("avx512", 3, 5), ("avx2", 7, 2):
        monkeypatch.setenv("TENON_ISA", isa)
        session = ours(file, "cpu_simd", threads=threads)
        embeddings.append(session.run(None, {name: each[-batch:] for name, each in inputs.items()})[0][-1])
    for embedding in embeddings[1:]:
        assert_array_equal(embedding.view(np.uint32), embeddings[0].view(np.uint32))


def test_a_vendors_one_kernel_gets_the_products(file, reference, install_acme, monkeypatch, capfd):
    install_acme()
    monkeypatch.setenv("TENON_LOG", "trace")
    monkeypatch.setenv("TENON_VERIFY", "fail")
    inputs = sentences(2, 5)
    assert relative_error(ours(file).run(None, inputs)[0], reference.run(None, inputs)[0]) < 1e-4
    products = [line for line in capfd.readouterr().err.splitlines() if "trace: matmul" in line]
    assert sum(" on acme" in line for line in products) == 8 * LAYERS


def test_its_products_run_on_opencl(file, reference, install_device, monkeypatch):
    install_device("opencl")
    monkeypatch.setenv("TENON_VERIFY", "fail")
    inputs, session = sentences(2, 9), ours(file, "opencl,cpu_simd", alone=True)
    assert relative_error(session.run(None, inputs)[0], reference.run(None, inputs)[0]) < 1e-4
    assert calls(session, "opencl")["matmul"] == 8 * LAYERS
    assert not {"add", "matmul", "softmax", "gelu", "layer_normalization"} & set(calls(session, "cpu_simd"))


def test_it_runs_wholly_on_cuda(file, reference, install_device):
    install_device("cuda")
    inputs, session = sentences(2, 9), ours(file, "cuda", alone=True)
    assert relative_error(session.run(None, inputs)[0], reference.run(None, inputs)[0]) < 1e-4
    made = calls(session, "cuda")
    assert calls(session) == made
    assert (made["linear"], made["upload"], made["download"]) == (6 * LAYERS, len(inputs), 1)


def test_it_runs_on_a_device_of_32_mebibytes(file, reference, install_device):
    install_device("small", mebibytes=32)
    inputs, session = sentences(1, 4), ours(file, "small,cpu_simd", alone=True)
    assert relative_error(session.run(None, inputs)[0], reference.run(None, inputs)[0]) < 1e-4
    assert calls(session, "small")["linear"] >= 6 * 3
    assert calls(session, "cpu_simd")["linear"] >= 6


def launches_of_runs(session, reference, capfd):
    counts = []
    for seed in range(3):
        inputs = sentences(1, 9)
        inputs["input_ids"] += seed
        capfd.readouterr()
        assert relative_error(session.run(None, inputs)[0], reference.run(None, inputs)[0]) < 1e-4
        counts.append(capfd.readouterr().err.count("launch of a"))
    return counts


@pytest.fixture
def replaying(install_device, monkeypatch):
    monkeypatch.setenv("SMALL_REPLAYS", "1")
    monkeypatch.setenv("TENON_LOG", "info")
    return lambda **options: install_device("small", mebibytes=256, **options)


def test_its_calls_are_replayed(file, reference, replaying, capfd):
    replaying()
    session = ours(file, "small", alone=True)
    first, second, third = launches_of_runs(session, reference, capfd)
    assert first > 10 * LAYERS
    assert second == third <= 5
    assert calls(session, "small")["linear"] == 3 * 6 * LAYERS


def test_calls_that_the_device_cannot_capture_run_one_by_one(file, reference, replaying, capfd):
    replaying(no_capture="attention")
    first, second, third = launches_of_runs(ours(file, "small"), reference, capfd)
    assert first >= second == third > 9 * LAYERS


def test_nothing_is_replayed_while_calls_are_recorded(
    file, reference, replaying, capfd, monkeypatch, tmp_path
):
    replaying()
    monkeypatch.setenv("TENON_RECORD", str(tmp_path / "calls.txt"))
    assert len(set(launches_of_runs(ours(file, "small"), reference, capfd))) == 1


def test_it_is_compiled_once_for_all_lengths(file, monkeypatch, capfd):
    monkeypatch.setenv("TENON_LOG", "info")
    session = ours(file)
    for length in range(2, 40):
        session.run(None, sentences(1, length))
    assert capfd.readouterr().err.count("compiling a graph") == 1


@pytest.fixture
def on_hardware(file, tmp_path, monkeypatch):
    (tmp_path / "npu.ini").write_text(f"[backend.npu]\nlibrary = {BUILD}/tests/hardware.so\n")
    monkeypatch.setenv("TENON_CONFIG", str(tmp_path / "npu.ini"))
    monkeypatch.setenv("TENON_VERIFY", "fail")

    def open_session(design, precision):
        monkeypatch.setenv("HARDWARE", design)
        return tenon.onnxruntime.session(file, precision=precision)

    return open_session


@pytest.mark.parametrize(("precision", "products", "error"), [(None, 0, 1e-4), ("reduced", 6 * LAYERS, 3e-2)])
def test_bf16_hardware_gets_it_only_at_reduced_precision(on_hardware, reference, precision, products, error):
    inputs, session = sentences(1, 5), on_hardware("npu", precision)
    assert relative_error(session.run(None, inputs)[0], reference.run(None, inputs)[0]) < error
    assert calls(session, "npu").get("linear", 0) == products


def test_verifying_finds_a_short_sum_in_bf16_hardware(on_hardware):
    with pytest.raises(Exception, match=r"layer\.0/output/dense/MatMul"):
        on_hardware("npu_stops_at_1024", "reduced").run(None, sentences(1, 5))
