"""Matrix products with their sums held in registers. Tables of offsets let them serve dense layers and convolutions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from swarmfit_nets.kernels.staging import Count, cases, loop, repeat, routine, when
from swarmfit_nets.kernels.values import (
    LANES,
    WIDE,
    Memory,
    Value,
    Variable,
    at_least,
    at_most,
    eight_lanes,
    shuffle,
    splat,
    where,
)

MODES = SET, ADD, GATED, BIASED, RECTIFIED = range(5)
WIDTHS = dict(enumerate((4,) * 6 if WIDE else (4, 4, 3, 3, 2, 2), 1))
"""For each height of tile, the widest whose sums and operands fit the registers."""


class Matrix(NamedTuple):
    """Its element i, j lies at data[rows[i] + columns[j]]."""

    data: Memory
    rows: Memory
    columns: Memory

    def at(self, i: Value, j: Value) -> Memory:
        return self.data + self.rows[i] + self.columns[j]

    @property
    def transposed(self) -> "Matrix":
        return Matrix(self.data, self.columns, self.rows)


def tiles(total: Value, most: int, limit: Value | None = None) -> Iterator[tuple[Value, int]]:
    """Cover `total` with runs (start, length) of at most `most`, or of a lower `limit` that is known at run time.

    The last two share evenly, as short runs are slow.
    """
    start, longest = Variable(0), most if limit is None else limit
    for _ in repeat(lambda: start < total):
        left = total - start
        length = where(left > longest, at_most((left + 1) >> 1, longest), left)
        for known in cases(length - 1, range(1, most + 1)):
            yield start.get(), known
        start.set(start + length)


@routine
def multiply(
    c: Matrix, a: Matrix, b: Matrix, rows: Value, columns: Value, depth: Value, mode: Count, bias: Memory
) -> None:
    """c[i, j] = sum over k of a[i, k] b[k, j], where `a` holds scalars, and `b` and `c` vectors.

    The mode ADD adds what c[i, j] held, also where elements of `c` coincide, and BIASED adds bias[i]. RECTIFIED is
    BIASED and then a ReLU, and GATED is that ReLU's backward pass: it gives 0 where c[i, j] held no more than 0.
    """
    assert isinstance(mode, Value)
    odd = (columns > 1) & (columns & 1).equals(1)  # tall tiles that are two wide would leave one slow column over
    for i, height in tiles(rows, 6, None if WIDE else where(odd, 4, 6)):
        scalars = [a.data + a.rows[i + r] for r in range(height)]
        for j, width in tiles(columns, WIDTHS[height]):
            vectors = [b.data + b.columns[j + s] for s in range(width)]
            sums = [[Variable(splat(0)) for _ in vectors] for _ in scalars]
            with when(mode >= BIASED):
                for r, row in enumerate(sums):
                    for total in row:
                        total.set(bias[i + r])
            for k in loop(depth):
                along, down = a.columns[k], b.rows[k]
                operands = [vector.vector(down) for vector in vectors]
                for row, scalar in zip(sums, scalars, strict=True):
                    factor = splat(scalar[along])
                    for total, operand in zip(row, operands, strict=True):
                        total += factor * operand
            places = [c.data + c.columns[j + s] for s in range(width)]
            for known in cases(mode, MODES):
                for r, row in enumerate(sums):
                    offset = c.rows[i + r]
                    for total, place in zip(row, places, strict=True):
                        place[offset] = _finished(known, total, place.vector(offset))


@routine
def correlate(c: Memory, stride: Count, a: Matrix, b: Matrix, rows: Value, columns: Value, depth: Value) -> None:
    """c[i * stride + j] += sum over k and the lanes of a[i, k] b[j, k], where `a` and `b` hold vectors."""
    for i, height in tiles(rows, 3):
        lefts = [a.data + a.rows[i + r] for r in range(height)]
        for j, width in tiles(columns, 4):
            rights = [b.data + b.rows[j + s] for s in range(width)]
            sums = [[Variable(splat(0)) for _ in rights] for _ in lefts]
            for k in loop(depth):
                here, there = a.columns[k], b.columns[k]
                factors = [left.vector(here) for left in lefts]
                for s, right in enumerate(rights):
                    operand = right.vector(there)
                    for row, factor in zip(sums, factors, strict=True):
                        row[s] += factor * operand
            for r, row in enumerate(sums):
                _add_lane_sums(c + ((i + r) * stride + j), row)


@routine
def add_row_sums(c: Memory, a: Matrix, rows: Value, depth: Value) -> None:
    """c[i] += sum over k and the lanes of a[i, k]."""
    for i, height in tiles(rows, 4):
        lefts = [a.data + a.rows[i + r] for r in range(height)]
        sums = [Variable(splat(0)) for _ in lefts]
        for k in loop(depth):
            here = a.columns[k]
            for total, left in zip(sums, lefts, strict=True):
                total += left.vector(here)
        _add_lane_sums(c + i, sums)


def lane_sums(vectors: Sequence[Value]) -> Value:
    """For up to four vectors, a short vector of their sums over the lanes."""

    def fold(a: Value, b: Value) -> Value:
        return shuffle(a, b, (0, 1, 8, 9, 4, 5, 12, 13)) + shuffle(a, b, (2, 3, 10, 11, 6, 7, 14, 15))

    a, b, c, d = map(eight_lanes, (*vectors, *[vectors[-1]] * (4 - len(vectors))))
    ab, cd = fold(a, b), fold(c, d)
    halves = shuffle(ab, cd, (0, 2, 8, 10, 4, 6, 12, 14)) + shuffle(ab, cd, (1, 3, 9, 11, 5, 7, 13, 15))
    return shuffle(halves, halves, range(len(vectors))) + shuffle(halves, halves, range(4, 4 + len(vectors)))


def transpose(vectors: Sequence[Value]) -> list[Value]:
    """Vectors with rows and lanes exchanged: each round swaps one bit of the row's number with the lane's."""
    rows = list(vectors)
    for bit in (8, 4, 2, 1)[not WIDE :]:
        low = [lane - bit + LANES if lane & bit else lane for lane in range(LANES)]
        for row in range(LANES):
            if not row & bit:
                a, b = rows[row], rows[row + bit]
                rows[row], rows[row + bit] = shuffle(a, b, low), shuffle(a, b, [lane + bit for lane in low])
    return rows


def _finished(mode: int, total: Value, held: Value) -> Value:
    if mode == GATED:
        return where(held > 0, total, 0)
    return total + held if mode == ADD else at_least(total, 0) if mode == RECTIFIED else total


def _add_lane_sums(c: Memory, vectors: Sequence[Value]) -> None:
    c[0] = c.vector(0, len(vectors)) + lane_sums(vectors)
