"""Tenon for PyTorch. A whole model runs on any backend:

    model = torch.compile(model, backend="tenon")
    model(x)
    print(tenon.torch.report())

Every operator is also a function on torch tensors, which gives torch tensors on the same device and stream:

    y = tenon.torch.clip(x, min=0, max=6)

They are registered as `torch.ops.tenon`, so `torch.compile` traces them. frame and clip have gradients.
"""

import typing

import torch._dynamo

from .. import _torch_backend
from .._report import MissingKernel, Node
from .._schema import functions
from ._functions import operator
from ._sessions import missing_kernels, nodes, report

__all__ = ["MissingKernel", "Node", "missing_kernels", "nodes", "operator", "report"]

if typing.TYPE_CHECKING:
    from ._operators import *  # noqa: F403
else:
    __all__ += list(functions())
    globals().update({name: operator(op) for name, op in functions().items()})

# An installed package has registered its entry point already.
if "tenon" not in torch._dynamo.list_backends():
    torch._dynamo.register_backend(_torch_backend.tenon)
