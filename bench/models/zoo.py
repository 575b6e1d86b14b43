"""Models of many families and forms, each with inputs of changing shapes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from .catalog import images, sentences, spectrograms
from .files import onnx_file
from .generation import Inputs

# The older exporter takes seconds where the default one takes minutes.
SCRIPT = "script17"

F32_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Entry:
    name: str  # As onnx_file takes it.
    title: str
    runs: Callable[[], list[Inputs]]
    form: str = SCRIPT
    tolerance: float = F32_TOLERANCE  # Of the relative error beside ONNX Runtime.

    @property
    def file(self) -> Path:
        return onnx_file(self.name, self.form)


def _sides(*sides: int) -> Callable[[], list[Inputs]]:
    return lambda: [images(1, side) for side in sides]


def _batches() -> list[Inputs]:
    return [images(batch, 224) for batch in (1, 2)]


def _sentences(*names: str) -> list[Inputs]:
    runs = [sentences(batch, length) for batch, length in ((1, 17), (4, 60), (1, 128), (2, 35))]
    return [{name: inputs[name] for name in names or inputs} for inputs in runs]


def _speech() -> list[Inputs]:
    rng = np.random.default_rng(0)
    return [{"samples": rng.standard_normal((1, length), np.float32)} for length in (16000, 27000)]


def _phonemes(length: int) -> np.ndarray:
    return np.random.default_rng(length).integers(3, 120, (1, length))


def _for_piper() -> list[Inputs]:
    without_noise = np.array([0, 1, 0], np.float32)
    return [
        {"input": _phonemes(length), "input_lengths": np.array([length]), "scales": without_noise}
        for length in (40, 9, 75)
    ]


def _for_kokoro() -> list[Inputs]:
    style = np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32)
    return [
        {"input_ids": _phonemes(length), "style": style, "speed": np.ones(1, np.float32)}
        for length in (12, 25)
    ]


_CLASSIFIED = _sides(224, 192, 256)
_LARGER = _sides(320, 256, 416)

# Rounding to 8 bits turns a small difference into a whole step, which later layers amplify.
_8_BITS = 0.3

# Kokoro takes the phase of nearly silent bins. Changing the last bit of an input changes ONNX Runtime's own
# waveform by half, so only the length is compared. A test compares the two sides of that step.
_ONLY_THE_LENGTH = math.inf

ZOO = (
    Entry("resnet", "ResNet-18", _CLASSIFIED),
    Entry("resnet50", "ResNet-50", _CLASSIFIED),
    Entry("mobilenetv2_100", "MobileNetV2", _CLASSIFIED),
    Entry("mobilenetv3_large_100", "MobileNetV3", _CLASSIFIED),
    Entry("efficientnet_b0", "EfficientNet-B0", _CLASSIFIED),
    Entry("regnety_008", "RegNetY-800MF", _CLASSIFIED),
    Entry("densenet121", "DenseNet-121", _CLASSIFIED),
    Entry("inception_v3", "Inception v3", _sides(299, 235)),
    Entry("convnext_nano", "ConvNeXt nano", _CLASSIFIED),
    Entry("shufflenet", "ShuffleNetV2", _CLASSIFIED),
    Entry("squeezenet", "SqueezeNet 1.1", _CLASSIFIED),
    Entry("unet", "U-Net", _sides(192, 128, 256)),
    Entry("lraspp", "LR-ASPP", _LARGER),
    Entry("detector", "YOLO-like", _LARGER),
    Entry("detector+f16", "YOLO-like, f16", _LARGER, tolerance=1e-2),
    Entry("resnet+qdq", "ResNet-18, QDQ", _CLASSIFIED, tolerance=_8_BITS),
    Entry("resnet+qoperator", "ResNet-18, QOperator", _CLASSIFIED, tolerance=_8_BITS),
    Entry("resnet+uint8", "ResNet-18, dynamic 8-bit", _CLASSIFIED, tolerance=_8_BITS),
    Entry("mobilenetv3_large_100+qdq", "MobileNetV3, QDQ", _CLASSIFIED, tolerance=_8_BITS),
    Entry("mobilenetv3_large_100+qoperator", "MobileNetV3, QOperator", _CLASSIFIED, tolerance=_8_BITS),
    Entry("detector+qdq", "YOLO-like, QDQ", _LARGER, tolerance=_8_BITS),
    Entry("mobilevit_xs", "MobileViT", _batches),
    Entry("swin_tiny_patch4_window7_224", "Swin tiny", _batches),
    Entry("vit", "ViT base", _batches),
    Entry("dinov2", "DINOv2 small", _sides(224, 168, 280)),
    Entry("detr", "DETR", _sides(320, 256)),
    Entry("minilm", "MiniLM", _sentences),
    Entry("minilm_int8", "MiniLM, 8-bit", _sentences, tolerance=_8_BITS),
    Entry("minilm+optimized", "MiniLM, optimised", _sentences),
    Entry("minilm+optimized+int8", "MiniLM, optimised 8-bit", _sentences, tolerance=_8_BITS),
    Entry("t5/encoder_model", "T5 small, encoder", partial(_sentences, "input_ids", "attention_mask")),
    Entry("whisper_encoder", "Whisper tiny, encoder", lambda: [spectrograms(1, 3000)], "default"),
    Entry("wav2vec2", "wav2vec2 base", _speech),
    Entry("piper", "Piper", _for_piper),
    Entry("kokoro", "Kokoro", _for_kokoro, tolerance=_ONLY_THE_LENGTH),
)
ENTRIES = {entry.name: entry for entry in ZOO}
