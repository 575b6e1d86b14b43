"""Where each model's ONNX file comes from."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .conversions import CONVERSIONS

MINILM = "Xenova/all-MiniLM-L6-v2"
PUBLISHED = {
    "minilm": (MINILM, "onnx/model.onnx"),
    "minilm_int8": (MINILM, "onnx/model_quantized.onnx"),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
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


def _file_in_folder(model: str) -> Path:
    """A name such as "t5/encoder_model". One that ends in "_int8" or "_int4" is quantised by ONNX Runtime's tools."""
    name, part = model.split("/")
    export = _export_by_builder if name in BUILDER else _export_by_optimum
    file = made_once(exports() / name, partial(export, name)) / f"{part}.onnx"
    original, _, suffix = part.rpartition("_")
    if suffix not in CONVERSIONS:
        return file
    return made_once(file, partial(CONVERSIONS[suffix], file.with_stem(original)))


def onnx_file(model: str, form: str = "default") -> Path:
    """Downloads the model, or exports it with a tool or in one of export.py's forms, unless that has been done.

    A name such as "resnet+qdq" is that model after one of the conversions.
    """
    original, _, conversion = model.rpartition("+")
    if original:
        convert = partial(CONVERSIONS[conversion], onnx_file(original, form))
        return made_once(exports() / f"{model}.{form}.onnx", convert)
    if model in PUBLISHED:
        return hub_file(*PUBLISHED[model])
    if "/" in model:
        return _file_in_folder(model)
    return made_once(exports() / f"{model}.{form}.onnx", partial(_python, "bench.models.export", model, form))
