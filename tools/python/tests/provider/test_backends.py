"""The ranking, recording and verifying apply to a model as to any other caller."""

import subprocess

import numpy as np
import onnxruntime
import pytest
from graphs import BUILD, Graph, block, calls, checked, left, normal, options, ours

import tenon.onnxruntime


@pytest.fixture
def transformer():
    g = Graph()
    return g, block(g, g.input(normal(2, 7, 32)))


def test_neither_fusing_nor_a_layout_takes_a_product_from_a_vendor(transformer, install_acme):
    install_acme()
    session = checked(*transformer)
    assert calls(session, "acme") == {"matmul": 8}
    assert not {"matmul", "linear", "attention"} & set(calls(session, "cpu_simd"))


def test_transposed_weights_are_copied_for_a_vendor_before_any_run(install_acme):
    install_acme()
    g = Graph()
    session = checked(g, g.Gemm(g.input(normal(3, 20)), normal(12, 20), transB=1))
    assert calls(session) == calls(session, "acme") == {"matmul": 1}


def test_a_preference_for_a_plain_operator_holds(transformer, monkeypatch):
    monkeypatch.setenv("TENON_PREFER", "gelu=cpu_ref;softmax=cpu_ref")
    session = checked(*transformer)
    assert calls(session, "cpu_ref") == {"gelu": 1, "softmax": 1}
    assert calls(session)["linear"] == 6


@pytest.mark.parametrize("named_by", ["argument", "variable"])
def test_what_no_listed_backend_has_is_left(transformer, install_acme, monkeypatch, named_by):
    install_acme()
    if named_by == "variable":
        monkeypatch.setenv("TENON_BACKEND", "acme")
    session = checked(*transformer, backend="acme" if named_by == "argument" else None)
    assert calls(session, "acme") == {"matmul": 8}
    assert left(session)["Softmax"] == "no backend has softmax for f32"


def test_a_weight_is_copied_though_no_listed_backend_can_copy(install_acme):
    install_acme()
    g = Graph()
    checked(g, g.Concat(g.input(normal(3, 20)), normal(12, 20), axis=0), backend="acme")


def test_a_model_runs_on_each_backend(transformer, backend):
    assert calls(checked(*transformer, backend=backend), backend.split(",")[0])["linear"] == 6


def test_an_unknown_backend_or_option_is_named(transformer):
    g, y = transformer
    with pytest.raises(Exception, match=r"acne.*cpu_simd"):
        ours(g.model(y), backend="acne")
    for wrong, message in (
        ({"backends": "a"}, "no option 'backends'"),
        ({"threads": "two"}, "threads is 'two'"),
    ):
        with pytest.raises(Exception, match=message):
            onnxruntime.InferenceSession(
                g.model(y), options(), [(tenon.onnxruntime.PROVIDER, wrong)], enable_fallback=0
            )


def test_the_callers_options_serve_twice(transformer):
    g, y = transformer
    shared = options()
    for backend in "cpu_ref", None:
        session = tenon.onnxruntime.session(g.model(y), shared, backend)
        session.run(None, g.feeds)
        assert session.get_providers()[0] == "TenonExecutionProvider"
        assert calls(session) == calls(session, backend or "cpu_simd")


def test_the_recorded_calls_can_be_checked_and_timed(transformer, tmp_path, monkeypatch):
    recorded = tmp_path / "calls.txt"
    monkeypatch.setenv("TENON_RECORD", str(recorded))
    checked(*transformer)
    monkeypatch.delenv("TENON_RECORD")
    assert {line.split()[0] for line in recorded.read_text().splitlines()} - {"#"} == {
        "linear",
        "attention",
        "layer_normalization",
    }
    for command in ["conform", "cpu_simd"], ["bench"]:
        subprocess.run([BUILD / "bin/tenon", *command, "--calls", recorded], check=True)


def test_verifying_names_the_node_with_the_fault(transformer, install_acme, monkeypatch):
    monkeypatch.setenv("TENON_VERIFY", "fail")
    checked(*transformer)
    install_acme(columns=96)
    with pytest.raises(Exception, match="MatMul node 'up0': matmul: the result of backend acme"):
        checked(*transformer)


def test_the_report(install_acme):
    install_acme()
    g = Graph()
    product = g.MatMul(g.input(normal(3, 20)), normal(20, 12), name="first\tlayer\n\x1b[31m")
    session = checked(g, g.Softsign(g.Relu(product), name="squashing"))
    lines = [line.split() for line in tenon.onnxruntime.report(session).splitlines()]
    assert " ".join(lines[0]) == "Tenon has 2 of 3 nodes, in 1 partition."
    assert ["squashing", "Softsign", "Tenon", "has", "no", "such", "operator"] in lines
    assert lines[-2][:5] == ["first?layer??[31m", "MatMul", "acme", "matmul", "1"]
    assert all(node.seconds > 0 for node in tenon.onnxruntime.nodes(session) if node.partition)


def test_a_fused_node_names_its_host():
    g = Graph()
    session = checked(g, g.Relu(g.MatMul(g.input(np.eye(3, dtype=np.float32)), normal(3, 30), name="layer")))
    assert [node.note for node in tenon.onnxruntime.nodes(session)] == ["", "fused into layer"]
