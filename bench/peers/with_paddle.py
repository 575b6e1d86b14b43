"""PaddlePaddle. It has no `out=`, and reuses memory through its own allocator."""

from collections.abc import Callable
from typing import Any

import paddle

from ..calls import DTYPE_NAMES, Array, Call
from ..timing import Run

VERSION = paddle.__version__

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "gaussian": lambda shape, dtype, seed: paddle.randn(shape, DTYPE_NAMES[dtype]),
    "eigvals": paddle.linalg.eigvals,
    "frame": paddle.signal.frame,
    "frame_grad": paddle.signal.overlap_add,
    "clip": paddle.clip,
}


def build(call: Call, inputs: list[Array], threads: int) -> Run | None:
    if call.op not in FUNCTIONS or "bf16" in call.dtypes or call.has_views:
        return None
    paddle.base.core.set_num_threads(threads)
    tensors = [paddle.to_tensor(x) for x in inputs]
    return lambda: FUNCTIONS[call.op](*tensors, **call.attrs)
