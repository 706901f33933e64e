"""The hot loop: subword skip-gram with negative sampling, by SGD, compiled by numba.

For a centre word with parts G, h = mean of z_g over G (Park et al.'s scoring function), and a target with
output vector v costs log(1 + exp(-h·v)) if it is a context word and log(1 + exp(h·v)) if it is noise.
As in fastText, every part receives the whole step of h. Threads share the tables without locks.
"""

import math

import numpy as np
from numba import njit

from pipeline.base.simd import LANES, broadcast, compiled, load, multiply_add, prefetch, store, sum_lanes

BLOCK = 4
"""Targets that are scored against the same h, and so share its loads and stores."""


@njit(inline="always")
def _step(score: np.float32, sign: np.float32, rate: np.float32) -> np.float32:
    """The factor of one target's gradient step. `sign` is 1 for a context word, -1 for noise, 0 for none."""
    return sign * rate / (np.float32(1) + math.exp(np.minimum(sign * score, np.float32(30))))


@compiled
def train_centre(
    inputs: np.ndarray,
    outputs: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    targets: np.ndarray,
    signs: np.ndarray,
    rate: np.float32,
    work: np.ndarray,
    prefetch_at: np.ndarray,
) -> None:
    """Train one centre word on its whole window.

    h = Σ shares[i] · inputs[rows[i]] is summed once, follows every step, and is written back once.
    `targets` and `signs` are a multiple of BLOCK long. `work` is [2, stride], for h now and at first.
    `prefetch_at` [targets + rows] holds offsets from `inputs` of rows that the next centres need; fetching
    them a cache line at a time, between the arithmetic, hides much of the wait for memory.
    """
    stride = inputs.shape[1]
    zero, one = broadcast(0), broadcast(1)
    for j in range(0, stride, LANES):
        store(work, j, zero)
    for i in range(len(rows)):
        row = rows[i] * stride
        share = broadcast(shares[i])
        for j in range(0, stride, LANES):
            store(work, j, multiply_add(share, load(inputs, row + j), load(work, j)))
    for j in range(0, stride, LANES):
        store(work, stride + j, load(work, j))

    for t in range(0, len(targets), BLOCK):
        a, b = targets[t] * stride, targets[t + 1] * stride
        c, d = targets[t + 2] * stride, targets[t + 3] * stride
        p, q, r, s = prefetch_at[t], prefetch_at[t + 1], prefetch_at[t + 2], prefetch_at[t + 3]
        dot_a = dot_b = dot_c = dot_d = zero
        for j in range(0, stride, LANES):
            h = load(work, j)
            dot_a = multiply_add(h, load(outputs, a + j), dot_a)
            dot_b = multiply_add(h, load(outputs, b + j), dot_b)
            dot_c = multiply_add(h, load(outputs, c + j), dot_c)
            dot_d = multiply_add(h, load(outputs, d + j), dot_d)
            prefetch(inputs, p + j)
            prefetch(inputs, q + j)
        g_a = broadcast(_step(sum_lanes(dot_a), signs[t], rate))
        g_b = broadcast(_step(sum_lanes(dot_b), signs[t + 1], rate))
        g_c = broadcast(_step(sum_lanes(dot_c), signs[t + 2], rate))
        g_d = broadcast(_step(sum_lanes(dot_d), signs[t + 3], rate))
        for j in range(0, stride, LANES):
            h = load(work, j)
            v = load(outputs, a + j)
            moved = multiply_add(g_a, v, h)
            store(outputs, a + j, multiply_add(g_a, h, v))
            v = load(outputs, b + j)
            moved = multiply_add(g_b, v, moved)
            store(outputs, b + j, multiply_add(g_b, h, v))
            v = load(outputs, c + j)
            moved = multiply_add(g_c, v, moved)
            store(outputs, c + j, multiply_add(g_c, h, v))
            v = load(outputs, d + j)
            store(work, j, multiply_add(g_d, v, moved))
            store(outputs, d + j, multiply_add(g_d, h, v))
            prefetch(inputs, r + j)
            prefetch(inputs, s + j)

    for j in range(0, stride, LANES):
        store(work, j, multiply_add(broadcast(-1), load(work, stride + j), load(work, j)))
    for i in range(len(rows)):
        row = rows[i] * stride
        p = prefetch_at[len(targets) + i]
        for j in range(0, stride, LANES):
            prefetch(inputs, p + j)
            store(inputs, row + j, multiply_add(one, load(work, j), load(inputs, row + j)))


@njit(inline="always")
def _window(ids: np.ndarray, at: int, reach: int) -> tuple[int, int]:
    """The first and last place within `reach` of `at` in the same sentence."""
    first = last = at
    while first > max(at - reach, 0) and ids[first - 1] >= 0:
        first -= 1
    while last < min(at + reach, len(ids) - 1) and ids[last + 1] >= 0:
        last += 1
    return first, last


@compiled
def train_piece(
    inputs: np.ndarray,
    outputs: np.ndarray,
    part_starts: np.ndarray,
    part_rows: np.ndarray,
    part_shares: np.ndarray,
    ids: np.ndarray,
    reaches: np.ndarray,
    noise: np.ndarray,
    negatives: int,
    noise_step: int,
    rates: np.ndarray,
    work: np.ndarray,
) -> None:
    """Train on a piece of the corpus.

    `part_*` is the CSR matrix [words, rows] whose product with `inputs` gives each word's h. `ids`,
    `reaches` and `rates` are [tokens]; a negative id ends a sentence. The n-th centre reads its negatives
    from `noise[n * noise_step:]`, so with a small `noise_step` neighbours reuse rows that are still in the cache.
    """
    stride = inputs.shape[1]
    window = reaches.max()
    max_noise = 2 * window * negatives
    targets = np.zeros(max_noise + 2 * window + BLOCK, np.int64)
    signs = np.zeros(len(targets), np.float32)
    prefetch_at = np.zeros(len(targets), np.int64)
    to_outputs = (np.int64(outputs.ctypes.data) - np.int64(inputs.ctypes.data)) // 4
    drawn = 0
    for at in range(len(ids)):
        word = ids[at]
        if word < 0:
            continue
        first, last = _window(ids, at, reaches[at])
        count = 0
        draw = drawn
        for place in range(first, last + 1):
            if place == at:
                continue
            targets[count], signs[count] = ids[place], 1
            count += 1
            for _ in range(negatives):
                if noise[draw] != ids[place]:
                    targets[count], signs[count] = noise[draw], -1
                    count += 1
                draw += 1
        if count == 0:
            continue
        while count % BLOCK:
            targets[count], signs[count] = targets[0], 0
            count += 1

        parts = slice(part_starts[word], part_starts[word + 1])
        rows, shares = part_rows[parts], part_shares[parts]
        slots = count + len(rows)
        if slots > len(prefetch_at):
            prefetch_at = np.zeros(slots, np.int64)

        # What is about to be needed: new negatives, the context word that enters, the next centre's parts.
        for i in range(negatives):
            prefetch_at[i] = to_outputs + noise[drawn + max_noise + i] * stride
        prefetch_at[negatives] = to_outputs + max(ids[min(at + window + 1, len(ids) - 1)], 0) * stride
        following = max(ids[min(at + 1, len(ids) - 1)], 0)
        part = part_starts[following]
        for i in range(negatives + 1, slots):
            prefetch_at[i] = part_rows[min(part, part_starts[following + 1] - 1)] * stride
            part += 1

        train_centre(inputs, outputs, rows, shares, targets[:count], signs, rates[at], work, prefetch_at)
        drawn += noise_step
