import os
import warnings
from pathlib import Path

import numpy as np
import pytest

import tenon

BUILD = Path(os.environ["TENON_LIBRARY"]).parents[1]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(params=["cpu_ref", "cpu_simd,cpu_ref", "cpu_onednn,cpu_ref"])
def backend(request):
    if request.param.split(",")[0] not in tenon.default_context().backends():
        pytest.skip(f"{request.param} is not built")
    return request.param


@pytest.fixture(scope="session")
def onnx_node_tests():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


@pytest.fixture
def install_acme(tmp_path, monkeypatch):
    """Installs a backend whose only kernel is a contiguous f32 matmul, or another, with some options."""

    def install(file="matmul_only.so", **options):
        lines = ["[backend.acme]", f"library = {BUILD}/tests/{file}", "priority = 50"]
        lines += [f"option.{name} = {value}" for name, value in options.items()]
        (tmp_path / "acme.ini").write_text("\n".join(lines))
        monkeypatch.setenv("TENON_CONFIG", str(tmp_path / "acme.ini"))

    return install


@pytest.fixture
def install_device(tmp_path, monkeypatch):
    """Installs backends that have devices: lazy, small, opencl, or the CUDA backend's host build."""
    files = {
        "lazy": "lazy_device.so",
        "small": "small_devices.so",
        "opencl": "opencl.so",
        "cuda": "cuda_host.so",
    }

    def install(*names, **options):
        lines = []
        for name in names:
            if not (BUILD / "tests" / files[name]).exists():
                pytest.skip(f"{files[name]} is not built")
            lines += [f"[backend.{name}]", f"library = {BUILD}/tests/{files[name]}", f"device = {name}"]
            lines += [f"option.{key} = {value}" for key, value in options.items()]
        (tmp_path / "devices.ini").write_text("\n".join(lines))
        monkeypatch.setenv("TENON_CONFIG", str(tmp_path / "devices.ini"))

    return install
