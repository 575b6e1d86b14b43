"""The models: where each one's ONNX file comes from, its inputs, and its arithmetic."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Inputs = dict[str, np.ndarray[Any, Any]]

MINILM = "Xenova/all-MiniLM-L6-v2"
PUBLISHED = {
    "minilm": (MINILM, "onnx/model.onnx"),
    "minilm_int8": (MINILM, "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}


def local_folder(hub_name: str) -> Path | None:
    """The model's folder under TENON_MODELS, if it is there."""
    root = os.environ.get("TENON_MODELS")
    return Path(root, hub_name) if root and Path(root, hub_name).is_dir() else None


def hub_file(hub_name: str, name: str) -> Path:
    import huggingface_hub

    folder = local_folder(hub_name)
    return folder / name if folder else Path(huggingface_hub.hf_hub_download(hub_name, name))


def onnx_file(model: str, form: str = "default") -> Path:
    """Downloads the model, or exports it in one of export.py's forms, unless that has been done."""
    if model in PUBLISHED:
        return hub_file(*PUBLISHED[model])
    file = Path(os.environ.get("TENON_EXPORTS", "build/models"), f"{model}.{form}.onnx")
    if not file.exists():
        print(f"Exporting {file}", file=sys.stderr)
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_suffix(".part")
        subprocess.run([sys.executable, "-m", "bench.models.export", model, form, unfinished], check=True)
        unfinished.rename(file)
    return file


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


def images(batch: int, side: int) -> Inputs:
    return {"images": _normal(batch, 3, side, side)}


def _transformer(layers: int, width: int, queries: int, keys: int) -> float:
    """Multiply-adds: a query meets 4 projections and 8 width^2 of feed-forward weights, and each key and value."""
    return layers * queries * width * (12 * width + 2 * keys)


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    inputs: Callable[[int, int], Inputs]  # For a batch and a length.
    sizes: tuple[tuple[int, int], ...]
    multiply_adds: Callable[[int], float] | None  # In f32, for one item of that length.
    forms: tuple[str, ...] = ("default",)


MODELS = (
    Model(
        "minilm",
        "MiniLM",
        sentences,
        ((1, 32), (8, 128)),
        lambda length: _transformer(6, 384, length, length),
    ),
    Model("minilm_int8", "MiniLM, 8-bit", sentences, ((1, 32), (8, 128)), None),
    Model(
        "whisper_encoder",
        "Whisper tiny, encoder",
        spectrograms,
        ((1, 3000), (2, 3000)),
        lambda frames: _transformer(4, 384, frames // 2, frames // 2) + 3 * 384 * frames * (80 + 384 / 2),
        ("default", "dynamo23", "script11", "script14"),
    ),
    Model(
        "gpt2_prompt",
        "DistilGPT-2, prompt",
        prompts,
        ((1, 16), (1, 256)),
        lambda length: _transformer(6, 768, length, length) + length * 768 * 50257,
        ("default", "dynamo23", "script14"),
    ),
    Model(
        "gpt2_step",
        "DistilGPT-2, one token",
        token_with_cache,
        ((1, 32), (1, 512)),
        lambda past: _transformer(6, 768, 1, past + 1) + 768 * 50257,
        ("default", "dynamo23", "script13", "script17"),
    ),
    Model(
        "resnet",
        "ResNet-18",
        images,
        ((1, 224), (8, 224)),
        lambda side: 1.814e9 * (side / 224) ** 2,
        ("default", "script11"),
    ),
)
