"""A tensor-parallel layer and DistributedDataParallel, on gloo over loopback."""

import os
import subprocess
import sys
from pathlib import Path


def test_two_processes_give_the_results_of_one():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    on_a_free_port = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    subprocess.run(
        [*torchrun, *on_a_free_port, Path(__file__).with_name("on_two_processes.py")],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=600,
    )
