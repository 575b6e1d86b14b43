"""Run by torchrun. Each process computes on Tenon, and the collectives stay with torch.distributed."""

import copy

import torch
import torch.distributed as distributed
from compiling import calls, compiled, left
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.testing import assert_close


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = torch.nn.Linear(16, 64), torch.nn.Linear(64, 8)

    def forward(self, x):
        return self.down(self.up(x).relu())


def gradients(model):
    return [getattr(each.grad, "full_tensor", lambda each=each: each.grad)() for each in model.parameters()]


def main():
    mesh = init_device_mesh("cpu", (2,))
    torch.manual_seed(0)
    whole = Layer()
    sharded, replicated = copy.deepcopy(whole), copy.deepcopy(whole)
    x = torch.randn(6, 16)
    expected = whole(x)
    expected.square().mean().backward()

    fast = compiled(parallelize_module(sharded, mesh, {"up": ColwiseParallel(), "down": RowwiseParallel()}))
    result = fast(x)
    result.square().mean().backward()
    assert_close(result, expected)
    assert_close(gradients(sharded), gradients(whole))
    assert "_c10d_functional.all_reduce" in left()

    products = calls()["matmul"]
    fast = compiled(torch.nn.parallel.DistributedDataParallel(replicated), fullgraph=False)
    fast(x.chunk(2)[distributed.get_rank()]).square().mean().backward()
    assert_close(gradients(replicated), gradients(whole))
    assert calls()["matmul"] > products > 0
    distributed.destroy_process_group()


main()
