"""A 3 x 3 convolution by Winograd's minimal filtering, with 16 multiplications for a 2 x 2 tile instead of 36.

For a 4 x 4 patch x and a filter w, the tile is A [(G w G') * (B x B')] A', where * multiplies cell by cell. Summed over
the channels, each of the 16 cells is a matrix product in a plane of its own. The backward pass is the transpose of each
stage. The transforms cost as much as they save unless there are many channels and filters.
"""

from typing import TypeAlias

from swarmfit_nets.kernels.products import BIASED, SET, Matrix, add_row_sums, correlate, multiply
from swarmfit_nets.kernels.staging import loop, when
from swarmfit_nets.kernels.steps import PLANES, Program, Step, Tiling, read
from swarmfit_nets.kernels.values import LANES, Memory, Value, integer, splat, where

Transform: TypeAlias = tuple[tuple[float, ...], ...]

A = ((1, 1, 1, 0), (0, 1, -1, -1))
B = ((1, 0, -1, 0), (0, 1, 1, 0), (0, -1, 1, 0), (0, 1, 0, -1))
G = ((1, 0, 0), (0.5, 0.5, 0.5), (0.5, -0.5, 0.5), (0, 0, 1))
BIAS_PLANE = 5
"""A passes this plane unchanged to all four cells of a tile."""


class Winograd:
    """The staged passes of one step."""

    def __init__(self, net: Program, step: Step, blocks: Value) -> None:
        self.net, self.step, self.tiles = net, step, blocks * step.places
        self.tiling = tiling = read(Tiling, net.tables + step.tiling)
        rows, columns = net.tables + tiling.rows, net.tables + tiling.columns
        self.inputs = _Planes(net.work + tiling.inputs, rows, columns, tiling.input_plane, tiling.channels, self.tiles)
        self.sums = _Planes(net.work + tiling.sums, rows, columns, tiling.sum_plane, step.units, self.tiles)
        self.weights, self.gradient = (
            _Planes(
                net.work + at,
                net.tables + tiling.filters,
                net.tables,
                tiling.weight_plane,
                step.units,
                tiling.channels,
                False,
            )
            for at in (tiling.weights, tiling.gradient)
        )

    def forward(self, source: Matrix, target: Matrix, weights: Memory, bias: Memory) -> None:
        self.weights.fill(G, self._filters(weights), 3)
        self.inputs.fill(B, source, self.tiling.source_row)
        for plane in loop(integer(PLANES)):
            mode = where(plane.equals(BIAS_PLANE), BIASED, SET)
            sizes = self.step.units, self.tiles, self.tiling.channels
            multiply(self.sums[plane], self.weights[plane], self.inputs[plane], *sizes, mode, bias)
        self.sums.empty(A, target, self.tiling.target_row, adding=False)

    def backward(self, earlier: Matrix, delta: Matrix, gradient: Memory, bias_gradient: Memory) -> None:
        """Adds to `earlier`, the source's delta. The planes still hold what the forward pass left there."""
        units, channels, passing = self.step.units, self.tiling.channels, self.step.source_delta >= 0
        self.sums.fill(_transposed(A), delta, self.tiling.target_row)
        add_row_sums(bias_gradient, self.sums[BIAS_PLANE], units, self.tiles)
        for plane in loop(integer(PLANES)):
            sums, inputs, products = self.sums[plane], self.inputs[plane], self.gradient[plane].data
            for at in loop(self.tiling.weight_plane, step=LANES):
                products[at] = splat(0)
            correlate(products, channels, sums, inputs, units, channels, self.tiles)
            with when(passing):
                multiply(inputs, self.weights[plane].transposed, sums, channels, self.tiles, units, SET, gradient)
        self.gradient.empty(_transposed(G), self._filters(gradient), 3, adding=True)
        with when(passing):
            self.inputs.empty(_transposed(B), earlier, self.tiling.source_row, adding=True)

    def _filters(self, flat: Memory) -> Matrix:
        tables = self.net.tables
        return Matrix(flat + self.step.weight, tables + self.step.filters, tables + self.tiling.kernels)


class _Planes:
    """Sixteen matrices of `rows` x `columns` vectors or scalars, `stride` apart."""

    def __init__(
        self,
        data: Memory,
        rows: Memory,
        columns: Memory,
        stride: Value,
        height: Value,
        width: Value,
        vectors: bool = True,
    ) -> None:
        self.first, self.stride, self.height, self.width = Matrix(data, rows, columns), stride, height, width
        self.lanes = LANES if vectors else 1

    def __getitem__(self, plane: Value | int) -> Matrix:
        return self.first._replace(data=self.first.data + plane * self.stride)

    def fill(self, transform: Transform, squares: Matrix, row: Value | int) -> None:
        """From the square of cells that starts at each element of `squares`, whose rows lie `row` apart."""
        for i in loop(self.height):
            for j in loop(self.width):
                square, planes = self._cells(squares, i, j, row, len(transform[0]))
                for cell, value in zip(planes, _both_ways(transform, [self._get(at) for at in square]), strict=True):
                    cell[0] = value

    def empty(self, transform: Transform, squares: Matrix, row: Value | int, adding: bool) -> None:
        for i in loop(self.height):
            for j in loop(self.width):
                square, planes = self._cells(squares, i, j, row, len(transform))
                for cell, value in zip(square, _both_ways(transform, [self._get(at) for at in planes]), strict=True):
                    cell[0] = self._get(cell) + value if adding else value

    def _cells(
        self, squares: Matrix, i: Value, j: Value, row: Value | int, side: int
    ) -> tuple[list[Memory], list[Memory]]:
        corner, first = squares.at(i, j), self.first.at(i, j)
        square = [corner + down * row + across * self.lanes for down in range(side) for across in range(side)]
        return square, [first + plane * self.stride for plane in range(PLANES)]

    def _get(self, cell: Memory) -> Value:
        return cell.vector() if self.lanes > 1 else cell[0]


def _both_ways(transform: Transform, square: list[Value]) -> list[Value]:
    """T x T' for a square x, given and returned row by row."""
    side = len(transform[0])
    halfway = [[_combine(factors, square[across::side]) for across in range(side)] for factors in transform]
    return [_combine(factors, row) for row in halfway for factors in transform]


def _combine(factors: tuple[float, ...], values: list[Value]) -> Value:
    """LLVM turns the products by 1 and -1 into plain sums and differences."""
    terms = [factor * value for factor, value in zip(factors, values, strict=True) if factor]
    return sum(terms[1:], terms[0])


def _transposed(transform: Transform) -> Transform:
    return tuple(zip(*transform, strict=True))
