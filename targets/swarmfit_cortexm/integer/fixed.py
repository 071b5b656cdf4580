"""Fixed-point arithmetic, as templates/routines.c.j2 does it. Values are int64 arrays that hold 32-bit numbers."""

from collections.abc import Callable
from functools import cache

import numpy as np

from swarmfit import Array

PORT = 500_000_000  # the largest count between stages and at an output: the difference of two still fits 31 bits
ACCUMULATOR = 0.99 * 2**31  # the rest is for rounding
ONE = 2**30
LOG_BITS = 24  # the fraction of a binary logarithm, into exp and out of log
FRACTION_BITS = 16  # between two entries of the sigmoid's table
SIGMOID_PIECES = 16


class Unfit(Exception):
    """This arithmetic cannot hold these numbers."""


def multiply_high(a: Array, b: Array) -> Array:
    return (a * b) >> 32


def multiply_rough(a: Array, b: Array) -> Array:
    """Up to 2 less than `multiply_high`, as it leaves out the carries between the 16-bit halves."""
    a_low, a_high, b_low, b_high = a & 0xFFFF, a >> 16, b & 0xFFFF, b >> 16
    return a_high * b_high + (a_high * b_low >> 16) + (a_low * b_high >> 16)


def centred(offset: Array, up: Array | int) -> Array:
    """The low 32 bits of `offset << up`, as a fraction from -1/2 to 1/2 in units of 2 ** -32."""
    return ((offset << up) & 0xFFFFFFFF) - 2**31


def horner(coefficients: Array, u: Array) -> Array:
    """The polynomial with falling powers along the last axis, at a `centred` fraction."""
    value = coefficients[..., 0]
    for index in range(1, coefficients.shape[-1]):
        value = multiply_high(value, u) + coefficients[..., index]
    return value


def bit_length(values: Array) -> Array:
    return np.frexp(values)[1].astype(np.int64)


def integers(values: Array) -> Array:
    return np.rint(values).astype(np.int64)


def _fit(function: Callable[[Array], Array], degree: int) -> Array:
    """Coefficients for `horner` that follow `function` from 0 to 1, through the Chebyshev nodes."""
    u = np.polynomial.chebyshev.chebpts1(degree + 1) / 2
    return integers(np.linalg.solve(np.vander(u), function(u + 0.5)).T)


def decay_degree(wide: bool) -> int:
    return 6 if wide else 4


@cache
def decay_series(degree: int) -> Array:
    return _fit(lambda t: ONE * 2.0**-t, degree)


@cache
def log_series(degree: int) -> Array:
    return _fit(lambda t: ONE * np.log2(1 + t), degree)


def decay(t: Array, shift: Array | int, degree: int) -> Array:
    """2 ** (30 - t / 2 ** shift), for t >= 0."""
    return horner(decay_series(degree), centred(t, 32 - shift)) >> np.minimum(t >> shift, 31)


@cache
def sigmoid_table(steps: int) -> tuple[Array, float]:
    """sigmoid(z) * 2 ** 16 for linear interpolation, and the z that one step covers."""
    width = min(2 * np.log(steps) + 0.8, 11.5) / steps  # the tail that is cut off is about the error between entries
    value = 1 / (1 + np.exp(-width * np.arange(steps + 1)))
    bulge = value * (1 - value) * (2 * value - 1) * width**2 / 16  # raising the entries halves a chord's error
    return np.append(integers((value + bulge) * 2**16)[:-1], 2**16 - 1), float(width)


@cache
def sigmoid_series(degree: int) -> tuple[Array, float]:
    """sigmoid(-z) * 2 ** 30 as a polynomial for each piece, and the z that one piece covers."""
    width = 1.0 if degree < 7 else 1.25
    return _fit(lambda t: ONE / (1 + np.exp(width * (t[:, None] + np.arange(SIGMOID_PIECES)))), degree), width
