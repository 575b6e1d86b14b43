"""The operators as `torch.ops.tenon.NAME`. One with optional outputs also has `NAME_all`, which gives them all."""

import functools
import keyword
from typing import Any

import torch

from .. import _library as c
from .._context import default_context
from .._kinds import learn_torch
from .._library import Error
from .._operator import Operator
from .._schema import Field, Schema
from ._gradients import gradient_of, save_for_gradient
from ._shapes import empty_results

_library = torch.library.Library("tenon", "DEF")
learn_torch()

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
    name = f"{field.name}_tensor" if field.name in schema.attrs else field.name
    return f"Tensor? {name}=None" if field.flags & c.OPTIONAL else f"Tensor {name}"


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
            schema, *for_tenon(tensors, settings), output_count, tensors[0].device if tensors else device
        )

    def run(*tensors: Any, backend: str | None = None, device: Any = None, **settings: Any) -> Any:
        inputs, attrs = for_tenon(tensors, settings)
        detached = [inputs[field.name].detach() if field.name in inputs else None for field in schema.inputs]
        if is_random and "seed" not in attrs:
            # From PyTorch's generator, which manual_seed sets and checkpointing puts back.
            attrs["seed"] = int(torch.randint(2**63 - 1, (), device="cpu"))
        if output_count > 1:
            attrs["out"] = (None,) * output_count
        elif not tensors:
            attrs["out"] = fake(device=device, **settings)
        return _operator(schema.name)(*detached, backend=backend, **attrs)

    tags = (torch.Tag.pt2_compliant_tag, *([torch.Tag.nondeterministic_seeded] if is_random else []))
    _library.define(name + _signature(schema, output_count), tags=tags)
    _library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"tenon::{name}", fake, lib=_library)
    if input_names:
        torch.library.register_autograd(
            f"tenon::{name}",
            gradient_of(schema.name),
            setup_context=save_for_gradient(schema.name),
            lib=_library,
        )
    return getattr(torch.ops.tenon, name).default


def register(schema: Schema) -> tuple[Any, Any]:
    """Gives the operator with its required outputs, and with all."""
    name = f"logical_{schema.name}" if keyword.iskeyword(schema.name) else schema.name
    required = sum(not field.flags & c.OPTIONAL for field in schema.outputs)
    usual = _define(schema, name, required)
    has_more = required < len(schema.outputs)
    return usual, _define(schema, f"{name}_all", len(schema.outputs)) if has_more else usual
