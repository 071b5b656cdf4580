"""The dense linear algebra of Levenberg-Marquardt, as staged code.

LAPACK's overhead alone exceeds a small net's whole epoch, and its results vary with its thread count.
Matrices are row-major, and lengths along a row are multiples of a vector unless a routine says otherwise.
"""

from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Any, NamedTuple

from llvmlite import ir

from swarmfit_nets.kernels.staging import Count, cases, loop, routine, when
from swarmfit_nets.kernels.values import (
    DOUBLE,
    INDEX,
    LANES,
    SINGLE,
    WIDE,
    Memory,
    Number,
    Value,
    Variable,
    at_least,
    at_most,
    builder,
    eight_lanes,
    integer,
    pack,
    raw,
    shuffle,
    sqrt,
    where,
)

QUAD = 4
"""The float64 lanes of most vectors here, and the rows of a tile."""
DOUBLES, STRIP = LANES // 2, 40 if WIDE else 12
"""A product takes full vectors, in the widest tile whose sums and operands fit the registers."""
PANEL, BAND = 64, 96
"""A factorisation finishes a panel of rows and then updates the rest, a band at a time, so that both stay cached."""
STORE, SUBTRACT, ADD_WEIGHTED = range(3)
ONE = integer(1)


class Matrix(NamedTuple):
    data: Memory
    stride: Value

    def at(self, row: Count, column: Count = 0) -> "Matrix":
        return Matrix(self.row(row) + column, self.stride)

    def row(self, row: Count) -> Memory:
        return self.data + self.stride * row


def read(record: Any, table: Memory, row: Count = 0) -> Any:
    """A named tuple from a table that has one in each row."""
    start = table + row * len(record._fields)
    return record(*(start[field] for field in range(len(record._fields))))


def real(number: float) -> Value:
    return Value(DOUBLE(number))


def quad(number: Number, lanes: int = QUAD) -> Value:
    return Value(raw(number, ir.VectorType(DOUBLE, lanes)))


def either(condition: Value, a: Memory, b: Memory) -> Memory:
    return Memory(builder().select(condition.raw, a.raw, b.raw), a.element)


def lanes_of(memory: Memory) -> int:
    return LANES if memory.element == SINGLE else QUAD


def load(memory: Memory, index: Count = 0) -> Value:
    return memory.vector(index, lanes_of(memory))


def total(vector: Value) -> Value:
    return (vector.lane(0) + vector.lane(2)) + (vector.lane(1) + vector.lane(3))


def fill(memory: Memory, count: Count, number: Number) -> None:
    for index in loop(count, 0, QUAD):
        memory[index] = quad(number)


def copy(target: Memory, source: Memory, count: Count) -> None:
    """From float64 to either precision."""
    for index in loop(count, 0, QUAD):
        vector = load(source, index)
        if target.element == SINGLE:
            vector = Value(builder().fptrunc(vector.raw, ir.VectorType(SINGLE, QUAD)))
        target[index] = vector


def dot(a: Memory, b: Memory, count: Count) -> Value:
    sums, bulk = [Variable(quad(0)) for _ in range(4)], count & (-4 * QUAD)  # four chains hide the latency of one
    for index in loop(bulk, 0, 4 * QUAD):
        for chain in range(4):
            sums[chain] += load(a + index, chain * QUAD) * load(b + index, chain * QUAD)
    for index in loop(count, bulk, QUAD):
        sums[0] += load(a, index) * load(b, index)
    return total((sums[0] + sums[1]) + (sums[2] + sums[3]))


def routine_by_precision(function: Callable[..., None]) -> Callable[..., None]:
    """A `routine` that is emitted once for each precision of its first argument, which is a `Matrix`."""

    def call(first: Matrix, *others: Any) -> None:
        version: Any = update_wrapper(partial(function), function)
        version.__name__ += f"_{first.data.element}"
        routine(version)(first, *others)

    return call


@routine
def product(
    c: Matrix, a: Matrix, step: Any, b: Matrix, size: tuple[Any, Any, Any], mode: Any, upper: Any, weights: Matrix
) -> None:
    """With s[i, j] = sum over k of a.row(i)[k * step] b[k, j], and (rows, columns, terms) = `size`:

    c = s, c -= s or c += s * weights. `upper` skips the tiles below the diagonal. Only STORE takes any row count.
    """
    rows, columns, terms = size

    def tile(i: Value, j: Value, height: int, width: int) -> None:
        spans = [(column, min(DOUBLES, width - column)) for column in range(0, width, DOUBLES)]
        sums = {(row, span): Variable(quad(0, span[1])) for row in range(height) for span in spans}
        left, right = a.at(i), b.at(0, j)
        for k in loop(terms):
            along = {span: right.row(k).vector(*span) for span in spans}
            for row in range(height):
                factor = left.row(row)[k * step]
                for span in spans:
                    sums[row, span] += factor * along[span]
        corner = c.at(i, j)
        for action in cases(mode, (STORE, SUBTRACT, ADD_WEIGHTED)) if height == QUAD else [STORE]:
            for (row, span), running in sums.items():
                target, result = corner.row(row), running.get()
                if action == SUBTRACT:
                    result = target.vector(*span) - result
                elif action == ADD_WEIGHTED:
                    result = target.vector(*span) + result * weights.at(i, j).row(row).vector(*span)
                target[span[0]] = result

    for height in cases(rows >= QUAD, (1, QUAD)):
        for strip in loop(columns, 0, STRIP):
            end = at_most(strip + STRIP, columns)
            for top in loop(where(upper > 0, at_most(rows, end), rows), 0, height):
                i = at_most(top, rows - height)  # a ragged last tile overlaps the one before
                j = at_least(strip, i * upper)
                for width in cases(((end - j) >> 2) - 1, range(QUAD, STRIP + 1, QUAD)):
                    tile(i, j, height, width)


def transposed_product(
    c: Matrix,
    a: Matrix,
    b: Matrix,
    size: tuple[Count, Count, Count],
    mode: int = STORE,
    upper: Count = 0,
    weights: Matrix | None = None,
) -> None:
    """`product` with s = a^T b."""
    product(c, Matrix(a.data, ONE), a.stride, b, size, mode, upper, weights or c)


@routine_by_precision
def add_dots(a: Matrix, rows: Any, b: Matrix, columns: Any, c: Matrix) -> None:
    """c[i, j] += a.row(i) . b.row(j), for any number of rows and columns. `a` and `b` are as long as their stride.

    It reads up to three rows past the end of `b`, and adds zeros to as many numbers past each row of `c`.
    """
    lanes = lanes_of(a.data)
    zero = Value(raw(0, ir.VectorType(a.data.element, lanes)))
    tall = rows // 3 * 3
    for height, start, stop in ((3, 0, tall), (1, tall, rows)):
        for i in loop(stop, start, height):
            for j in loop(columns, 0, QUAD):
                sums = [[Variable(zero) for _ in range(QUAD)] for _ in range(height)]
                lefts, rights = [a.row(i + row) for row in range(height)], [b.row(j + row) for row in range(QUAD)]
                for k in loop(a.stride, 0, lanes):
                    along = [load(left, k) for left in lefts]
                    for column, right in enumerate(rights):
                        factor = load(right, k)
                        for row in range(height):
                            sums[row][column] += along[row] * factor
                inside = Value(ir.VectorType(INDEX, QUAD)(list(range(QUAD)))) < columns - j
                for row in range(height):
                    target = c.row(i + row)
                    target[j] = load(target, j) + where(inside, _totals(sums[row]), 0)


def _totals(vectors: Sequence[Value]) -> Value:
    """The sums of four vectors' lanes, as one float64 vector."""
    a, b, c, d = vectors
    if a.element == DOUBLE:
        ab, cd = (shuffle(x, y, (0, 4, 2, 6)) + shuffle(x, y, (1, 5, 3, 7)) for x, y in ((a, b), (c, d)))
        return shuffle(ab, cd, (0, 1, 6, 7)) + shuffle(ab, cd, (2, 3, 4, 5))

    def neighbours(x: Value, y: Value) -> Value:
        return shuffle(x, y, (0, 2, 8, 10, 4, 6, 12, 14)) + shuffle(x, y, (1, 3, 9, 11, 5, 7, 13, 15))

    a, b, c, d = map(eight_lanes, vectors)
    halves = neighbours(neighbours(a, b), neighbours(c, d))
    sums = shuffle(halves, halves, (0, 1, 2, 3)) + shuffle(halves, halves, (4, 5, 6, 7))
    return Value(builder().fpext(sums.raw, ir.VectorType(DOUBLE, QUAD)))


@routine
def factorise(u: Matrix, size: Any, scales: Memory, inverting: Any) -> None:
    """Cholesky in place: the upper triangle becomes U with U^T U = A, and `scales` gets 1 / diag(U).

    The columns after the matrix are multiplied by U^-T: one vector of them, then an identity if `inverting`.
    A matrix that is not positive definite gives NaN.
    """
    for first in loop(size, 0, PANEL):
        last = at_most(first + PANEL, size)
        for i in loop(last, first, QUAD):
            columns = size + QUAD + (i + QUAD) * inverting - i
            with when(i > first):
                transposed_product(u.at(i, i), u.at(first, i), u.at(first, i), (QUAD, columns, i - first), SUBTRACT)
            _eliminate(u.at(i, i), columns, scales + i)
        for i in loop(size, last, BAND):
            rest = (at_most(size - i, BAND), size + QUAD + last * inverting - i, PANEL)
            transposed_product(u.at(i, i), u.at(first, i), u.at(first, i), rest, SUBTRACT, 1)


def _eliminate(rows: Matrix, columns: Value, scales: Memory) -> None:
    """Finish four rows of U. The square roots are taken last and together, as the chain of pivots sets the pace."""
    corner = {(i, j): rows.row(i)[j] for i in range(QUAD) for j in range(i, QUAD)}
    ratios, reciprocals = {}, []
    for k in range(QUAD):
        reciprocals.append(1 / corner[k, k])
        for i in range(k + 1, QUAD):
            ratios[k, i] = corner[k, i] * reciprocals[k]
            for j in range(i, QUAD):
                corner[i, j] = corner[i, j] - ratios[k, i] * corner[k, j]
    scales[0] = roots = sqrt(pack(reciprocals))
    for column in loop(columns, 0, QUAD):
        done: list[Value] = []
        for i in range(QUAD):
            vector = load(rows.row(i), column)
            for k in range(i):
                vector = vector - ratios[k, i] * done[k]
            done.append(vector)
            rows.row(i)[column] = vector * roots.lane(i)


def substitute(x: Memory, u: Matrix, size: Value, scales: Memory) -> None:
    """Solve U x = the column after U."""
    for done in loop(size, 0, QUAD):
        i = size - QUAD - done
        rows = u.at(i)
        sums = [Variable(quad(0)) for _ in range(QUAD)]
        for back in loop(done, 0, QUAD):  # the newest part of x is needed last
            j = size - QUAD - back
            for row in range(QUAD):
                sums[row] += load(rows.row(row), j) * load(x, j)
        known = _totals(sums)
        found: dict[int, Value] = {}
        for row in reversed(range(QUAD)):
            rest = rows.row(row)[size] - known.lane(row)
            for column, value in found.items():
                rest = rest - rows.row(row)[i + column] * value
            found[row] = rest * scales[i + row]
        x[i] = pack([found[row] for row in range(QUAD)])
