"""Python's and NumPy's values as PyTorch's dispatcher takes them. torch.compile reads this code."""

from typing import Any

import numpy as np
import torch

from .. import _library as c
from .. import _pytorch
from .._library import Error, library
from .._tensors import Described, numpy_dtypes, refuse_masks
from ._gradients import no_gradient, refuse_tangent

NUMPY_TYPES = (np.ndarray, np.generic)  # a tuple, since torch.compile cannot follow their union
DTYPES: dict[Any, Any] = {
    name: dtype
    for code, dtype in _pytorch.dtypes().items()
    for name in (
        dtype,
        str(dtype).removeprefix("torch."),
        library().tn_dtype_name(code).decode(),
        numpy_dtypes()[code].type,
    )
}


def _as_dtype(name: str, value: Any) -> Any:
    key = value.type if isinstance(value, np.dtype) else value
    if key not in DTYPES:
        raise Error(f"{name} is {value}, which is none of Tenon's dtypes")
    return DTYPES[key]


def as_attribute(name: str, kind: int, value: Any) -> Any:
    if kind == c.DTYPE:
        return _as_dtype(name, value)
    if isinstance(value, list | tuple) and len(value) == 1 and isinstance(value[0], torch.Tensor):
        value = value[0]
    if isinstance(value, torch.Tensor) and value.requires_grad and torch.is_grad_enabled():
        raise no_gradient(f"the attribute {name}")
    if isinstance(value, torch.Tensor):
        refuse_tangent(f"the attribute {name}", value)
    if isinstance(value, (torch.Tensor, *NUMPY_TYPES)):
        refuse_masks(value)
        value = value.tolist()
    if kind == c.LIST:
        return list(value) if isinstance(value, list | tuple) else [value]
    if isinstance(value, list | tuple) and (name == "backend" or len(value) == 1):
        value = ",".join(value) if name == "backend" else value[0]
    if kind == c.BOOL:
        if value not in (0, 1):
            raise Error(f"{name} is {value}; it must be true or false")
        return bool(value)
    if kind != c.U64:
        return value
    if not 0 <= value < 2**64:
        raise Error(f"{name} is {value}; it must be a whole number from 0 to 2^64 - 1")
    return value - 2**64 if value >= 2**63 else value


def _is_inexact(dtype: Any) -> bool:
    return bool(dtype.is_floating_point or dtype.is_complex)


def number_as_tensor(number: Any, dtype: Any, device: Any) -> Any:
    """With the dtype, if that can hold the number's kind."""
    if dtype is not None and not isinstance(number, int) and not _is_inexact(dtype):
        dtype = None
    if dtype is None and isinstance(number, float):
        dtype = torch.float64
    is_bounded = dtype is not None and dtype != torch.bool and not _is_inexact(dtype)
    if is_bounded and not torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max:
        raise Error(f"{number} cannot be an input: it is out of bounds for {dtype}")
    return torch.full((), number, dtype=dtype, device=device)


def as_tensor(value: Any, model: Any, usual: Any, device: Any) -> Any:
    """`model` is the dtype of a tensor that a number must be like, and `usual` the one that it takes otherwise."""
    if isinstance(value, Described):
        raise Error("tenon.torch takes no constant or tensor of Tenon's own; pass the torch tensor")
    if isinstance(value, int | float | complex) and not isinstance(value, np.generic):
        return number_as_tensor(value, model or usual, device)
    refuse_masks(value)
    tensor = torch.as_tensor(value, device=device)
    if tensor.dim() > 0 or not isinstance(value, NUMPY_TYPES):
        return tensor
    # A NumPy scalar, which torch.compile shows as an array.
    wanted = model or (None if tensor.dtype == torch.float16 else usual)
    if wanted is None:
        return tensor
    return (
        tensor.to(wanted)
        if _is_inexact(wanted) and not tensor.is_complex()
        else number_as_tensor(value.item(), wanted, device)
    )
