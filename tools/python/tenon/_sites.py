"""Sites: where the operands of a call are, if the C extension cannot describe them alone.

The extension sorts the arguments, and asks a site for the address of each operand's descriptor. It then gives the
request to `finish`, which runs it, prepares it or explains it.
"""

import ctypes
from ctypes import POINTER, byref, c_void_p
from typing import Any

from numpy.typing import NDArray

from . import _library as c
from . import _pytorch
from ._kinds import learn_torch
from ._library import Error, check, library
from ._memory import memory_beside
from ._prepared import Plan, Prepared, stream_for
from ._schema import Schema
from ._tensors import View, dtype_code

_VERDICTS = ("", "chosen", "outranked", "refused", "other device", "unavailable", "not listed")
_VISITOR = ctypes.CFUNCTYPE(None, c_void_p, POINTER(c.Candidate))


def _address(view: View | None) -> int:
    assert view
    return ctypes.addressof(view.tensor)


def _options(backends: bytes | None) -> c.Options:
    return c.Options(ctypes.sizeof(c.Options), backends=backends)


class Site:
    """It runs the call. Among the operands, None stands for all that is not given as a tensor."""

    def __init__(
        self,
        context: c_void_p,
        schema: Schema,
        gives_torch: bool,
        inputs: tuple[Any, ...],
        outputs: tuple[Any, ...],
        stream: int | None,
    ) -> None:
        self.context, self.schema, self.given_stream = context, schema, stream
        self.stream = stream_for([*inputs, *outputs], stream)
        self.inputs = [None if each is None else View(each, self.stream) for each in inputs]
        self.outputs = [None if each is None else View.of_output(each, self.stream) for each in outputs]
        views = [view for view in (*self.outputs, *self.inputs) if view]
        self._memory = memory_beside(context, views, self.stream, gives_torch)
        if any(map(_pytorch.is_tensor, [*inputs, *outputs])):
            learn_torch()

    def input(self, index: int) -> int:
        return _address(self.inputs[index])

    def output(self, index: int) -> int:
        return _address(self.outputs[index])

    def put(self, index: int, array: NDArray[Any]) -> int:
        """For an input that was a number or a list."""
        stays_on_host = self.schema.input_at(index).flags & c.HOST
        self.inputs[index] = View(array if stays_on_host else self._memory.put(array), self.stream)
        return self.input(index)

    def make(self, index: int, outline: tuple[tuple[int, ...], Any]) -> int:
        """For an output of this shape and dtype."""
        try:
            self.outputs[index] = View(self._memory.empty(outline[0], dtype_code(outline[1])), self.stream)
        except MemoryError as error:
            raise Error(f"{self.schema.name}: out of memory: {error}", c.OUT_OF_MEMORY) from None
        return self.output(index)

    @property
    def result(self) -> Any:
        results = tuple(view.source for view in self.outputs if view)
        return results[0] if len(results) == 1 else results

    def finish(self, request: int, backends: bytes | None) -> Any:
        Plan(self.context, request, _options(backends)).run(self.inputs, self.outputs, self.stream)
        return self.result


class PreparingSite(Site):
    def finish(self, request: int, backends: bytes | None) -> Prepared:
        plan = Plan(self.context, request, _options(backends))
        return Prepared(self.schema.name, plan, self.inputs, self.outputs, self.result, self.given_stream)


class ExplainingSite(Site):
    def finish(self, request: int, backends: bytes | None) -> str:
        lines: list[str] = []

        def visit(_: int, pointer: Any) -> None:
            found = pointer.contents
            name, reason, rule, origin = (
                text.decode(errors="replace")
                for text in (found.backend, found.reason, found.rule, found.origin)
            )
            lines.append(
                f"{len(lines) + 1:2}. {name:12} {_VERDICTS[found.verdict]}: {reason}\n{'':17}{rule}  ({origin})"
            )

        status = library().tn_explain(
            self.context, c_void_p(request), byref(_options(backends)), _VISITOR(visit), None
        )
        check(0 if lines else status)
        return "\n".join(lines)
