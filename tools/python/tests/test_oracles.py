"""The first seven operators against NumPy and PyTorch."""

import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import tenon

FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]


@pytest.mark.parametrize("dtype", [*FLOATS, np.int8, np.uint8, np.int32, np.int64])
def test_clip_is_numpys(rng, backend, dtype):
    x = rng.uniform(0, 25, (33, 70)).astype(dtype).T[::-1, ::2]
    assert_array_equal(tenon.clip(x, min=7, max=9, backend=backend), np.clip(x, dtype(7), dtype(9)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_clip_grad_is_autograds_away_from_the_bounds(backend, dtype):
    x = (torch.arange(-200, 200) / 16 + 1 / 32).to(dtype).requires_grad_()
    dy, dx = torch.rand(400).to(dtype), torch.empty(400, dtype=dtype)
    x.clamp(-2, 3).backward(dy)
    tenon.clip_grad(x.detach(), dy, min=-2, max=3, out=dx, backend=backend)
    assert torch.equal(dx, x.grad)


def test_frame_and_its_gradient_are_unfolds(backend):
    x = torch.rand(3, 1000, dtype=torch.float64, requires_grad=True)
    frames = x.unfold(-1, 50, 15).transpose(-1, -2)
    assert_array_equal(
        tenon.frame(x.detach(), frame_length=50, hop_length=15, backend=backend), frames.detach()
    )
    dy = torch.rand_like(frames)
    frames.backward(dy)
    assert_allclose(tenon.frame_grad(dy, hop_length=15, length=1000, backend=backend), x.grad, rtol=1e-15)


def test_requantize_is_the_formula(backend):
    x = np.arange(256, dtype=np.uint8)
    expected = np.clip(np.rint((x.astype(np.float32) - 128) * np.float32(127 / 100) + 60), 0, 255)
    y = tenon.requantize(
        x, scale_in=100, scale_out=127, shift_in=128, shift_out=60, mode="exact", backend=backend
    )
    assert_array_equal(y, expected)


def test_gaussian_has_torchs_distribution(backend):
    z = torch.from_numpy(
        np.sort(tenon.gaussian(shape=200_000, mean=1, std=2, seed=3, dtype="f64", backend=backend))
    )
    distance = (torch.distributions.Normal(1, 2).cdf(z) - torch.linspace(0, 1, len(z))).abs().max()
    assert distance < 2 / len(z) ** 0.5


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize("shape", [(100, 3, 3), (20, 16, 16), (100, 100)])
def test_eigvals_are_numpys(rng, backend, dtype, shape):
    x = rng.random(shape) + (1j * rng.random(shape) if np.dtype(dtype).kind == "c" else 0)
    w = tenon.eigvals(x.astype(dtype), backend=backend)
    distances = np.abs(w[..., None] - np.linalg.eigvals(x)[..., None, :])
    assert max(distances.min(-1).max(), distances.min(-2).max()) < 2000 * np.finfo(dtype).eps
