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
