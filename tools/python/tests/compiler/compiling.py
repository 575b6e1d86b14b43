"""What the tests of torch.compile's backend share."""

import collections
import copy

import torch
from torch.testing import assert_close

import tenon.torch


def compiled(function, dynamic=None, fullgraph=True, **options):
    return torch.compile(function, backend="tenon", fullgraph=fullgraph, dynamic=dynamic, options=options)


def check(function, *inputs, fast=None, tolerance=None, **options):
    """The results, their strides, and what has become of the inputs are as in eager mode."""
    ours, eagers = copy.deepcopy(inputs), copy.deepcopy(inputs)
    with torch.no_grad():
        torch.manual_seed(1)
        results = (fast or compiled(function, **options))(*ours)
        torch.manual_seed(1)
        expected = function(*eagers)

    assert_close(results, expected, equal_nan=True, rtol=tolerance, atol=tolerance)
    assert_close(ours, eagers, equal_nan=True, rtol=tolerance, atol=tolerance)
    assert significant_strides(results) == significant_strides(expected)
    return results


def significant_strides(results):
    tensors = filter(torch.is_tensor, torch.utils._pytree.tree_leaves(results))
    return [
        [step for step, length in zip(each.stride(), each.shape, strict=True) if length > 1]
        for each in tensors
    ]


def calls(backend=None):
    """How many nodes have called each of Tenon's operators."""
    run = [node for node in tenon.torch.nodes() if node.runs and backend in (None, node.backend)]
    return dict(collections.Counter(node.operator for node in run))


def left():
    return {node.type: node.note for node in tenon.torch.nodes() if not node.partition}


def partitions():
    return len({node.partition for node in tenon.torch.nodes() if node.partition})
