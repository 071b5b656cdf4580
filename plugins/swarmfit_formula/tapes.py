"""Turns forms into tapes, the arrays that the kernels run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from swarmfit import Array
from swarmfit_formula.expression import ONE, Node, apply, number
from swarmfit_formula.form import Form
from swarmfit_formula.kernels import steps as step

LINK_KINDS = ("plain", "exp", "log", "reciprocal", "sqrt", "square")
BINARY = {"+": step.ADD, "-": step.SUBTRACT, "*": step.MULTIPLY, "/": step.DIVIDE}
UNARY = {
    "exp": step.EXP,
    "log": step.LOG,
    "sqrt": step.SQRT,
    "abs": step.ABS,
    "tanh": step.TANH,
    "sin": step.SIN,
    "cos": step.COS,
    "asin": step.ASIN,
    "atan": step.ATAN,
}


@dataclass(frozen=True, eq=False)
class Tape:
    form: Form
    shapes: tuple[str, ...]
    """The names of the shape constants."""
    steps: Array
    numbers: Array
    slots: Array
    layout: tuple[int, ...]

    @property
    def constants(self) -> int:
        return len(self.slots) - 2 + len(self.shapes)


class Batch(NamedTuple):
    """Tapes side by side, each array padded to the longest."""

    steps: Array
    """Forms x steps x (kind, left, right)."""
    numbers: Array
    """Forms x steps: a number's value, or a shape constant's sign."""
    slots: Array
    """Forms x the steps that give `known`, `known_below` and each term."""
    layouts: Array
    """Forms x (the first step that a shape constant moves, steps, terms above, terms, shape constants, link)."""
    links: Array
    """Forms x (gain, offset)."""


@lru_cache(maxsize=8)
def batch_of(tapes: tuple[Tape, ...]) -> Batch:
    def padded(arrays: Sequence[Array]) -> Array:
        lengths = np.array([len(array) for array in arrays])
        table = np.zeros((len(arrays), lengths.max(), *arrays[0].shape[1:]), arrays[0].dtype)
        table[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(arrays)
        return table

    return Batch(
        padded([tape.steps for tape in tapes]),
        padded([tape.numbers for tape in tapes]),
        padded([tape.slots for tape in tapes]),
        np.array([tape.layout for tape in tapes], np.int64),
        np.array([tape.form.link[1:] for tape in tapes], float),
    )


@lru_cache(maxsize=20_000)
def tape_of(form: Form) -> Tape:
    writer = _Writer()
    slots = [writer.write(node) for node in (form.known, form.known_below, *form.terms, *form.terms_below)]
    # Steps that no shape constant moves go first, so that they run once.
    order = sorted(range(len(writer.steps)), key=writer.moves.__getitem__)
    new = {old: place for place, old in enumerate(order)}
    steps, numbers = [], []
    for old in order:
        kind, left, right, value = writer.steps[old]
        steps.append((kind, left if kind == step.INPUT else new[left], right if kind >= step.FREE else new[right]))
        numbers.append(value)
    counts = (len(form.terms), len(slots) - 2, len(writer.shapes))
    layout = (writer.moves.count(False), len(steps), *counts, LINK_KINDS.index(form.link.kind))
    arrays = np.array(steps, np.int64), np.array(numbers), np.array([new[slot] for slot in slots], np.int64)
    return Tape(form, tuple(writer.shapes), *arrays, layout)


class _Writer:
    """Writes each different part once. A shape constant is written where it first meets a partner."""

    def __init__(self) -> None:
        self.steps: list[tuple[int, int, int, float]] = []
        self.moves: list[bool] = []
        self.shapes: list[str] = []
        self.written: dict[Node, int] = {}

    def write(self, node: Node, signed: bool = False) -> int:
        """The step that gives its value. `signed` says that it must keep one sign, as a divisor must."""
        slot = self.written.get(node)
        if slot is None:
            slot = self.written[node] = self._write(node, signed)
        return slot

    def _write(self, node: Node, signed: bool) -> int:
        kind, children = node.kind, node.children
        if kind == "number":
            return self._step(step.NUMBER, value=node.value)
        if kind == "input":
            return self._step(step.INPUT, node.value)
        if kind == "constant":
            return self._shape(node, step.FREE)
        if kind in UNARY:
            argument = self.write(children[0], kind in ("log", "sqrt"))
            return self._step(UNARY[kind], argument, argument, moves=self.moves[argument])
        if kind not in BINARY:
            return self.write(self._in_basic_steps(node), signed)
        self._meet_partner(node, signed)
        left = self.write(children[0], signed and kind in "*/")
        right = self.write(children[1], kind == "/" or (signed and kind == "*"))
        return self._step(BINARY[kind], left, right, moves=self.moves[left] or self.moves[right])

    def _in_basic_steps(self, node: Node) -> Node:
        first = node.children[0]
        if node.kind == "negate":
            return apply("*", number(-1), first)
        if node.kind == "log10":
            return apply("/", apply("log", first), number(math.log(10)))
        if node.kind == "tan":
            return apply("/", apply("sin", first), apply("cos", first))
        if node.kind == "acos":
            return apply("-", number(math.pi / 2), apply("asin", first))
        exponent = node.children[1]
        if exponent.kind == "number" and exponent.value % 1 == 0 and abs(exponent.value) < 1000:
            return _repeated(first, int(exponent.value))
        if self._is_new(exponent):
            self._shape(exponent, step.EXPONENT)
        return apply("exp", apply("*", exponent, apply("log", first)))

    def _meet_partner(self, node: Node, signed: bool) -> None:
        """If a new constant is one of the things that this adds or multiplies, write it after all the others."""
        plus, minus = ("+", "-") if node.kind in "+-" else ("*", "/")
        parts = _parts(node, plus, minus)
        new = [part for part in parts if self._is_new(part[0])]
        if not new:
            return
        shape, positive = new[-1]
        partner = number(0) if plus == "+" else ONE
        for part, is_positive in parts:
            if part != shape:
                partner = apply(plus if is_positive else minus, partner, part)
        slot = self.write(partner, signed and plus == "*")
        if not self._is_new(shape):  # the partner holds it too
            return
        if plus == "+":
            self._shape(shape, step.EDGE if signed else step.CENTRE, slot, -1 if positive else 1)
        else:
            self._shape(shape, step.RATE if positive else step.SCALE, slot)

    def _is_new(self, node: Node) -> bool:
        return node.kind == "constant" and node not in self.written

    def _shape(self, node: Node, kind: int, partner: int = 0, sign: float = 1) -> int:
        self.shapes.append(node.value)
        self.written[node] = self._step(kind, partner, len(self.shapes) - 1, sign, moves=True)
        return self.written[node]

    def _step(self, kind: int, left: int = 0, right: int = 0, value: float = 0.0, moves: bool = False) -> int:
        self.steps.append((kind, left, right, float(value)))
        self.moves.append(moves)
        return len(self.steps) - 1


def _parts(node: Node, plus: str, minus: str, positive: bool = True) -> list[tuple[Node, bool]]:
    """The terms of a sum or the factors of a product, each with whether it adds or multiplies."""
    if node.kind == "negate" and plus == "*":
        return [(number(-1), True), *_parts(node.children[0], plus, minus, positive)]
    if node.kind not in (plus, minus):
        return [(node, positive)]
    left, right = node.children
    return _parts(left, plus, minus, positive) + _parts(right, plus, minus, positive == (node.kind == plus))


def _repeated(base: Node, times: int) -> Node:
    """A whole power as products, which also serve a negative base."""
    if times < 0:
        return apply("/", ONE, _repeated(base, -times))
    if times < 2:
        return base if times else ONE
    half = times // 2
    return apply("*", apply("^", base, number(times - half)), apply("^", base, number(half)))
