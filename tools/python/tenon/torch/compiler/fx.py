"""Questions about the nodes of an FX graph. A node's value is the fake tensor or the number that it was traced with."""

import operator
import os
import re
from pathlib import Path
from typing import Any

import torch
from torch.fx import Node
from torch.multiprocessing.reductions import StorageWeakRef

SYMBOLIC_NUMBERS = (torch.SymInt, torch.SymFloat, torch.SymBool)

# The folders of PyTorch's package and of Tenon's.
_LIBRARIES = tuple(f"{folder}{os.sep}" for folder in (Path(torch.__file__).parent, Path(__file__).parents[2]))


def value_of(node: Node) -> Any:
    return node.meta.get("val")


def tensors_of(node: Node) -> list[torch.Tensor]:
    value = value_of(node)
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if isinstance(item, torch.Tensor)]


def is_operator(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def is_pick(node: Node) -> bool:
    """Whether the node takes one of the results of another."""
    return node.target is operator.getitem and isinstance(node.args[0], Node)


def is_view(node: Node) -> bool:
    if is_pick(node):
        return is_view(node.args[0])
    return is_operator(node) and (node.target.is_view or node.target is torch.ops.aten._unsafe_view.default)


def is_copy_in_place(node: Node) -> bool:
    """AOTAutograd writes to an input this way."""
    return node.target is torch.ops.aten.copy_.default


def has_side_effects(node: Node) -> bool:
    return node.op == "call_function" and bool(node.is_impure(impure_random=False))


def storages_of(node: Node) -> set[Any]:
    """A view has the storage of its base."""
    dense = [tensor for tensor in tensors_of(node) if tensor.layout == torch.strided]
    return {StorageWeakRef(tensor.untyped_storage()) for tensor in dense}


def storages_read_by(node: Node) -> set[Any]:
    return {storage for operand in node.all_input_nodes for storage in storages_of(operand)}


def storages_written_by(node: Node) -> set[Any]:
    if is_copy_in_place(node):
        return storages_of(node.args[0])
    return storages_read_by(node) if has_side_effects(node) else set()


def placeholders(graph: torch.fx.Graph) -> list[Node]:
    return list(graph.find_nodes(op="placeholder", sort=True))


def type_of(node: Node) -> str:
    name = str(node.target) if is_operator(node) else getattr(node.target, "__name__", str(node.target))
    return name.removesuffix(".default")


def _frames(node: Node) -> list[tuple[str, str]]:
    """The innermost first."""
    return re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")[::-1]


def _module_of(node: Node) -> str:
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    path = str(list(stack.values())[-1][0]) if stack else ""
    path = re.sub(r"\._modules\[['\"](.*?)['\"]\]", r".\1", path)
    return re.sub(
        r"^[LG]\['(self|args|kwargs|fn)?(\w*)'\]\.?", lambda root: root[2] and f"{root[2]}.", path
    ).rstrip(".")


def name_of(node: Node) -> str:
    """As "layers.0.mlp/addmm_2 at model.py:31", with the innermost line that is not in those libraries."""
    name = "/".join(filter(None, [_module_of(node), node.name]))
    for file, line in _frames(node):
        if not file.startswith(_LIBRARIES):
            name += f" at {os.path.basename(file)}:{line}"
            break
    return name.encode(errors="replace").decode().replace("\0", "?")
