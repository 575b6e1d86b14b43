"""SmolLM2 in each form that people ship, and the libraries that run such models."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import transformers

import tenon.onnxruntime
from bench.answers import relative_error
from bench.models.decoders import OnnxDecoder, SharedCacheDecoder, Work
from bench.models.files import SMOLLM2, SMOLLM2_FORMS, onnx_file, source

ROOT = Path(__file__).parents[3]
TEXT = "The joiner cut a tenon on each rail, and a mortise in each leg. Then she glued the frame and left it to dry overnight."
PROMPT_TOKENS = 9

FORMS_WITH_8_BIT_ACTIVATIONS = {"builder's int4", "Optimum's int8"}


@pytest.fixture(scope="module")
def tokens():
    return transformers.AutoTokenizer.from_pretrained(source(SMOLLM2))(TEXT, return_tensors="np").input_ids


def decoder_of(form, provider="tenon", threads=2, batch=1, file=None):
    kind = SharedCacheDecoder if form.startswith("builder") else OnnxDecoder
    return kind(provider, file or onnx_file(*SMOLLM2_FORMS[form]), threads, Work("", 0, 64, batch=batch))


def steps_to(length):
    """A prompt, and then one token at a time."""
    ends = range(PROMPT_TOKENS, length + 1)
    return zip([0, *ends], ends, strict=False)


def logits_of(decoder, tokens):
    """After a prompt, and after each further token. The text is that of the last sequence."""
    decoder.text[-1, : tokens.shape[1]] = tokens
    steps = steps_to(tokens.shape[1])
    return np.stack([decoder.advance(start, end)[-1].astype(np.float32) for start, end in steps])


def with_f32_activations(file):
    """The logits' reference for a model that asks for 8-bit activations."""
    model, exact = onnx.load(file, load_external_data=False), file.with_stem("f32_activations")
    for attribute in (each for node in model.graph.node for each in node.attribute):
        if attribute.name == "accuracy_level":
            attribute.i = 0
    onnx.save(model, exact)
    return exact


@pytest.mark.parametrize("form", SMOLLM2_FORMS)
def test_it_is_one_partition_and_every_call_is_verified(form, tokens, monkeypatch):
    monkeypatch.setenv("TENON_VERIFY", "fail")
    decoder = decoder_of(form)
    assert np.isfinite(logits_of(decoder, tokens[:, : PROMPT_TOKENS + 1])).all()
    assert {node.partition for node in tenon.onnxruntime.nodes(decoder.session)} == {1}


@pytest.mark.parametrize("form", sorted(set(SMOLLM2_FORMS) - FORMS_WITH_8_BIT_ACTIVATIONS))
def test_float_activations_agree(form, tokens, monkeypatch):
    # Its optimiser would give the QDQ form 8-bit activations.
    def unoptimised(provider, file, threads):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

    logits = logits_of(decoder_of(form), tokens)
    monkeypatch.setattr("bench.models.decoders.open_session", unoptimised)
    error = relative_error(logits, logits_of(decoder_of(form, "onnxruntime"), tokens))
    assert error < (4 * 2**-10 if form.endswith("f16") else 1e-4)  # The logits themselves are f16 there.


@pytest.mark.parametrize("form", sorted(FORMS_WITH_8_BIT_ACTIVATIONS))
def test_8_bit_activations_are_as_near_as_onnx_runtimes(form):
    """Rounding makes the ratio of one short text scatter from 0.8 to 1.6, so the sample has 32."""
    count, length = 32, 48
    words = " ".join((ROOT / "LICENSE").read_text().split())
    tokenizer = transformers.AutoTokenizer.from_pretrained(source(SMOLLM2))
    texts = np.reshape(tokenizer(words).input_ids[: count * length], (count, length))

    def logits(provider, file=None):
        decoder = decoder_of(form, provider, batch=count, file=file)
        decoder.text[:, :length] = texts
        return np.stack([decoder.advance(*step)[:, ::8].copy() for step in steps_to(length)])

    file = onnx_file(*SMOLLM2_FORMS[form])
    exact_file = with_f32_activations(file) if form.startswith("builder") else onnx_file("smollm2/model")
    exact, ours, theirs = logits("onnxruntime", exact_file), logits("tenon"), logits("onnxruntime")
    assert np.linalg.norm(ours - exact) <= 1.1 * np.linalg.norm(theirs - exact)


@pytest.mark.parametrize("form", ["builder's int4", "builder's f32", "Optimum's int4"])
def test_a_token_has_the_same_bits_everywhere(form, tokens, monkeypatch):
    monkeypatch.setenv("TENON_BACKEND", "cpu_simd")
    results = set()
    for isa, threads, batch in ("avx512", 1, 1), ("avx2", 2, 1), ("avx512", 3, 5):
        monkeypatch.setenv("TENON_ISA", isa)
        results.add(logits_of(decoder_of(form, threads=threads, batch=batch), tokens).tobytes())
    assert len(results) == 1


def run_python(*arguments, **variables):
    """Its output, and its log."""
    variables = os.environ | {"TENON_LOG": "info"} | variables
    finished = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr[-2000:]
    return finished.stdout, finished.stderr


def test_the_example_answers_a_question():
    answer, log = run_python(ROOT / "examples/chat.py", "What is the capital of France?")
    assert "Paris" in answer and answer.endswith(" a second\n")
    assert "linear_blocked.f32 goes to cpu_simd" in log


@pytest.mark.parametrize(
    "heading, wanted",
    [("onnxruntime-genai", "Paris"), ("Optimum", "Paris"), ("sentence-transformers", "(2, 384)")],
)
def test_the_manuals_program(heading, wanted, tmp_path, monkeypatch):
    section = (ROOT / "docs/language-models.md").read_text().split(f"### {heading}\n")[1]
    program = section.split("```python\n")[1].split("```")[0]
    (tmp_path / "smollm2-int4").symlink_to(onnx_file("genai_int4/model").parent.resolve())
    (tmp_path / "smollm2-onnx").symlink_to(onnx_file("smollm2/model").parent.resolve())
    monkeypatch.chdir(tmp_path)

    packages = [os.environ["PYTHONPATH"], str(Path(sys.prefix, "optimum"))]
    output, log = run_python("-c", program, PYTHONPATH=os.pathsep.join(packages))
    assert wanted in output
    assert "attention.f32 goes to cpu_simd" in log
