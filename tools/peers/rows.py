"""What is timed. Each library's module has a function for each operator that it can do."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
M = 1 << 20
DTYPES: dict[str, Any] = {
    "bool": np.bool_, "i8": np.int8, "u8": np.uint8, "i32": np.int32, "i64": np.int64, "f16": np.float16,
    "bf16": "bfloat16", "f32": np.float32, "f64": np.float64, "c64": np.complex64, "c128": np.complex128,
}  # fmt: skip
PEERS = ("numpy", "torch", "paddle", "onednn", "onnxruntime")


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bf16":
        import ml_dtypes  # noqa: F401 (it gives NumPy the dtype's name)
    dtype: np.dtype[Any] = np.dtype(DTYPES[name])
    return dtype


def aligned(x: Array) -> Array:
    """A row-major copy that starts on a cache line, as images do in a runtime's own memory."""
    memory = np.empty(x.nbytes + 64, np.uint8)
    copy = memory[-memory.ctypes.data % 64 :][: x.nbytes].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    dtype: str = ""
    """The row's, if it is empty."""
    view: str = ""
    """One of transposed, swapped (the last two axes), sliced (rows with gaps), stepped (every other element) and
    channels_last."""
    is_constant: bool = False
    bounds: tuple[float, float] | None = None

    def values(self, row_dtype: str, seed: int) -> Array:
        *outer, last = self.shape or (1,)
        stored = {
            "": self.shape,
            "transposed": self.shape[::-1],
            "swapped": (*outer[:-1], last, *outer[-1:]),
            "sliced": (*outer, last + 10),
            "stepped": (*outer, 2 * last),
            "channels_last": (*self.shape[:1], *self.shape[2:], *self.shape[1:2]),
        }[self.view]
        x = self._random(np.random.default_rng(seed), stored, numpy_dtype(self.dtype or row_dtype))
        if self.view == "transposed":
            return x.T
        if self.view == "swapped":
            return x.swapaxes(-1, -2)
        if self.view == "channels_last":
            return np.moveaxis(aligned(x), -1, 1)
        if self.view == "sliced":
            return x[..., 5:-5]
        return x[..., ::2] if self.view == "stepped" else x

    def _random(self, rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        if dtype.kind == "b":
            return np.asarray(rng.random(shape) < 0.5)
        if dtype.kind in "iu":
            low, high = self.bounds or (np.iinfo(dtype).min, np.iinfo(dtype).max)
            return np.asarray(rng.integers(int(low), int(high), shape, dtype, endpoint=True))
        low, high = self.bounds or (0.0625, 1.0625)
        values = rng.random(shape, np.float32) * np.float32(high - low) + np.float32(low)
        return np.asarray(values + 1j * rng.random(shape) if dtype.kind == "c" else values).astype(
            dtype, copy=False
        )


@dataclass(frozen=True)
class Row:
    op: str
    dtype: str
    label: str
    given: tuple[tuple[int, ...] | Operand, ...]
    """A shape stands for a row-major operand."""
    target: float
    """The speed that Tenon should reach, relative to the fastest of `rivals`."""
    attrs: dict[str, Any] = field(default_factory=dict)
    backend: str | None = "cpu_simd"
    """None leaves it to the ranking."""
    rivals: tuple[str, ...] = PEERS
    beside_copy: bool = False
    prepared: bool = True
    """False times the whole Python call, with its argument handling."""
    is_job: bool = False
    group: str = ""
    """The rows of a group are summed up together."""

    @property
    def name(self) -> str:
        return f"{self.op} {self.dtype}, {self.label}"

    @property
    def operands(self) -> list[Operand]:
        return [each if isinstance(each, Operand) else Operand(each) for each in self.given]

    @property
    def has_views(self) -> bool:
        """Channels-last does not count: it is an offer, and a peer may take its images in another layout."""
        return any(operand.view not in ("", "channels_last") for operand in self.operands)

    def inputs(self) -> list[Array]:
        """The same in every process."""
        return [operand.values(self.dtype, seed) for seed, operand in enumerate(self.operands)]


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
STEP = Operand((), "f32", bounds=(1 / 128, 1 / 128))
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
    Row("clip", "f32", "16M transposed", (Operand(SQUARE, view="transposed"),), 1, BOUNDS),
    Row("clip", "f32", "16M sliced", (Operand((65536, 256), view="sliced"),), 1, BOUNDS),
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
    Row("quantize_linear", "f32", "16M", ((16 * M,), STEP), 2, **TORCH),
    Row("dequantize_linear", "u8", "16M", ((16 * M,), STEP), 2, **TORCH),
    *(
        Row("matmul", dtype, "1024^3, cpu_onednn", ((1024, 1024),) * 2, 1 / 1.1, **BARE)
        for dtype in ("f32", "bf16")
    ),
    Row("matmul_integer", "i8", "1024^3, cpu_onednn", ((1024, 1024),) * 2, 1 / 1.1, **BARE),
    Row("log_mel", "f32", "30 s", ((480000,),), 1.5, **JOB),
    Row("int8_network", "f32", "4,096 inputs", ((4096, 784),), 1, **JOB),
    Row("roots", "f64", "100,000 polynomials", ((100000, 5, 1),), 1, **JOB),
    Row("asian_option", "f64", "1M paths", (), 1, {"paths": M}, **JOB),
]
