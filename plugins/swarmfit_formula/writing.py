"""A formula as text and as LaTeX, in the user's column names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from swarmfit_formula.expression import FUNCTIONS, Node, constant, substitute, walk

SUM, PRODUCT, SIGN, POWER, ATOM = range(5)
BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "negate": SIGN, "^": POWER}
LATEX_FUNCTIONS = {"log": r"\ln", "log10": r"\log_{10}", "asin": r"\arcsin", "acos": r"\arccos", "atan": r"\arctan"}
LATEX_ESCAPES = {"\\": r"\backslash{}", "^": r"\wedge{}", "~": r"\sim{}", " ": r"\ "} | {c: "\\" + c for c in "#$%&_{}"}
WORTH_A_NAME = 4
"""A part that is repeated gets a name if it has this many nodes."""


def as_text(node: Node, inputs: Sequence[str]) -> str:
    """What `parse` reads back as the same arithmetic."""

    def write(part: Node, least: int = SUM) -> str:
        return f"({bare(part)})" if _binding(part) < least else bare(part)

    def bare(part: Node) -> str:
        kind, children = part.kind, part.children
        if kind == "number":
            return _figure(part.value)
        if not children:
            return _quoted(inputs[part.value]) if kind == "input" else part.value
        if kind in FUNCTIONS:
            return f"{kind}({write(children[0])})"
        if kind == "negate":
            return "-" + write(children[0], POWER)
        if kind == "^":
            return f"{write(children[0], ATOM)}^{write(children[1], ATOM)}"
        left, right = write(children[0], BINDING[kind]), write(children[1], BINDING[kind] + 1)
        tight = kind == "*" or (kind == "/" and " " not in left + right)
        return f"{left}{kind}{right}" if tight else f"{left} {kind} {right}"

    return write(node)


def as_latex(node: Node, inputs: Sequence[str]) -> str:
    def write(part: Node, least: int = SUM) -> str:
        binding = POWER if part.kind == "/" else _binding(part)
        return rf"\left({bare(part)}\right)" if binding < least else bare(part)

    def bare(part: Node) -> str:
        kind, children = part.kind, part.children
        if kind == "number":
            return re.sub(r"e\+?(-?)0*(\d+)", r"\\cdot 10^{\1\2}", _figure(part.value))
        if not children:
            return latex_name(inputs[part.value] if kind == "input" else part.value)
        left = children[0]
        if kind == "sqrt":
            return rf"\sqrt{{{write(left)}}}"
        if kind == "abs":
            return rf"\left|{write(left)}\right|"
        if kind in FUNCTIONS:
            return LATEX_FUNCTIONS.get(kind, "\\" + kind) + rf"\left({write(left)}\right)"
        if kind == "negate":
            return "-" + write(left, POWER)
        if kind == "/":
            return rf"\frac{{{write(left)}}}{{{write(children[1])}}}"
        if kind == "^":
            return f"{write(left, ATOM)}^{{{write(children[1])}}}"
        if kind == "*":
            return rf"{write(left, PRODUCT)} \cdot {write(children[1], POWER)}"
        return f"{write(left)} {kind} {write(children[1], PRODUCT)}"

    return write(node)


def latex_name(name: str) -> str:
    if re.fullmatch("[A-Za-z]", name):
        return name
    return rf"\mathrm{{{''.join(LATEX_ESCAPES.get(letter, letter) for letter in name)}}}"


def equation(node: Node, inputs: Sequence[str], output: str, shorten: bool) -> tuple[str, str]:
    """As text and as LaTeX. `shorten` gives a name to the largest part that is repeated."""
    repeated = [part for part, count in Counter(walk(node)).items() if count > 1 and _is_worth_a_name(part)]
    sides = [(output, node)]
    if shorten and repeated:
        part = max(repeated, key=lambda each: (sum(other == each for other in walk(node)), len(list(walk(each)))))
        taken = [*inputs, output, *(each.value for each in walk(node) if each.kind == "constant")]
        name = unused("Lu" if part.kind == "log" else "u", taken)
        sides = [(output, _replaced(node, part, constant(name))), (name, part)]
    text = ", where ".join(f"{_quoted(name)} = {as_text(side, inputs)}" for name, side in sides)
    return text, r",\quad ".join(f"{latex_name(name)} = {as_latex(side, inputs)}" for name, side in sides)


def lettered(node: Node, linear: Sequence[str], shapes: Sequence[str], taken: Iterable[str]) -> tuple[Node, list[str]]:
    """With its linear constants called a, b, c..., and no constant called as another or as anything `taken`."""
    used = [*taken, "x"]
    for name in shapes:
        used.append(unused([name.partition(".")[0], *"kmnhpq"], used))
    for _ in linear:
        used.append(unused("abcdefghijpqrstvwz" if len(linear) <= 8 else [], used))
    names = used[len(used) - len(linear) - len(shapes) :]
    names = names[len(shapes) :] + names[: len(shapes)]
    changes = {constant(old): constant(new) for old, new in zip([*linear, *shapes], names, strict=True)}
    return substitute(node, changes), names


def unused(wanted: Iterable[str], taken: Sequence[str]) -> str:
    return next(name for name in (*wanted, *(f"c{index}" for index in range(len(taken) + 1))) if name not in taken)


def _is_worth_a_name(part: Node) -> bool:
    return part.kind == "log" or (part.kind not in "*^" and len(list(walk(part))) >= WORTH_A_NAME)


def _replaced(node: Node, part: Node, name: Node) -> Node:
    return name if node == part else node._replace(children=tuple(_replaced(c, part, name) for c in node.children))


def _binding(node: Node) -> int:
    return SIGN if node.kind == "number" and node.value < 0 else BINDING.get(node.kind, ATOM)


def _figure(value: float) -> str:
    return repr(value).removesuffix(".0")


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) else f"`{name}`"
