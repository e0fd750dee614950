"""What the compiled loops need beyond numba: wide vectors, and one way to compile.

LLVM keeps a loop's running sums in registers only if they are written as vectors. `Lanes` is such
a vector, so wide that four fill half the registers. It has + − * /, `maximum`, `minimum` and `fma`,
and numbers broadcast.
"""

# mypy: allow-untyped-decorators

import logging
import math
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, codegen, event, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from qpsvm import clock
from qpsvm.errors import InputError
from qpsvm.kernels.cache import Cache

if numba.config.DISABLE_JIT:  # the vector instructions below have no Python form
    raise InputError("NUMBA_DISABLE_JIT is set, but SMO and the kernels need numba. Unset it.")

_FEATURES = numba.config.CPU_FEATURES
_WIDE = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)
BYTES = 256 if _WIDE else 64
# The distance between a panel's rows: a large power of two would crowd a few cache sets.
ROW_BYTES = 320 if _WIDE else 64
POSITION_MASK = 4095  # the bits in which `ranked` keeps a position


def compiled(function: Callable[..., Any], **more: Any) -> Any:
    """`numba.njit`, releasing the GIL, and cached wherever a folder can be written.

    The function may not allocate arrays: without their reference counts it compiles faster.
    Its module must be among `cache.SOURCES`. `more` are further options for numba.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    dispatcher = numba.njit(function, **options, **more)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache is writable
        dispatcher._cache = Cache(function)  # what `cache=True` does, with our class
    return dispatcher


def spliced(function: Callable[..., Any]) -> Any:
    """As `compiled`, but written into each caller, so that it is not compiled by itself."""
    return compiled(function, inline="always")


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says, once, why the first run is slow, and keeps that time out of the time limits.

    A function from the cache raises no such event.
    """

    said = False

    def on_start(self, compilation: Any) -> None:
        clock.stop()
        if not self.said and compilation.data["dispatcher"].__module__.startswith("qpsvm."):
            self.said = True
            logging.getLogger("qpsvm").info("Compiling for this processor (first run only)")

    def on_end(self, compilation: Any) -> None:
        clock.resume()


event.register("numba:compile", _Announcer())


class Lanes(types.Type):  # type: ignore[misc]
    """The numba type of a vector of floats, by default BYTES wide."""

    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype, self.count = dtype, count or 8 * BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype}, {self.count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """A number copied to every lane; a vector as it is."""
    if isinstance(kind, Lanes):
        return value
    blank = context.get_value_type(lanes)(None)
    number = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), lanes.count)(None))


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = a.type
    name = f"v{kind.count}{kind.element.intrinsic_name}" if hasattr(kind, "count") else "f64"
    signature = ir.FunctionType(kind, [kind] * 3)
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.{name}")
    return builder.call(function, [a, b, c])


def _lanewise(function: Any, emit: Callable[..., Any], arity: int = 2) -> None:
    """Teach numba `function` on a vector followed by vectors or numbers."""

    def result(a: Any, b: Any, c: Any = None) -> Any:
        return a if isinstance(a, Lanes) or function is fma else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *p, signature.args[0]) for p in pairs))

    type_callable(function)(lambda context: result)
    lower_builtin(function, Lanes, *[types.Any] * (arity - 1))(lower)


def fma(a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where the processor has it."""


def maximum(a: Any, b: Any) -> Any:
    """The larger in each lane."""


def minimum(a: Any, b: Any) -> Any:
    """The smaller in each lane."""


_lanewise(operator.add, ir.IRBuilder.fadd)
_lanewise(operator.sub, ir.IRBuilder.fsub)
_lanewise(operator.mul, ir.IRBuilder.fmul)
_lanewise(operator.truediv, ir.IRBuilder.fdiv)
_lanewise(maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
_lanewise(minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
_lanewise(fma, _fma, arity=3)
lower_builtin(fma, *[types.float64] * 3)(lambda _, builder, __, values: _fma(builder, *values))


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: Lanes) -> Any:
    """A pointer to the vector at a flat position of a contiguous array."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    pointer = builder.gep(data, [values[1]])
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())


@intrinsic
def zeros(typing: Any, array: Any) -> Any:
    """A vector of zeros in the array's precision."""
    lanes = Lanes(array.dtype)
    return lanes(array), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def lane_count(typing: Any, array: Any) -> Any:
    """How many of the array's numbers one vector holds, as a constant."""
    count = Lanes(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """The vector at a flat position of a contiguous array. Bounds are not checked."""
    lanes = Lanes(array.dtype)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes), align=4)

    return lanes(array, types.intp), lower


@intrinsic
def store(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Write a vector where `load` would read it."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, lanes), align=4)

    return types.none(array, types.intp, lanes), lower


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start fetching an entry of a contiguous array into the cache. It may lie past the end."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        pointer = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        whole = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, whole, whole, whole])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, whole(0), whole(3), whole(1)])  # to read, keep, as data

    return types.none(array, types.intp), lower


@intrinsic
def accumulate(typing: Any, array: Any, at: Any, lanes: Any, weight: Any) -> Any:
    """array[at:] += weight · lanes, in float64 whatever the precision of the lanes."""
    wide = Lanes(types.float64, lanes.count)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _address(context, builder, signature, values, wide)
        terms = builder.fpext(values[2], context.get_value_type(wide))
        factor = _spread(context, builder, values[3], weight, wide)
        builder.store(_fma(builder, terms, factor, builder.load(pointer, align=8)), pointer, 8)

    return types.none(array, types.intp, lanes, weight), lower


@intrinsic
def all_above(typing: Any, lanes: Any, level: Any) -> Any:
    """Whether every lane is above the level. NaN is not."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        levels = _spread(context, builder, values[1], level, lanes)
        every = ir.IntType(lanes.count)
        above = builder.bitcast(builder.fcmp_ordered(">", values[0], levels), every)
        return builder.icmp_signed("==", above, every(-1))

    return types.boolean(lanes, level), lower


@intrinsic
def exp2(typing: Any, lanes: Any, offset: Any) -> Any:
    """2ᵗ + offset, to rounding, for t below overflow.

    With t = n + f and |f| ≤ ½, 2ⁿ is written into the exponent bits and 2ᶠ − 1 is a Taylor series.
    2ᵗ is 0 for NaN, and where it could lead to slow subnormal numbers.
    """
    bits = lanes.dtype.bitwidth
    mantissa, bias, degree, least = (23, 127, 6, -64) if bits == 32 else (52, 1023, 13, -960)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def constant(value: float) -> Any:
            return _spread(context, builder, ir.DoubleType()(value), types.float64, lanes)

        t, whole = values[0], ir.VectorType(ir.IntType(bits), lanes.count)
        rounder = constant(1.5 * 2**mantissa + bias)  # adding it leaves n + bias in the last bits
        n = builder.fadd(t, rounder)
        f = builder.fsub(t, builder.fsub(n, rounder))
        power = builder.bitcast(builder.shl(builder.bitcast(n, whole), whole(mantissa)), t.type)
        taylor = [constant(math.log(2) ** k / math.factorial(k)) for k in range(degree, 0, -1)]
        series = taylor[0]
        for term in taylor[1:]:
            series = _fma(builder, series, f, term)
        shift = _spread(context, builder, values[1], offset, lanes)
        value = _fma(builder, builder.fmul(series, f), power, builder.fadd(power, shift))
        return builder.select(builder.fcmp_ordered(">", t, constant(least)), value, shift)

    return lanes(lanes, offset), lower


@intrinsic
def ranked(typing: Any, value: Any, position: Any) -> Any:
    """An integer that sorts as the float does, with a position below 4096 in its last 12 bits.

    A loop that takes the largest of these vectorises, which a loop that tracks an index does not.
    """
    bits = value.bitwidth
    whole = ir.IntType(bits)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        key = builder.bitcast(values[0], whole)
        key = builder.xor(key, builder.lshr(builder.ashr(key, whole(bits - 1)), whole(1)))
        return builder.or_(
            builder.and_(key, whole(~POSITION_MASK)), builder.trunc(values[1], whole)
        )

    return types.Integer.from_bitwidth(bits)(value, types.int64), lower
