"""Dual coordinate descent for the L2-loss SVM (Hsieh et al. 2008), for several problems at once.

The problems share their feature matrix, and are the lanes of a vector: one pass over the matrix serves
16 classes, settings or folds. Lane l minimizes

    ½ Σ_j w_jl² / scale_jl + ½ bias_l² + Σ_i cost_il · max(0, |t_il| − sign(t_il) · (x_i · w_l + bias_l))²

A hard target t is ±1. `scale` is the square of a factor on each feature, which is folded into w.

The matrix is most of training's memory, so its values are 16-bit integers: multiples of `STEP`.
"""

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix

from pipeline.base.simd import LANES, aligned_zeros, broadcast, inlined, load, store

# Of the projected gradient's root mean square over the support vectors. What is left of it is noise in the
# weights, which many rows average out.
_TOLERANCES = {1000: 0.01, 20_000: 0.08}
_MAX_PASSES = 60
_MAX_STEPS = 2**15 - 1
STEP = np.float32(1 / _MAX_STEPS)


def in_steps(matrix: csr_matrix) -> csr_matrix:
    """Round a matrix of values from -1 to 1 to the form that `solve` takes."""
    steps = np.rint(matrix.data * _MAX_STEPS).clip(-_MAX_STEPS, _MAX_STEPS).astype(np.int16)
    return csr_matrix((steps, matrix.indices, matrix.indptr), matrix.shape)


@inlined
def _add_product(
    target: np.ndarray, row: int, factor: float, source: np.ndarray, at: int, lanes: int
) -> None:
    """target[row] += factor × source[at]. The arrays are [rows, lanes] float32, with 1 or `LANES` lanes."""
    if lanes == 1:
        target[row, 0] += factor * source[at, 0]
    else:
        product = broadcast(factor) * load(source, at * LANES)
        store(target, row * LANES, load(target, row * LANES) + product)


@inlined
def _add_scaled_step(
    weights: np.ndarray, feature: int, value: float, steps: np.ndarray, scale: np.ndarray, lanes: int
) -> None:
    """weights[feature] += value × steps[0] × scale[feature]."""
    if lanes == 1:
        weights[feature, 0] += value * steps[0, 0] * scale[feature, 0]
    else:
        product = broadcast(value) * load(steps, 0) * load(scale, feature * LANES)
        store(weights, feature * LANES, load(weights, feature * LANES) + product)


@njit(cache=True, nogil=True, error_model="numpy")
def _descend(
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    targets: np.ndarray,
    cost: np.ndarray,
    scale: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    rows: np.ndarray,
    tolerance: float,
    seed: int,
    shape: tuple[int, ...],
) -> None:
    """Fill `weights` and `bias`, from `rows` of a CSR matrix. An empty `scale` stands for ones.

    `shape` has an item for each lane. Its length is part of its type, so each width is compiled by itself.
    `targets` and `cost` have a column only for the lanes in use.
    """
    lanes, scaled = len(shape), len(scale) > 0
    np.random.seed(seed)
    duals = np.zeros(cost.shape, np.float32)
    curvature = np.ones((len(cost), lanes), np.float32)
    sums = np.ones((1, lanes), np.float32)
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            if scaled:
                _add_product(curvature, row, (STEP * values[at]) ** 2, scale, features[at], lanes)
            else:
                _add_product(curvature, row, (STEP * values[at]) ** 2, sums, 0, lanes)

    active, slack = len(rows), np.inf
    for _ in range(_MAX_PASSES):
        whole, place = active == len(rows), 0
        squares, supports = 0.0, 1
        for last in range(active - 1, 0, -1):
            other = np.random.randint(last + 1)
            rows[last], rows[other] = rows[other], rows[last]
        while place < active:
            row = rows[place]
            for lane in range(lanes):
                sums[0, lane] = bias[lane]
            for at in range(starts[row], starts[row + 1]):
                _add_product(sums, 0, STEP * values[at], weights, features[at], lanes)
            moved, idle = False, True
            for lane in range(lanes):  # turns each lane's margin into its step
                step = 0.0
                if lane < cost.shape[1] and cost[row, lane] > 0:
                    dual = duals[row, lane]
                    sign, ridge = (1 if targets[row, lane] > 0 else -1), 0.5 / cost[row, lane]
                    gradient = sign * (sums[0, lane] - targets[row, lane]) + ridge * dual
                    idle = idle and dual == 0 and gradient > slack
                    if dual > 0 or gradient < 0:
                        squares += gradient * gradient
                        supports += 1
                        change = max(-gradient / (curvature[row, lane] + ridge), -dual)
                        duals[row, lane] += change
                        step, moved = sign * change, True
                sums[0, lane] = step
                bias[lane] += step
            if moved and scaled:
                for at in range(starts[row], starts[row + 1]):
                    _add_scaled_step(weights, features[at], STEP * values[at], sums, scale, lanes)
            elif moved:
                for at in range(starts[row], starts[row + 1]):
                    _add_product(weights, features[at], STEP * values[at], sums, 0, lanes)
            if idle:  # shrinking: this row is far outside every lane's margin
                active -= 1
                rows[place], rows[active] = rows[active], row
            else:
                place += 1
        violation = np.sqrt(squares / supports)
        slack = 2 * violation
        if violation < tolerance:
            if whole:
                return
            active = len(rows)


@njit(cache=True, nogil=True)
def count_rows(starts: np.ndarray, features: np.ndarray, row_weights: np.ndarray, counts: np.ndarray) -> None:
    """Add each row's weights, [rows, lanes], to `counts`, [n-grams, lanes], for the n-grams that it has."""
    for row in range(len(row_weights)):
        for feature in features[starts[row] : starts[row + 1]]:
            if feature < len(counts):
                for lane in range(counts.shape[1]):
                    counts[feature, lane] += row_weights[row, lane]


def _in_lanes(array: np.ndarray, lanes: int) -> np.ndarray:
    """Copy an array to float32 with `lanes` columns, so that no row straddles two cache lines."""
    copy = aligned_zeros(len(array), LANES) if lanes == LANES else np.zeros((len(array), lanes), np.float32)
    copy[:, : array.shape[1]] = array
    return copy


def solve(
    matrix: csr_matrix,
    targets: np.ndarray,
    cost: np.ndarray,
    scale: np.ndarray | None,
    seed: int,
    tolerance: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Train up to `LANES` linear SVMs on one matrix at once, one in each lane.

    Args:
        matrix: [rows, features], from `in_steps`.
        targets: [rows, lanes], from -1 to 1.
        cost: The weight of each row's loss, [rows, lanes]. A row with no cost is left out.
        scale: The square of a factor on each feature, [features, lanes], or None for ones.
        seed: Seeds the order of the rows.
        tolerance: The stopping tolerance, in place of the default.

    Returns:
        The weights, [features, lanes], and the biases, [lanes].
    """
    used = targets.shape[1]
    lanes = 1 if used == 1 else LANES
    weights = _in_lanes(np.empty((matrix.shape[1], 0)), lanes)
    bias = np.zeros(lanes, np.float32)
    rows = np.flatnonzero(cost.any(1))
    _descend(
        matrix.indptr.astype(np.uint64),
        matrix.indices.astype(np.int32, copy=False).view(np.uint32),
        matrix.data,
        np.ascontiguousarray(targets, np.float32),
        np.ascontiguousarray(cost, np.float32),
        _in_lanes(np.empty((0, 0)) if scale is None else scale, lanes),
        weights,
        bias,
        rows,
        float(tolerance or np.interp(len(rows), list(_TOLERANCES), list(_TOLERANCES.values()))),
        seed,
        (0,) * lanes,
    )
    return weights[:, :used], bias[:used]
