"""Forks in a process that also has PyTorch, whose OpenMP threads do not survive one."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, sys
import numpy as np
import torch

def use_torch():
    torch.set_num_threads(2)
    assert (torch.ones(1 << 22) + 1).sum() == 1 << 23

def use_tenon():
    import tenon
    x = np.ones((700, 700), np.float32)
    assert (tenon.matmul(tenon.clip(x, min=2), x) == 1400).all()

globals()[sys.argv[1]]()
if os.fork() == 0:
    signal.alarm(60)
    globals()[sys.argv[2]]()
    os._exit(0)
sys.exit(os.wait()[1] != 0)
"""


@pytest.mark.parametrize("order", [("use_torch", "use_tenon"), ("use_tenon", "use_torch")])
def test_either_library_works_in_a_child_of_the_other(backend, order):
    environment = {**os.environ, "TENON_BACKEND": backend, "TENON_THREADS": "2"}
    subprocess.run([sys.executable, "-c", PROGRAM, *order], env=environment, check=True, timeout=120)


PINNED = """
import os, sys
import numpy as np
cpus = os.sched_getaffinity(0)
if sys.argv[1] == "torch":
    import torch
import tenon
tenon.backends()
before = set(os.listdir("/proc/self/task"))
tenon.exp(np.ones(1 << 22, np.float32))
workers = set(os.listdir("/proc/self/task")) - before
assert all(os.sched_getaffinity(int(worker)) == cpus for worker in workers)
assert sys.argv[1] == "torch" or os.sched_getaffinity(0) == cpus
print(tenon.default_context().threads, len(workers))
"""


@pytest.mark.parametrize("first", ["torch", "tenon"])
def test_openmps_binding_leaves_tenon_its_cpus(first):
    def threads(**variables):
        return subprocess.check_output([sys.executable, "-c", PINNED, first], env=os.environ | variables)

    assert threads(OMP_PROC_BIND="true") == threads()
