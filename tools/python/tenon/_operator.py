"""An operator in a context."""

import ctypes
import itertools
import sys
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_void_p
from typing import Any, TypeVar

import numpy as np

from . import _library as c
from . import _pytorch
from ._call import Call
from ._kinds import native
from ._library import Error, check, library
from ._numbers import NumberRule, number_rule
from ._prepared import Plan, Prepared
from ._schema import Schema
from ._tensors import dtype_code, numpy_dtypes

Answer = TypeVar("Answer")
Backends = str | Sequence[str] | None

_VERDICTS = ("", "chosen", "outranked", "refused", "other device", "unavailable", "not listed")
_VISITOR = ctypes.CFUNCTYPE(None, c_void_p, POINTER(c.Candidate))


def _options_for(backend: Backends) -> c.Options:
    names = backend if backend is None or isinstance(backend, str) else ",".join(backend)
    return c.Options(ctypes.sizeof(c.Options), backends=c.encoded(names))


def _native_parameter(
    schema: Schema, name: str, position: int
) -> tuple[str, int, str | None, int, int, int, bool]:
    """As arguments.h of the extension has it."""
    attr = schema.attrs.get(name)
    rule = number_rule(schema, position) if position >= 0 else NumberRule()
    return (
        sys.intern(name),
        position,
        name if attr else None,
        attr.type if attr else c.NONE,
        sum(1 << index for index in rule.like),
        dtype_code(rule.dtype) if rule.dtype else 0,
        rule.must_match,
    )


def _empty_torch_tensor(shape: tuple[int, ...], dtype: Any) -> Any:
    return _pytorch.module().empty(shape, dtype=dtype, device="cpu")


class Operator(native.Operator):
    """An operator in a context.

    Inputs go by position (None skips an optional one) or by name, and attributes by name. `out` is the first output,
    or a tuple of them. An optional output is also asked for by name, as in `info=True`. `backend` is a list such as
    "a,b". Work on a device is enqueued on `stream`, a native handle.
    """

    def __init__(self, owner: Any, schema: Schema, gives_torch: bool = False) -> None:
        self._owner, self._schema, self._gives_torch = owner, schema, gives_torch
        self.__name__, self.__doc__ = schema.name, f"{schema.describe()}\n\n{Operator.__doc__}"
        if all(field.flags & c.OPTIONAL for field in schema.outputs[1:]):
            self._set_up_native_calls()

    def _set_up_native_calls(self) -> None:
        schema = self._schema
        positions = {field.name: index for index, field in enumerate(schema.inputs)}
        parameters = tuple(
            _native_parameter(schema, name, positions.get(name, -1)) for name in {**positions, **schema.attrs}
        )
        # A vendor's result may depend on anything, so its shape is asked for each time.
        host_inputs = sum(
            1 << index
            for index, field in enumerate(schema.inputs)
            if field.flags & c.HOST or schema.is_vendors
        )
        allocate: Any = _empty_torch_tensor if self._gives_torch else np.empty
        dtypes = _pytorch.dtypes() if self._gives_torch else numpy_dtypes()
        self._speed_up(
            self._owner.pointer.value, schema.name, parameters, len(positions), host_inputs, allocate, dtypes
        )

    def __repr__(self) -> str:
        return f"<tenon operator {self.__name__}>"

    def __reduce__(self) -> Any:
        return self._owner.operator, (self.__name__,)

    def _ask(self, call: Call, question: Callable[[], Answer]) -> Answer:
        """A NumPy scalar keeps its own dtype if the operator takes that, and otherwise is like a Python number."""
        for _ in itertools.chain([None], call.loosened_scalars()):
            try:
                call.describe(self._owner.pointer, self._gives_torch)
                return question()
            except Error as error:
                if error.status != c.INVALID_ARGUMENT:
                    raise
                refusal = error
        try:
            raise refusal
        finally:
            del refusal  # Its traceback has this frame, and that cycle would keep the tensors alive.

    def _plan(self, call: Call, backend: Backends) -> Plan:
        return self._ask(call, lambda: Plan(self._owner.pointer, call.request, _options_for(backend)))

    def _call_generally(
        self, *inputs: Any, out: Any = None, backend: Backends = None, stream: int | None = None, **named: Any
    ) -> Any:
        call = Call(self._schema, inputs, out, stream, named)
        self._plan(call, backend).run(call.inputs, call.outputs, call.stream)
        return call.result

    def prepare(
        self, *inputs: Any, out: Any = None, backend: Backends = None, stream: int | None = None, **named: Any
    ) -> Prepared:
        """Validates the call and chooses its backend, without running it."""
        call = Call(self._schema, inputs, out, stream, named)
        plan = self._plan(call, backend)
        return Prepared(self.__name__, plan, call.inputs, call.outputs, call.result, stream)

    def explain(
        self, *inputs: Any, out: Any = None, backend: Backends = None, stream: int | None = None, **named: Any
    ) -> str:
        """Says which backend would run the call, and why each other one would not."""
        call = Call(self._schema, inputs, out, stream, named)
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

        def ask() -> None:
            options = _options_for(backend)
            status = library().tn_explain(
                self._owner.pointer, byref(call.request), byref(options), _VISITOR(visit), None
            )
            check(0 if lines else status)

        self._ask(call, ask)
        return "\n".join(lines)
