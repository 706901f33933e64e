"""The hot loop: subword skip-gram with negative sampling, by SGD, compiled by numba.

For a centre word with parts G, h = mean of z_g over G (Park et al.'s scoring function), and a target with
output vector v costs log(1 + exp(-h·v)) if it is a context word and log(1 + exp(h·v)) if it is noise.
As in fastText, every part receives the whole step of h. Threads share the tables without locks.

The vector instructions are in this file because numba's cache notices edits to this file only.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

LANES = 16
"""Floats in a cache line. Rows are a multiple of this wide."""
BLOCK = 4
"""Targets that are scored against the same h, and so share its loads and stores."""

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_intrinsic: Any = extending.intrinsic  # its callers leave out the first parameter, which mypy cannot see
_compiled = njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")


class _Lanes(types.Type):
    """A cache line of floats, which LLVM maps onto whatever vector registers the machine has."""


_lanes = _Lanes("munseo_lanes")
extending.register_model(_Lanes)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR)
)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, args: list[Any], **flags: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **flags)


@_intrinsic
def _load(_: Any, array: Any, at: Any) -> Any:
    """The LANES floats of `array` from the flat index `at`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4, typ=_VECTOR)

    return _lanes(array, types.intp), code


@_intrinsic
def _store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Write LANES floats to `array` from the flat index `at`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.none(array, types.intp, _lanes), code


@_intrinsic
def _prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask the processor to bring the cache line at `at` near, without waiting for it."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _INT(0), _INT(2), _INT(1)])

    return types.none(array, types.intp), code


@_intrinsic
def _broadcast(_: Any, value: Any) -> Any:
    """One float in every lane."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))

    return _lanes(types.float32), code


@_intrinsic
def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, lane by lane."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, list(args))

    return _lanes(_lanes, _lanes, _lanes), code


@_intrinsic
def _sum_lanes(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType()(0)
        return _call(builder, name, zero.type, [zero, args[0]], fastmath=("reassoc", "nsz"))

    return types.float32(_lanes), code


def aligned_zeros(rows: int, width: int) -> np.ndarray:
    """A float32 table of zeros, [rows, width rounded up to LANES], each row starting on a cache line."""
    stride = math.ceil(width / LANES) * LANES
    memory = np.zeros(rows * stride + LANES, np.float32)
    skip = -memory.ctypes.data // 4 % LANES
    return memory[skip : skip + rows * stride].reshape(rows, stride)


@njit(inline="always")
def _step(score: np.float32, sign: np.float32, rate: np.float32) -> np.float32:
    """The factor of one target's gradient step. `sign` is 1 for a context word, -1 for noise, 0 for none."""
    return sign * rate / (np.float32(1) + math.exp(np.minimum(sign * score, np.float32(30))))


@_compiled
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
    zero, one = _broadcast(0), _broadcast(1)
    for j in range(0, stride, LANES):
        _store(work, j, zero)
    for i in range(len(rows)):
        row = rows[i] * stride
        share = _broadcast(shares[i])
        for j in range(0, stride, LANES):
            _store(work, j, _multiply_add(share, _load(inputs, row + j), _load(work, j)))
    for j in range(0, stride, LANES):
        _store(work, stride + j, _load(work, j))

    for t in range(0, len(targets), BLOCK):
        a, b = targets[t] * stride, targets[t + 1] * stride
        c, d = targets[t + 2] * stride, targets[t + 3] * stride
        p, q, r, s = prefetch_at[t], prefetch_at[t + 1], prefetch_at[t + 2], prefetch_at[t + 3]
        dot_a = dot_b = dot_c = dot_d = zero
        for j in range(0, stride, LANES):
            h = _load(work, j)
            dot_a = _multiply_add(h, _load(outputs, a + j), dot_a)
            dot_b = _multiply_add(h, _load(outputs, b + j), dot_b)
            dot_c = _multiply_add(h, _load(outputs, c + j), dot_c)
            dot_d = _multiply_add(h, _load(outputs, d + j), dot_d)
            _prefetch(inputs, p + j)
            _prefetch(inputs, q + j)
        g_a = _broadcast(_step(_sum_lanes(dot_a), signs[t], rate))
        g_b = _broadcast(_step(_sum_lanes(dot_b), signs[t + 1], rate))
        g_c = _broadcast(_step(_sum_lanes(dot_c), signs[t + 2], rate))
        g_d = _broadcast(_step(_sum_lanes(dot_d), signs[t + 3], rate))
        for j in range(0, stride, LANES):
            h = _load(work, j)
            v = _load(outputs, a + j)
            moved = _multiply_add(g_a, v, h)
            _store(outputs, a + j, _multiply_add(g_a, h, v))
            v = _load(outputs, b + j)
            moved = _multiply_add(g_b, v, moved)
            _store(outputs, b + j, _multiply_add(g_b, h, v))
            v = _load(outputs, c + j)
            moved = _multiply_add(g_c, v, moved)
            _store(outputs, c + j, _multiply_add(g_c, h, v))
            v = _load(outputs, d + j)
            _store(work, j, _multiply_add(g_d, v, moved))
            _store(outputs, d + j, _multiply_add(g_d, h, v))
            _prefetch(inputs, r + j)
            _prefetch(inputs, s + j)

    for j in range(0, stride, LANES):
        _store(work, j, _multiply_add(_broadcast(-1), _load(work, stride + j), _load(work, j)))
    for i in range(len(rows)):
        row = rows[i] * stride
        p = prefetch_at[len(targets) + i]
        for j in range(0, stride, LANES):
            _prefetch(inputs, p + j)
            _store(inputs, row + j, _multiply_add(one, _load(work, j), _load(inputs, row + j)))


@njit(inline="always")
def _window(ids: np.ndarray, at: int, reach: int) -> tuple[int, int]:
    """The first and last place within `reach` of `at` in the same sentence."""
    first = last = at
    while first > max(at - reach, 0) and ids[first - 1] >= 0:
        first -= 1
    while last < min(at + reach, len(ids) - 1) and ids[last + 1] >= 0:
        last += 1
    return first, last


@_compiled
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
