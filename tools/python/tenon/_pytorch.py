"""What PyTorch's tensors need beyond DLPack. Nothing here imports it."""

import functools
import sys
from typing import Any

from ._tensors import DTYPE_NAMES, dtype_code


def module() -> Any:
    return sys.modules.get("torch")


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(module(), "Tensor", ()))


@functools.cache
def dtypes() -> dict[int, Any]:
    return {dtype_code(name): getattr(module(), name) for name in (*DTYPE_NAMES, "bfloat16")}


def note_write(tensor: Any) -> None:
    """Autograd then refuses a gradient that needs the old values."""
    module().autograd.graph.increment_version(tensor)


def current_stream(value: object) -> int | None:
    """None unless it is a torch tensor on a GPU."""
    if not is_tensor(value) or not getattr(value, "is_cuda", False):
        return None
    return int(module().cuda.current_stream(getattr(value, "device", None)).cuda_stream)
