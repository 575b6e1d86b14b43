"""Published PyTorch models, each with a piece of work that takes any form of the model."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import timm
import torch
import transformers

from .catalog import images, sentences, spectrograms
from .files import SMOLLM2, source
from .generation import Inputs

PROMPT, STEPS = 32, 16


def minilm() -> Any:
    name = source("sentence-transformers/all-MiniLM-L6-v2")
    return transformers.AutoModel.from_pretrained(name, add_pooling_layer=False).eval()


def resnet() -> Any:
    name = "timm/resnet18.a1_in1k"
    return timm.create_model(
        ("hf-hub:" if source(name) == name else "local-dir:") + source(name), pretrained=True
    ).eval()


def vit() -> Any:
    return transformers.ViTForImageClassification.from_pretrained(
        source("google/vit-base-patch16-224")
    ).eval()


def whisper() -> Any:
    return transformers.WhisperForConditionalGeneration.from_pretrained(source("openai/whisper-tiny")).eval()


def whisper_encoder() -> Any:
    return whisper().get_encoder()


def smollm2() -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(source(SMOLLM2), dtype=torch.float32).eval()


def first_tensor(result: Any) -> Any:
    return result if isinstance(result, torch.Tensor) else result[0]


def one_call(model: Any, _: Any, inputs: Inputs) -> Callable[[], Any]:
    tensors = {name: torch.from_numpy(values) for name, values in inputs.items()}
    if len(tensors) == 1:
        return lambda: first_tensor(model(*tensors.values()))
    return lambda: first_tensor(model(**tensors))


def decoding(model: Any, eager: Any, inputs: Inputs) -> Callable[[], Any]:
    """STEPS tokens with transformers' default cache, after a prompt that eager mode has read."""
    prompt = eager(torch.from_numpy(inputs["input_ids"]))

    def run() -> Any:
        cache = copy.copy(prompt.past_key_values)
        cache.layers = list(map(copy.copy, cache.layers))
        logits = prompt.logits
        for _ in range(STEPS):
            logits = model(logits[:, -1:].argmax(-1), past_key_values=cache).logits
        return logits

    return run


@dataclass(frozen=True)
class Work:
    title: str
    load: Callable[[], Any]
    onnx_name: str  # As onnx_file takes it, with the form that zoo.py has.
    inputs: Inputs
    bind: Callable[[Any, Any, Inputs], Callable[[], Any]] = (
        one_call  # From the model to run and the eager one.
    )

    @property
    def steps(self) -> int:
        return STEPS if self.bind is decoding else 1


WORKS = (
    Work("MiniLM, 1 × 32", minilm, "minilm", sentences(1, 32)),
    Work("MiniLM, 8 × 128", minilm, "minilm", sentences(8, 128)),
    Work("ResNet-18, batch of 1", resnet, "resnet", images(1, 224)),
    Work("ViT base, batch of 1", vit, "vit", images(1, 224)),
    Work("Whisper tiny, encoder", whisper_encoder, "whisper_encoder", spectrograms(1, 3000)),
    Work("SmolLM2, a decoding step", smollm2, "smollm2/model", sentences(1, PROMPT), decoding),
)
