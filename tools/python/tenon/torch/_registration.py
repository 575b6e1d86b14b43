"""The operators as `torch.ops.tenon.NAME`. One with optional outputs also has `NAME_all`, which gives them all.

A vendor's "acme.hard_swish" is `torch.ops.tenon.acme__hard_swish`.
"""

import functools
import keyword
import re
from collections.abc import Callable
from typing import Any

import torch

from .. import _library as c
from .._context import default_context
from .._kinds import learn_torch
from .._library import Error
from .._operator import Operator
from .._schema import Field, Schema
from ._gradients import autograd_kernel
from ._shapes import empty_results

_library = torch.library.Library("tenon", "DEF")
learn_torch()

# The schema behind each registered operator.
SCHEMAS: dict[Any, Schema] = {}

# A u64 travels as the i64 with its bits.
_TYPES = {
    c.I64: "SymInt",
    c.U64: "SymInt",
    c.F64: "float",
    c.BOOL: "bool",
    c.STRING: "str",
    c.DTYPE: "ScalarType",
    c.LIST: "SymInt[]",
    c.NUMBER: "Scalar",
}


def tensor_inputs(schema: Schema) -> list[Field]:
    """An input that decides a shape is taken as the attribute of its name, so that tracing knows its values."""
    return [field for field in schema.inputs if not field.flags & c.HOST]


def _declare_input(schema: Schema, field: Field) -> str:
    """PyTorch allows no default before a required input."""
    name = f"{field.name}_tensor" if field.name in schema.attrs else field.name
    if not field.flags & c.OPTIONAL:
        return f"Tensor {name}"
    has_default = all(later.flags & c.OPTIONAL for later in schema.inputs[schema.inputs.index(field) :])
    return f"Tensor? {name}=None" if has_default else f"Tensor? {name}"


def _signature(schema: Schema, output_count: int) -> str:
    inputs = [_declare_input(schema, field) for field in tensor_inputs(schema)]
    settings = [f"{_TYPES[field.type]}? {name}=None" for name, field in schema.attrs.items()] + [
        "str? backend=None"
    ]
    if not inputs:
        settings.append("Device? device=None")
    outputs = ", ".join(["Tensor"] * output_count)
    return f"({', '.join([*inputs, '*', *settings])}) -> {outputs if output_count == 1 else f'({outputs})'}"


@functools.cache
def _operator(name: str) -> Operator:
    usual = default_context().operator(name)
    return Operator(usual._owner, usual._schema, gives_torch=True)


def _draw_seed() -> Any:
    """From PyTorch's generator, which manual_seed sets and checkpointing puts back."""
    return torch.randint(2**63 - 1, (), device="cpu")


def _define(schema: Schema, name: str, output_count: int) -> Any:
    input_names = [field.name for field in tensor_inputs(schema)]
    is_random = "seed" in schema.attrs
    unsigned = [key for key, field in schema.attrs.items() if field.type == c.U64]

    def for_tenon(
        tensors: tuple[Any, ...], settings: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        inputs = {
            key: tensor for key, tensor in zip(input_names, tensors, strict=False) if tensor is not None
        }
        attrs = {key: value for key, value in settings.items() if value is not None}
        return inputs, attrs | {key: attrs[key] % 2**64 for key in unsigned if key in attrs}

    def fake(*tensors: Any, backend: str | None = None, device: Any = None, **settings: Any) -> Any:
        devices = sorted({str(tensor.device) for tensor in tensors if tensor is not None})
        if len(devices) > 1:
            raise Error(f"{schema.name}: its tensors are on several devices: {', '.join(devices)}")
        return empty_results(
            _operator(schema.name),
            *for_tenon(tensors, settings),
            output_count,
            tensors[0].device if tensors else device,
        )

    def run(*tensors: Any, backend: str | None = None, device: Any = None, **settings: Any) -> Any:
        inputs, attrs = for_tenon(tensors, settings)
        detached = [inputs[field.name].detach() if field.name in inputs else None for field in schema.inputs]
        if is_random and "seed" not in attrs:
            attrs["seed"] = int(_draw_seed())
        if schema.name in ("div", "mod"):
            attrs.setdefault("zero_divisor", "error")
        if output_count > 1:
            attrs["out"] = (None,) * output_count
        elif not tensors:
            attrs["out"] = fake(device=device, **settings)
        return _operator(schema.name)(*detached, backend=backend, **attrs)

    tags = (torch.Tag.pt2_compliant_tag, *([torch.Tag.nondeterministic_seeded] if is_random else []))
    _library.define(name + _signature(schema, output_count), tags=tags)
    _library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"tenon::{name}", fake, lib=_library)
    defined = getattr(torch.ops.tenon, name).default
    SCHEMAS[defined] = schema
    if input_names:
        _library.impl(name, autograd_kernel(schema.name, defined), "Autograd")
    elif is_random:
        _follow_vmaps_randomness(schema, defined, fake)
    return defined


def _follow_vmaps_randomness(schema: Schema, defined: Any, fake: Callable[..., Any]) -> None:
    """vmap batches only tensors. So the seed is drawn as one, by PyTorch, which obeys vmap's `randomness`."""
    name = f"{schema.name}_from_seed"
    _library.define(name + _signature(schema, 1).replace("(", "(Tensor drawn, ", 1))
    from_seed = getattr(torch.ops.tenon, name).default

    def run(drawn: Any, **settings: Any) -> Any:
        return defined(**settings | {"seed": int(drawn)})

    def for_each_seed(_: Any, axes: tuple[int], drawn: Any, **settings: Any) -> tuple[Any, int]:
        seeds = drawn.unbind(axes[0])
        if not seeds:
            return from_seed(drawn.sum(axes[0]), **settings)[None][:0], 0
        return torch.stack([from_seed(each, **settings) for each in seeds]), 0

    def under_vmap(seed: int | None = None, **settings: Any) -> Any:
        drawn = _draw_seed() if seed is None else torch.tensor(seed, device="cpu")
        return from_seed(drawn, **settings)

    _library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(from_seed, lambda drawn, **settings: fake(**settings), lib=_library)
    torch.library.register_vmap(from_seed, for_each_seed, lib=_library)
    _library.impl(schema.name, under_vmap, "FuncTorchVmapMode")


def register(schema: Schema) -> tuple[Any, Any]:
    """Gives the operator with its required outputs, and with all."""
    name = f"logical_{schema.name}" if keyword.iskeyword(schema.name) else schema.name
    name = re.sub(r"\W", "__", name)
    required = sum(not field.flags & c.OPTIONAL for field in schema.outputs)
    usual = _define(schema, name, required)
    has_more = required < len(schema.outputs)
    return usual, _define(schema, f"{name}_all", len(schema.outputs)) if has_more else usual
