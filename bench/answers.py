"""Comparing two libraries' answers."""

from typing import Any

import numpy as np

# A prime, so that the sampled elements seldom fall in one column.
MAX_SAMPLED = 4001


def sample(result: Any) -> Any:
    """Evenly spaced elements of an array, few enough to send between processes."""
    return result.flat[:: result.size // MAX_SAMPLED + 1]


def relative_error(result: Any, expected: Any) -> float:
    """The root mean square of the difference, over that of what is expected."""
    assert result.shape == expected.shape
    difference = result.astype(np.float64) - expected
    return float(np.linalg.norm(difference) / np.linalg.norm(expected.astype(np.float64)))
