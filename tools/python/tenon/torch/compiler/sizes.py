"""Sizes, as PyTorch has traced them: each is a number, or an expression of the graph's inputs.

Asking anything of a torch.SymInt would add a guard, too late for PyTorch to check it. So only expressions are used.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import sympy
import torch
from torch.fx import Node
from torch.utils._sympy.printers import PythonPrinter

from .fx import placeholders, value_of

Size = Any  # An int, or an expression of sympy's.
Shape = tuple[Size, ...]


def size_of(value: Any) -> Size:
    expression = value.node.expr if isinstance(value, torch.SymInt) else value
    return int(expression) if isinstance(expression, sympy.Integer) else expression


def shape_of(values: Iterable[Any]) -> Shape:
    return tuple(map(size_of, values))


def evaluator(size: Size, symbols: Sequence[Size]) -> Callable[..., int]:
    """A function from the symbols' values to the size, which computes as the model's own Python did."""
    source = f"lambda {', '.join(map(str, symbols))}: {PythonPrinter().doprint(size)}"
    function: Callable[..., int] = eval(source, {"math": math, "torch": torch, "__name__": __name__})
    function.__name__ = function.__qualname__ = "size"
    return function


class Sizes:
    """Where a run finds each symbol: in an integer input, or among the lengths or the strides of a tensor."""

    def __init__(self, graph: torch.fx.Graph) -> None:
        self.sources: dict[Size, tuple[Node, str, int]] = {}
        self._traced: dict[Size, Any] = {}
        inputs = [(node, value_of(node)) for node in placeholders(graph)]
        for node, value in inputs:
            self._note(value, (node, "", 0))
        for node, value in inputs:
            if isinstance(value, torch.Tensor) and value.layout == torch.strided:
                for method in "size", "stride":
                    for axis, size in enumerate(getattr(value, method)()):
                        self._note(size, (node, method, axis))

    def _note(self, size: Any, source: tuple[Node, str, int]) -> None:
        """A size that depends on data has no traced value."""
        if (
            isinstance(size, torch.SymInt)
            and size.node.hint is not None
            and not isinstance(size_of(size), int)
        ):
            self.sources.setdefault(size_of(size), source)
            self._traced[size_of(size)] = sympy.Integer(size.node.hint)

    def is_known(self, size: Size) -> bool:
        return isinstance(size, int) or size in self.sources or size.free_symbols <= self.sources.keys()

    def traced(self, size: Size) -> int:
        return size if isinstance(size, int) else int(size.xreplace(self._traced))
