"""The zoo's models beside ONNX Runtime's CPU provider, with shapes that change."""

import onnx
import onnxruntime
import pytest

import tenon.onnxruntime
from bench.answers import relative_error
from bench.models.zoo import ENTRIES, F32_TOLERANCE, ZOO

# Tenon lacks these, so the two voices fall into several partitions.
LEFT = {"piper": {"NonZero", "RandomNormalLike"}, "kokoro": {"LSTM", "NonZero"}}

# These amplify every rounding: in f32 too, they err ten and twenty times as much as the others.
MISSES_AT_REDUCED = {"inception_v3": "errs by 3e-3", "piper": "its waveform errs by 1e-2"}


def worst_error(entry, session):
    reference = onnxruntime.InferenceSession(entry.file, providers=["CPUExecutionProvider"])
    return max(
        relative_error(session.run(None, inputs)[0], reference.run(None, inputs)[0])
        for inputs in entry.runs()
    )


@pytest.mark.parametrize("entry", ZOO, ids=lambda entry: entry.name)
def test_it_agrees_and_is_one_partition(entry):
    session = tenon.onnxruntime.session(entry.file)
    assert worst_error(entry, session) < entry.tolerance

    nodes = tenon.onnxruntime.nodes(session)
    assert {node.type for node in nodes if not node.partition} == LEFT.get(entry.name, set())
    assert entry.name in LEFT or {node.partition for node in nodes} == {1}


def at_reduced(entry):
    reason = MISSES_AT_REDUCED.get(entry.name)
    return pytest.param(
        entry, id=entry.name, marks=[pytest.mark.xfail(reason=reason, strict=True)] if reason else []
    )


@pytest.mark.parametrize("entry", [at_reduced(entry) for entry in ZOO if entry.tolerance == F32_TOLERANCE])
def test_the_error_at_reduced_precision(entry):
    session = tenon.onnxruntime.session(entry.file, precision="reduced")
    assert worst_error(entry, session) < 2e-3


@pytest.mark.parametrize("name", ["resnet+qdq", "resnet+qoperator", "detector+qdq"])
def test_a_quantised_network_has_no_convolution_in_floats(name):
    session = tenon.onnxruntime.session(ENTRIES[name].file)
    session.run(None, ENTRIES[name].runs()[0])
    operators = [node.operator for node in tenon.onnxruntime.nodes(session)]
    assert "conv_integer" in operators and "conv" not in operators
    assert operators.count("dequantize_linear") <= 2


def test_kokoro_agrees_before_and_after_the_phases_of_its_source():
    spectrum = "/decoder/decoder/generator/Concat_3_output_0"  # 11 magnitudes, and then their phases.
    model, inputs = onnx.load(ENTRIES["kokoro"].file), ENTRIES["kokoro"].runs()[0]
    value = onnx.helper.make_tensor_value_info(spectrum, onnx.TensorProto.FLOAT, [1, 22, "frames"])

    model.graph.output.append(value)
    waveform, expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    result = tenon.onnxruntime.session(model.SerializeToString()).run(None, inputs)[1]
    assert relative_error(result[:, :11], expected[:, :11]) < 1e-2

    model.graph.output.pop()
    model.graph.node.remove(next(node for node in model.graph.node if spectrum in node.output))
    model.graph.input.append(value)
    result = tenon.onnxruntime.session(model.SerializeToString()).run(None, {**inputs, spectrum: expected})[0]
    assert relative_error(result, waveform) < F32_TOLERANCE
