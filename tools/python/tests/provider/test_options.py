"""What a session's options do to the provider."""

import os

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import Graph, checked, normal, options
from numpy.testing import assert_array_equal

import tenon.onnxruntime


def plain_session(model, settings):
    tenon.onnxruntime.register()
    return onnxruntime.InferenceSession(model, settings, [tenon.onnxruntime.PROVIDER], enable_fallback=0)


@pytest.mark.parametrize("threads", [1, 2])
def test_intra_op_num_threads_is_obeyed_without_the_helper(threads, monkeypatch):
    monkeypatch.setenv("TENON_THREADS", "4")
    g = Graph()
    model = g.model(g.MatMul(g.input(normal(900, 900)), normal(900, 900)))
    expected = tenon.onnxruntime.session(model).run(None, g.feeds)[0]
    session = plain_session(model, options(threads=threads))
    before = set(os.listdir("/proc/self/task"))
    assert_array_equal(session.run(None, g.feeds)[0], expected)
    assert set(os.listdir("/proc/self/task")) <= before


def test_a_compiled_context_is_refused(tmp_path):
    g, settings = Graph(), options()
    settings.add_session_config_entry("ep.context_enable", "1")
    settings.add_session_config_entry("ep.context_file_path", str(tmp_path / "context.onnx"))
    with pytest.raises(Exception, match=r"ep\.context_enable is set, but Tenon .* has nothing to save"):
        tenon.onnxruntime.session(g.model(g.Neg(g.input(normal(3)))), settings)


def test_relu_then_clip_in_f64():
    g = Graph()
    checked(g, g.Clip(g.Relu(g.input(normal(50).astype(np.float64))), np.array(-1.0), np.array(0.5)))


@pytest.mark.parametrize("keepdims, casts", [(0, False), (1, True)])
def test_what_only_looks_like_a_layer_norm(keepdims, casts):
    g = Graph(opset=17)
    x = g.input(normal(8, 8).astype(np.float64 if casts else np.float32))
    centred = g.Sub(x, g.ReduceMean(x, axes=[-1], keepdims=keepdims))
    if casts:
        centred = g.Cast(centred, to=onnx.TensorProto.FLOAT)
    variance = g.ReduceMean(g.Pow(centred, 2.0), axes=[-1], keepdims=keepdims)
    checked(g, g.Add(g.Mul(g.Div(centred, g.Sqrt(g.Add(variance, 1e-5))), normal(8)), normal(8, seed=1)))


def test_the_callers_own_disabled_rewrites_stay_disabled():
    g, settings = Graph(), options()
    model = g.model(g.Add(g.input(normal(99)), g.Exp(normal(99))))
    settings.add_session_config_entry("optimization.disable_specified_optimizers", "ConstantFolding")
    session = tenon.onnxruntime.session(model, settings)
    session.run(None, g.feeds)
    assert [node.type for node in tenon.onnxruntime.nodes(session)] == ["Exp", "Add"]


def test_a_report_replaces_no_other_file(tmp_path):
    g = Graph()
    session = checked(g, g.Neg(g.input(normal(3))))
    for _ in range(2):
        session.set_ep_dynamic_options({"tenon.report": str(tmp_path / "report")})
    (tmp_path / "train.py").write_text("import torch")
    with pytest.raises(Exception, match="is not a report"):
        session.set_ep_dynamic_options({"tenon.report": str(tmp_path / "train.py")})
    assert (tmp_path / "train.py").read_text() == "import torch"
