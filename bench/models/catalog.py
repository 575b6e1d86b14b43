"""The models: where each one's ONNX file comes from, its inputs, and its arithmetic."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from .generation import Inputs, next_inputs

MINILM = "Xenova/all-MiniLM-L6-v2"
PUBLISHED = {
    "minilm": (MINILM, "onnx/model.onnx"),
    "minilm_int8": (MINILM, "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}

# For each folder of Optimum's export, the model and the task.
OPTIMUM = {
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past"),
    "t5": ("google-t5/t5-small", "text2text-generation-with-past"),
    "whisper": ("openai/whisper-tiny", "automatic-speech-recognition-with-past"),
}


def local_folder(hub_name: str) -> Path | None:
    """The model's folder under TENON_MODELS, if it is there."""
    root = os.environ.get("TENON_MODELS")
    return Path(root, hub_name) if root and Path(root, hub_name).is_dir() else None


def hub_file(hub_name: str, name: str) -> Path:
    import huggingface_hub

    folder = local_folder(hub_name)
    return folder / name if folder else Path(huggingface_hub.hf_hub_download(hub_name, name))


def _exports() -> Path:
    return Path(os.environ.get("TENON_EXPORTS", "build/models"))


def _optimum_folder(name: str) -> Path:
    folder = _exports() / name
    if not folder.exists():
        print(f"Exporting {folder}", file=sys.stderr)
        hub_name, task = OPTIMUM[name]
        unfinished = folder.with_suffix(".part")
        command = [
            sys.executable,
            "-m",
            "optimum.commands.optimum_cli",
            "export",
            "onnx",
            "--no-post-process",
        ]
        command += ["--model", str(local_folder(hub_name) or hub_name), "--task", task, str(unfinished)]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(Path(sys.prefix, "optimum"))}, check=True)
        unfinished.rename(folder)
    return folder


def _optimum_file(model: str) -> Path:
    """A name such as "t5/encoder_model". One that ends in "_int8" is quantised by ONNX Runtime's dynamic method."""
    name, part = model.split("/")
    file = _optimum_folder(name) / f"{part}.onnx"
    if part.endswith("_int8") and not file.exists():
        from onnxruntime.quantization import quantize_dynamic

        quantize_dynamic(file.with_stem(part.removesuffix("_int8")), file.with_suffix(".part"))
        file.with_suffix(".part").rename(file)
    return file


def onnx_file(model: str, form: str = "default") -> Path:
    """Downloads the model, or exports it with Optimum or in one of export.py's forms, unless that has been done."""
    if model in PUBLISHED:
        return hub_file(*PUBLISHED[model])
    if "/" in model:
        return _optimum_file(model)
    file = _exports() / f"{model}.{form}.onnx"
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


def _reference(model: str) -> Any:
    return onnxruntime.InferenceSession(onnx_file(model), providers=["CPUExecutionProvider"])


def after_a_prompt(batch: int, length: int) -> Inputs:
    """SmolLM2's first step of decoding."""
    session = _reference("smollm2/model")
    empty = np.zeros((batch, 3, 0, 64), np.float32)
    inputs = {each.name: empty for each in session.get_inputs()}
    inputs |= {"input_ids": _tokens(batch, length), "attention_mask": np.ones((batch, length), np.int64)}
    inputs["position_ids"] = np.tile(np.arange(length), (batch, 1))
    return next_inputs(session, inputs, session.run(None, inputs))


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
    Model("smollm2/model", "SmolLM2, decoding", after_a_prompt, (Size(1, 32),), decodes=True),
    Model("smollm2/model_int8", "SmolLM2, 8-bit, decoding", after_a_prompt, (Size(1, 32),), decodes=True),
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
