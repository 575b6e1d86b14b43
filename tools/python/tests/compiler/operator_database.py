"""Runs the samples of PyTorch's operator database in eager mode, forwards and backwards. Each ATen call on the way
that has a lowering is also compiled alone, and must give eager mode's result.

    python operator_database.py [--samples N] [--only REGEX] [--symbolic] [--shard I/N]
"""

import argparse
import collections
import contextlib
import functools
import itertools
import re
import sys
import warnings
from operator import getitem

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv, StatelessSymbolicContext
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from tenon.torch._sessions import Session, Settings
from tenon.torch.compiler.claims import Claims, Role
from tenon.torch.compiler.listing import CODES
from tenon.torch.compiler.lowerings import LOWERINGS
from tenon.torch.compiler.outer_graph import OuterGraph

aten = torch.ops.aten

# These entries read memory that was never written, or need a GPU.
UNFIT = "empty|jiterator"

# Of these, only the first result has a lowering.
FIRST_RESULT = re.compile("max_pool|attention|group_norm|batch_norm")

# Eager mode never calls these, which stand for writes in a graph.
FUNCTIONAL_FORMS = {
    aten.copy_.default: aten.copy.default,
    aten.fill_.Scalar: aten.fill.Scalar,
    aten.fill_.Tensor: aten.fill.Tensor,
    aten.lift_fresh.default: aten.lift_fresh_copy.default,
}


def one_call(op, args, kwargs, is_symbolic):
    """A graph of the call, its inputs, and the call's node. A clone follows, or PyTorch would make a view itself."""
    graph, inputs = torch.fx.Graph(), []
    mode = FakeTensorMode(shape_env=ShapeEnv(duck_shape=False))

    def add(target, *operands, **named):
        node = graph.call_function(target, operands, named)
        fakes, named_fakes = torch.fx.node.map_arg((operands, named), lambda each: each.meta["val"])
        with mode, enable_python_dispatcher():
            node.meta["val"] = target(*fakes, **named_fakes)
        return node

    @functools.cache  # A tensor that comes twice is one input.
    def placeholder(tensor):
        inputs.append(tensor.detach())
        node = graph.placeholder(f"input_{len(inputs)}")
        alone = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype)
        lengths = [DimDynamic.DYNAMIC if is_symbolic else DimDynamic.STATIC] * tensor.ndim
        node.meta["val"] = mode.from_tensor(alone, symbolic_context=StatelessSymbolicContext(lengths))
        return node

    args, kwargs = pytree.tree_map_only(torch.Tensor, placeholder, (args, kwargs))
    call = add(op, *args, **kwargs)
    results = [call]
    if isinstance(call.meta["val"], list | tuple):
        count = 1 if FIRST_RESULT.search(str(op)) else len(call.meta["val"])
        results = [add(getitem, call, index) for index in range(count)]
    graph.output([add(aten.clone.default, result) for result in results])
    return graph, inputs, call


def as_f64(value):
    if isinstance(value, torch.dtype) and value.is_floating_point:
        return torch.float64
    return value.double() if isinstance(value, torch.Tensor) and value.is_floating_point() else value


def agrees(result, expected, exact):
    """Within torch.testing's tolerance of eager mode, or about as near to the result in f64 as eager mode is."""
    with contextlib.suppress(AssertionError):
        torch.testing.assert_close(result, expected, equal_nan=True)
        return True
    if not result.is_floating_point() or (result.dtype, result.shape) != (expected.dtype, expected.shape):
        return False

    truth = exact().double()
    errors, eagers = (
        (each.double() - truth).abs().nan_to_num(torch.inf, torch.inf) for each in (result, expected)
    )
    is_same = (result == expected) | (result.isnan() & expected.isnan()) | (result == truth.to(result.dtype))
    largest_error, largest = eagers.nan_to_num(posinf=0).max(), truth.abs().nan_to_num(posinf=0).max()
    return bool((is_same | (errors <= 2 * largest_error + 2 * torch.finfo(result.dtype).eps * largest)).all())


class Checker(TorchDispatchMode):
    def __init__(self, is_symbolic=False):
        super().__init__()
        self.session, self.is_symbolic = Session(Settings()), is_symbolic
        self.agreed = collections.Counter()  # By operator and dtype.
        self.left = collections.Counter()  # By operator and reason.
        self.wrong, self.seen = [], set()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        functional = FUNCTIONAL_FORMS.get(op, op)
        if str(functional) in LOWERINGS:
            with _disable_current_modes(), torch.no_grad():
                self.check(functional, args, kwargs)
        return op(*args, **kwargs)

    def is_new(self, op, leaves):
        """Within one sample, a composite operator may repeat a small call many times."""
        key = (
            op,
            *(
                (each.dtype, each.shape, each.stride()) if torch.is_tensor(each) else repr(each)
                for each in leaves
            ),
        )
        is_new = key not in self.seen
        self.seen.add(key)
        return is_new

    def check(self, op, args, kwargs):
        leaves = pytree.tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if torch.is_tensor(leaf)]
        if any(each.layout != torch.strided or each.is_neg() or each.dtype not in CODES for each in tensors):
            return
        if not self.is_new(op, leaves):
            return
        try:
            expected = pytree.tree_leaves(op(*args, **kwargs))
        except Exception:
            return  # PyTorch refuses the call.

        try:
            graph, inputs, call = one_call(op, args, kwargs, self.is_symbolic)
            claims = Claims(graph, self.session, torch.device("cpu"), set())
            if claims.roles[call] == Role.LEFT:
                self.left[str(op), claims.reasons[call]] += 1
                return
            results = torch.fx.GraphModule({}, OuterGraph(graph, claims, None).graph)(inputs)
        except Exception as error:
            self.wrong.append(f"{op}{args} {kwargs} raises {error!r}")
            return

        for index, result in enumerate(results):

            def exact(index=index):
                wide_args, wide_kwargs = pytree.tree_map(as_f64, (args, kwargs))
                return pytree.tree_leaves(op(*wide_args, **wide_kwargs))[index]

            if not agrees(result, expected[index], exact):
                self.wrong.append(f"{op}{args} {kwargs} gives {result}, not {expected[index]}")
                return
        self.agreed[str(op), (tensors or expected)[0].dtype] += 1


def run_sample(entry, sample, checker):
    checker.seen.clear()
    with checker, contextlib.suppress(RuntimeError, IndexError, ValueError, TypeError):
        results = pytree.tree_leaves(entry(sample.input, *sample.args, **sample.kwargs))
        needing = [each for each in results if torch.is_tensor(each) and each.requires_grad]
        torch.autograd.backward(needing, [torch.randn(each.shape).to(each.dtype) for each in needing])


def run_database(checker, samples=None, only="", shard=(0, 1)):
    """`samples` limits those of each entry and dtype. Returns how many have run."""
    from torch.testing._internal.common_methods_invocations import op_db

    count = 0
    entries = [entry for entry in op_db if re.search(only, entry.name) and not re.search(UNFIT, entry.name)]
    for entry in entries[shard[0] :: shard[1]]:
        for dtype in sorted(entry.supported_dtypes("cpu") & CODES.keys(), key=str):
            has_gradient = entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu")
            torch.manual_seed(0)
            drawn = entry.sample_inputs("cpu", dtype, requires_grad=has_gradient and dtype.is_floating_point)
            for sample in itertools.islice(drawn, samples):
                run_sample(entry, sample, checker)
                count += 1
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int)
    parser.add_argument("--only", default="")
    parser.add_argument("--symbolic", action="store_true")
    parser.add_argument("--shard", default="0/1")
    arguments = parser.parse_args()

    warnings.simplefilter("ignore")
    torch.set_printoptions(threshold=12, edgeitems=2, linewidth=1000)
    checker = Checker(arguments.symbolic)
    count = run_database(
        checker, arguments.samples, arguments.only, tuple(map(int, arguments.shard.split("/")))
    )
    for message in checker.wrong:
        print("WRONG", " ".join(message.split()))
    for (op, reason), calls in sorted(checker.left.items()):
        print("left", calls, op, reason)

    operators = {op for op, _ in checker.agreed}
    print("never run:", *sorted(LOWERINGS.keys() - operators))
    print(
        f"{count} samples. {checker.agreed.total()} calls of {len(operators)} operators agree,",
        f"{len(checker.wrong)} are wrong, and {checker.left.total()} are left to PyTorch.",
    )
    sys.exit(bool(checker.wrong))


if __name__ == "__main__":
    main()
