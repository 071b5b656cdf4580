"""One net of any layers, forward and backward, with a row in each lane."""

from collections.abc import Callable

from swarmfit_nets.kernels.losses import LOSSES, row_loss
from swarmfit_nets.kernels.passes import Data, Pass, draw
from swarmfit_nets.kernels.pooling import pool_backward, pool_forward
from swarmfit_nets.kernels.products import (
    ADD,
    BIASED,
    SET,
    Matrix,
    add_row_sums,
    correlate,
    lane_sums,
    multiply,
    transpose,
)
from swarmfit_nets.kernels.staging import cases, loop, routine, when
from swarmfit_nets.kernels.steps import SUMS, Program, Step
from swarmfit_nets.kernels.values import LANES, Memory, Value, Variable, at_most, pack, splat, where


@routine
def layers_pass(net: Program, job: Pass) -> None:
    blocks = (job.count + (LANES - 1)) >> 3
    total = Variable(splat(0))
    _forward(net, job.weights, job.data, job.first, job.count, job.learning, job.random)
    for block in loop(blocks):
        answers, sums = net.work + net.answers, net.work + (net.result + block * net.outputs * LANES)
        rows = _rows(job.data, job.first, job.count, block)
        _gather(job.data.y, rows, net.outputs, lambda cell, values, to=answers: to.__setitem__(cell * LANES, values))
        real = pack([block * LANES + lane for lane in range(LANES)]) < job.count
        for kind, loss in cases(job.loss_kind, LOSSES):
            total += where(real, row_loss(kind, loss, sums, answers, net.outputs, where(real, splat(job.share), 0)), 0)
    job.loss[0] = job.loss.vector() + lane_sums([total]).lane(0)
    with when(job.learning > 0):
        for back in loop(net.length):
            step = _step(net, net.length - 1 - back)
            with when(step.kind.equals(SUMS)):
                _sums_backward(net, step, job, blocks)
            with when((step.kind > SUMS) & (step.source_delta >= 0)):
                pool_backward(net, step, blocks)


def predict_rows(net: Program, weights: Memory, data: Data, chunk: Value, random: Memory) -> None:
    """Write the last step's values for each row of data.x to data.y."""
    for first in loop(data.rows, step=chunk):
        count = at_most(data.rows - first, chunk)
        _forward(net, weights, data, first, count, 0, random)
        for row in loop(count):
            values = net.work + (net.result + (row >> 3) * net.outputs * LANES + (row & (LANES - 1)))
            for cell in loop(net.outputs):
                data.y[(first + row) * net.outputs + cell] = values[cell * LANES]


@routine
def _forward(
    net: Program, weights: Memory, data: Data, first: Value, count: Value, learning: Value, random: Memory
) -> None:
    blocks = (count + (LANES - 1)) >> 3
    for block in loop(blocks):
        flip = Variable(0)
        with when((learning > 0) & (net.flips > 1)):
            flip.set(draw(random, net.flips))
        _load(net, data.x, _rows(data, first, count, block), block, flip * net.inputs)
    for number in loop(net.length):
        step = _step(net, number)
        with when(step.kind.equals(SUMS)):
            weight, source, target = _weight(net, step, weights), _source(net, step), _target(net, step, step.target)
            multiply(target, weight, source, step.units, blocks * step.places, step.size, BIASED, _bias(step, weights))
        with when(step.kind > SUMS):
            pool_forward(net, step, blocks, learning, random)


def _sums_backward(net: Program, step: Step, job: Pass, blocks: Value) -> None:
    """For target = W source + b: dW += delta source', db += delta, and the source's delta is W' delta."""
    source, delta, places = _source(net, step), _target(net, step, step.target_delta), blocks * step.places
    add_row_sums(_bias(step, job.gradient), delta, step.units, places)
    with when(step.by_rows.equals(0)):
        correlate(job.gradient + step.weight, delta, source, step.units, step.size, places)
    with when(step.by_rows > 0):
        turned = Matrix(net.work + step.by_rows, net.tables + step.turned_rows, source.rows)
        _turn(source, turned, step.size, blocks)
        gradient = _weight(net, step, job.gradient)._replace(columns=source.rows)
        by_row = delta._replace(columns=net.tables + step.target_rows)
        multiply(gradient, by_row, turned, step.units, (step.size + (LANES - 1)) >> 3, job.count, ADD, job.gradient)
    with when(step.source_delta >= 0):
        earlier, overlapping = source._replace(data=net.work + step.source_delta), step.places > 1
        with when(overlapping):
            for at in loop(blocks * step.cells * LANES, step=LANES):
                earlier.data[at] = splat(0)
        mode = where(overlapping, Variable(ADD), SET)
        weight = _weight(net, step, job.weights).transposed
        multiply(earlier, weight, delta, step.size, places, step.units, mode, job.gradient)


def _turn(source: Matrix, turned: Matrix, cells: Value, blocks: Value) -> None:
    """Copy a dense layer's source so that each row's cells lie side by side, padded with zeros to whole vectors."""
    for block in loop(blocks):
        values = source.data + source.columns[block]
        rows = [turned.data + turned.rows[block * LANES + lane] for lane in range(LANES)]
        for cell in loop(cells - (LANES - 1), step=LANES):
            for row, vector in zip(
                rows, transpose([values.vector((cell + k) * LANES) for k in range(LANES)]), strict=True
            ):
                row[cell] = vector
        for cell in loop(cells, start=cells & -LANES):
            for lane, row in enumerate(rows):
                row[cell] = values[cell * LANES + lane]


def _load(net: Program, x: Memory, rows: list[Value], block: Value, flip: Value) -> None:
    target, moves, signs = net.work + block * net.inputs * LANES, net.moves + flip, net.signs + 2 * flip

    def put(cell: Value, values: Value) -> None:
        target[moves[cell]] = values * signs[2 * cell] + signs[2 * cell + 1]

    _gather(x, rows, net.inputs, put)


def _gather(table: Memory, rows: list[Value], cells: Value, put: Callable[[Value, Value], None]) -> None:
    """Hand `put` each column of these rows as a vector."""
    starts = [table + row * cells for row in rows]
    for cell in loop(cells - (LANES - 1), step=LANES):
        for k, values in enumerate(transpose([start.vector(cell) for start in starts])):
            put(cell + k, values)
    for cell in loop(cells, start=cells & -LANES):
        put(cell, pack([start[cell] for start in starts]))


def _rows(data: Data, first: Value, count: Value, block: Value) -> list[Value]:
    """Spare lanes repeat the last row, so that they stay as finite as it does."""
    return [data.order[first + at_most(block * LANES + lane, count - 1)] for lane in range(LANES)]


def _step(net: Program, number: Value) -> Step:
    fields = len(Step._fields)
    return Step(*(net.steps[number * fields + field] for field in range(fields)))


def _source(net: Program, step: Step) -> Matrix:
    return Matrix(net.work + step.source, net.tables + step.taps, net.tables + step.corners)


def _target(net: Program, step: Step, buffer: Value) -> Matrix:
    return Matrix(net.work + buffer, net.tables + step.planes, net.tables + step.spots)


def _weight(net: Program, step: Step, flat: Memory) -> Matrix:
    return Matrix(flat + step.weight, net.tables + step.filters, net.tables)


def _bias(step: Step, flat: Memory) -> Memory:
    return flat + (step.weight + step.units * step.size)
