"""The linear constants of a form, for given values of its terms."""

import math

from swarmfit import Array
from swarmfit_formula.kernels import inner

PLAIN, EXP, LOG, RECIPROCAL, SQRT, SQUARE = range(6)
DEPENDENT = 1e-11
"""A column counts as a mix of those before it if less than this share of it is new."""


@inner
def linked(kind: int, z: float) -> tuple[float, float]:
    """link(z) and its slope."""
    if kind == PLAIN:
        return z, 1.0
    if kind == EXP:
        return math.exp(z), math.exp(z)
    if kind == LOG:
        return math.log(z), 1 / z
    if kind == RECIPROCAL:
        return 1 / z, -1 / (z * z)
    if kind == SQRT:
        return math.sqrt(z), 0.5 / math.sqrt(z)
    return z * z, 2 * z


@inner
def unlinked(kind: int, y: float, small: float) -> float:
    """The z whose link is y. Where noise has put y out of the link's reach, `small` stands in for it."""
    if kind == PLAIN:
        return y
    if kind == LOG:
        return math.exp(y)
    if kind == RECIPROCAL:
        return 1 / y if y != 0 else 1 / small
    y = y if y > 0 else small
    return math.log(y) if kind == EXP else y * y if kind == SQRT else math.sqrt(y)


@inner
def least_squares(columns: Array, count: int, rows: int, triangle: Array, solution: Array) -> bool:
    """Minimise |sum of solution[k] * columns[k] - columns[count]| by modified Gram-Schmidt. False if not unique.

    columns: at least (count + 1) x rows, overwritten; triangle: count x (count + 1), set to [R | Q'y].
    """
    for k in range(count):
        square, before = 0.0, 0.0
        for i in range(rows):
            square += columns[k, i] * columns[k, i]
        for j in range(k):
            before += triangle[j, k] * triangle[j, k]
        if not DEPENDENT**2 * before < square < math.inf:
            return False
        triangle[k, k] = math.sqrt(square)
        for j in range(k + 1, count + 1):
            product = 0.0
            for i in range(rows):
                product += columns[k, i] * columns[j, i]
            triangle[k, j] = product / triangle[k, k]
            share = product / square
            for i in range(rows):
                columns[j, i] -= share * columns[k, i]
    for k in range(count - 1, -1, -1):
        rest = triangle[k, count]
        for j in range(k + 1, count):
            rest -= triangle[k, j] * solution[j]
        solution[k] = rest / triangle[k, k]
    return True


@inner
def combine(values: Array, slots: Array, above: int, count: int, linear: Array, rows: int, sums: Array) -> None:
    """sums[0] = known + the sum of c * term, and sums[1] likewise below the line.

    values: steps x rows; slots: the steps of the two known parts and then of `count` terms, `above` of them above.
    """
    for i in range(rows):
        sums[0, i], sums[1, i] = values[slots[0], i], values[slots[1], i]
    for k in range(count):
        side, slot, factor = int(k >= above), slots[2 + k], linear[k]
        for i in range(rows):
            sums[side, i] += factor * values[slot, i]
