"""One net of any layers, forward and backward, with a row in each lane."""

from swarmfit_nets.kernels.loading import block_rows, load_answers, load_inputs
from swarmfit_nets.kernels.losses import LOSSES, row_loss
from swarmfit_nets.kernels.passes import Data, Pass, draw
from swarmfit_nets.kernels.pooling import pool_backward, pool_forward
from swarmfit_nets.kernels.products import lane_sums
from swarmfit_nets.kernels.staging import cases, loop, routine, when
from swarmfit_nets.kernels.steps import SUMS, Program, Step, read, whole_vectors
from swarmfit_nets.kernels.sums import sums_backward, sums_forward
from swarmfit_nets.kernels.values import LANES, Memory, Value, Variable, at_most, integer, pack, splat, where


@routine
def layers_pass(net: Program, job: Pass) -> None:
    _forward(net, job.weights, job.data, job.first, job.rows, job.learning, job.random)
    blocks, total = whole_vectors(job.rows), Variable(splat(0))
    for block in loop(blocks):
        sums = net.work + (net.result + block * net.outputs * LANES)
        answers = load_answers(net, job.data.y, block_rows(job.data, job.first, job.rows, block))
        real = pack([block * LANES + lane for lane in range(LANES)]) < job.rows
        for kind, loss in cases(job.loss_kind, LOSSES):
            total += where(real, row_loss(kind, loss, sums, answers, net.outputs, where(real, splat(job.share), 0)), 0)
    job.loss[0] = job.loss.vector() + lane_sums([total]).lane(0)
    with when(job.learning > 0):
        for back in loop(net.length):
            step = _step(net, net.length - 1 - back)
            with when(step.kind.equals(SUMS)):
                sums_backward(net, step, job, blocks)
            with when((step.kind > SUMS) & (step.source_delta >= 0)):
                pool_backward(net, step, blocks)


def predict_rows(net: Program, weights: Memory, data: Data, chunk: Value, random: Memory) -> None:
    """Write the last step's values for each row of data.x to data.y."""
    for first in loop(data.rows, step=chunk):
        rows = at_most(data.rows - first, chunk)
        _forward(net, weights, data, first, rows, integer(0), random)
        for row in loop(rows):
            values = net.work + (net.result + (row & -LANES) * net.outputs + (row & (LANES - 1)))
            for cell in loop(net.outputs):
                data.y[(first + row) * net.outputs + cell] = values[cell * LANES]


@routine
def _forward(
    net: Program, weights: Memory, data: Data, first: Value, rows: Value, learning: Value, random: Memory
) -> None:
    blocks = whole_vectors(rows)
    for block in loop(blocks):
        flip = Variable(0)
        with when((learning > 0) & (net.flips > 1)):
            flip.set(draw(random, net.flips))
        load_inputs(net, data.x, block_rows(data, first, rows, block), block, flip)
    for number in loop(net.length):
        step = _step(net, number)
        with when(step.kind.equals(SUMS)):
            sums_forward(net, step, weights, rows, learning)
        with when(step.kind > SUMS):
            pool_forward(net, step, blocks, learning, random)


def _step(net: Program, number: Value) -> Step:
    return read(Step, net.tables + (net.steps + number * len(Step._fields)))
