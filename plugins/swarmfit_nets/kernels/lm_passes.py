"""A dense net's passes over a block of rows in float64, as staged code. Rows are the innermost axis.

A layer's weights are units x fan, where the fan is its inputs and then a bias, which weighs a row of ones.
With residuals e and the Jacobian J of the outputs, every loss has the gradient -2 J^T e and the Gauss-Newton
curvature 2 J^T J: for cross-entropy, which is doubled to match, both are whitened by the root of its Hessian.
J is never formed. Its entry for output o of row r and weight (j, a) is deltas[j, o, r] * signals[a, r].
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from swarmfit_nets.kernels.activations import KINDS, activate, exp_ratio, slope
from swarmfit_nets.kernels.lm_algebra import (
    QUAD,
    STORE,
    Matrix,
    add_dots,
    copy,
    either,
    fill,
    lanes_of,
    load,
    product,
    quad,
    read,
    real,
    total,
    transposed_product,
)
from swarmfit_nets.kernels.staging import Count, cases, loop, repeat, routine, when
from swarmfit_nets.kernels.values import DOUBLE, Memory, Value, Variable, at_least, builder, sqrt, where

ACTIVATIONS = (*KINDS, "softmax")
LEAST_VARIANCE = 1e-10
"""The floor under a probability's curvature. It leaves the gradient exact."""


class Layer(NamedTuple):
    fan: Any
    units: Any
    activation: Any
    weight: Any
    """Where its weights start."""
    signal: Any
    """Where its fan starts among the signals. Its own units follow."""
    delta: Any
    """Where its units start among the deltas."""


class Net(NamedTuple):
    table: Any
    """A `Layer` in each row."""
    depth: Any
    outputs: Any

    def layer(self, index: Count) -> Layer:
        return read(Layer, self.table, index)

    def layers(self, first: Count = 0) -> Iterator[tuple[Value, Layer]]:
        for index in loop(self.depth, first):
            yield index, self.layer(index)

    def answers(self, signals: Matrix) -> Matrix:
        last = self.layer(self.depth - 1)
        return signals.at(last.signal + last.fan)


class Blocks(NamedTuple):
    """Rows in blocks of equal width."""

    data: Any
    """Blocks x (inputs + 1 + outputs) x width. Between the inputs and the targets is 1 for a row and 0 for padding."""
    blocks: Any
    width: Any

    def block(self, net: Net, index: Count) -> Matrix:
        return Matrix(self.data, self.width).at((net.layer(0).fan + net.outputs) * index)


@routine
def forward(net: Net, weights: Memory, block: Matrix, signals: Memory) -> None:
    """Fill `signals` with the inputs and each layer's activations."""
    width = block.stride
    rows = Matrix(signals, width)
    copy(signals, block.data, net.layer(0).fan * width)
    for _, layer in net.layers():
        out = rows.at(layer.signal + layer.fan)
        _weigh(out, layer, weights, rows)
        for kind in cases(layer.activation, ACTIVATIONS):
            if kind == "softmax":
                _softmax(out, layer.units)
            elif kind != "linear":
                # Several vectors at once hide the latency of each. What they overrun is not yet filled.
                for index in loop(layer.units * width, 0, 4 * QUAD):
                    out.data[index] = activate(kind, out.data.vector(index, 4 * QUAD))
        fill(out.row(layer.units), width, 1)


def _weigh(out: Matrix, layer: Layer, weights: Memory, signals: Matrix) -> None:
    size = (layer.units, signals.stride, layer.fan)
    product(out, Matrix(weights + layer.weight, layer.fan), 1, signals.at(layer.signal), size, STORE, 0, out)


def _softmax(out: Matrix, units: Value) -> None:
    for r in loop(out.stride, 0, QUAD):
        peak, running = Variable(load(out.data, r)), Variable(quad(0))
        for unit in loop(units, 1):
            peak.set(at_least(peak, load(out.row(unit), r)))
        for unit in loop(units):
            top, bottom = exp_ratio(load(out.row(unit), r) - peak)
            out.row(unit)[r] = share = top / bottom
            running += share
        for unit in loop(units):
            out.row(unit)[r] = load(out.row(unit), r) / running


@routine
def measure(net: Net, entropy: Any, weights: Memory, rows: Blocks, signals: Memory, limit: Any, loss: Memory) -> None:
    """loss[0] = the summed squared error, or twice the summed cross-entropy. It gives up once that passes `limit`.

    `signals` keeps the last block's.
    """
    squares, logarithms, index = Variable(quad(0)), Variable(real(0)), Variable(0)
    fan = net.layer(0).fan
    answers = net.answers(Matrix(signals, rows.width))
    loss[0] = 0
    for _ in repeat(lambda: (index < rows.blocks) & (loss[0] <= limit)):  # noqa: B023
        block = rows.block(net, index.get())
        forward(net, weights, block, signals)
        present = block.row(fan - 1)
        for output in loop(net.outputs):
            wanted, given = block.row(fan + output), answers.row(output)
            with when(entropy.equals(0)):
                for r in loop(rows.width, 0, QUAD):
                    error = (load(wanted, r) - load(given, r)) * load(present, r)
                    squares += error * error
            with when(entropy > 0):
                for r in loop(rows.width):
                    _add_surprise(logarithms, wanted[r], given[r])
                    with when(net.outputs.equals(1)):
                        _add_surprise(logarithms, present[r] - wanted[r], 1 - given[r])
        loss[0] = total(squares.get()) + 2 * logarithms
        index += 1


def _add_surprise(running: Variable, wanted: Value, probability: Value) -> None:
    with when(wanted > 0):
        logarithm = builder().module.declare_intrinsic("llvm.log", [DOUBLE])
        running += -wanted * Value(builder().call(logarithm, [at_least(probability, 1e-30).raw]))


@routine
def backward(
    net: Net, entropy: Any, weights: Memory, block: Matrix, signals: Matrix, deltas: Matrix, residuals: Memory
) -> None:
    """Fill `deltas` (units x outputs x width) and `residuals` (outputs x width). Both are zero for padding."""
    width = block.stride
    _output_deltas(net, entropy, block, net.answers(signals), deltas, Matrix(residuals, width))
    for back in loop(net.depth, 1):
        above, layer = net.layer(net.depth - back), net.layer(net.depth - back - 1)
        own, links, arriving = deltas.at(layer.delta), weights + above.weight, deltas.at(above.delta)
        lone = above.units.equals(1)  # then the product has one term, and is taken along with the slope
        with when(~lone):
            transposed_product(own, Matrix(links, above.fan), arriving, (layer.units, deltas.stride, above.units))
        for kind in cases(layer.activation, KINDS):
            for start in loop(deltas.stride, 0, width):
                for unit in loop(layer.units):
                    signal, target = signals.row(above.signal + unit), own.row(unit) + start
                    source, gain = either(lone, arriving.data + start, target), where(lone, links[unit], 1)
                    for r in loop(width, 0, QUAD):
                        target[r] = slope(kind, load(signal, r), gain * load(source, r))


def _output_deltas(net: Net, entropy: Value, block: Matrix, answers: Matrix, deltas: Matrix, residuals: Matrix) -> None:
    fan, last, width = net.layer(0).fan, net.layer(net.depth - 1), block.stride
    for kind in cases(where(entropy > 0, len(ACTIVATIONS), last.activation), (*ACTIVATIONS, "entropy")):
        for output in loop(net.outputs):
            for r in loop(width, 0, QUAD):
                present, given = load(block.row(fan - 1), r), load(answers.row(output), r)
                error = (load(block.row(fan + output), r) - given) * present
                if kind == "entropy":
                    root = sqrt(at_least(where(net.outputs > 1, given, given - given * given), LEAST_VARIANCE))
                    error, own = error / root, root * present
                    shared = where(net.outputs > 1, own, 0)
                elif kind == "softmax":
                    own = shared = given * present
                else:
                    own, shared = slope(kind, given, present), quad(0)
                residuals.row(output)[r] = error
                for unit in loop(net.outputs):
                    delta = where(unit.equals(output), own, 0) - shared * load(answers.row(unit), r)
                    deltas.row(last.delta + unit)[output * width + r] = delta


@routine
def pull(out: Memory, net: Net, signals: Matrix, deltas: Matrix, vector: Memory, scratch: Memory) -> None:
    """out += J^T vector."""
    width = signals.stride
    mixed = Matrix(scratch, width)
    for _, layer in net.layers():
        for unit in loop(layer.units):
            sum_products(mixed.row(unit), deltas.row(layer.delta + unit), vector, net.outputs, width)
        add_dots(mixed, layer.units, signals.at(layer.signal), layer.fan, Matrix(out + layer.weight, layer.fan))


def push(out: Memory, net: Net, signals: Matrix, deltas: Matrix, vector: Memory, scratch: Memory) -> None:
    """out = J vector."""
    width = signals.stride
    sums = Matrix(scratch, width)
    fill(out, deltas.stride, 0)
    for _, layer in net.layers():
        _weigh(sums, layer, vector, signals)
        for unit in loop(layer.units):
            for start in loop(deltas.stride, 0, width):
                delta, target = deltas.row(layer.delta + unit) + start, out + start
                for r in loop(width, 0, QUAD):
                    target[r] = load(target, r) + load(delta, r) * load(sums.row(unit), r)


def sum_products(out: Memory, a: Memory, b: Memory, terms: Count, width: Value) -> None:
    """out[r] = sum over t of a[t, r] b[t, r], in either precision."""
    for r in loop(width, 0, lanes_of(out)):
        out[r] = load(a, r) * load(b, r)
    for term in loop(terms, 1):
        left, right = a + term * width, b + term * width
        for r in loop(width, 0, lanes_of(out)):
            out[r] = load(out, r) + load(left, r) * load(right, r)
