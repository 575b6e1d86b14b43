import pytest
from graphs import BUILD


@pytest.fixture(autouse=True)
def provider_is_built():
    if not (BUILD / "lib/libtenon_onnxruntime.so").exists():
        pytest.skip("the ONNX Runtime provider is not built")
