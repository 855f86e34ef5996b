"""Compiled loops, and the machine instructions that they need.

A kernel allocates nothing: its caller brings the arrays. That lets numba drop reference
counting, which would otherwise cost more than the work. Nor does a kernel check its bounds,
and only a constant index may be negative.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite.ir import FunctionType, VoidType
from numba import extending
from numpy.typing import NDArray

from stream.unsigned_indexes import Compiler

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

WORD = 8
"""Bytes that `load_word` reads. A buffer needs this much padding after its last text."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": Compiler,
}
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def kernel(function: _Function) -> _Function:
    """Compiles a function on first use, and caches it on disk."""
    return cast(_Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """Compiles a function that only kernels call."""
    return cast(
        _Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A definition takes the types of the arguments, and says what code to emit for them."""
    return cast(Callable[..., Any], extending.intrinsic(definition))


def _instruction(result: Any, emit: Callable[..., Any], *arguments: Any) -> Any:
    return result(*arguments), lambda context, builder, signature, values: emit(builder, *values)


@_intrinsic
def load_word(typing: Any, text: Any, at: Any) -> Any:
    """The eight bytes at `text[at]`, as a little-endian unsigned integer."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.gep(
            context.make_array(text)(context, builder, values[0]).data, [values[1]]
        )
        word = context.get_value_type(numba.uint64)
        return builder.load(builder.bitcast(address, word.as_pointer()), align=1)

    return numba.uint64(text, numba.int64), emit


@_intrinsic
def copy_bytes(typing: Any, target: Any, source: Any, size: Any) -> Any:
    """Copies the first `size` bytes between arrays that do not overlap."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to = context.make_array(target)(context, builder, values[0]).data
        origin = context.make_array(source)(context, builder, values[1]).data
        numba.core.cgutils.raw_memcpy(builder, to, origin, values[2], 1)

    return numba.void(target, source, numba.int64), emit


@_intrinsic
def prefetch(typing: Any, text: Any, at: Any) -> Any:
    """Starts to bring `text[at]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.gep(
            context.make_array(text)(context, builder, values[0]).data, [values[1]]
        )
        to_read, to_keep, as_data = map(numba.core.cgutils.int32_t, (0, 3, 1))
        hints = [to_read, to_keep, as_data]
        shape = FunctionType(VoidType(), [value.type for value in (address, *hints)])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape), [address, *hints]
        )

    return numba.void(text, numba.int64), emit


@_intrinsic
def leading_zeros(typing: Any, word: Any) -> Any:
    return _instruction(
        numba.int64, lambda b, x: b.ctlz(x, numba.core.cgutils.false_bit), numba.uint64
    )


@_intrinsic
def trailing_zeros(typing: Any, word: Any) -> Any:
    return _instruction(
        numba.int64, lambda b, x: b.cttz(x, numba.core.cgutils.false_bit), numba.uint64
    )


@_intrinsic
def fused_multiply_add(typing: Any, x: Any, y: Any, z: Any) -> Any:
    """`x * y + z`, rounded once."""

    def emit(builder: Any, *values: Any) -> Any:
        return builder.fma(*values)

    return _instruction(numba.float64, emit, numba.float64, numba.float64, numba.float64)


@inlined
def load_prefix(text: Bytes, at: int, size: int) -> np.uint64:
    """Like `load_word`, with zeros after the first `size` bytes."""
    word: np.uint64 = load_word(text, at)
    return word if size >= WORD else word & ((np.uint64(1) << (8 * size)) - np.uint64(1))


@inlined
def bucket_of(key: Any, buckets: int) -> int:
    """Where a key's search starts in a hash table whose size is a power of two."""
    return int(np.int64((np.uint64(key) * _GOLDEN_RATIO) >> 32)) & (buckets - 1)


def bounds_of(sizes: NDArray[np.integer]) -> Ints:
    """Where each of some consecutive runs starts, followed by where the last one ends."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=bounds[1:], dtype=np.int64)
    return bounds


def join_spans(source: Bytes, starts: Ints, sizes: Ints) -> Bytes:
    """Copies spans of `source`, end to end."""
    joined = np.empty(sizes.sum(), np.uint8)
    _copy_spans(source, starts, sizes, joined)
    return joined


@kernel
def _copy_spans(source: Bytes, starts: Ints, sizes: Ints, joined: Bytes) -> None:
    at = 0
    for span in range(len(starts)):
        copy_bytes(joined[at:], source[starts[span] :], sizes[span])
        at += sizes[span]
