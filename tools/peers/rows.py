"""What is timed. Each library's module has a function for each operator that it can do."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
M = 1 << 20
DTYPES: dict[str, Any] = {
    "i8": np.int8, "u8": np.uint8, "i32": np.int32, "f16": np.float16, "bf16": "bfloat16",
    "f32": np.float32, "f64": np.float64, "c64": np.complex64, "c128": np.complex128,
}  # fmt: skip


@dataclass(frozen=True)
class Row:
    op: str
    dtype: str
    label: str
    shapes: tuple[tuple[int, ...], ...]
    target: float
    """The speed that Tenon should reach, relative to the fastest of `rivals`."""
    attrs: dict[str, Any] = field(default_factory=dict)
    backend: str = "cpu_simd"
    rivals: tuple[str, ...] = ("numpy", "torch", "paddle", "onednn")
    beside_copy: bool = False
    prepared: bool = True
    """False times the whole Python call, with its argument handling."""
    view: str = ""
    is_job: bool = False

    @property
    def name(self) -> str:
        return f"{self.op} {self.dtype}, {self.label}"

    def inputs(self) -> list[Array]:
        """The same in every process."""
        made = [self._random(np.random.default_rng(index), shape) for index, shape in enumerate(self.shapes)]
        return [{"": x, "transposed": x.T, "sliced": x[..., 5:-5]}[self.view] for x in made]

    def _random(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        if self.dtype == "bf16":
            import ml_dtypes  # noqa: F401 (it gives NumPy the dtype's name)
        dtype = np.dtype(DTYPES[self.dtype])
        if dtype.kind in "iu":
            return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        values = rng.random(shape, np.float32) + np.float32(0.0625)
        return (values + 1j * rng.random(shape) if dtype.kind == "c" else values).astype(dtype, copy=False)


def _eigvals() -> list[Row]:
    batches = {3: 20000, 4: 20000, 8: 8000, 16: 2000, 32: 1000}
    targets = {"f32": (25, 12), "f64": (15, 8), "c64": (10, 0), "c128": (10, 0)}
    rows = [
        Row("eigvals", dtype, f"{count:,} of {n}x{n}", ((count, n, n),), target[n == 32])
        for dtype, target in targets.items()
        for n, count in batches.items()
        if target[n == 32]
    ]
    rows += [
        Row("eigvals", dtype, "one 128x128", ((128, 128),), 1.5 if dtype in ("f64", "c128") else 1)
        for dtype in targets
    ]
    rows += [
        Row("eigvals", dtype, "one 512x512", ((512, 512),), 1, rivals=("numpy",)) for dtype in ("f64", "c128")
    ]
    return rows + [Row("eigvals", "f64", f"one {n}x{n}", ((n, n),), 1) for n in (3, 8, 32)]


BOUNDS = {"min": 0.25, "max": 0.75}
BARE: dict[str, Any] = {"backend": "cpu_onednn", "rivals": ("onednn",)}
TORCH: dict[str, Any] = {"rivals": ("torch",)}
JOB: dict[str, Any] = {"rivals": ("numpy", "torch"), "is_job": True}
SQUARE = (4096, 4096)
SCALES = {"scale_in": 127, "scale_out": 100}

ROWS = [
    Row("gaussian", "f32", "16M", (), 10, {"shape": 16 * M, "dtype": "f32"}),
    Row("gaussian", "f64", "16M", (), 8, {"shape": 16 * M, "dtype": "f64"}),
    *_eigvals(),
    Row("frame", "f32", "16x480,000", ((16, 480000),), 2, {"frame_length": 400, "hop_length": 160}),
    Row("frame_grad", "f32", "16x480,000", ((16, 400, 2998),), 4, {"hop_length": 160}),
    Row("requantize", "u8", "16M", ((16 * M,),), 3, SCALES, beside_copy=True),
    Row("clip", "f32", "64M", ((64 * M,),), 1, BOUNDS, beside_copy=True),
    Row("clip", "bf16", "64M", ((64 * M,),), 1, BOUNDS, beside_copy=True),
    Row("clip_grad", "f32", "64M", ((64 * M,), (64 * M,)), 1, BOUNDS, beside_copy=True),
    Row("clip", "f32", "65,536", ((65536,),), 1.5, BOUNDS),
    Row("clip", "f32", "65,536, not prepared", ((65536,),), 1.5, BOUNDS, prepared=False),
    Row("clip", "f32", "16M transposed", ((4096, 4096),), 1, BOUNDS, view="transposed"),
    Row("clip", "f32", "16M sliced", ((65536, 266),), 1, BOUNDS, view="sliced"),
    Row("clip", "f32", "16M, cpu_onednn", ((16 * M,),), 1 / 1.3, BOUNDS, **BARE),
    Row("clip", "bf16", "16M, cpu_onednn", ((16 * M,),), 1 / 1.3, BOUNDS, **BARE),
    Row("clip_grad", "f32", "16M, cpu_onednn", ((16 * M,), (16 * M,)), 1 / 1.3, BOUNDS, **BARE),
    Row("clip_grad", "bf16", "16M, cpu_onednn", ((16 * M,), (16 * M,)), 1 / 1.3, BOUNDS, **BARE),
    Row("requantize", "u8", "16M, cpu_onednn", ((16 * M,),), 1 / 1.3, SCALES, **BARE),
    *(Row(op, "f32", "16M", ((16 * M,), (16 * M,)), 1, **TORCH) for op in ("add", "sub", "mul", "div")),
    Row("add", "f32", "16M and a row", (SQUARE, (4096,)), 1, **TORCH),
    *(Row(op, "f32", "16M", ((16 * M,),), 1, **TORCH) for op in ("abs", "sqrt", "exp", "log")),
    *(
        Row("cast", "f32", f"16M to {to}", ((16 * M,),), 1, {"to": to}, **TORCH)
        for to in ("bf16", "i32", "f64")
    ),
    *(
        Row("pad", "f32", f"16M, {mode}", (SQUARE,), 1, {"pads": [3] * 4, "mode": mode}, **TORCH)
        for mode in ("constant", "reflect")
    ),
    *(
        Row(op, "f32", f"16M, axes {axes}", (SQUARE,), 1, {"axes": axes}, **TORCH)
        for op in ("reduce_sum", "reduce_max")
        for axes in ([0], [1], [0, 1])
    ),
    *(Row("cumsum", "f32", f"16M, axis {axis}", (SQUARE,), 1, {"axis": axis}, **TORCH) for axis in (0, 1)),
    Row("cumsum", "f32", "16M in one line", ((16 * M,),), 1, {"axis": 0}, **TORCH),
    Row("quantize_linear", "f32", "16M", ((16 * M,),), 2, {"y_scale": 1 / 128}, **TORCH),
    Row("dequantize_linear", "u8", "16M", ((16 * M,),), 2, {"x_scale": 1 / 128}, **TORCH),
    *(
        Row("matmul", dtype, "1024^3, cpu_onednn", ((1024, 1024),) * 2, 1 / 1.1, **BARE)
        for dtype in ("f32", "bf16")
    ),
    Row("matmul_integer", "i8", "1024^3, cpu_onednn", ((1024, 1024),) * 2, 1 / 1.1, **BARE),
    Row("log_mel", "f32", "30 s", ((480000,),), 1, **JOB),
    Row("int8_network", "f32", "4,096 inputs", ((4096, 784),), 1, **JOB),
    Row("roots", "f64", "100,000 polynomials", ((100000, 5, 1),), 1, **JOB),
    Row("asian_option", "f64", "1M paths", (), 1, {"paths": M}, **JOB),
]
