import pytest
from graphs import BUILD


@pytest.fixture(autouse=True)
def provider_is_built():
    if not (BUILD / "lib/libtenon_onnxruntime.so").exists():
        pytest.skip("the ONNX Runtime provider is not built")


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
