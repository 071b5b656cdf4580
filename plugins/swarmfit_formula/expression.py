"""Arithmetic as a tree: building it, rewriting it and evaluating it with NumPy."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from swarmfit import Array


class Node(NamedTuple):
    kind: str
    """A key of `OPERATIONS`, or a leaf: "number", "input" or "constant"."""
    children: "tuple[Node, ...]" = ()
    value: Any = None
    """Of a leaf: the number, the input's index or the constant's name."""


FUNCTIONS: dict[str, Callable[..., Array]] = {
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "abs": lambda z: np.where(np.real(z) < 0, -z, z),  # unlike np.abs, this passes a complex step on
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
}
OPERATIONS: dict[str, Callable[..., Array]] = FUNCTIONS | {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negate": np.negative,
}


def number(value: float) -> Node:
    return Node("number", (), float(value))


def variable(index: int) -> Node:
    return Node("input", (), index)


def constant(name: str) -> Node:
    return Node("constant", (), name)


def apply(kind: str, *children: Node) -> Node:
    return Node(kind, children)


ZERO, ONE = number(0), number(1)


def add(a: Node, b: Node) -> Node:
    if ZERO in (a, b):
        return b if a == ZERO else a
    return apply("+", a, b)


def negate(a: Node) -> Node:
    return a if a == ZERO else apply("negate", a)


def multiply(a: Node, b: Node) -> Node:
    if ZERO in (a, b):
        return ZERO
    if ONE in (a, b):
        return b if a == ONE else a
    if b.kind == "/":
        return divide(multiply(a, b.children[0]), b.children[1])
    if b.kind == "*":
        return multiply(multiply(a, b.children[0]), b.children[1])
    return apply("*", a, b)


def divide(a: Node, b: Node) -> Node:
    if a == ZERO or b == ONE:
        return a
    if b.kind == "/":
        return divide(multiply(a, b.children[1]), b.children[0])
    return apply("/", a, b)


def power(base: Node, exponent: float) -> Node:
    if exponent in (0, 1):
        return base if exponent else ONE
    if base.kind == "/" and base.children[0] == ONE:
        return divide(ONE, power(base.children[1], exponent))
    if base.kind == "sqrt" and exponent % 2 == 0:
        return power(base.children[0], exponent / 2)
    if base.kind == "^" and base.children[1].kind == "number" and exponent % 1 == 0:
        return power(base.children[0], exponent * base.children[1].value)
    return apply("^", base, number(exponent))


def walk(node: Node) -> Iterator[Node]:
    """Every part of it, from left to right, each before its own parts."""
    yield node
    for child in node.children:
        yield from walk(child)


def constants_of(node: Node) -> list[str]:
    return list(dict.fromkeys(part.value for part in walk(node) if part.kind == "constant"))


def substitute(node: Node, changes: Mapping[Node, Node]) -> Node:
    """With other expressions in place of some leaves."""
    if not node.children:
        return changes.get(node, node)
    children = tuple(substitute(child, changes) for child in node.children)
    if node.kind == "^" and children[1].kind == "number":
        return power(children[0], children[1].value)
    return divide(*children) if node.kind == "/" else Node(node.kind, children)


def evaluate(node: Node, x: Array, constants: Mapping[str, Any]) -> Array:
    """Its value for each row of x, which is rows x inputs. Where it has none, NaN or infinity."""

    def value(part: Node) -> Any:
        if part.children:
            return OPERATIONS[part.kind](*map(value, part.children))
        if part.kind == "input":
            return x[:, part.value]
        return constants[part.value] if part.kind == "constant" else part.value

    with np.errstate(all="ignore"):
        return value(node) + np.zeros(len(x))
