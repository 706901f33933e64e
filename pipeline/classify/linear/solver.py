"""Dual coordinate descent for the L2-loss SVM (Hsieh et al. 2008), for several problems at once.

The problems share their feature matrix, and are the lanes of a vector: one pass over the matrix serves
16 classes, settings or folds. Lane l minimizes

    ½ Σ_j w_jl² / scale_jl + ½ bias_l² + Σ_i cost_il · max(0, |t_il| − sign(t_il) · (x_i · w_l + bias_l))²

A hard target t is ±1. `scale` is the square of a factor on each feature, which is folded into w.
"""

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix

LANES = 16
_TOLERANCE = 0.05
_MOST_PASSES = 60


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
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
    lanes = len(shape)  # a tuple's length is known to the compiler, which then vectorizes over lanes
    np.random.seed(seed)
    scaled = len(scale) > 0
    duals = np.zeros(len(cost), np.float32)
    curvature = np.ones(len(cost), np.float32)
    sums = np.empty(lanes, np.float32)
    for row in rows:
        sums[:] = 1
        for at in range(starts[row], starts[row + 1]):
            square, base = values[at] * values[at], np.uint64(features[at]) * np.uint64(lanes)
            for lane in range(lanes):
                sums[lane] += square * scale[base + np.uint64(lane)] if scaled else square
        curvature[row * lanes : (row + 1) * lanes] = sums

    active, slack = len(rows), np.inf
    for _ in range(_MOST_PASSES):
        whole, worst, place = active == len(rows), 0.0, 0
        np.random.shuffle(rows[:active])
        while place < active:
            row = rows[place]
            sums[:] = bias
            for at in range(starts[row], starts[row + 1]):
                value, base = values[at], np.uint64(features[at]) * np.uint64(lanes)
                for lane in range(lanes):
                    sums[lane] += value * weights[base + np.uint64(lane)]
            moved, idle = False, True
            for lane in range(lanes):
                cell, step = row * lanes + lane, np.float32(0)
                if cost[cell] > 0:
                    sign, ridge = (1 if targets[cell] > 0 else -1), 0.5 / cost[cell]
                    gradient = sign * (sums[lane] - targets[cell]) + ridge * duals[cell]
                    idle = idle and duals[cell] == 0 and gradient > slack
                    if duals[cell] > 0 or gradient < 0:
                        worst = max(worst, abs(gradient))
                        change = max(-gradient / (curvature[cell] + ridge), -duals[cell])
                        duals[cell] += change
                        step, moved = np.float32(sign * change), True
                sums[lane] = step
            if moved:
                bias += sums
                for at in range(starts[row], starts[row + 1]):
                    value, base = values[at], np.uint64(features[at]) * np.uint64(lanes)
                    if scaled:
                        for lane in range(lanes):
                            weights[base + np.uint64(lane)] += (
                                value * sums[lane] * scale[base + np.uint64(lane)]
                            )
                    else:
                        for lane in range(lanes):
                            weights[base + np.uint64(lane)] += value * sums[lane]
            if idle:  # shrinking: this row is far outside every lane's margin
                active -= 1
                rows[place], rows[active] = rows[active], row
            else:
                place += 1
        slack = worst
        if worst < tolerance:
            if whole:
                return
            active = len(rows)


def solve(
    matrix: csr_matrix,
    targets: np.ndarray,
    cost: np.ndarray,
    scale: np.ndarray | None,
    seed: int,
    tolerance: float = _TOLERANCE,
) -> tuple[np.ndarray, np.ndarray]:
    """Weights [features, lanes] and biases [lanes], for up to `LANES` problems on a CSR matrix.

    `targets` and `cost` are [rows, lanes], and a row with no cost is left out. `scale` is [features, lanes].
    """
    used = targets.shape[1]
    lanes = 1 if used == 1 else LANES

    def padded(array: np.ndarray) -> np.ndarray:
        whole = np.zeros((len(array), lanes), np.float32)
        whole[:, :used] = array
        return whole.ravel()

    weights, bias = np.zeros((matrix.shape[1], lanes), np.float32), np.zeros(lanes, np.float32)
    _descend(
        matrix.indptr.astype(np.uint64),
        matrix.indices.astype(np.int32, copy=False).view(np.uint32),
        matrix.data,
        padded(targets),
        padded(cost),
        np.empty(0, np.float32) if scale is None else padded(scale),
        weights.ravel(),
        bias,
        np.flatnonzero(cost.any(1)),
        tolerance,
        seed,
        (0,) * lanes,
    )
    return weights[:, :used], bias[:used]
