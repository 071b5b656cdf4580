"""Reads a formula as arithmetic. Nothing in it is ever executed, and a mistake is shown at its position."""

import math
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple, NoReturn

from swarmfit import InputError
from swarmfit_formula.expression import FUNCTIONS, Node, apply, constant, number, variable

MOST_TOKENS = 300
MOST_NESTING = 30
OTHER_NAMES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
TOKEN = re.compile(
    r"(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)|(?P<name>[^\W\d]\w*)|(?P<quoted>`[^`]*`)"
    r"|(?P<sign>\*\*|[-+*/^()=])|(?P<other>\S)"
)


class Token(NamedTuple):
    kind: str
    text: str
    position: int


def parse(text: str, inputs: Sequence[str], output: str = "y", limited: bool = True) -> Node:
    """A name among `inputs` is that input, as `x` is a lone one. Any other name is a constant to fit.

    `limited` refuses more than a person would type.
    """
    parser = _Parser(text, list(inputs), output)
    if limited and len(parser.tokens) > MOST_TOKENS:
        parser.fail(parser.tokens[MOST_TOKENS], f"It is too long: use at most {MOST_TOKENS} names, numbers and signs.")
    return parser.formula()


class _Parser:
    def __init__(self, text: str, inputs: list[str], output: str) -> None:
        self.text, self.inputs, self.output = text, inputs, output
        self.tokens = [Token(str(found.lastgroup), found[0], found.start()) for found in TOKEN.finditer(text)]
        self.tokens.append(Token("end", "", len(text.rstrip())))
        self.at = self.nesting = 0

    def formula(self) -> Node:
        if len(self.tokens) > 2 and self.tokens[1].text == "=":
            if self.next.text.strip("`") not in (self.output, "y"):
                self.fail(self.next, f"Only {self.output}, the column to predict, can stand before '='.")
            self.at = 2
        node = self.sum()
        if self.next.kind != "end":
            self.unexpected()
        return node

    def sum(self) -> Node:
        node = self.product()
        while sign := self.take("+", "-"):
            node = apply(sign, node, self.product())
        return node

    def product(self) -> Node:
        node = self.signed()
        while sign := self.take("*", "/"):
            node = apply(sign, node, self.signed())
        return node

    def signed(self) -> Node:
        self.nesting += 1
        if self.nesting > MOST_NESTING:
            self.fail(self.next, f"It is nested more than {MOST_NESTING} deep.")
        if sign := self.take("-", "+"):
            node = self.signed()
            if sign == "-":
                node = number(-node.value) if node.kind == "number" else apply("negate", node)
        elif self.next.text == "e" and "e" not in self.inputs and self.tokens[self.at + 1].text in ("^", "**"):
            self.at += 2
            node = apply("exp", self.signed())
        else:
            node = self.atom()
            if self.take("^", "**"):
                node = apply("^", node, self.signed())
        self.nesting -= 1
        return node

    def atom(self) -> Node:
        token = self.next
        if token.text == "(":
            return self.bracketed()
        if token.kind == "other":
            self.unexpected()
        if token.kind in ("sign", "end"):
            self.fail(token, "A number, a name or '(' must come here.")
        self.at += 1
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                self.fail(token, "This number is too large.")
            return number(float(token.text))
        return self.call(token) if token.kind == "name" and self.next.text == "(" else self.named(token)

    def bracketed(self) -> Node:
        opening = self.next
        self.at += 1
        node = self.sum()
        if self.next.kind == "end":
            self.fail(opening, "This bracket is never closed.")
        if not self.take(")"):
            self.unexpected()
        return node

    def call(self, token: Token) -> Node:
        name = OTHER_NAMES.get(token.text.lower(), token.text.lower())
        if name not in FUNCTIONS:
            self.require_quotes(token)
            close = get_close_matches(name, FUNCTIONS, n=1)
            fix = f"Did you mean {close[0]!r}?" if close else f"Write '*' to multiply, or use: {', '.join(FUNCTIONS)}."
            self.fail(token, f"{token.text!r} is not a function. {fix}")
        return apply(name, self.bracketed())

    def named(self, token: Token) -> Node:
        name = token.text.strip("`")
        if name in self.inputs:
            return variable(self.inputs.index(name))
        if name == "x" and len(self.inputs) == 1:
            return variable(0)
        self.require_quotes(token)
        if name == self.output:
            self.fail(token, f"{name} is the column to predict. Solve the formula for it.")
        if name in FUNCTIONS or name in OTHER_NAMES:
            self.fail(token, f"{name} is a function, so brackets must follow it.")
        if token.kind == "quoted" or name == "x" or self.is_misspelt(name):
            self.fail(token, f"There is no input {name!r}. The inputs are: {', '.join(self.inputs)}.")
        return number(math.pi) if name == "pi" else constant(name)

    def is_misspelt(self, name: str) -> bool:
        """Whether it is close to the name of an input that the formula does not use."""
        used = {token.text.strip("`") for token in self.tokens}
        if "x" in used:
            return False
        unused = [each.lower() for each in self.inputs if each not in used]
        return len(name) > 2 and bool(get_close_matches(name.lower(), unused, cutoff=0.8))

    def require_quotes(self, token: Token) -> None:
        for name in self.inputs:
            if len(name) > len(token.text) and self.text.startswith(name, token.position):
                self.fail(token, f"Put this column's name between backticks: `{name}`.")

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    def take(self, *signs: str) -> str | None:
        if self.next.text not in signs:
            return None
        self.at += 1
        return self.tokens[self.at - 1].text

    def unexpected(self) -> NoReturn:
        token = self.next
        if token.text == ")":
            self.fail(token, "This bracket closes nothing.")
        if token.text == "`":
            self.fail(token, "This backtick is never closed.")
        if token.kind == "other" or token.text == "=":
            self.fail(token, f"{token.text!r} has no place here. Use numbers, names, brackets and + - * / ^.")
        self.fail(token, "A sign is missing here. Write '*' to multiply.")

    def fail(self, token: Token, message: str) -> NoReturn:
        start = max(0, token.position - 60)
        shown = re.sub(r"\s", " ", self.text[start : token.position + 40])
        pointer = " " * (token.position - start) + "^"
        raise InputError(
            f"The formula has a mistake at character {token.position + 1}. {message}\n  {shown}\n  {pointer}"
        )
