"""The equations of one Levenberg-Marquardt epoch, as staged code.

A step d from weights w minimises |e - J d|^2 + decay |w + d|^2 + damping |d|^2. With fewer weights than
answers it solves for d. Otherwise, with v = decay + damping and c = decay / v it solves
(J J^T + v I) a = e + c J w for one number per answer, which gives d = J^T a - c w.
"""

from typing import Any, NamedTuple

from swarmfit_nets.kernels.lm_algebra import (
    PANEL,
    QUAD,
    Matrix,
    copy,
    dot,
    either,
    factorise,
    fill,
    load,
    quad,
    real,
    substitute,
    total,
)
from swarmfit_nets.kernels.lm_curvature import add_moments, rows_gram, signal_gram, weights_gram
from swarmfit_nets.kernels.lm_passes import Blocks, Net, backward, forward, pull, push
from swarmfit_nets.kernels.staging import cases, loop, repeat, when
from swarmfit_nets.kernels.values import Memory, Value, Variable, at_least, at_most, pack, where


class Sizes(NamedTuple):
    weights: Any
    padded: Any
    """The weights, rounded up to whole vectors."""
    by_rows: Any
    """1 to solve for the answers, 0 to solve for the weights."""
    equations: Any
    stride: Any
    """Of the factor."""
    moments: Any
    signals: Any
    deltas: Any
    """Rows of each."""


class Space(NamedTuple):
    """The parts of a thread's float64 workspace."""

    weights: Any
    trial: Any
    best: Any
    gradient: Any
    """J^T e when solving for the weights, and J w when solving for the answers."""
    residuals: Any
    solution: Any
    scales: Any
    loss: Any
    signals: Any
    other_signals: Any
    deltas: Any
    scratch: Any
    input_gram: Any
    moments: Any
    gram: Any
    factor: Any


class System:
    """Emits the steps of an epoch. `signals` belong to the current weights, and `spare` to the last measured."""

    def __init__(self, net: Net, rows: Blocks, sizes: Sizes, space: Space, singles: Memory, stop: Memory) -> None:
        self.net, self.rows, self.sizes, self.space, self.singles, self.stop = net, rows, sizes, space, singles, stop
        self.by_rows = sizes.by_rows > 0
        self.gram = Matrix(space.gram, sizes.equations)
        self.factor = Matrix(space.factor, sizes.stride)
        self.deltas = Matrix(space.deltas, rows.width * net.outputs)
        self._turn = Variable(0)
        with when(self.by_rows):
            signal_gram(space.input_gram, net, net.layer(0), rows.block(net, 0))

    @property
    def signals(self) -> Matrix:
        return Matrix(either(self._turn > 0, self.space.other_signals, self.space.signals), self.rows.width)

    @property
    def spare(self) -> Memory:
        return either(self._turn > 0, self.space.signals, self.space.other_signals)

    def wanted(self) -> Value:
        """False once another thread has asked to stop."""
        return self.stop[0].equals(0)

    def accept(self) -> None:
        """Move to the trial weights, which were the last to be measured."""
        copy(self.space.weights, self.space.trial, self.sizes.padded)
        self._turn.set(1 - self._turn)

    def linearise(self, entropy: Value, decaying: Value, rough: Value) -> None:
        """The gradient and curvature at the current weights. If `rough`, J^T J may be summed in float32."""
        net, rows, sizes, space = self.net, self.rows, self.sizes, self.space
        signals, deltas = self.signals, self.deltas
        with when(~self.by_rows):
            fill(space.gradient, sizes.padded, 0)
            fill(space.moments, sizes.moments, 0)
        index = Variable(0)
        for _ in repeat(lambda: (index < rows.blocks) & self.wanted()):  # noqa: B023
            block = rows.block(net, index.get())
            with when(rows.blocks > 1):
                forward(net, space.weights, block, signals.data)
            backward(net, entropy, space.weights, block, signals, deltas, space.residuals)
            with when(~self.by_rows):
                pull(space.gradient, net, signals, deltas, space.residuals, space.scratch)
                for single in cases(rough, (False, True)):
                    self._add_block(single)
            index += 1
        with when(~self.by_rows):
            weights_gram(self.gram, net, space.moments)
        with when(self.by_rows):
            rows_gram(self.gram, net, signals, deltas, space.input_gram, space.factor)
            fill(space.gradient, sizes.equations, 0)
            with when(decaying):
                push(space.gradient, net, signals, deltas, space.weights, space.scratch)

    def _add_block(self, single: bool) -> None:
        signals, deltas, scratch = self.signals, self.deltas, self.space.scratch
        if single:
            short_signals = Matrix(self.singles, signals.stride)
            short_deltas = Matrix(short_signals.row(self.sizes.signals), deltas.stride)
            copy(short_signals.data, signals.data, self.sizes.signals * signals.stride)
            copy(short_deltas.data, deltas.data, self.sizes.deltas * deltas.stride)
            signals, deltas, scratch = short_signals, short_deltas, short_deltas.row(self.sizes.deltas)
        add_moments(signals, deltas, self.net, self.space.moments, scratch)

    def steepest(self) -> Value:
        """The largest entry of the curvature."""
        largest = Variable(real(0))
        for i in loop(self.sizes.equations):
            largest.set(at_least(largest, self.gram.row(i)[i]))
        return largest.get()

    def squares(self, weights: Memory) -> Value:
        return dot(weights, weights, self.sizes.padded)

    def squared_slope(self, decay: Value) -> Value:
        """|J^T e - decay w|^2."""
        space, size = self.space, self.sizes.equations
        squared = Variable(real(0))
        for by_rows in cases(self.by_rows, (False, True)):
            running = Variable(quad(0))
            if by_rows:
                for i in loop(size):
                    start, row = i & -QUAD, self.gram.row(i)
                    along = Variable(load(row, start) * load(space.residuals, start) * 0.5)
                    for j in loop(size, start + QUAD, QUAD):
                        along += load(row, j) * load(space.residuals, j)
                    running += along * (2 * space.residuals[i])
                crossed = dot(space.residuals, space.gradient, size)
                squared.set(total(running.get()) + decay * (decay * self.squares(space.weights) - 2 * crossed))
            else:
                for i in loop(size, 0, QUAD):
                    slope = load(space.gradient, i) - decay * load(space.weights, i)
                    running += slope * slope
                squared.set(total(running.get()))
        return squared.get()

    def propose(self, decay: Value, damping: Value) -> None:
        """Put the weights after a step in `trial`."""
        space, sizes = self.space, self.sizes
        self._shift(decay + damping)
        shrink = decay / (decay + damping)
        base, extra = (
            either(self.by_rows, space.residuals, space.gradient),
            either(self.by_rows, space.gradient, space.weights),
        )
        gain = where(self.by_rows, shrink, -decay)
        for i in loop(sizes.equations):
            self.factor.row(i)[sizes.equations] = quad(base[i] + gain * extra[i])
        factorise(self.factor, sizes.equations, space.scales, 0)
        substitute(space.solution, self.factor, sizes.equations, space.scales)
        for by_rows in cases(self.by_rows, (False, True)):
            for i in loop(sizes.padded, 0, QUAD):
                weights = load(space.weights, i)
                space.trial[i] = weights * (1 - shrink) if by_rows else weights + load(space.solution, i)
            if by_rows:
                pull(space.trial, self.net, self.signals, self.deltas, space.solution, space.scratch)

    def effective_weights(self, decay: Value) -> Value:
        """The sum of s / (s + decay) over the eigenvalues s of J^T J, which J J^T shares: n - decay |U^-T|^2."""
        size = self.sizes.equations
        self._shift(decay)
        inverse = self.factor.at(0, size + QUAD)
        for i in loop(size):
            fill(self.factor.row(i) + size, QUAD + at_most((i & -PANEL) + PANEL, size), 0)
            inverse.row(i)[i] = 1
        factorise(self.factor, size, self.space.scales, 1)
        count = Variable(real(0))
        for i in loop(size):
            count += 1 - decay * dot(inverse.row(i), inverse.row(i), (i & -QUAD) + QUAD)
        return count.get()

    def _shift(self, amount: Value) -> None:
        """factor = curvature + amount I."""
        size = self.sizes.equations
        for i in loop(size, 0, QUAD):
            for row in range(QUAD):
                diagonal = pack([amount if lane == row else real(0) for lane in range(QUAD)])
                self.factor.row(i + row)[i] = load(self.gram.row(i + row), i) + diagonal
            for j in loop(size, i + QUAD, QUAD):
                for row in range(QUAD):
                    self.factor.row(i + row)[j] = load(self.gram.row(i + row), j)
