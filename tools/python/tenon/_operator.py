"""An operator in a context."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _library as c
from . import _pytorch
from ._kinds import native
from ._prepared import Prepared
from ._schema import NumberRule, Schema
from ._sites import ExplainingSite, PreparingSite, Site
from ._tensors import dtype_code, numpy_dtypes


def _native_parameter(schema: Schema, name: str) -> tuple[Any, ...]:
    """As arguments.h of the extension has it."""
    inputs, outputs = ([field.name for field in fields] for fields in (schema.inputs, schema.outputs))
    attr = schema.attrs.get(name)
    rule = schema.inputs[inputs.index(name)].number_rule if name in inputs else NumberRule()
    return (
        sys.intern(name),
        inputs.index(name) if name in inputs else -1,
        outputs.index(name) if name in schema.named_outputs else -1,
        name if attr else None,
        attr.type if attr else c.NONE,
        sum(1 << index for index in rule.like),
        dtype_code(rule.dtype) if rule.dtype else 0,
        rule.attribute,
        rule.must_match,
    )


def _bits(flags: list[Any]) -> int:
    return sum(1 << index for index, is_set in enumerate(flags) if is_set)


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
        names = dict.fromkeys(
            [*(field.name for field in schema.inputs), *schema.attrs, *schema.named_outputs]
        )
        is_variadic = any(field.flags & c.VARIADIC for field in schema.inputs)
        # A vendor's result may depend on anything, so its shape is asked for each time.
        host_inputs = _bits([field.flags & c.HOST or schema.is_vendors for field in schema.inputs])
        allocate: Any = _empty_torch_tensor if gives_torch else np.empty
        self._set_up(
            owner.pointer.value,
            schema.name,
            tuple(_native_parameter(schema, name) for name in names),
            (len(schema.inputs), is_variadic, host_inputs),
            (len(schema.outputs), _bits([not field.flags & c.OPTIONAL for field in schema.outputs])),
            allocate,
            _pytorch.dtypes() if gives_torch else numpy_dtypes(),
            self._site(Site),
        )

    def _site(self, kind: type[Site]) -> Callable[..., Site]:
        return functools.partial(kind, self._owner.pointer, self._schema, self._gives_torch)

    def __repr__(self) -> str:
        return f"<tenon operator {self.__name__}>"

    def __reduce__(self) -> Any:
        return self._owner.operator, (self.__name__,)

    def prepare(self, *inputs: Any, **named: Any) -> Prepared:
        """Validates the call and chooses its backend, without running it."""
        prepared: Prepared = self._call_at(self._site(PreparingSite), inputs, named)
        fields = self._schema.inputs
        given = [*zip((field.name for field in fields), inputs, strict=False), *named.items()]
        read_once = {*self._schema.attrs} - {field.name for field in fields}
        read_once |= {field.name for field in fields if field.flags & c.HOST}
        prepared._watch([(name, value) for name, value in given if name in read_once])
        return prepared

    def explain(self, *inputs: Any, **named: Any) -> str:
        """Says which backend would run the call, and why each other one would not."""
        return str(self._call_at(self._site(ExplainingSite), inputs, named))
