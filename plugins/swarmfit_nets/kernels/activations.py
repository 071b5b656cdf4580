"""Activations without branches or libm, for scalars and vectors of float32 (within 1e-6) or float64 (within 1e-14)."""

from math import log
from typing import Any

from swarmfit import kernel
from swarmfit_nets.kernels.staging import cases, loop, staged
from swarmfit_nets.kernels.values import (
    INDEX,
    LANES,
    SINGLE,
    WORD,
    Memory,
    Number,
    Value,
    at_least,
    at_most,
    fma,
    where,
)

KINDS = ("linear", "sigmoid", "tanh", "relu")
LN2 = log(2)


def exp_ratio(x: Value, gain: float = 1) -> tuple[Value, Value]:
    """exp(gain * x) as top / bottom, so that a sigmoid needs one division. It saturates far from zero.

    With gain * x = (n + f) ln 2 and |f| <= 1/2, that is 2^n (even(f) + odd(f)) / (even(f) - odd(f)).
    """
    single = x.element == SINGLE
    whole, mantissa, reach = (WORD, 23, 60) if single else (INDEX, 52, 500)
    gain /= LN2
    x = at_least(at_most(x, reach / abs(gain)), -reach / abs(gain))
    magic = 1.5 * 2**mantissa  # adding it rounds to an integer, which is left in the low bits
    rounded = fma(x, gain, magic)
    f = fma(x, gain, magic - rounded)
    odd: Number
    if single:  # a minimax fit
        even, odd = f * f + 25.03910668, 8.677838838
    else:  # the Pade approximant of degree 5
        square = f * f
        even = (square * (30 * LN2**4) + 3360 * LN2**2) * square + 30240
        odd = (square * LN2**5 + 420 * LN2**3) * square + 15120 * LN2
    top = fma(f, odd, even).bits(whole) + (rounded.bits(whole) << mantissa)
    return top.bits(x.element), fma(f, -odd, even)


def logarithm(x: Value) -> Value:
    """ln(x) for positive float32: with x = 2^n m and m near 1, it is n ln 2 + 2 atanh((m - 1) / (m + 1))."""
    root_half = 0x3F3504F3
    shifted = x.bits(WORD) + (0x3F800000 - root_half)
    m = ((shifted & 0x7FFFFF) + root_half).bits(SINGLE)
    s = (m - 1) / (m + 1)
    square = s * s
    return s * (((square * (2 / 7) + 2 / 5) * square + 2 / 3) * square + 2) + ((shifted >> 23) - 127).real() * LN2


def activate(kind: str, x: Value) -> Value:
    if kind == "sigmoid":
        top, bottom = exp_ratio(x, -1)
        return bottom / (bottom + top)
    if kind == "tanh":
        top, bottom = exp_ratio(x, 2)
        return (top - bottom) / (top + bottom)
    return at_least(x, 0) if kind == "relu" else x


def slope(kind: str, y: Value, times: Value) -> Value:
    """`times` the activation's derivative at the point where its value is `y`."""
    if kind == "sigmoid":
        return (y - y * y) * times
    if kind == "tanh":
        return (1 - y * y) * times
    return where(y > 0, times, 0) if kind == "relu" else times


def _activate_all(code: Value, values: Memory, count: Value) -> None:
    for kind in cases(code, KINDS):
        for at in loop(count - (LANES - 1), step=LANES):
            values[at] = activate(kind, values.vector(at))
        for at in loop(count, start=count & -LANES):
            values[at] = activate(kind, values[at])


_staged_activate_all = staged(_activate_all)


@kernel(fastmath=False)
def activate_all(code: int, values: Any) -> None:
    """Apply KINDS[code] to a flat array in place, many times faster than NumPy does in float64."""
    _staged_activate_all((code, values, len(values)))
