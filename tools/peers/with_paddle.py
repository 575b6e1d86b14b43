"""PaddlePaddle. It has no `out=`, and reuses memory through its own allocator."""

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

from .rows import DTYPES, Array, Row

VERSION = paddle.__version__

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "gaussian": lambda shape, dtype: paddle.randn([shape], np.dtype(DTYPES[dtype]).name),
    "eigvals": paddle.linalg.eigvals,
    "frame": paddle.signal.frame,
    "frame_grad": paddle.signal.overlap_add,
    "clip": paddle.clip,
}


def build(row: Row, inputs: list[Array], threads: int) -> Callable[[], Any] | None:
    if row.op not in FUNCTIONS or row.dtype == "bf16" or row.has_views:
        return None
    paddle.base.core.set_num_threads(threads)
    tensors = [paddle.to_tensor(x) for x in inputs]
    return lambda: FUNCTIONS[row.op](*tensors, **row.attrs)
