from typing import Any

import numpy as np


def relative_error(result: Any, expected: Any) -> float:
    """The root mean square of the difference, over that of what is expected."""
    assert result.shape == expected.shape
    difference = result.astype(np.float64) - expected
    return float(np.linalg.norm(difference) / np.linalg.norm(expected.astype(np.float64)))
