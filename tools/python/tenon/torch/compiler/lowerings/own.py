"""torch.ops.tenon, with Tenon's own operators and vendors'. Each is one call."""

from typing import Any

from .... import _library as c
from ..._registration import SCHEMAS
from ..fx import tensors_of
from ..listing import Value
from .context import LOWERINGS, Context, require


def call(ctx: Context, *tensors: Value | None, backend: str | None = None, **attrs: Any) -> Any:
    schema = SCHEMAS[ctx.node.target]
    require(backend is None, "it names its backend")
    require("seed" not in schema.attrs and any(tensors), "it has no input, or is random")
    if schema.name in ("div", "mod"):
        attrs.setdefault("zero_divisor", "error")

    # An input on the host is given as the attribute of its name.
    given = iter(tensors)
    operands = [None if field.flags & c.HOST else next(given, None) for field in schema.inputs]
    results = ctx.listing.call(schema, operands, [tensor.dtype for tensor in tensors_of(ctx.node)], attrs)
    return results if len(results) > 1 else results[0]


LOWERINGS["tenon"] = call
