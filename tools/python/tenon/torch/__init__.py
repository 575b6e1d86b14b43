"""Every operator for PyTorch: on torch tensors, giving torch tensors on the same device and stream.

    y = tenon.torch.clip(x, min=0, max=6)

They are registered as `torch.ops.tenon`, so `torch.compile` traces them. frame and clip have gradients.
"""

import typing

from .._schema import functions, schemas
from ._functions import function_for

if typing.TYPE_CHECKING:
    from ._operators import *  # noqa: F403
else:
    __all__ = list(functions())
    globals().update({name: function_for(name, schemas()[op]) for name, op in functions().items()})
