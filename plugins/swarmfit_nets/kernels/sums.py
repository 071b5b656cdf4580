"""Dense layers and convolutions: target = W source + b, where the source has a column for each window of each block."""

from swarmfit_nets.kernels.passes import Pass
from swarmfit_nets.kernels.products import ADD, RECTIFIED, Matrix, add_row_sums, correlate, multiply, transpose
from swarmfit_nets.kernels.staging import cases, loop, when
from swarmfit_nets.kernels.steps import Program, Step, whole_vectors
from swarmfit_nets.kernels.values import LANES, Memory, Value, at_least, integer, splat, where
from swarmfit_nets.kernels.winograd import Winograd

FEW_ROWS = LANES // 4


def sums_forward(net: Program, step: Step, weights: Memory, rows: Value, learning: Value) -> None:
    source, target, bias, blocks = _source(net, step), _target(net, step), _bias(step, weights), whole_vectors(rows)
    # Only in training, since a prediction must not round differently for the rows that come with it.
    few = (rows <= FEW_ROWS) & (step.by_rows > 0) & (learning > 0)
    for way in cases(where(few, integer(2), where(step.tiling > 0, integer(1), 0)), ("plain", "tiled", "few")):
        if way == "tiled":
            Winograd(net, step, blocks).forward(source, target, weights, bias)
        elif way == "few":
            _forward_by_rows(net, step, weights, rows)
        else:
            sizes = step.units, blocks * step.places, step.size
            multiply(target, _weight(net, step, weights), source, *sizes, step.forward_mode, bias)


def sums_backward(net: Program, step: Step, job: Pass, blocks: Value) -> None:
    """By now the target holds its delta: dW += delta source', db += delta, and the source's delta is W' delta."""
    source, delta, places = _source(net, step), _target(net, step), blocks * step.places
    earlier, passing = source._replace(data=net.work + step.source_delta), step.source_delta >= 0
    with when(passing & step.backward_mode.equals(ADD)):
        for at in loop(blocks * step.cells * LANES, step=LANES):
            earlier.data[at] = splat(0)
    for tiled in cases(step.tiling > 0, (False, True)):
        if tiled:
            Winograd(net, step, blocks).backward(earlier, delta, job.gradient, _bias(step, job.gradient))
            continue
        add_row_sums(_bias(step, job.gradient), delta, step.units, places)
        with when(step.by_rows.equals(0)):
            correlate(job.gradient + step.weight, step.size, delta, source, step.units, step.size, places)
        with when(step.by_rows > 0):
            _add_gradient_by_rows(net, step, job, blocks)
        with when(passing):
            weight = _weight(net, step, job.weights).transposed
            multiply(earlier, weight, delta, step.size, places, step.units, step.backward_mode, job.gradient)


def _forward_by_rows(net: Program, step: Step, weights: Memory, rows: Value) -> None:
    """A few rows would leave most lanes idle, so their cells go there."""
    target, bias, turned = net.work + step.target, _bias(step, weights), _turned(net, step, integer(1))
    for unit in loop(step.units):
        target[unit * LANES] = splat(bias[unit])
    weight = _weight(net, step, weights)._replace(columns=turned.columns)
    correlate(target, LANES, weight, turned, step.units, rows, whole_vectors(step.size))
    with when(step.forward_mode.equals(RECTIFIED)):
        for at in loop(step.units * LANES, step=LANES):
            target[at] = at_least(target.vector(at), 0)


def _add_gradient_by_rows(net: Program, step: Step, job: Pass, blocks: Value) -> None:
    """A wide dense layer has too many weights to sum each across the lanes, so its cells go there."""
    turned = _turned(net, step, blocks)
    gradient = _weight(net, step, job.gradient)._replace(columns=turned.columns)
    delta = _target(net, step)._replace(columns=net.tables + step.target_rows)
    multiply(gradient, delta, turned, step.units, whole_vectors(step.size), job.rows, ADD, job.gradient)


def _turned(net: Program, step: Step, blocks: Value) -> Matrix:
    """The source with each row's cells side by side. Zeros pad them to whole vectors, and cancel what they meet."""
    source = _source(net, step)
    turned = Matrix(net.work + step.by_rows, net.tables + step.turned_rows, source.rows)
    for block in loop(blocks):
        values = source.data + source.columns[block]
        rows = [turned.data + turned.rows[block * LANES + lane] for lane in range(LANES)]
        for cell in loop(step.size - (LANES - 1), step=LANES):
            square = transpose([values.vector((cell + k) * LANES) for k in range(LANES)])
            for row, vector in zip(rows, square, strict=True):
                row[cell] = vector
        for cell in loop(step.size, start=step.size & -LANES):
            for lane, row in enumerate(rows):
                row[cell] = values[cell * LANES + lane]
    return turned


def _source(net: Program, step: Step) -> Matrix:
    return Matrix(net.work + step.source, net.tables + step.taps, net.tables + step.corners)


def _target(net: Program, step: Step) -> Matrix:
    return Matrix(net.work + step.target, net.tables + step.planes, net.tables + step.spots)


def _weight(net: Program, step: Step, flat: Memory) -> Matrix:
    return Matrix(flat + step.weight, net.tables + step.filters, net.tables)


def _bias(step: Step, flat: Memory) -> Memory:
    return flat + (step.weight + step.units * step.size)
