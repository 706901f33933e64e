"""Text as an array, for the code that works on all its letters at once."""

import numpy as np


def code_points(text: str) -> np.ndarray:
    """[letters] uint32, read-only. A lone surrogate is a letter like any other."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
