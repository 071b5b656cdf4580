"""The upper triangle of J^T J or of J J^T, from a block's signals and deltas (see lm_passes.py), as staged code."""

from collections.abc import Iterator
from typing import Any

from swarmfit_nets.kernels.lm_algebra import (
    ADD_WEIGHTED,
    ONE,
    QUAD,
    Matrix,
    add_dots,
    either,
    fill,
    routine_by_precision,
    transposed_product,
)
from swarmfit_nets.kernels.lm_passes import Layer, Net, sum_products
from swarmfit_nets.kernels.staging import Count, loop, when
from swarmfit_nets.kernels.values import Memory, Value, Variable, where

DELTA_PAIRS, SIGNAL_PAIRS = 144, 16
"""How many pairs are formed at a time: the first kind stay in the second-level cache, the other in the first."""


def rows_gram(gram: Matrix, net: Net, signals: Matrix, deltas: Matrix, input_gram: Memory, scratch: Memory) -> None:
    """J J^T = the sum over layers of (deltas^T deltas) * (signals^T signals), element by element."""
    width = signals.stride
    for row in loop(deltas.stride):
        start = row & -QUAD
        fill(gram.row(row) + start, deltas.stride - start, 0)
    for index, layer in net.layers():
        with when(index > 0):
            signal_gram(scratch, net, layer, signals)
        likeness = Matrix(either(index > 0, scratch, input_gram), width)
        for i in loop(deltas.stride, 0, width):
            for j in loop(deltas.stride, i, width):
                a, b, upper = deltas.at(layer.delta, i), deltas.at(layer.delta, j), where(i < j, 0, ONE)
                transposed_product(gram.at(i, j), a, b, (width, width, layer.units), ADD_WEIGHTED, upper, likeness)


def signal_gram(out: Memory, net: Net, layer: Layer, signals: Matrix) -> None:
    fan, width = signals.at(layer.signal), signals.stride
    upper = where(net.outputs > 1, 0, ONE)
    transposed_product(Matrix(out, width), fan, fan, (width, width, layer.fan), upper=upper)


@routine_by_precision
def add_moments(signals: Matrix, deltas: Matrix, net: Net, moments: Memory, scratch: Memory) -> None:
    """Add a block to the distinct entries of J^T J.

    Between weights (j, a) and (k, b), the entry is the sum over rows of (deltas[j] . deltas[k]) signals[a] signals[b].
    Taken so, the outputs are summed once for each pair of units, and within a layer a quarter of the entries are
    distinct. For each two layers, `moments` holds a matrix of unit pairs x signal pairs.
    """
    width = signals.stride
    delta_pairs = Matrix(scratch, width)
    signal_pairs = delta_pairs.at(DELTA_PAIRS)
    for left, right, same, sums in _layer_pairs(net, moments):
        units = (deltas.at(left.delta), left.units), (deltas.at(right.delta), right.units)
        fans = (signals.at(left.signal), left.fan), (signals.at(right.signal), right.fan)
        for row, rows in _formed(delta_pairs, DELTA_PAIRS, *units, same, net.outputs):
            for column, columns in _formed(signal_pairs, SIGNAL_PAIRS, *fans, same, 1):
                add_dots(delta_pairs, rows, signal_pairs, columns, sums.at(row, column))


def weights_gram(gram: Matrix, net: Net, moments: Memory) -> None:
    """Spread the moments out into J^T J."""
    for left, right, same, sums in _layer_pairs(net, moments):
        place = Variable(0)
        for j, k in _pairs(left.units, right.units, same):
            corner = gram.at(left.weight + j * left.fan, right.weight + k * right.fan)
            for a, b in _pairs(left.fan, right.fan, same):
                corner.row(a)[b] = moment = sums.data[place]
                with when(same):
                    corner.row(b)[a] = moment
                place += 1


def _layer_pairs(net: Net, moments: Memory) -> Iterator[tuple[Layer, Layer, Value, Matrix]]:
    start = Variable(0)
    for first, left in net.layers():
        for second, right in net.layers(first):
            same = first.equals(second)
            sums = Matrix(moments + start.get(), _count(left.fan, right.fan, same))
            yield left, right, same, sums
            start += sums.stride * _count(left.units, right.units, same)


def _count(lefts: Value, rights: Value, same: Value) -> Value:
    return where(same, (lefts * (lefts + 1)) >> 1, lefts * rights)


def _pairs(lefts: Value, rights: Value, same: Value) -> Iterator[tuple[Value, Value]]:
    for left in loop(lefts):
        for right in loop(rights, where(same, left, 0)):
            yield left, right


def _formed(
    out: Matrix, room: int, left: tuple[Matrix, Any], right: tuple[Matrix, Any], same: Value, terms: Count
) -> Iterator[tuple[Value, Value]]:
    """Form the products of each two rows in `out`. Whenever it is full, yields the place of its first and the count."""
    (a, lefts), (b, rights) = left, right
    first, held, count = Variable(0), Variable(0), _count(lefts, rights, same)
    for i, j in _pairs(lefts, rights, same):
        sum_products(out.row(held), a.row(i), b.row(j), terms, out.stride)
        held += 1
        with when(held.equals(room) | (first + held).equals(count)):
            yield first.get(), held.get()
            first += held
            held.set(0)
