"""The models: where each one's ONNX file comes from, its inputs, and its arithmetic."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

# For each folder of Optimum's export, the model, the task and any further arguments.
OPTIMUM = {
    "smollm2": (SMOLLM2, "text-generation-with-past"),
    "smollm2_f16": (SMOLLM2, "text-generation-with-past", "--dtype", "fp16"),
    "t5": ("google-t5/t5-small", "text2text-generation-with-past"),
    "whisper": ("openai/whisper-tiny", "automatic-speech-recognition-with-past"),
}

# For each folder of onnxruntime-genai's builder, SmolLM2's precision and any further options.
BUILDER = {
    "genai_f32": ("fp32",),
    "genai_int4": ("int4",),
    "genai_int4_qdq": ("int4", "use_qdq=true", "shared_embeddings=false"),
}

# Each form in which people ship SmolLM2, as the arguments of onnx_file.
SMOLLM2_FORMS = {
    "builder's int4": ("genai_int4/model",),
    "builder's int4 as QDQ": ("genai_int4_qdq/model",),
    "builder's f32": ("genai_f32/model",),
    "Optimum's f32": ("smollm2/model",),
    "Optimum's f16": ("smollm2_f16/model",),
    "Optimum's int8": ("smollm2/model_int8",),
    "Optimum's int4": ("smollm2/model_int4",),
    "torch.onnx at opset 23": ("smollm2", "dynamo23"),
}


def local_folder(hub_name: str) -> Path | None:
    """The model's folder under TENON_MODELS, if it is there."""
    root = os.environ.get("TENON_MODELS")
    return Path(root, hub_name) if root and Path(root, hub_name).is_dir() else None


def source(hub_name: str) -> str:
    return str(local_folder(hub_name) or hub_name)


def hub_file(hub_name: str, name: str) -> Path:
    import huggingface_hub

    folder = local_folder(hub_name)
    return folder / name if folder else Path(huggingface_hub.hf_hub_download(hub_name, name))


def exports() -> Path:
    return Path(os.environ.get("TENON_EXPORTS", "build/models"))


def made_once(path: Path, make: Callable[[Path], object]) -> Path:
    """`make` writes the file or folder under another name, so that a part of one is never taken for the whole."""
    if not path.exists():
        print(f"Exporting {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        make(path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


def _python(module: str, *arguments: str | Path, **variables: str) -> None:
    subprocess.run(
        [sys.executable, "-m", module, *arguments], env=os.environ | variables, stdout=sys.stderr, check=True
    )


def _export_by_optimum(name: str, folder: Path) -> None:
    hub_name, task, *further = OPTIMUM[name]
    arguments = ["--no-post-process", "--model", source(hub_name), "--task", task, *further]
    its_packages = str(Path(sys.prefix, "optimum"))
    _python("optimum.commands.optimum_cli", "export", "onnx", *arguments, folder, PYTHONPATH=its_packages)


def _export_by_builder(name: str, folder: Path) -> None:
    precision, *further = BUILDER[name]
    arguments = ["-i" if local_folder(SMOLLM2) else "-m", source(SMOLLM2), "-e", "cpu", "-p", precision]
    options = ["prune_lm_head=true", "hf_token=false", *further]
    with tempfile.TemporaryDirectory() as cache:
        _python(
            "onnxruntime_genai.models.builder",
            *arguments,
            "-c",
            cache,
            "-o",
            folder,
            "--extra_options",
            *options,
        )


def _quantize_dynamically(original: Path, file: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(original, file)


def _quantize_in_blocks(original: Path, file: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(str(original), block_size=32, is_symmetric=False)
    quantizer.process()
    quantizer.model.save_model_to_file(str(file))


QUANTIZERS = {"int8": _quantize_dynamically, "int4": _quantize_in_blocks}


def _file_in_folder(model: str) -> Path:
    """A name such as "t5/encoder_model". One that ends in "_int8" or "_int4" is quantised by ONNX Runtime's tools."""
    name, part = model.split("/")
    export = _export_by_builder if name in BUILDER else _export_by_optimum
    file = made_once(exports() / name, partial(export, name)) / f"{part}.onnx"
    original, _, suffix = part.rpartition("_")
    if suffix not in QUANTIZERS:
        return file
    return made_once(file, partial(QUANTIZERS[suffix], file.with_stem(original)))


def onnx_file(model: str, form: str = "default") -> Path:
    """Downloads the model, or exports it with a tool or in one of export.py's forms, unless that has been done."""
    if model in PUBLISHED:
        return hub_file(*PUBLISHED[model])
    if "/" in model:
        return _file_in_folder(model)
    return made_once(exports() / f"{model}.{form}.onnx", partial(_python, "bench.models.export", model, form))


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
