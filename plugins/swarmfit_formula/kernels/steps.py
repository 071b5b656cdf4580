"""Runs a tape: a list of steps, each of which computes one value for every row from the steps before it."""

import math

from swarmfit import Array
from swarmfit_formula.kernels import inner

INPUT, NUMBER, ADD, SUBTRACT, MULTIPLY, DIVIDE, EXP, LOG, SQRT, ABS, TANH, SIN, COS, ASIN, ATAN = range(15)
# A step of these kinds is a shape constant. The kind says how it meets its partner p, and so which values are likely.
FREE, EXPONENT, RATE, SCALE, CENTRE, EDGE = range(15, 21)


@inner
def placed(kind: int, t: float, low: float, high: float) -> float:
    """The shape constant c at place t, where p runs from low to high. Likely values have t between -3 and 3.

    RATE is c * p and SCALE is p / c. CENTRE and EDGE are p - c, and an edge stays outside the range of p.
    """
    width = high - low if high > low else abs(high) if high != 0 else 1.0
    stretched = math.sinh(t)
    if kind == FREE or (kind == SCALE and high == low):
        return stretched
    if kind == EXPONENT:
        return stretched / 2
    if kind == RATE:
        return stretched / width
    if kind == SCALE:
        return width / stretched
    if kind == CENTRE:
        return (low + high) / 2 + 0.15 * width * stretched
    return (high if t > 0 else low) + width * math.exp(-abs(t)) / stretched


@inner
def run(
    steps: Array, numbers: Array, first: int, last: int, x: Array, rows: int, values: Array, shapes: Array, at: Array
) -> None:
    """values[s] = the operation of step s on values[left] and values[right], for steps from first up to last.

    steps: S x (kind, left, right); numbers: S; x: inputs x rows; values: S x rows.
    A shape constant's step takes shapes[right]. Unless `at` is empty, that is first set to its place at[right].
    """
    for s in range(first, last):
        kind, left, right = steps[s, 0], steps[s, 1], steps[s, 2]
        if kind >= FREE:
            if len(at):
                low, high = 0.0, 0.0
                if kind >= RATE:
                    low, high = math.inf, -math.inf
                    for i in range(rows):
                        low, high = min(low, values[left, i]), max(high, values[left, i])
                shapes[right] = numbers[s] * placed(kind, at[right], low, high)
            for i in range(rows):
                values[s, i] = shapes[right]
        elif kind == INPUT:
            for i in range(rows):
                values[s, i] = x[left, i]
        elif kind == NUMBER:
            for i in range(rows):
                values[s, i] = numbers[s]
        elif kind == MULTIPLY:
            for i in range(rows):
                values[s, i] = values[left, i] * values[right, i]
        elif kind <= DIVIDE:
            for i in range(rows):
                a, b = values[left, i], values[right, i]
                values[s, i] = a + b if kind == ADD else a - b if kind == SUBTRACT else a / b
        else:
            for i in range(rows):
                values[s, i] = _function(kind, values[left, i])


@inner
def _function(kind: int, z: float) -> float:
    if kind == EXP:
        return math.exp(z)
    if kind == LOG:
        return math.log(z)
    if kind == SQRT:
        return math.sqrt(z)
    if kind == ABS:
        return abs(z)
    if kind == TANH:
        return math.tanh(z)
    if kind == SIN:
        return math.sin(z)
    if kind == COS:
        return math.cos(z)
    return math.asin(z) if kind == ASIN else math.atan(z)
