"""The rows of the operators of models and audio."""

from typing import Any

from .rows import Operand, Row

SIGNED = (-3, 3)
RIVALS = ("numpy", "torch", "onednn", "onnxruntime")

# The input's channels and side, the filters, their side, and the stride.
RESNET_18 = [
    (3, 224, 64, 7, 2), (64, 56, 64, 3, 1),
    *((c, side, 2 * c, k, 2) for c, side in ((64, 56), (128, 28), (256, 14)) for k in (3, 1)),
    *((c, side, c, 3, 1) for c, side in ((128, 28), (256, 14), (512, 7))),
]  # fmt: skip
MORE_OF_RESNET_50 = [
    (64, 56, 64, 1, 1),
    *((c, side, 4 * c, 1, 1) for c, side in ((64, 56), (128, 28), (256, 14), (512, 7))),
    *((4 * c, side, c, 1, 1) for c, side in ((64, 56), (128, 28), (256, 14), (512, 7))),
    *((4 * c, side, 2 * c, 1, 1) for c, side in ((64, 56), (128, 28), (256, 14))),
    *((4 * c, side, 8 * c, 1, 2) for c, side in ((64, 56), (128, 28), (256, 14))),
    *((c, side, c, 3, 2) for c, side in ((128, 56), (256, 28), (512, 14))),
]


def _row(op: str, label: str, operands: list[Operand], group: str, target: float = 1.2, **attrs: Any) -> Row:
    return Row(op, "f32", label, tuple(operands), target, attrs, rivals=RIVALS, group=group)


def weights(*shape: int) -> Operand:
    return Operand(shape, is_constant=True, bounds=(-0.05, 0.05))


def _by_rows() -> list[Row]:
    further_inputs = {
        "gelu": 0,
        "tanh": 0,
        "sigmoid": 0,
        "softmax": 0,
        "rms_normalization": 1,
        "layer_normalization": 2,
    }
    return [
        _row(
            op,
            f"{rows}x1536",
            [Operand((rows, 1536), bounds=SIGNED), *[weights(1536)] * count],
            "activations, softmax and norms",
        )
        for op, count in further_inputs.items()
        for rows in (128, 16384)
    ]


def _linear_and_attention() -> list[Row]:
    group = "linear and attention"
    operands = [Operand((128, 384), bounds=SIGNED), weights(384, 1536), weights(1536)]
    rows = [_row("linear", "128x384 by constant 384x1536, bias and gelu", operands, group, activation="gelu")]
    for heads, queries, keys, is_causal in ((6, 1500, 1500, 0), (12, 128, 128, 1), (12, 1, 512, 0)):
        operands = [Operand((1, heads, length, 64), bounds=(-1, 1)) for length in (queries, keys, keys)]
        label = f"{heads} heads, {queries}x{keys}" + (", causal" if is_causal else "")
        rows.append(_row("attention", label, operands, group, is_causal=is_causal))
    return rows


def _conv(channels: int, side: int, filters: int, kernel: int, stride: int, groups: int = 1) -> Row:
    operands = [
        Operand((1, channels, side, side), view="channels_last"),
        weights(filters, channels // groups, kernel, kernel),
        weights(filters),
    ]
    label = f"{channels}x{side}x{side} to {filters}, {kernel}x{kernel}, stride {stride}"
    label += ", depthwise" if groups > 1 else ""
    attrs = {"strides": [stride] * 2, "pads": [kernel // 2] * 4, "group": groups}
    return Row("conv", "f32", label, tuple(operands), 1, attrs, rivals=RIVALS, group="convolutions")


MODEL_ROWS = [
    *_by_rows(),
    *_linear_and_attention(),
    *(_conv(*layer) for layer in (*RESNET_18, *MORE_OF_RESNET_50)),
    _conv(144, 56, 144, 3, 1, groups=144),
    *(_row("rfft", f"3000x{n}", [Operand((3000, n))], "Fourier transforms") for n in (400, 512, 2048, 4096)),
]
