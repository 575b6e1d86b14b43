"""The general path from Python's arguments to a request. It takes every call, and words every error."""

import ctypes
import itertools
from collections.abc import Iterator, Mapping, Sequence
from ctypes import POINTER, byref, c_void_p
from typing import Any

import numpy as np

from . import _library as c
from . import _pytorch
from ._kinds import learn_torch
from ._library import Error, check, library
from ._memory import memory_beside
from ._numbers import dtype_for_number
from ._prepared import Views, stream_for
from ._schema import Schema, encode_attrs, is_tensor, sort_arguments
from ._tensors import View, from_python

_LEFT_OUT: Any = object()


def _pointers(views: Views) -> Any:
    return (POINTER(c.Tensor) * len(views))(
        *(ctypes.pointer(view.tensor) if view else POINTER(c.Tensor)() for view in views)
    )


def make_request(schema: Schema, inputs: Views, attrs: Mapping[str, Any]) -> c.Request:
    """Without outputs yet."""
    encoded = encode_attrs(schema, attrs)
    return c.Request(
        ctypes.sizeof(c.Request),
        len(inputs),
        0,
        len(encoded),
        schema.name.encode(),
        _pointers(inputs),
        None,
        encoded,
    )


def describe_output(context: c_void_p, request: c.Request, index: int) -> tuple[tuple[int, ...], int]:
    """Its shape and dtype."""
    described = POINTER(c.Tensor)()
    check(library().tn_output_describe(context, byref(request), index, byref(described)))
    tensor = described.contents
    found = tuple(tensor.shape[: tensor.rank]), tensor.dtype
    library().tn_tensor_destroy(described)
    return found


def _wanted_outputs(schema: Schema, out: Any, named: dict[str, Any]) -> list[Any]:
    """None stands for an output that is to be allocated, and _LEFT_OUT for an optional one that is not."""
    outputs = list(out) if isinstance(out, tuple) else [out]
    for index, field in enumerate(schema.outputs):
        asked = named.pop(field.name, False) if field.name in schema.named_outputs else False
        is_asked = asked is not False and asked is not None
        if is_asked or not field.flags & c.OPTIONAL:
            outputs += [_LEFT_OUT] * (index - len(outputs))
            outputs += [None] * (index + 1 - len(outputs))
        if is_asked:
            outputs[index] = None if asked is True else asked
    return outputs


class Call:
    """The arguments of one call, sorted. `describe` gives them their descriptors."""

    def __init__(
        self, schema: Schema, inputs: Sequence[Any], out: Any, stream: int | None, named: dict[str, Any]
    ) -> None:
        self._schema = schema
        self._wanted = _wanted_outputs(schema, out, named)
        self._values, self._attrs = sort_arguments(schema, inputs, named)
        self.stream = stream_for([*self._values, *self._wanted], stream)
        self._tensors = {
            index: View(value, self.stream) for index, value in enumerate(self._values) if is_tensor(value)
        }
        self._given_outputs = {
            index: View.of_output(value, self.stream)
            for index, value in enumerate(self._wanted)
            if value is not None and value is not _LEFT_OUT
        }
        if any(map(_pytorch.is_tensor, [*self._values, *self._wanted])):
            learn_torch()

    def loosened_scalars(self) -> Iterator[None]:
        """In each step some NumPy scalars or bools are plain numbers, which take the dtype that they need.

        The fewest come first, so that the others keep their dtypes.
        """
        given = self._values
        scalars = [index for index, value in enumerate(given) if isinstance(value, np.generic | bool)]
        for count in range(1, len(scalars) + 1):
            for chosen in itertools.combinations(scalars, count):
                self._values = [
                    self._as_number(index, value) if index in chosen else value
                    for index, value in enumerate(given)
                ]
                yield

    def _as_number(self, index: int, scalar: Any) -> Any:
        number = np.asarray(scalar).item()
        is_condition = self._schema.input_at(index).name == "condition"
        return int(number) if isinstance(number, bool) and not is_condition else number

    def _view_input(self, index: int, memory: Any) -> View | None:
        if index in self._tensors or self._values[index] is None:
            return self._tensors.get(index)
        dtypes = {position: view.tensor.dtype for position, view in self._tensors.items()}
        array = from_python(self._values[index], dtype_for_number(self._schema, index, dtypes, self._attrs))
        stays_on_host = self._schema.input_at(index).flags & c.HOST
        return View(array if stays_on_host else memory.put(array), self.stream)

    def _view_output(self, context: c_void_p, index: int, memory: Any) -> View | None:
        if self._wanted[index] is not None:
            return self._given_outputs.get(index)
        try:
            return View(memory.empty(*describe_output(context, self.request, index)), self.stream)
        except MemoryError as error:
            raise Error(f"{self._schema.name}: out of memory: {error}", c.OUT_OF_MEMORY) from None

    def describe(self, context: c_void_p, gives_torch: bool) -> None:
        operands = [*self._given_outputs.values(), *self._tensors.values()]
        memory = memory_beside(context, operands, self.stream, gives_torch)
        self.inputs = [self._view_input(index, memory) for index in range(len(self._values))]
        self.request = make_request(self._schema, self.inputs, self._attrs)
        self.outputs = [self._view_output(context, index, memory) for index in range(len(self._wanted))]
        self.request.output_count, self.request.outputs = len(self.outputs), _pointers(self.outputs)

    @property
    def result(self) -> Any:
        results = tuple(view.source for view in self.outputs if view)
        return results[0] if len(results) == 1 else results
