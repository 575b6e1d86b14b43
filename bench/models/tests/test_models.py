"""Each model in each of its exported forms, beside ONNX Runtime's CPU provider."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import soundfile
import soxr
import transformers

import tenon.onnxruntime
from bench.answers import relative_error
from bench.models.catalog import MODELS
from bench.models.files import onnx_file
from bench.models.generation import generate

F32_MODELS = [model for model in MODELS if model.multiply_adds]
EXAMPLE = Path(__file__).parents[3] / "examples/transcribe.py"


def small_inputs(model, batch):
    return model.inputs(batch, model.sizes[0].shortest)


@pytest.mark.parametrize(
    "model, form",
    [pytest.param(model, form, id=f"{model.name}.{form}") for model in F32_MODELS for form in model.forms],
)
def test_it_is_one_partition_and_agrees(model, form):
    file = onnx_file(model.name, form)
    session = tenon.onnxruntime.session(file)
    reference = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    for inputs in small_inputs(model, 3), model.inputs(1, model.sizes[-1].shortest):
        for result, expected in zip(session.run(None, inputs), reference.run(None, inputs), strict=True):
            assert relative_error(result, expected) < 1e-4
    nodes = tenon.onnxruntime.nodes(session)
    assert {node.partition for node in nodes} == {1}
    assert not {"softmax", "erf", "tanh", "pow", "sqrt", "relu", "gelu"} & {node.operator for node in nodes}


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_every_call_is_verified(model, monkeypatch):
    inputs = small_inputs(model, 1)
    expected = tenon.onnxruntime.session(onnx_file(model.name)).run(None, inputs)[0]
    monkeypatch.setenv("TENON_VERIFY", "fail")
    assert np.array_equal(tenon.onnxruntime.session(onnx_file(model.name)).run(None, inputs)[0], expected)


DECODERS = [model for model in MODELS if model.decodes and model.tolerance < 1e-3]


@pytest.mark.parametrize("model", DECODERS, ids=lambda model: model.name)
def test_decoding_gives_the_same_tokens_with_no_further_compile(model, monkeypatch, capfd):
    monkeypatch.setenv("TENON_LOG", "info")
    inputs, session = model.inputs(1, 5), tenon.onnxruntime.session(onnx_file(model.name))
    session.run(None, inputs)
    assert "compiling a graph" in capfd.readouterr().err

    reference = onnxruntime.InferenceSession(onnx_file(model.name), providers=["CPUExecutionProvider"])
    assert generate(session, inputs, 80) == generate(reference, inputs, 80)
    assert "compiling a graph" not in capfd.readouterr().err


def transcribed_by_pytorch(file):
    name = "openai/whisper-tiny"
    samples, rate = soundfile.read(file, dtype="float32")
    processor = transformers.WhisperProcessor.from_pretrained(name)
    mel = processor(
        soxr.resample(samples, rate, 16000), sampling_rate=16000, return_tensors="pt"
    ).input_features
    tokens = transformers.WhisperForConditionalGeneration.from_pretrained(name).generate(mel)
    return processor.decode(tokens[0], skip_special_tokens=True).strip()


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_the_example_transcribes_speech(tmp_path):
    said = "good morning this is a test of the new system"
    subprocess.run(["espeak-ng", "-s", "140", "-w", tmp_path / "speech.wav", said], check=True)
    heard = subprocess.check_output([sys.executable, EXAMPLE, tmp_path / "speech.wav"], text=True)
    assert heard.strip() == transcribed_by_pytorch(tmp_path / "speech.wav")
    assert heard.lower().startswith("good morning")
