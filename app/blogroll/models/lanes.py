"""Sixteen float32 numbers as one value in compiled code, which LLVM maps to the CPU's vector registers.

Loops over one row of factors are too short for the compiler's own vectoriser: its checks and remainders cost
as much as the sums. Kernels that use these operations pad their rows to a multiple of `WIDTH`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from blogroll.models.arrays import Floats

WIDTH = 16

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)
_FAST = ("fast",)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = builder.mul(arguments[1], builder.extract_value(matrix.shape, 1))
    return builder.bitcast(builder.gep(matrix.data, [builder.add(row, arguments[2])]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Read from a C-ordered float32 matrix, starting at a cell. Nothing is checked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_VECTOR)

    return _LANES(matrix, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(matrix, types.intp, types.intp, _LANES), emit


def _fetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    to_read, to_keep, data = _INDEX(0), _INDEX(3), _INDEX(1)
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), to_read, to_keep, data])


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Ask for what `load` will read to be brought into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _fetch(builder, _address(context, builder, signature, arguments))

    return types.void(matrix, types.intp, types.intp), emit


@intrinsic
def prefetch_entry(_: Any, vector: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        _fetch(builder, builder.gep(array.data, [arguments[1]]))

    return types.void(vector, types.intp), emit


@intrinsic
def broadcast(_: Any, number: Any) -> Any:
    """Return the number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))

    return _LANES(types.float32), emit


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(builder.fmul(arguments[0], arguments[1], flags=_FAST), arguments[2], flags=_FAST)

    return _LANES(_LANES, _LANES, _LANES), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        function = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.vector.reduce.fadd.v{WIDTH}f32"
        )
        return builder.call(function, [ir.FloatType()(-0.0), arguments[0]], fastmath=_FAST)

    return types.float32(_LANES), emit


def padded_zeros(rows: int, width: int) -> Floats:
    """Return a matrix at least `width` wide, whose rows are whole lanes and start on cache lines."""
    width = -(-width // WIDTH) * WIDTH
    memory = np.zeros(rows * width + WIDTH, np.float32)
    start = -memory.ctypes.data // memory.itemsize % WIDTH
    return memory[start : start + rows * width].reshape(rows, width)
