"""A formula arranged so that as many constants as possible can be solved for directly.

    y = gain * link((known + sum of c * term) / (known_below + sum of d * term_below)) + offset

The c and d are its linear constants. Any constant inside a term is a shape constant, which needs iteration.
"""

from functools import reduce
from typing import NamedTuple

from swarmfit_formula.expression import (
    ONE,
    ZERO,
    Node,
    add,
    apply,
    constant,
    constants_of,
    divide,
    multiply,
    negate,
    number,
    power,
)


class Link(NamedTuple):
    kind: str = "plain"
    """Or "exp", "log", "reciprocal", "sqrt" or "square"."""
    gain: float = 1.0
    offset: float = 0.0

    def around(self, inner: Node) -> Node:
        if self.kind == "reciprocal":
            node = divide(number(self.gain), inner)
        elif self.kind == "square":
            node = multiply(number(self.gain), power(inner, 2))
        else:
            node = multiply(number(self.gain), inner if self.kind == "plain" else apply(self.kind, inner))
        return apply("-", node, number(-self.offset)) if self.offset < 0 else add(node, number(self.offset))


class Form(NamedTuple):
    link: Link
    terms: tuple[Node, ...]
    terms_below: tuple[Node, ...] = ()
    known: Node = ZERO
    known_below: Node = ONE

    def expression(self, names: list[str]) -> Node:
        """`names` are those of the linear constants, for the terms above and then those below."""
        parts = [
            multiply(constant(name), term) for name, term in zip(names, self.terms + self.terms_below, strict=True)
        ]
        above = reduce(add, parts[: len(self.terms)], self.known)
        return self.link.around(divide(above, reduce(add, parts[len(self.terms) :], self.known_below)))


class Affine(NamedTuple):
    """known + the sum of each constant times its term."""

    known: Node
    terms: dict[str, Node]


def separate(node: Node) -> tuple[Form, list[str]]:
    """The arrangement with the most linear constants, and their names."""
    arrangements = []
    for link, inner in ((Link(), node), _peeled(node)):
        arrangements.append(_arranged(link, inner, ONE))
        if inner.kind == "/":
            arrangements.append(_arranged(link, *inner.children))
    return max(arrangements, key=lambda arrangement: len(arrangement[1]))


def _peeled(node: Node) -> tuple[Link, Node]:
    """The outermost function, with the plain numbers that scale and shift it, and its argument."""
    gain, offset = 1.0, 0.0
    while len(node.children) == 2:
        left, right = node.children
        if node.kind in "+-" and right.kind == "number":
            offset, node = offset + gain * (right.value if node.kind == "+" else -right.value), left
        elif node.kind == "*" and left.kind == "number" and left.value:
            gain, node = gain * left.value, right
        elif node.kind == "/" and left.kind == "number" and left.value:
            return Link("reciprocal", gain * left.value, offset), right
        elif node.kind == "^" and right == number(2):
            return Link("square", gain, offset), left
        else:
            break
    if node.kind in ("exp", "log", "sqrt"):
        return Link(node.kind, gain, offset), node.children[0]
    return Link("plain", gain, offset), node


def _arranged(link: Link, above: Node, below: Node) -> tuple[Form, list[str]]:
    upper, lower = constants_of(above), constants_of(below)
    top = _most_linear(above, [name for name in upper if name not in lower])
    candidates = [name for name in lower if name not in upper]
    bottom = _most_linear(below, candidates)
    if bottom.known == ZERO:  # a divisor of nothing but linear constants could shrink to 0
        bottom = _most_linear(below, list(bottom.terms)[1:])
    form = Form(link, tuple(top.terms.values()), tuple(bottom.terms.values()), top.known, bottom.known)
    return form, [*top.terms, *bottom.terms]


def _most_linear(node: Node, names: list[str]) -> Affine:
    best, linear = Affine(node, {}), set[str]()
    for name in names:
        if found := _affine(node, linear | {name}):
            best, linear = found, linear | {name}
    return best


def _affine(node: Node, linear: set[str]) -> Affine | None:
    """None if it is not affine in these constants."""
    if node.kind == "constant" and node.value in linear:
        return Affine(ZERO, {node.value: ONE})
    parts = [part for child in node.children if (part := _affine(child, linear))]
    if len(parts) < len(node.children):
        return None
    if not any(part.terms for part in parts):
        return Affine(node, {})
    left, right = parts[0], parts[-1]
    if node.kind in ("-", "negate"):
        right = Affine(negate(right.known), {name: negate(term) for name, term in right.terms.items()})
    if node.kind == "negate":
        return right
    if node.kind in ("+", "-"):
        terms = {
            name: add(left.terms.get(name, ZERO), right.terms.get(name, ZERO)) for name in left.terms | right.terms
        }
        return Affine(add(left.known, right.known), terms)
    if node.kind == "*" and not left.terms:
        left, right = right, left
    if node.kind in ("*", "/") and not right.terms:
        scale = multiply if node.kind == "*" else divide
        return Affine(scale(left.known, right.known), {name: scale(t, right.known) for name, t in left.terms.items()})
    return None
