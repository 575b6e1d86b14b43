"""The models that the README's table has: each one's inputs and its arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime

from .files import onnx_file
from .generation import Inputs, next_inputs


def _normal(*shape: int) -> np.ndarray[Any, Any]:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def _tokens(batch: int, length: int) -> np.ndarray[Any, Any]:
    return np.random.default_rng(0).integers(1000, 30000, (batch, length))


def sentences(batch: int, length: int) -> Inputs:
    """Each sentence after the first has some padding."""
    tokens = _tokens(batch, length)
    mask = np.arange(length) < np.linspace(length, length // 2 + 1, batch).round()[:, None]
    return {
        "input_ids": tokens,
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": np.zeros_like(tokens),
    }


def spectrograms(batch: int, frames: int) -> Inputs:
    return {"mel": _normal(batch, 80, frames).clip(-1, 1)}


def prompts(batch: int, length: int) -> Inputs:
    return {"tokens": _tokens(batch, length)}


def token_with_cache(batch: int, past: int) -> Inputs:
    cache = _normal(12, batch, 12, past, 64)
    names = [f"past_{kind}_{layer}" for layer in range(6) for kind in ("key", "value")]
    return prompts(batch, 1) | dict(zip(names, cache, strict=True))


def _reference(model: str) -> Any:
    return onnxruntime.InferenceSession(onnx_file(model), providers=["CPUExecutionProvider"])


def _after_the_encoder(name: str, source: Inputs, target: Inputs) -> Inputs:
    """The first step of an encoder-decoder model that has a cache."""
    (states,) = _reference(f"{name}/encoder_model").run(None, source)
    first = _reference(f"{name}/decoder_model")
    inputs = target | {"encoder_hidden_states": states}
    results = first.run(None, {each.name: inputs[each.name] for each in first.get_inputs()})
    wanted = {each.name for each in _reference(f"{name}/decoder_with_past_model").get_inputs()}
    return next_inputs(first, inputs, results, wanted)


def after_a_sentence(batch: int, length: int) -> Inputs:
    """T5's, for a sentence of 32 tokens and a translation of `length` so far."""
    mask = np.ones((batch, 32), np.int64)
    target = {"input_ids": _tokens(batch, length), "encoder_attention_mask": mask}
    return _after_the_encoder("t5", {"input_ids": _tokens(batch, 32), "attention_mask": mask}, target)


def after_speech(batch: int, length: int) -> Inputs:
    """Whisper's, for a transcript of `length` tokens so far."""
    target = {"input_ids": _tokens(batch, length), "cache_position": np.arange(length)}
    return _after_the_encoder("whisper", {"input_features": spectrograms(batch, 3000)["mel"]}, target)


def images(batch: int, side: int) -> Inputs:
    return {"images": _normal(batch, 3, side, side)}


def _transformer(layers: int, width: int, queries: int, keys: int) -> float:
    """Multiply-adds: a query meets 4 projections and 8 width^2 of feed-forward weights, and each key and value."""
    return layers * queries * width * (12 * width + 2 * keys)


# More than the 32 sets of shapes that a session keeps, so that no length is still there when its turn comes again.
LENGTHS = 40


@dataclass(frozen=True)
class Size:
    batch: int
    shortest: int
    count: int = LENGTHS

    @property
    def lengths(self) -> range:
        return range(self.shortest, self.shortest + self.count)

    def __str__(self) -> str:
        return f"{self.batch} × {self.shortest}" + (f" to {self.lengths[-1]}" if self.count > 1 else "")


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    inputs: Callable[[int, int], Inputs]  # For a batch and a length.
    sizes: tuple[Size, ...]
    multiply_adds: Callable[[int], float] | None = None  # In f32, for one item of that length.
    forms: tuple[str, ...] = ("default",)
    decodes: bool = False  # The lengths are those of a cache, and each run feeds the next.

    @property
    def tolerance(self) -> float:
        return 0.3 if self.name.endswith("_int8") else 1e-4


MODELS = (
    Model(
        "minilm",
        "MiniLM",
        sentences,
        (Size(1, 12), Size(8, 108)),
        lambda length: _transformer(6, 384, length, length),
    ),
    Model("minilm_int8", "MiniLM, 8-bit", sentences, (Size(1, 12), Size(8, 108))),
    Model(
        "whisper_encoder",
        "Whisper tiny, encoder",
        spectrograms,
        (Size(1, 3000, 1), Size(2, 3000, 1)),
        lambda frames: _transformer(4, 384, frames // 2, frames // 2) + 3 * 384 * frames * (80 + 384 / 2),
        ("default", "dynamo23", "script11", "script14"),
    ),
    Model(
        "gpt2_prompt",
        "DistilGPT-2, prompt",
        prompts,
        (Size(1, 8), Size(1, 236)),
        lambda length: _transformer(6, 768, length, length) + length * 768 * 50257,
        ("default", "dynamo23", "script14"),
    ),
    Model(
        "gpt2_step",
        "DistilGPT-2, decoding",
        token_with_cache,
        (Size(1, 32), Size(1, 512)),
        lambda past: _transformer(6, 768, 1, past + 1) + 768 * 50257,
        ("default", "dynamo23", "script13", "script17"),
        decodes=True,
    ),
    Model("t5/decoder_with_past_model", "T5 small, decoding", after_a_sentence, (Size(1, 4),), decodes=True),
    Model(
        "whisper/decoder_with_past_model", "Whisper tiny, decoding", after_speech, (Size(1, 4),), decodes=True
    ),
    Model(
        "resnet",
        "ResNet-18",
        images,
        (Size(1, 224, 1), Size(8, 224, 1)),
        lambda side: 1.814e9 * (side / 224) ** 2,
        ("default", "script11"),
    ),
)
