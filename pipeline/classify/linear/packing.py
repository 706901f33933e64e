"""The linear model's weights as they are stored: quantized, and for many classes sparse."""

import io
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from pipeline.runtime.linear import Features

Arrays = dict[str, np.ndarray]

_MAX_DENSE_WEIGHTS = 20_000_000
_MAX_SPARSE_WEIGHTS = 10_000_000


def pack(
    features: Features, blocks: Iterable[tuple[np.ndarray, np.ndarray]], columns: int, one_byte: bool
) -> tuple[Arrays, np.ndarray]:
    """Quantize the weights. Where there are too many, each class keeps only its largest.

    Args:
        features: The n-grams that the weights are for.
        blocks: For some columns at a time, the weights, [features + vector width, columns], and the biases.
        columns: The number of columns in all blocks together.
        one_byte: Whether a weight takes one byte, and not two.

    Returns:
        The arrays of weights.npz, and the weights of the dense vectors, [vector width, columns].
    """
    count, kept_per_class = len(features.idf_steps), _MAX_SPARSE_WEIGHTS // columns
    dense = count * columns <= _MAX_DENSE_WEIGHTS or kept_per_class >= count
    stored_type = np.int8 if one_byte else np.int16
    stored, scales, biases, of_vectors = [], [], [], []
    for block, bias in blocks:
        weights = block[:count]
        of_vectors.append(block[count:].copy())
        steps, scale = np.empty(weights.shape, stored_type), np.empty(len(bias), np.float32)
        for column, own in enumerate(weights.T):  # one at a time, to keep the copies small
            sizes = np.abs(own)
            scale[column] = max(sizes.max(), 1e-12) / np.iinfo(stored_type).max
            steps[:, column] = np.round(own / scale[column])
            if not dense:
                steps[sizes < np.partition(sizes, -kept_per_class)[-kept_per_class], column] = 0
        stored.append(steps if dense else sparse.csc_matrix(steps))
        scales.append(scale)
        biases.append(bias)
    arrays = {
        "bucket_gaps": _narrowest(np.diff(features.buckets, prepend=0)),
        "idf_steps": features.idf_steps,
        "scale": np.concatenate(scales),
        "bias": np.concatenate(biases),
    }
    if dense:
        arrays["weights"] = np.hstack(stored)
    else:
        rows = sparse.hstack(stored).tocsr()
        arrays |= {"weights": rows.data, "starts": rows.indptr, "indices": _narrowest(rows.indices)}
    return arrays, np.hstack(of_vectors)


def _narrowest(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def serialized(arrays: Arrays, compressed: bool) -> bytes:
    """The bytes of weights.npz."""
    file = io.BytesIO()
    save = np.savez_compressed if compressed else np.savez
    save(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def weight_norms(arrays: Arrays) -> np.ndarray:
    """The length of each feature's weights over all classes, [features]."""
    squares = arrays["weights"].astype(np.float32) ** 2
    if "indices" in arrays:
        shape = len(arrays["idf_steps"]), len(arrays["scale"])
        squares = sparse.csr_matrix((squares, arrays["indices"], arrays["starts"]), shape)
    return np.sqrt(squares @ arrays["scale"] ** 2)
