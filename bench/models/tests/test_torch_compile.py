"""Published models through torch.compile, and the whole of PyTorch's operator database."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

import tenon.torch
from bench.answers import relative_error
from bench.models import torch_models
from bench.models.catalog import images, sentences, spectrograms
from bench.models.torch_models import WORKS, one_call

DATABASE = Path(__file__).parents[3] / "tools/python/tests/compiler/operator_database.py"


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()
    with torch.no_grad():
        yield


def compiled(model, dynamic=None, **options):
    return torch.compile(model, backend="tenon", fullgraph=True, dynamic=dynamic, options=options)


def assert_all_on_tenon(graphs):
    assert {node.partition for node in tenon.torch.nodes()} == set(range(1, graphs + 1))


def error_of(model, fast, inputs, bind=one_call):
    ours, eagers = (bind(each, model, inputs)().float().numpy() for each in (fast, model))
    return relative_error(ours, eagers)


@pytest.mark.parametrize("freezing", [False, True])
@pytest.mark.parametrize("work", [work for work in WORKS if work.steps == 1], ids=lambda work: work.title)
def test_a_model_is_one_partition(work, freezing):
    model = work.load()
    assert error_of(model, compiled(model, freezing=freezing), work.inputs) < 1e-4
    assert_all_on_tenon(1)


def test_all_of_whisper():
    model = torch_models.whisper()
    inputs = {
        "input_features": spectrograms(1, 3000)["mel"],
        "decoder_input_ids": sentences(1, 9)["input_ids"],
    }
    assert error_of(model, compiled(model), inputs) < 1e-4
    assert_all_on_tenon(1)


@pytest.mark.parametrize(
    "load, runs",
    [
        (torch_models.minilm, [sentences(2, 9), sentences(5, 70), sentences(3, 3)]),
        (torch_models.resnet, [images(2, 224), images(4, 160), images(3, 250)]),
    ],
)
def test_dynamic_shapes_compile_once(load, runs):
    model = load()
    fast = compiled(model, dynamic=True, freezing=True)
    assert max(error_of(model, fast, inputs) for inputs in runs) < 1e-4
    assert_all_on_tenon(1)


@pytest.mark.parametrize("is_autocast", [False, True])
@pytest.mark.parametrize("work", [WORKS[0], WORKS[2], WORKS[3]], ids=lambda work: work.title)
def test_bf16_is_as_near_to_f32_as_in_eager_mode(work, is_autocast):
    model = work.load()
    exact = one_call(model, model, work.inputs)().numpy()
    inputs = [torch.from_numpy(each) for each in work.inputs.values()]
    if not is_autocast:
        model, inputs = (
            model.bfloat16(),
            [each.bfloat16() if each.is_floating_point() else each for each in inputs],
        )

    with torch.autocast("cpu", enabled=is_autocast):
        results = [torch_models.first_tensor(run(*inputs)) for run in (compiled(model, freezing=True), model)]
    ours, eagers = (relative_error(each.float().numpy(), exact) for each in results)
    assert results[0].dtype == results[1].dtype and ours < 1.5 * eagers
    assert_all_on_tenon(1)


@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_generate_gives_the_same_tokens(cache):
    model, prompt = torch_models.smollm2(), torch.from_numpy(sentences(1, 11)["input_ids"])
    settings = {"max_new_tokens": 24, "min_new_tokens": 24, "do_sample": False, "cache_implementation": cache}
    expected = model.generate(prompt, output_logits=True, return_dict_in_generate=True, **settings)

    model.forward = compiled(model.forward, freezing=True)
    result = model.generate(prompt, output_logits=True, return_dict_in_generate=True, **settings)
    assert torch.equal(result.sequences, expected.sequences)
    assert relative_error(torch.cat(result.logits).numpy(), torch.cat(expected.logits).numpy()) < 1e-4
    assert_all_on_tenon(3 if cache == "dynamic" else 2)


@pytest.mark.parametrize("settings", [[], ["--symbolic", "--samples", "1"]], ids=["all", "symbolic sizes"])
def test_the_operator_database(settings):
    halves = [
        subprocess.Popen([sys.executable, DATABASE, *settings, "--shard", f"{half}/2"]) for half in range(2)
    ]
    assert [half.wait() for half in halves] == [0, 0]
