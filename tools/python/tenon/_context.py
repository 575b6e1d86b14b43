"""Contexts, and calls of operators in them."""

import ctypes
import itertools
import weakref
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, byref, c_uint64, c_void_p
from typing import Any

import numpy as np

from . import _library as c
from ._constants import Constant
from ._direct import DATA_OFFSET, DirectCall
from ._library import Error, check, library
from ._numbers import dtype_for_number
from ._schema import Schema, encode_attrs, functions, is_tensor, look_up, schemas, sort_arguments
from ._tensors import View, dtype_code, from_python, numpy_dtypes

_MOST_SHORTCUTS = 256
_UNSEEN: Any = object()
_LEFT_OUT: Any = object()


def _pointers(views: Sequence[View | None]) -> Any:
    return (POINTER(c.Tensor) * len(views))(
        *(ctypes.pointer(view.tensor) if view else POINTER(c.Tensor)() for view in views)
    )


def _addresses(views: Sequence[View | None]) -> Any:
    return (c_void_p * len(views))(*(view.tensor.data if view else None for view in views))


def _options_for(backend: str | Sequence[str] | None) -> c.Options:
    names = backend if backend is None or isinstance(backend, str) else ",".join(backend)
    return c.Options(ctypes.sizeof(c.Options), backends=c.encoded(names))


def _is_plain(value: Any) -> bool:
    """Whether its repr says all about it."""
    if type(value) in (list, tuple):
        return all(type(item) is int for item in value)
    return type(value) in (int, float, bool, str)


def _remember(table: dict[Any, Any], key: Any, value: Any) -> None:
    if len(table) >= _MOST_SHORTCUTS:
        table.clear()
    table[key] = value


class _Plan:
    def __init__(self, context: c_void_p, request: c.Request, options: c.Options) -> None:
        self.handle = c_void_p()
        check(library().tn_prepare(context, byref(request), byref(options), byref(self.handle)))
        weakref.finalize(self, library().tn_plan_destroy, self.handle).atexit = False


class Prepared:
    """A call bound to its tensors. Calling it runs the operator again on their current values."""

    def __init__(
        self,
        plan: _Plan,
        inputs: list[View | None],
        outputs: list[View | None],
        result: Any,
        stream: int | None,
    ) -> None:
        self._plan, self._views, self.result = plan, (inputs, outputs), result
        self.backend: str = library().tn_plan_backend(plan.handle).decode()
        options = byref(c.Options(ctypes.sizeof(c.Options), stream=stream)) if stream else None
        self._run, self._arguments = (
            library().tn_plan_run,
            (plan.handle, _addresses(inputs), _addresses(outputs), options),
        )

    def __call__(self) -> Any:
        check(self._run(*self._arguments))
        return self.result


class Operator:
    """An operator in a context.

    Inputs go by position (None skips an optional one) or by name, and attributes by name. `out` is the first output,
    or a tuple of them. An optional output is also asked for by name, as in `info=True`. `backend` is a list such as
    "a,b". Tensors on a device need `out`, and the work is enqueued on `stream`, a native handle.
    """

    def __init__(self, handle: c_void_p, schema: Schema, owner: object) -> None:
        self._context, self._schema, self._owner = handle, schema, owner
        self._shortcuts: dict[Any, Callable[[Sequence[Any], Any], Any] | None] = {}  # None: seen once.
        self._direct_calls: dict[Any, DirectCall] = {}
        self.__name__, self.__doc__ = schema.name, f"{schema.describe()}\n\n{Operator.__doc__}"

    def __repr__(self) -> str:
        return f"<tenon operator {self.__name__}>"

    def _view_inputs(
        self, values: list[Any], attrs: Mapping[str, Any], stream: int | None
    ) -> list[View | None]:
        views = {index: View(value, stream) for index, value in enumerate(values) if is_tensor(value)}
        for index, value in enumerate(values):
            if value is not None and index not in views:
                dtype = dtype_for_number(self._schema, self._schema.input_at(index), views, attrs)
                views[index] = View(from_python(value, dtype), stream)
        return [views.get(index) for index in range(len(values))]

    def _allocate(self, request: c.Request, index: int) -> Any:
        described = POINTER(c.Tensor)()
        check(library().tn_output_describe(self._context, byref(request), index, byref(described)))
        try:
            tensor = described.contents
            return np.empty(tensor.shape[: tensor.rank], numpy_dtypes()[tensor.dtype])
        except MemoryError as error:
            raise Error(f"{self.__name__}: out of memory: {error}", 5) from None
        finally:
            library().tn_tensor_destroy(described)

    def _wanted_outputs(self, out: Any, named: dict[str, Any]) -> list[Any]:
        """None stands for an output that is to be allocated, and _LEFT_OUT for an optional one that is not."""
        outputs = list(out) if isinstance(out, tuple) else [out]
        for index, field in enumerate(self._schema.outputs):
            is_input = any(field.name == other.name for other in self._schema.inputs)
            asked = False
            if index > 0 and not is_input and field.name not in self._schema.attrs:
                asked = named.pop(field.name, False)
            is_asked = asked is not False and asked is not None
            if is_asked or not field.flags & c.OPTIONAL:
                outputs += [_LEFT_OUT] * (index - len(outputs))
                outputs += [None] * (index + 1 - len(outputs))
            if is_asked:
                outputs[index] = None if asked is True else asked
        return outputs

    def prepare(
        self,
        *inputs: Any,
        out: Any = None,
        backend: str | Sequence[str] | None = None,
        stream: int | None = None,
        **named: Any,
    ) -> Prepared:
        """Validates the call and chooses its backend, without running it."""
        results = self._wanted_outputs(out, named)
        values, attrs = sort_arguments(self._schema, inputs, named)
        views, encoded = self._view_inputs(values, attrs, stream), encode_attrs(self._schema, attrs)
        request = c.Request(
            ctypes.sizeof(c.Request),
            len(views),
            0,
            len(encoded),
            self.__name__.encode(),
            _pointers(views),
            None,
            encoded,
        )
        if any(result is None for result in results) and any(
            view and view.tensor.device_type != c.CPU for view in views
        ):
            raise Error(f"{self.__name__}: the inputs are on a device, so pass the output there as out=")
        results = [
            self._allocate(request, index) if result is None else result
            for index, result in enumerate(results)
        ]
        outputs = [None if result is _LEFT_OUT else View(result, stream) for result in results]
        results = [result for result in results if result is not _LEFT_OUT]
        request.output_count, request.outputs = len(outputs), _pointers(outputs)
        plan = _Plan(self._context, request, _options_for(backend))
        return Prepared(plan, views, outputs, results[0] if len(results) == 1 else tuple(results), stream)

    def __call__(self, *inputs: Any, out: Any = None, **named: Any) -> Any:
        """A call on NumPy arrays that is like an earlier one skips straight to its plan."""
        try:
            forms = [(x.dtype, x.shape, x.strides) if type(x) is np.ndarray else x._serial for x in inputs]
            target = None if out is None else (out.dtype, out.shape, out.strides, out.flags.writeable)
            key = (*forms, target, type(out), *named.items(), *map(type, named.values()))
            shortcut = self._shortcuts.get(key, _UNSEEN)
        except (TypeError, AttributeError):
            return self._call_once(inputs, out, named)
        if shortcut is _UNSEEN:
            _remember(self._shortcuts, key, None)
            return self._call_once(inputs, out, named)
        if shortcut:
            return shortcut(inputs, out)
        call = self.prepare(*inputs, out=out, **named)
        if self._can_shortcut(inputs, call.result, named):
            self._shortcuts[key] = _shortcut(call._plan, inputs, call.result.shape, call.result.dtype)
        return call()

    def _call_once(self, inputs: Sequence[Any], out: Any, named: dict[str, Any]) -> Any:
        """Makes no plan of its own, where an earlier call had the same dtypes and attributes."""
        kinds = [x.dtype if type(x) is np.ndarray else type(x).__name__ for x in (*inputs, out)]
        key = (*kinds, repr(named) if all(map(_is_plain, named.values())) else None)
        direct = self._direct_calls.get(key)
        result = direct(inputs, out) if direct else None
        if result is not None:
            return result
        call = self.prepare(*inputs, out=out, **named)
        are_arrays = all(type(x) in (np.ndarray, int, float) for x in inputs) and type(out) in (
            np.ndarray,
            type(None),
        )
        views = [view for view in call._views[0] if view]
        if (
            key[-1]
            and are_arrays
            and len(views) == len(inputs)
            and self._can_shortcut(inputs, call.result, named)
        ):
            attrs = encode_attrs(
                self._schema, {name: value for name, value in named.items() if name != "backend"}
            )
            options = _options_for(named.get("backend"))
            direct = DirectCall(self._context, self.__name__, attrs, options, views, View(call.result, None))
            _remember(self._direct_calls, key, direct)
        return call()

    def _forget_constant(self, serial: int) -> None:
        """A plan would keep its memory."""
        for key in list(self._shortcuts):
            if any(type(form) is int and form == serial for form in key):
                self._shortcuts.pop(key, None)

    def _can_shortcut(self, inputs: Sequence[Any], result: Any, named: Mapping[str, Any]) -> bool:
        """Not where a value outside the key shaped the plan, as a host input's or the default dtype does."""
        plain = all(
            name == "backend" or (name in self._schema.attrs and not is_tensor(value))
            for name, value in named.items()
        )
        shaping = any(self._schema.input_at(index).flags & c.HOST for index in range(max(len(inputs), 1)))
        return plain and not shaping and type(result) is np.ndarray


def _shortcut(
    plan: _Plan, like: Sequence[Any], shape: tuple[int, ...], dtype: Any
) -> Callable[[Sequence[Any], Any], Any]:
    run, at, addresses = library().tn_plan_run, c_void_p.from_address, c_void_p * len(like)
    is_one_array = len(like) == 1 and type(like[0]) is np.ndarray

    def call(inputs: Sequence[Any], out: Any) -> Any:
        result = np.empty(shape, dtype) if out is None else out
        data = (
            c_void_p(id(inputs[0]) + DATA_OFFSET)
            if is_one_array
            else addresses(*[at(id(x) + DATA_OFFSET) if type(x) is np.ndarray else None for x in inputs])
        )
        if status := run(plan.handle, data, c_void_p(id(result) + DATA_OFFSET), None):
            check(status)
        return result

    return call


class _Handle:
    """Owns a tn_context. Operators keep it alive, without a cycle through their Context."""

    def __init__(self, options: c.ContextOptions) -> None:
        self.pointer = c_void_p()
        self.operators: weakref.WeakSet[Operator] = weakref.WeakSet()
        check(library().tn_context_create(byref(options), byref(self.pointer)))
        weakref.finalize(self, library().tn_context_destroy, self.pointer).atexit = False

    def forget_constant(self, serial: int) -> None:
        for operator in list(self.operators):
            operator._forget_constant(serial)


class Context:
    """A configuration with its own backends, generator and default dtype. Each operator is a method.

    With `config`, that ini text is the whole configuration.
    """

    def __init__(self, *, threads: int = 0, isa: str | None = None, config: str | None = None) -> None:
        if abs(threads) >= 2**31:
            raise Error(f"threads is {threads}, which is out of range")
        options = c.ContextOptions(
            ctypes.sizeof(c.ContextOptions),
            threads,
            c.encoded(isa),
            c.encoded(config),
        )
        self._handle = _Handle(options)
        self._operators: dict[str, Operator] = {}

    def operator(self, name: str) -> Operator:
        """One of Tenon's own operators, or a vendor's such as "acme.hard_swish"."""
        if name not in self._operators:
            schema = schemas().get(name) or look_up(self._handle.pointer, name)
            self._operators[name] = Operator(self._handle.pointer, schema, self._handle)
            self._handle.operators.add(self._operators[name])
        return self._operators[name]

    def constant(self, values: Any) -> Constant:
        """Copies an array or a tensor, and declares that the copy never changes. It serves this context alone."""
        if isinstance(values, Constant):
            raise Error("the values are a constant already")
        tensor = values if is_tensor(values) else from_python(values, None)
        return Constant(self._handle.pointer, tensor, self._handle.forget_constant)

    def __getattr__(self, name: str) -> Operator:
        if name not in functions():
            raise AttributeError(f"a Context has no operator or attribute '{name}'")
        return self.operator(functions()[name])

    def backends(self) -> list[str]:
        """Those that load on this machine, by priority."""
        configs = (library().tn_backend_at(self._handle.pointer, index) for index in itertools.count())
        names = [config.contents.name for config in itertools.takewhile(bool, configs)]
        return [
            name.decode()
            for name in names
            if library().tn_backend_load(self._handle.pointer, name, None) == 0
        ]

    @property
    def threads(self) -> int:
        return int(library().tn_context_threads(self._handle.pointer))

    @property
    def default_dtype(self) -> Any:
        """What gaussian gives when no dtype is named."""
        return numpy_dtypes()[library().tn_default_dtype(self._handle.pointer)]

    @default_dtype.setter
    def default_dtype(self, dtype: Any) -> None:
        check(library().tn_set_default_dtype(self._handle.pointer, dtype_code(dtype)))

    @property
    def generator_state(self) -> tuple[int, int]:
        """The seed and the offset that serve calls without a seed."""
        seed, offset = c_uint64(), c_uint64()
        check(library().tn_generator_get(self._handle.pointer, byref(seed), byref(offset)))
        return seed.value, offset.value

    @generator_state.setter
    def generator_state(self, state: tuple[int, int]) -> None:
        if not all(0 <= number < 2**64 for number in state):
            raise Error(f"the generator's state is {state}; both numbers must be from 0 to 2^64 - 1")
        check(library().tn_generator_set(self._handle.pointer, *state))

    def seed(self, seed: int) -> None:
        self.generator_state = seed, 0
