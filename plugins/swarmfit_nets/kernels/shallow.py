"""Several tiny nets at once, one in each lane: z = v . act(W x + b) + c, on rows that all of them share.

Each weight is a vector, so nothing is ever summed across lanes, and no lane is wasted on an odd number of rows.
"""

from typing import Any, NamedTuple

from swarmfit_nets.kernels.activations import KINDS, activate, slope
from swarmfit_nets.kernels.losses import SEPARATE, output_loss
from swarmfit_nets.kernels.passes import Pass
from swarmfit_nets.kernels.products import tiles
from swarmfit_nets.kernels.staging import Count, cases, likely, loop, routine, when
from swarmfit_nets.kernels.values import LANES, Memory, Value, Variable, splat

TILE = 4


class Shallow(NamedTuple):
    inputs: Any
    hidden: Any
    activation: Any
    """A place in `KINDS`."""
    work: Any
    """A vector for each row, then one for each row and hidden unit, then the rows' inputs."""


@routine
def shallow_pass(net: Shallow, job: Pass) -> None:
    x, order = net.work + job.rows * (net.hidden + 1) * LANES, job.data.order + job.first
    for inputs in likely(net.inputs, 1):
        for row in loop(job.rows):
            for i in loop(inputs):
                x[row * inputs + i] = job.data.x[order[row] * inputs + i]
    for kind in cases(net.activation, KINDS):
        for inputs in likely(net.inputs, 1):
            _forward(kind, net._replace(inputs=inputs), job, x)
    total, bias_gradient = Variable(splat(0)), Variable(splat(0))
    for kind, loss in cases(job.loss_kind, SEPARATE):
        for row in loop(job.rows):
            cost, derivative = output_loss(kind, loss, net.work.vector(row * LANES), splat(job.data.y[order[row]]))
            net.work[row * LANES] = delta = derivative * job.share
            total += cost
            bias_gradient += delta
    job.loss[0] = job.loss.vector() + total
    with when(job.learning > 0):
        _add(_parts(net, job.gradient)[3], bias_gradient)
        for kind in cases(net.activation, KINDS):
            for inputs in likely(net.inputs, 1):
                _backward(kind, net._replace(inputs=inputs), job, x)


def _forward(kind: str, net: Shallow, job: Pass, x: Memory) -> None:
    w, b, v, c = _parts(net, job.weights)
    for first, rows in tiles(job.rows, TILE):
        hidden = net.work + (job.rows + first * net.hidden) * LANES
        outputs = [Variable(c.vector()) for _ in range(rows)]
        for unit in loop(net.hidden * LANES, step=LANES):
            sums = [Variable(b.vector(unit)) for _ in range(rows)]
            for i in loop(net.inputs):
                weight = w.vector(unit * net.inputs + i * LANES)
                for row in range(rows):
                    sums[row] += weight * x[(first + row) * net.inputs + i]
            outward = v.vector(unit)
            for row, h in enumerate([activate(kind, z) for z in sums]):
                hidden[unit * rows + row * LANES] = h
                outputs[row] += outward * h
        for row in range(rows):
            net.work[(first + row) * LANES] = outputs[row]


def _backward(kind: str, net: Shallow, job: Pass, x: Memory) -> None:
    v = _parts(net, job.weights)[2]
    dw, db, dv, _ = _parts(net, job.gradient)
    for first, rows in tiles(job.rows, TILE):
        hidden = net.work + (job.rows + first * net.hidden) * LANES
        deltas = [net.work.vector((first + row) * LANES) for row in range(rows)]
        for unit in loop(net.hidden * LANES, step=LANES):
            h = [hidden.vector(unit * rows + row * LANES) for row in range(rows)]
            errors = [slope(kind, h[row], deltas[row]) for row in range(rows)]
            outward = v.vector(unit)
            _add(dv + unit, _sum([h[row] * deltas[row] for row in range(rows)]))
            _add(db + unit, outward * _sum(errors))
            for i in loop(net.inputs):
                moments = [errors[row] * x[(first + row) * net.inputs + i] for row in range(rows)]
                _add(dw + (unit * net.inputs + i * LANES), outward * _sum(moments))


def _parts(net: Shallow, flat: Memory) -> tuple[Memory, Memory, Memory, Memory]:
    units: Count = net.hidden * LANES
    bias = flat + units * net.inputs
    return flat, bias, bias + units, bias + 2 * units


def _sum(terms: list[Value]) -> Value:
    return sum(terms[1:], terms[0])


def _add(place: Memory, amount: Value) -> None:
    place[0] = place.vector() + amount
