import warnings

import numpy as np
import pytest

import tenon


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
