"""One direction of a GRU over many sequences, and its gradient, compiled by numba for training on the CPU.

r, z = σ(x_rz + U_rz h + b), n = tanh(x_n + r ⊙ (U_n h + b)), h' = (1 - z) ⊙ n + z ⊙ h.

ROWS sequences run side by side, from start to end, so that their states and U stay in the processor's cache.
In the shapes, H is the hidden size, and P is H rounded up to COLUMNS and filled with zeros.
"""

import numpy as np

from pipeline.base.simd import (
    LANES,
    broadcast,
    compiled,
    inlined,
    load,
    load_first,
    multiply_add,
    read,
    store,
    store_first,
    tanh,
)

ROWS, COLUMNS = 4, 2 * LANES
"""The tile of a product that is kept in registers."""


@inlined
def _add_product(
    out: np.ndarray, row: int, left: np.ndarray, at: int, row_step: int, step: int, right: np.ndarray
) -> None:
    """out[row + i] += Σ_k left.flat[at + i × row_step + k × step] × right[k], for i under ROWS."""
    width = right.shape[1]
    for j in range(0, width, COLUMNS):
        a = row * width + j
        b, c, d = a + width, a + 2 * width, a + 3 * width
        a0, b0, c0, d0 = load(out, a), load(out, b), load(out, c), load(out, d)
        a1, b1 = load(out, a + LANES), load(out, b + LANES)
        c1, d1 = load(out, c + LANES), load(out, d + LANES)
        for k in range(len(right)):
            low, high = load(right, k * width + j), load(right, k * width + j + LANES)
            x = read(left, at + k * step)
            a0, a1 = multiply_add(x, low, a0), multiply_add(x, high, a1)
            x = read(left, at + k * step + row_step)
            b0, b1 = multiply_add(x, low, b0), multiply_add(x, high, b1)
            x = read(left, at + k * step + 2 * row_step)
            c0, c1 = multiply_add(x, low, c0), multiply_add(x, high, c1)
            x = read(left, at + k * step + 3 * row_step)
            d0, d1 = multiply_add(x, low, d0), multiply_add(x, high, d1)
        for place, low, high in ((a, a0, a1), (b, b0, b1), (c, c0, c1), (d, d0, d1)):
            store(out, place, low)
            store(out, place + LANES, high)


@compiled
def forward(
    direction: int,
    starts: np.ndarray,
    lengths: np.ndarray,
    index: np.ndarray,
    inputs: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    states: np.ndarray,
    gates: np.ndarray,
    work: np.ndarray,
) -> None:
    """Fill this direction's half of `states` [steps, 2, H], and `gates` [steps, 4, P] with r, z, n and U_n h + b.

    `starts` and `lengths` are [groups, ROWS], longest first; direction 1 reads from a sequence's end.
    Step i has x = `inputs[index[i], direction]`, [3, H]. `weight` is Uᵀ, [H, 3P], `bias` [3P] and `work` [4 × ROWS, P].
    """
    hidden, padded = states.shape[2], gates.shape[2]
    state, sums = work[:ROWS], work[ROWS:].reshape(ROWS, 3 * padded)
    half = broadcast(0.5)
    for group in range(len(starts)):
        state[:] = 0
        for t in range(lengths[group, 0]):
            for i in range(ROWS):
                for j in range(0, 3 * padded, LANES):
                    store(sums, i * 3 * padded + j, load(bias, j))
            _add_product(sums, 0, state, 0, padded, 1, weight)
            for i in range(ROWS):
                if t >= lengths[group, i]:
                    break
                step = starts[group, i] + (lengths[group, i] - 1 - t if direction else t)
                for j in range(0, hidden, LANES):
                    left = hidden - j
                    x = (2 * index[step] + direction) * 3 * hidden + j
                    s, g = i * 3 * padded + j, step * 4 * padded + j
                    r = load_first(inputs, x, left) + load(sums, s)
                    z = load_first(inputs, x + hidden, left) + load(sums, s + padded)
                    r = multiply_add(half, tanh(half * r), half)
                    z = multiply_add(half, tanh(half * z), half)
                    recurrent = load(sums, s + 2 * padded)
                    n = tanh(multiply_add(r, recurrent, load_first(inputs, x + 2 * hidden, left)))
                    h = multiply_add(z, load(state, i * padded + j) - n, n)
                    store(state, i * padded + j, h)
                    store_first(states, (2 * step + direction) * hidden + j, left, h)
                    store(gates, g, r)
                    store(gates, g + padded, z)
                    store(gates, g + 2 * padded, n)
                    store(gates, g + 3 * padded, recurrent)


@compiled
def backward(
    direction: int,
    starts: np.ndarray,
    lengths: np.ndarray,
    index: np.ndarray,
    weight: np.ndarray,
    states: np.ndarray,
    gates: np.ndarray,
    state_grads: np.ndarray,
    input_grads: np.ndarray,
    weight_grad: np.ndarray,
    gate_grads: np.ndarray,
    previous: np.ndarray,
    carried: np.ndarray,
) -> None:
    """Add to `input_grads`, and to `weight_grad` [P + ROWS, 3P], which holds that of Uᵀ and in row H that of b.

    `weight` is U, [3, H, P]. The last three are scratch, for one group: the gradient of U h + b, [longest × ROWS, 3P];
    the h that it came from, [longest × ROWS, P + LANES]; and the gradient of h, [ROWS, P].
    """
    hidden, padded, stride = states.shape[2], gates.shape[2], previous.shape[1]
    zero, one = broadcast(0), broadcast(1)
    for group in range(len(starts)):
        carried[:] = 0
        for t in range(lengths[group, 0] - 1, -1, -1):
            for i in range(ROWS):
                row = t * ROWS + i
                if t >= lengths[group, i]:
                    for j in range(0, 3 * padded, LANES):
                        store(gate_grads, row * 3 * padded + j, zero)
                    continue
                step = starts[group, i] + (lengths[group, i] - 1 - t if direction else t)
                before = step + 1 if direction else step - 1
                for j in range(0, hidden, LANES):
                    left = hidden - j
                    g = step * 4 * padded + j
                    r, z, n = load(gates, g), load(gates, g + padded), load(gates, g + 2 * padded)
                    h = load_first(states, (2 * before + direction) * hidden + j, left if t else 0)
                    grad = load_first(state_grads, (2 * step + direction) * hidden + j, left)
                    grad = grad + load(carried, i * padded + j)
                    to_n = grad * (one - z) * (one - n * n)
                    to_r = to_n * load(gates, g + 3 * padded) * r * (one - r)
                    to_z = grad * (h - n) * z * (one - z)
                    store(carried, i * padded + j, grad * z)
                    store(previous, row * stride + j, h)
                    store(gate_grads, row * 3 * padded + j, to_r)
                    store(gate_grads, (row * 3 + 1) * padded + j, to_z)
                    store(gate_grads, (row * 3 + 2) * padded + j, to_n * r)
                    x = (2 * index[step] + direction) * 3 * hidden + j
                    for to_input in (to_r, to_z, to_n):
                        store_first(input_grads, x, left, load_first(input_grads, x, left) + to_input)
                        x += hidden
                previous[row, hidden] = 1  # the bias is the weight of a constant
            for gate in range(3 if t else 0):
                _add_product(
                    carried, 0, gate_grads, (t * ROWS * 3 + gate) * padded, 3 * padded, 1, weight[gate]
                )
        for unit in range(0, hidden + 1, ROWS):
            _add_product(weight_grad, unit, previous, unit, 1, stride, gate_grads[: lengths[group, 0] * ROWS])
