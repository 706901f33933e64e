"""Vector instructions for loops that numba compiles.

A vector is a cache line of floats, which LLVM maps onto whatever registers the machine has. `+`, `-` and `*`
work on two vectors. Indices are flat, and are not checked.

numba's cache notices edits to a loop's own file only. After editing this one, delete the `*.nbi` files.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

LANES = 16
"""Floats in a vector."""

compiled = njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")
inlined = njit(inline="always")

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
# Eigen's approximation of tanh: x times a polynomial in x², over another. Past the limit it rounds to 1.
_TANH_LIMIT = 7.90531110763549805
_TANH_ABOVE = (
    *(-2.76076847742355e-16, 2.00018790482477e-13, -8.60467152213735e-11, 5.12229709037114e-08),
    *(1.48572235717979e-05, 6.37261928875436e-04, 4.89352455891786e-03),
)
_TANH_BELOW = (1.19825839466702e-06, 1.18534705686654e-04, 2.26843463243900e-03, 4.89352518554385e-03)
_intrinsic: Any = extending.intrinsic  # its callers leave out the first parameter, which mypy cannot see


class _Lanes(types.Type):
    """A vector, to numba."""


_lanes = _Lanes("munseo_lanes")
extending.register_model(_Lanes)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR)
)


def aligned_zeros(rows: int, width: int) -> np.ndarray:
    """A float32 table of zeros, [rows, width rounded up to LANES], each row starting on a cache line."""
    stride = math.ceil(width / LANES) * LANES
    memory = np.zeros(rows * stride + LANES, np.float32)
    skip = -memory.ctypes.data // 4 % LANES
    return memory[skip : skip + rows * stride].reshape(rows, stride)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, args: list[Any], **flags: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **flags)


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _INTS(list(range(LANES))), _repeated(builder, count))


@_intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The LANES floats of `array` from `at`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4, typ=_VECTOR)

    return _lanes(array, types.intp), code


@_intrinsic
def load_first(_: Any, array: Any, at: Any, count: Any) -> Any:
    """At most `count` floats of `array` from `at`, and zeros in the other lanes."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, mask = _address(context, builder, signature, args), _first_lanes(builder, args[2])
        return _call(
            builder, f"llvm.masked.load.v{LANES}f32.p0", _VECTOR, [address, _INT(4), mask, _VECTOR(None)]
        )

    return _lanes(array, types.intp, types.int32), code


@_intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Write LANES floats to `array` from `at`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.none(array, types.intp, _lanes), code


@_intrinsic
def store_first(_: Any, array: Any, at: Any, count: Any, value: Any) -> Any:
    """Write at most `count` floats to `array` from `at`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, mask = _address(context, builder, signature, args), _first_lanes(builder, args[2])
        _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), [args[3], address, _INT(4), mask])

    return types.none(array, types.intp, types.int32, _lanes), code


@_intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask the processor to bring the cache line at `at` near, without waiting for it."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _INT(0), _INT(2), _INT(1)])

    return types.none(array, types.intp), code


@_intrinsic
def read(_: Any, array: Any, at: Any) -> Any:
    """The float of `array` at `at`, in every lane."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, args), _VECTOR.element.as_pointer())
        return _repeated(builder, builder.load(address, typ=_VECTOR.element))

    return _lanes(array, types.intp), code


@_intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """One float in every lane."""
    return _lanes(types.float32), lambda context, builder, signature, args: _repeated(builder, args[0])


@_intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, lane by lane."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, list(args))

    return _lanes(_lanes, _lanes, _lanes), code


@_intrinsic
def sum_lanes(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType()(0)
        return _call(builder, name, zero.type, [zero, args[0]], fastmath=("reassoc", "nsz"))

    return types.float32(_lanes), code


@_intrinsic
def tanh(_: Any, value: Any) -> Any:
    """tanh of each lane, to within 1e-6. NaN stays NaN."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x = args[0]
        for beyond, bound in ((">", _VECTOR([_TANH_LIMIT] * LANES)), ("<", _VECTOR([-_TANH_LIMIT] * LANES))):
            x = builder.select(builder.fcmp_ordered(beyond, x, bound), bound, x)
        square = builder.fmul(x, x)

        def polynomial(coefficients: tuple[float, ...]) -> Any:
            total, *rest = (_VECTOR([each] * LANES) for each in coefficients)
            for each in rest:
                total = _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, [total, square, each])
            return total

        return builder.fdiv(builder.fmul(x, polynomial(_TANH_ABOVE)), polynomial(_TANH_BELOW))

    return _lanes(_lanes), code


def _define(operation: Any, instruction: str) -> None:
    @extending.type_callable(operation)
    def typed(_: Any) -> Any:
        return lambda a, b: _lanes if a == b == _lanes else None

    @extending.lower_builtin(operation, _Lanes, _Lanes)
    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
