"""Choosing backends, devices, recording and verifying, vendors' operators, and the report."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from compiling import calls, check, compiled, left
from small_models import Encoder, Residual, tokens

import tenon.torch

BUILD = Path(os.environ["TENON_LIBRARY"]).parents[1]


def test_a_model_runs_on_each_backend(backend):
    check(Residual().eval(), torch.randn(1, 3, 20, 20), backend=backend, freezing=True)
    assert "conv" in calls(backend.partition(",")[0])


@pytest.mark.parametrize("freezing", [False, True])
def test_an_installed_vendor_gets_every_product(install_acme, freezing):
    install_acme()
    check(Encoder().eval(), tokens(2, 7), freezing=freezing)
    assert calls("acme") == {"matmul": 5}  # Attention is one node.


def test_what_no_listed_backend_has_is_left(install_acme, monkeypatch):
    install_acme()
    monkeypatch.setenv("TENON_BACKEND", "acme")
    check(lambda x, w: (x @ w).tanh(), torch.randn(3, 8), torch.randn(8, 5))
    assert (calls(), left()) == ({"matmul": 1}, {"aten.tanh": "no backend has tanh for f32"})


@pytest.mark.parametrize("device", ["cuda", "opencl"])
def test_tensors_on_the_cpu_go_to_a_device(install_device, device):
    install_device(device)
    check(Encoder().eval(), tokens(2, 7), backend=f"{device},cpu_simd", freezing=True, tolerance=1e-4)
    assert {"upload", "download"} < set(calls(device))
    assert not {"linear", "matmul"} & set(calls("cpu_simd"))


def test_the_report_says_which_kernel_would_save_transfers(install_device):
    install_device("opencl")
    check(lambda x: (x @ x).cumsum(0) @ x, torch.rand(8, 8), backend="opencl,cpu_simd")
    assert [(each.backend, each.operator, each.transfers) for each in tenon.torch.missing_kernels()] == [
        ("opencl", "cumsum", 2)
    ]


def test_reduced_precision():
    layer, x = torch.nn.Linear(256, 256).requires_grad_(False), torch.randn(64, 256)
    check(layer, x, precision="reduced", freezing=True, tolerance=2e-3)
    with pytest.raises(tenon.Error, match="'half'"):
        compiled(layer, precision="half")(x)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"frozen": True}, "there is no option 'frozen'; the options are backend, precision, freezing"),
        ({"freezing": "no"}, "the option freezing is 'no'; it must be True or False"),
        ({"backend": ["cpu_ref"]}, "it must be a string"),
        ({"backend": "cpu_smid"}, "cpu_smid"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(Exception, match=message):
        compiled(torch.relu, **options)(torch.ones(3))


def test_a_mode_of_inductors_is_ignored():
    assert torch.compile(lambda x: x + 1, backend="tenon", mode="max-autotune")(torch.ones(1)) == 2


def test_the_recorded_calls_can_be_checked(tmp_path, monkeypatch):
    recorded = tmp_path / "calls.txt"
    monkeypatch.setenv("TENON_RECORD", str(recorded))
    check(Residual().eval(), torch.randn(1, 3, 20, 20), freezing=True)
    monkeypatch.delenv("TENON_RECORD")
    assert {line.split()[0] for line in recorded.read_text().splitlines()} - {"#"} == set(calls())
    subprocess.run([BUILD / "bin/tenon", "conform", "cpu_simd", "--calls", recorded], check=True)


def test_verifying_names_the_module_with_the_fault(install_acme, monkeypatch):
    monkeypatch.setenv("TENON_VERIFY", "fail")
    install_acme(columns=128)
    with pytest.raises(
        tenon.Error, match=r"'mlp.0/addmm_2 at small_models.py:\d+': matmul: the result of backend acme"
    ):
        check(Encoder().eval(), tokens(2, 7))


def test_the_report():
    check(
        torch.nn.Sequential(torch.nn.Linear(20, 12), torch.nn.ReLU(), torch.nn.Softshrink()),
        torch.randn(3, 20),
    )
    lines = [" ".join(line.split()) for line in tenon.torch.report().splitlines()]
    assert lines[0] == "Tenon has 3 of 4 nodes, in 1 partition."
    assert "2/softshrink aten.softshrink Tenon has no such operator" in lines
    assert lines[-1].startswith("0/addmm aten.addmm cpu_simd linear 1 ")
    assert "fused into 0/addmm" in [node.note for node in tenon.torch.nodes()]


def test_tenons_own_operators_stay_in_the_graph():
    def framed(x):
        frames = tenon.torch.frame(tenon.torch.clip(x * 2, min=-1, max=0.5), frame_length=8, hop_length=4)
        return tenon.torch.top_k(frames, k=2), tenon.torch.add(frames, 1, backend="cpu_ref")

    check(framed, torch.randn(3, 40))
    assert calls() == {"mul": 1, "clip": 1, "frame": 1, "top_k": 1}
    assert left() == {"tenon.add": "it names its backend"}


VENDOR = """
import torch, tenon.torch

masked = tenon.torch.operator("rich.masked")

def function(mask, x):
    y, total = masked(mask, x + 1, scale=3)
    return y * 2, total

mask, x = torch.tensor([True, False, True]), torch.arange(3.0)
for run in function, torch.compile(function, backend="tenon", fullgraph=True):
    assert [each.tolist() for each in run(mask, x)] == [[6, 0, 18], 3]
assert [(node.partition, node.operator) for node in tenon.torch.nodes() if node.runs] == [
    (1, "add"), (1, "rich.masked"), (1, "mul")
]
"""


def test_a_vendors_operator_stays_in_the_graph(tmp_path):
    (tmp_path / "rich.ini").write_text(f"[backend.rich]\nlibrary = {BUILD}/tests/vendor.so\n")
    subprocess.run(
        [sys.executable, "-c", VENDOR],
        env=os.environ | {"TENON_CONFIG": str(tmp_path / "rich.ini")},
        check=True,
    )


def test_tenon_starts_no_thread_beside_pytorchs():
    def names():
        return [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]

    before = names().count("tenon\n")
    check(lambda a: (a @ a).lgamma() @ a, torch.rand(300, 300), tolerance=1e-3)
    assert names().count("tenon\n") <= before
