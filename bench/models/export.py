"""Exports PyTorch models to ONNX: `python -m bench.models.export NAME FORM FILE`.

A name without a job here is a network of architectures.py.
"""

import sys
from dataclasses import dataclass
from typing import Any

import timm
import torch
import transformers

from .architectures import seeded_network
from .files import SMOLLM2, local_folder, source

# The first opset in which the older exporter can write PyTorch's fused attention.
SDPA_OPSET = 14


@dataclass
class Job:
    module: Any
    inputs: dict[str, Any]
    outputs: list[str]
    free_axes: dict[str, dict[int, str]]


class Forward(torch.nn.Module):  # type: ignore[misc]
    """A model whose inputs and outputs are plain tensors."""

    def __init__(self, model: Any, call: Any) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *inputs: Any) -> Any:
        return self.call(self.model, *inputs)


# These networks take images of one size only.
FIXED_SIDE = ("swin_tiny_patch4_window7_224", "mobilevit_xs")


def on_images(model: Any, call: Any, has_free_sides: bool) -> Job:
    free_axes = {0: "batch", 2: "height", 3: "width"} if has_free_sides else {0: "batch"}
    return Job(
        Forward(model, call), {"images": torch.randn(2, 3, 224, 224)}, ["logits"], {"images": free_axes}
    )


def seeded(name: str) -> Job:
    return on_images(seeded_network(name), lambda model, images: model(images), name not in FIXED_SIDE)


def from_timm(name: str) -> Job:
    model = timm.create_model(
        ("local-dir:" if local_folder(name) else "hf-hub:") + source(name), pretrained=True
    )
    return on_images(model, lambda model, images: model(images), True)


def resnet() -> Job:
    return from_timm("timm/resnet18.a1_in1k")


def resnet50() -> Job:
    return from_timm("timm/resnet50.a1_in1k")


def vit() -> Job:
    model = transformers.ViTForImageClassification.from_pretrained(source("google/vit-base-patch16-224"))
    return on_images(model, lambda model, images: model(images).logits, False)


def dinov2() -> Job:
    model = transformers.AutoModel.from_pretrained(source("facebook/dinov2-small"))
    return on_images(model, lambda model, images: model(images).last_hidden_state, True)


def detr() -> Job:
    model = transformers.DetrForObjectDetection.from_pretrained(source("facebook/detr-resnet-50"))
    return on_images(model, lambda model, images: model(images).logits, True)


def wav2vec2() -> Job:
    model = transformers.Wav2Vec2ForCTC.from_pretrained(source("facebook/wav2vec2-base-960h"))
    module = Forward(model, lambda model, samples: model(samples).logits)
    return Job(module, {"samples": torch.randn(2, 16000)}, ["logits"], {"samples": {0: "batch", 1: "length"}})


def whisper() -> Any:
    return transformers.WhisperForConditionalGeneration.from_pretrained(source("openai/whisper-tiny"))


def whisper_encoder() -> Job:
    module = Forward(whisper().model.encoder, lambda encoder, mel: encoder(mel).last_hidden_state)
    return Job(module, {"mel": torch.randn(2, 80, 3000)}, ["audio"], {"mel": {0: "batch"}})


def whisper_decoder() -> Job:
    def next_logits(model: Any, tokens: Any, audio: Any) -> Any:
        states = model.model.decoder(tokens, encoder_hidden_states=audio, use_cache=False).last_hidden_state
        return model.proj_out(states[:, -1])

    inputs = {"tokens": torch.ones(2, 5, dtype=torch.int64), "audio": torch.randn(2, 1500, 384)}
    free_axes = {"tokens": {0: "batch", 1: "length"}, "audio": {0: "batch"}}
    return Job(Forward(whisper(), next_logits), inputs, ["logits"], free_axes)


def gpt2() -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(source("distilbert/distilgpt2"))


def gpt2_prompt() -> Job:
    def logits(model: Any, tokens: Any) -> Any:
        return model(tokens, attention_mask=torch.ones_like(tokens), use_cache=False).logits

    module = Forward(gpt2(), logits)
    inputs = {"tokens": torch.ones(2, 9, dtype=torch.int64)}
    return Job(module, inputs, ["logits"], {"tokens": {0: "batch", 1: "length"}})


def cache_of(model: Any, past: tuple[Any, ...]) -> Any:
    cache = transformers.DynamicCache(config=model.config)
    for layer in range(len(past) // 2):
        cache.update(past[2 * layer], past[2 * layer + 1], layer)
    return cache


def logits_and_cache(result: Any) -> Any:
    layers = result.past_key_values.layers
    return result.logits, *(each for layer in layers for each in (layer.keys, layer.values))


def gpt2_step() -> Job:
    def step(model: Any, tokens: Any, *past: Any) -> Any:
        return logits_and_cache(model(tokens, past_key_values=cache_of(model, past), use_cache=True))

    names = [f"{kind}_{layer}" for layer in range(6) for kind in ("key", "value")]
    inputs = {"tokens": torch.ones(2, 1, dtype=torch.int64)}
    inputs |= {f"past_{name}": torch.randn(2, 12, 9, 64) for name in names}
    free_axes = {"tokens": {0: "batch"}} | {f"past_{name}": {0: "batch", 2: "past"} for name in names}
    return Job(Forward(gpt2(), step), inputs, ["logits", *(f"present_{name}" for name in names)], free_axes)


def smollm2() -> Job:
    """With the inputs and outputs that Optimum gives it."""

    def step(model: Any, tokens: Any, mask: Any, positions: Any, *past: Any) -> Any:
        return logits_and_cache(model(tokens, mask, positions, cache_of(model, past), use_cache=True))

    model = transformers.AutoModelForCausalLM.from_pretrained(source(SMOLLM2), dtype=torch.float32)
    names = [f"{layer}.{kind}" for layer in range(30) for kind in ("key", "value")]
    inputs = {
        "input_ids": torch.ones(2, 5, dtype=torch.int64),
        "attention_mask": torch.ones(2, 14, dtype=torch.int64),
        "position_ids": torch.arange(9, 14).repeat(2, 1),
    }
    free_axes = {name: {0: "batch", 1: "total" if name == "attention_mask" else "length"} for name in inputs}
    inputs |= {f"past_key_values.{name}": torch.randn(2, 3, 9, 64) for name in names}
    free_axes |= {f"past_key_values.{name}": {0: "batch", 2: "past"} for name in names}
    return Job(Forward(model, step), inputs, ["logits", *(f"present.{name}" for name in names)], free_axes)


ON_IMAGES = resnet, resnet50, vit, dinov2, detr
ON_SEQUENCES = wav2vec2, whisper_encoder, whisper_decoder, gpt2_prompt, gpt2_step, smollm2
JOBS = {job.__name__: job for job in ON_IMAGES + ON_SEQUENCES}


def export(job: Job, form: str, file: str) -> None:
    """A form is "default", or "dynamo" or "script" with an opset, as in "script14"."""
    exporter = form.rstrip("0123456789")
    options: dict[str, Any] = {"input_names": list(job.inputs), "output_names": job.outputs}
    if exporter != form:
        options["opset_version"] = int(form.removeprefix(exporter))
    if options.get("opset_version", SDPA_OPSET) < SDPA_OPSET:
        for part in job.module.modules():
            if isinstance(part, transformers.PreTrainedModel):
                part.set_attn_implementation("eager")
    if exporter == "script":
        options |= {"dynamo": False, "dynamic_axes": job.free_axes}
    else:
        shapes = tuple(job.free_axes[name] for name in job.inputs)
        options |= {"dynamic_shapes": (shapes,), "external_data": False, "verbose": False}
    with torch.no_grad():
        torch.onnx.export(job.module.eval(), tuple(job.inputs.values()), file, **options)


if __name__ == "__main__":
    name, form, file = sys.argv[1:]
    export(JOBS[name]() if name in JOBS else seeded(name), form, file)
