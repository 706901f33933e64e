"""Array operations that several layers share."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """A vector, or each row, scaled to length 1. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
