"""Activation and pooling in one sweep, forward and backward."""

from swarmfit_nets.kernels.activations import KINDS, activate, slope
from swarmfit_nets.kernels.passes import Uniform
from swarmfit_nets.kernels.staging import Count, cases, likely, loop
from swarmfit_nets.kernels.steps import SWEEPS, Program, Step
from swarmfit_nets.kernels.values import LANES, Memory, Value, Variable, at_least, splat, where

USUAL_WINDOW = 4


class Window:
    """The offsets of a window's cells. Those of the usual window stay in registers."""

    def __init__(self, table: Memory, size: Count) -> None:
        self.size = size
        self.offsets = [table[tap] for tap in range(size)] if isinstance(size, int) else table

    def __getitem__(self, tap: int) -> Value:
        return self.offsets[tap]


def pool_forward(net: Program, step: Step, blocks: Value, learning: Value, random: Memory) -> None:
    source, target, choices = net.work + step.source, net.work + step.target, net.work + step.choices
    corners, places = net.tables + step.corners, blocks * step.places
    for kind in cases(step.activation, KINDS):
        for pooling in cases(step.kind, SWEEPS):
            if pooling == "activate":
                for at in loop(places * LANES, step=LANES):
                    target[at] = activate(kind, source.vector(at))
                continue
            for drawing in cases(learning, (False, True)) if pooling == "stochastic" else (False,):
                uniform = Uniform(random) if drawing else None
                for size in likely(step.size, USUAL_WINDOW):
                    window, share = Window(net.tables + step.taps, size), splat(1 / step.size.real())
                    for place in loop(places):
                        cells, at = source + corners[place], place * LANES
                        if pooling == "max":
                            target[at], choices[at] = _largest(kind, cells, window)
                        elif pooling == "mean":
                            target[at] = _total(kind, cells, window) * share
                        elif uniform:
                            target[at], choices[at] = _drawn(kind, cells, window, uniform.next())
                        else:
                            target[at] = _expected(kind, cells, window)


def pool_backward(net: Program, step: Step, blocks: Value) -> None:
    """The source's delta may share its buffer with the source."""
    source, target, choices = net.work + step.source, net.work + step.target, net.work + step.choices
    source_delta, target_delta = net.work + step.source_delta, net.work + step.target_delta
    corners, places = net.tables + step.corners, blocks * step.places
    for kind in cases(step.activation, KINDS):
        for pooling in cases(step.kind, SWEEPS):
            if pooling == "activate":
                for at in loop(places * LANES, step=LANES):
                    source_delta[at] = slope(kind, target.vector(at), target_delta.vector(at))
                continue
            for size in likely(step.size, USUAL_WINDOW):
                window, share = Window(net.tables + step.taps, size), splat(1 / step.size.real())
                for place in loop(places):
                    corner, at = corners[place], place * LANES
                    if pooling == "mean":
                        delta = target_delta.vector(at) * share
                        for tap in loop(size):
                            cell = corner + window[tap]
                            source_delta[cell] = slope(kind, source.vector(cell), delta)
                        continue
                    delta, choice = slope(kind, target.vector(at), target_delta.vector(at)), choices.vector(at)
                    if pooling == "stochastic" and kind in ("linear", "tanh"):
                        delta = where(target.vector(at) > 0, delta, 0)
                    for tap in loop(size):
                        source_delta[corner + window[tap]] = where(choice.equals(_label(tap)), delta, 0)


def _largest(kind: str, cells: Memory, window: Window) -> tuple[Value, Value]:
    """Every activation rises, so only the largest sum needs one."""
    best, choice = Variable(cells.vector()), Variable(splat(0))
    for tap in loop(window.size, start=1):
        z = cells.vector(window[tap])
        choice.set(where(z > best, _label(tap), choice))
        best.set(at_least(best, z))
    return activate(kind, best), choice


def _total(kind: str, cells: Memory, window: Window) -> Value:
    """The activations replace the sums, for the backward sweep."""
    total = Variable(splat(-0.0))
    for tap in loop(window.size):
        a = activate(kind, cells.vector(window[tap]))
        if kind != "linear":
            cells[window[tap]] = a
        total += a
    return total


def _drawn(kind: str, cells: Memory, window: Window, uniform: Value) -> tuple[Value, Value]:
    """One cell, with a chance in proportion to its activation. LLVM computes those of the usual window once."""
    total = Variable(splat(-0.0))
    for tap in loop(window.size):
        total += _positive(kind, cells.vector(window[tap]))
    threshold = uniform * total
    value, choice = Variable(_positive(kind, cells.vector(window[0]))), Variable(splat(0))
    passed = Variable(value)
    for tap in loop(window.size, start=1):
        a, reached = _positive(kind, cells.vector(window[tap])), passed <= threshold
        value.set(where(reached, a, value))
        choice.set(where(reached, _label(tap), choice))
        passed += a
    return value, choice


def _expected(kind: str, cells: Memory, window: Window) -> Value:
    total, squares = Variable(splat(0)), Variable(splat(0))
    for tap in loop(window.size):
        a = _positive(kind, cells.vector(window[tap]))
        total += a
        squares += a * a
    return squares / where(total.equals(0), 1, total)


def _positive(kind: str, z: Value) -> Value:
    a = activate(kind, z)
    return a if kind in ("sigmoid", "relu") else at_least(a, 0)


def _label(tap: Count) -> Value:
    return splat(tap if isinstance(tap, int) else tap.real())
