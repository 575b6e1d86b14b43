"""The types and dtypes that the C extension takes without coming back to Python."""

import functools
import sysconfig
from typing import Any

import numpy as np

from . import _pytorch, _values
from ._constants import Constant
from ._library import library
from ._tensors import dtype_code, numpy_dtypes

if sysconfig.get_config_var("Py_GIL_DISABLED"):
    raise ImportError(
        "Tenon does not run on a free-threaded Python; use an ordinary build of Python 3.10 or later"
    )

try:
    from . import _native as native
except ImportError as error:
    raise ImportError(
        f"Tenon's C extension is not built ({error}). Run `make setup all`, or install with pip."
    ) from None

__all__ = ["learn_torch", "native"]

ARRAY, CONSTANT, TORCH_TENSOR, INTEGER, REAL, NUMPY_INTEGER, NUMPY_REAL, TRUTH, TEXT, SEQUENCE = range(1, 11)
NUMPY_OTHER = 11

_kinds: dict[type, int] = {
    **dict.fromkeys(np.sctypeDict.values(), NUMPY_OTHER),
    **{dtype.type: NUMPY_OTHER for dtype in numpy_dtypes().values()},
    np.ndarray: ARRAY,
    Constant: CONSTANT,
    int: INTEGER,
    float: REAL,
    bool: TRUTH,
    str: TEXT,
    list: SEQUENCE,
    tuple: SEQUENCE,
    **dict.fromkeys((np.int8, np.uint8, np.int16, np.uint16, np.int32, np.int64), NUMPY_INTEGER),
    **dict.fromkeys((np.float16, np.float32, np.float64), NUMPY_REAL),
}
_dtype_codes: dict[Any, int] = {np.dtype("V2"): dtype_code("bf16")}
_dtype_codes |= {dtype: code for code, dtype in numpy_dtypes().items()}
_dtype_codes |= {dtype.type: code for code, dtype in numpy_dtypes().items() if dtype.type is not np.void}

native.configure(library()._handle, _kinds, _dtype_codes, _values, np.asarray, None)


@functools.cache
def learn_torch() -> None:
    """Once the application has imported PyTorch. Any other subclass of its tensor may mean anything, so it needs a site."""
    _dtype_codes.update({dtype: code for code, dtype in _pytorch.dtypes().items()})
    note_write = _pytorch.module().autograd.graph.increment_version
    native.configure(library()._handle, _kinds, _dtype_codes, _values, np.asarray, note_write)
    _kinds[_pytorch.module().Tensor] = _kinds[_pytorch.module().nn.Parameter] = TORCH_TENSOR
