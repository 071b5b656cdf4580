"""The operator that holds a fitted formula, and the same arithmetic in built-in operators."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import polynomial

from swarmfit import Array
from swarmfit.ops import Activation, Chain, Exp, Log, Op, Piecewise, Power, Product, Scale, Select, Sum
from swarmfit_formula.expression import ONE, Node, apply, constant, evaluate, number, substitute, walk
from swarmfit_formula.parsing import parse

DEGREE, PIECE = 9, 0.25
"""Polynomials of this degree, on pieces this long, give a sine or an arctangent to 1e-12."""
MOST_PIECES = 4096


@dataclass(frozen=True, eq=False)
class Arithmetic(Op):
    """One output from a formula in the inputs x0, x1... and the constants c0, c1... It is parsed, never executed."""

    name = "formula"
    text: str
    constants: Array
    low: Array
    high: Array
    """The least and the greatest value of each input that it serves."""

    @cached_property
    def _node(self) -> Node:
        node = parse(self.text, [f"x{index}" for index in range(len(self.low))], limited=False)
        return substitute(node, {constant(f"c{index}"): number(value) for index, value in enumerate(self.constants)})

    def __call__(self, x: Array) -> Array:
        return evaluate(self._node, x, {})[:, None]

    @property
    def parameters(self) -> int:
        return len(self.constants)

    def expanded(self) -> Chain:
        return self._chain(self._node)

    def _chain(self, node: Node) -> Chain:
        """From all the inputs to the node's value."""
        if (fixed := _fixed(node)) is not None:
            return (Select((0,)), _scale(0, fixed))
        if node.kind == "input":
            return (Select((node.value,)),)
        if len(node.children) == 2:
            return self._binary(node.kind, *node.children)
        (argument,) = node.children
        inner = self._chain(argument)
        match node.kind:
            case "negate":
                return (*inner, _scale(-1))
            case "exp":
                return (*inner, Exp())
            case "log":
                return (*inner, Log())
            case "log10":
                return (*inner, Log(), _scale(1 / math.log(10)))
            case "sqrt":
                return (*inner, Power(0.5))
            case "abs":
                return (*inner, Power(2), Power(0.5))
            case "tanh":
                return (*inner, Activation("tanh"))
            case "sin" | "cos":
                return (*inner, _pieces(getattr(np, node.kind), *self._range(argument)))
            case "tan":
                return self._binary("/", apply("sin", argument), apply("cos", argument))
            case "acos":
                return (*self._chain(apply("asin", argument)), _scale(-1, math.pi / 2))
            case "asin" | "atan":
                # The tangent of half the angle lies between -1 and 1, where the arctangent is tame.
                square = (Power(2), _scale(1 if node.kind == "atan" else -1, 1))
                halved = Product(((), (*square, Power(0.5), _scale(1, 1), Power(-1))))
                return (*inner, halved, _pieces(np.arctan, -1, 1), _scale(2))
        raise NotImplementedError(node.kind)

    def _binary(self, kind: str, left: Node, right: Node) -> Chain:
        a, b = _fixed(left), _fixed(right)
        if kind == "^":
            if b is not None:
                return (*self._chain(left), Power(b))
            return (*self._binary("*", apply("log", left), right), Exp())
        if kind == "-":
            return self._binary("+", left, apply("negate", right))
        if kind == "/":
            return self._binary("*", left, apply("^", right, apply("negate", ONE)))
        for fixed, other in ((a, right), (b, left)):
            if fixed is not None:
                return (*self._chain(other), _scale(1, fixed) if kind == "+" else _scale(fixed))
        return ((Sum if kind == "+" else Product)((self._chain(left), self._chain(right))),)

    def _range(self, node: Node) -> tuple[float, float]:
        """With a margin, since it is only sampled."""
        axes = np.linspace(self.low, self.high, max(2, round(4096 ** (1 / len(self.low))))).T
        values = evaluate(node, np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes)), {})
        low, high = np.nanmin(values), np.nanmax(values)
        return low - (high - low) / 10 - PIECE, high + (high - low) / 10 + PIECE


def _fixed(node: Node) -> float | None:
    """Its value, if no input changes it."""
    if any(part.kind == "input" for part in walk(node)):
        return None
    return float(evaluate(node, np.empty((1, 0)), {})[0])


def _scale(gain: float, offset: float = 0) -> Scale:
    return Scale(np.array([gain], float), np.array([offset], float))


def _pieces(function: Callable[[Array], Array], low: float, high: float) -> Piecewise:
    knots = np.linspace(low, high, min(math.ceil((high - low) / PIECE), MOST_PIECES) + 1)
    u = np.cos(np.pi * (np.arange(DEGREE + 1) + 0.5) / (DEGREE + 1))
    values = function(knots[:-1] + (u[:, None] + 1) / 2 * np.diff(knots))
    return Piecewise(knots, polynomial.polyfit(u, values, DEGREE).T[None])
