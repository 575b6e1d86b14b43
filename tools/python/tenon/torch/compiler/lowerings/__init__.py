"""From ATen's operators to Tenon's. A lowering gets a Context, and then the operator's arguments, in which each
tensor is a Value and each SymInt a size. It returns the result, or a list with None for a result that it lacks.

A lowering need not check dtypes or limits: claims.py traces it, and so finds what the core or the backends refuse.
"""

from . import elementwise, factories, indexing, layers, own, reductions, transformer, views
from .context import LOWERINGS, Context, lowering_for

__all__ = [
    "LOWERINGS", "Context", "elementwise", "factories", "indexing", "layers", "lowering_for", "own", "reductions",
    "transformer", "views",
]  # fmt: skip
