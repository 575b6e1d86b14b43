"""What ONNX Runtime's own tools make of a model before people ship it. Each takes the original and the new file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx


def _quantize_dynamically(original: Path, file: Path, weights: str = "QInt8") -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    types = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(original, file, weight_type=QuantType[weights], extra_options=types)


def _quantize_in_blocks(original: Path, file: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(str(original), block_size=32, is_symmetric=False)
    quantizer.process()
    quantizer.model.save_model_to_file(str(file))


class _RandomImages:
    def __init__(self) -> None:
        self.images = iter(np.random.default_rng(1).standard_normal((4, 1, 3, 224, 224), np.float32))

    def get_next(self) -> dict[str, Any] | None:
        images = next(self.images, None)
        return None if images is None else {"images": images}


def _quantize_statically(form: str, activations: str, original: Path, file: Path) -> None:
    """For a network on images. The weights have all 8 bits, and a scale for each filter."""
    from onnxruntime.quantization import QuantFormat, QuantType, quant_pre_process, quantize_static

    options = {"quant_format": QuantFormat[form], "activation_type": QuantType[activations]}
    quant_pre_process(original, file, skip_symbolic_shape=True)
    quantize_static(file, file, _RandomImages(), per_channel=True, **options)


def _to_f16(original: Path, file: Path) -> None:
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(onnx.load(original))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    model.save_model_to_file(str(file))


def _optimize_as_bert(original: Path, file: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    optimize_model(str(original), "bert", opt_level=0).save_model_to_file(str(file))


CONVERSIONS: dict[str, Callable[[Path, Path], None]] = {
    "int8": _quantize_dynamically,
    "uint8": partial(_quantize_dynamically, weights="QUInt8"),
    "int4": _quantize_in_blocks,
    "qdq": partial(_quantize_statically, "QDQ", "QInt8"),
    "qoperator": partial(_quantize_statically, "QOperator", "QUInt8"),
    "f16": _to_f16,
    "optimized": _optimize_as_bert,
}
