"""What a vector of choices stands for: a form, a kind of noise, and how surprising the two are.

The reading passes through a circuit and a warp into a law. Further genes replace the law's link, add terms and a
divisor, and let other inputs shift its constants. No gene's meaning depends on the rows.

Each choice has a cost in nats. Their sum is minus the logarithm of the form's prior, and choice 0 is always free.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from swarmfit_formula.expression import (
    ONE,
    Node,
    constant,
    constants_of,
    multiply,
    number,
    power,
    substitute,
    variable,
)
from swarmfit_formula.form import Form, Link, separate
from swarmfit_formula.laws import LAWS
from swarmfit_formula.parsing import parse

CIRCUITS: dict[str, float] = {"x": 0, "x - m": 1, "x + 273.15": 1.5, "x / (full - x)": 1.5, "(full - x) / x": 2}
DIVIDERS = (3, 4)
VOLTS = (1, 2.5, 3, 3.3, 5, 10, 12, 100)
COUNTS = (255, 256, 1023, 1024, 3300, 4095, 4096, 5000, 16383, 16384, 32767, 32768, 65535, 65536, 2**23 - 1, 2**24 - 1)
FULL_SCALES = (None, *VOLTS, *COUNTS)
"""A divider's supply, in volts, percent, millivolts or counts. None leaves it to be fitted."""
WARPS: dict[str, float] = {"x": 0, "log(x)": 1.5, "1/x": 2, "sqrt(x)": 2.5, "x^2": 3, "x^n": 2.5, "exp(k*x)": 3}
LINKS: dict[Link | None, float] = {
    None: 0,  # the law's own
    Link("exp"): 1.5,
    Link("reciprocal"): 2.5,
    Link("reciprocal", offset=-273.15): 2.5,
    Link("sqrt"): 3,
    Link("square"): 3,
    Link("log"): 4,
}
POWERS = ("1", "core^2", "core^3", "core^4", "core^5", "x", "x^2", "x^3", "1/x")
EXTRAS = ("", *POWERS, "log(x)", "sqrt(x)", "x*core", "x^n", "exp(k*x)", "1/(x - m)", "reading")
"""Terms to add. `core` is the law's first term that varies, and `reading` is x before the circuit."""
EXTRA_COST = 4
DIVISORS: dict[tuple[str, ...], float] = {(): 0, ("core",): 3, ("x",): 4, ("x^2",): 4, ("core", "core^2"): 4}
NOISES: dict[str, float] = {"even": 0, "relative": 2, "in the reading": 1, "relative in the reading": 3}
SIDE_WARPS: dict[str, float] = {"x": 0, "log(x)": 2, "1/x": 2.5, "1/(x + 273.15)": 2.5, "x + 273.15": 2.5, "sqrt(x)": 3}
"""What another input passes through."""
DEGREE_COST = 0.3


class Genes(NamedTuple):
    law: int = 0
    circuit: int = 0
    full_scale: int = 0
    warp: int = 0
    link: int = 0
    divisor: int = 0
    first_extra: int = 0
    second_extra: int = 0
    third_extra: int = 0
    noise: int = 0


class Side(NamedTuple):
    """The genes of an input other than the reading, such as temperature: its warp, and its degree in each place."""

    warp: int = 0
    offset: int = 0
    gain: int = 0
    bend: int = 0
    """In the law's terms after the first that varies."""
    divisor: int = 0


SIDE_COUNTS = Side(len(SIDE_WARPS), 4, 4, 3, 3)


class Genome(NamedTuple):
    curve: Genes
    reading: int = 0
    """The input that the law takes."""
    sides: tuple[Side, ...] = ()

    @classmethod
    def of(cls, vector: Sequence[int]) -> "Genome":
        split, width = len(Genes._fields), len(Side._fields)
        sides = tuple(Side(*vector[start : start + width]) for start in range(split + 1, len(vector), width))
        return cls(Genes(*vector[:split]), vector[split] if sides else 0, sides)

    def vector(self) -> list[int]:
        if not self.sides:
            return list(self.curve)
        return [*self.curve, self.reading, *(gene for side in self.sides for gene in side)]

    def with_curve(self, **genes: int) -> "Genome":
        return self._replace(curve=self.curve._replace(**genes))

    @property
    def side_inputs(self) -> list[int]:
        return [place + (place >= self.reading) for place in range(len(self.sides))]


class Grammar:
    def __init__(self, inputs: int, further_laws: Sequence[str]) -> None:
        self.inputs = inputs
        self.laws = (*(law.text for law in LAWS), *further_laws)

    @property
    def counts(self) -> list[int]:
        tables = (self.laws, CIRCUITS, FULL_SCALES, WARPS, LINKS, DIVISORS, EXTRAS, EXTRAS, EXTRAS, NOISES)
        return Genome(Genes(*map(len, tables)), self.inputs, (SIDE_COUNTS,) * (self.inputs - 1)).vector()

    def form(self, genome: Genome) -> Form:
        form = _curve(self.laws[genome.curve.law], genome.curve._replace(noise=0), genome.reading)
        for index, side in zip(genome.side_inputs, genome.sides, strict=True):
            form = _compensated(form, index, side)
        return form


def cost(genome: Genome) -> float:
    genes = genome.curve
    chosen = zip(_COSTS, (genes.circuit, genes.warp, genes.link, genes.divisor, genes.noise), strict=True)
    extras = {genes.first_extra, genes.second_extra, genes.third_extra} - {0}
    sides = sum(_SIDE_COSTS[side.warp] + DEGREE_COST * sum(side[1:]) for side in genome.sides)
    law = LAWS[genes.law].cost if genes.law < len(LAWS) else 0
    return law + sum(costs[choice] for costs, choice in chosen) + EXTRA_COST * len(extras) + sides


_COSTS = [list(table.values()) for table in (CIRCUITS, WARPS, LINKS, DIVISORS, NOISES)]
_SIDE_COSTS = list(SIDE_WARPS.values())
X, CORE, READING = variable(0), variable(1), variable(2)


@lru_cache(maxsize=20_000)
def _curve(law: str, genes: Genes, reading: int) -> Form:
    x = _warped(genes.circuit, genes.full_scale, genes.warp, reading)
    form = _separated(law)
    terms = [_applied(term, x) for term in form.terms]
    below = [_applied(term, x) for term in form.terms_below]
    names = {X: x, CORE: next((term for term in terms if term != ONE), x), READING: variable(reading)}
    for extra in sorted({genes.first_extra, genes.second_extra, genes.third_extra} - {0}):
        terms.append(substitute(_part(EXTRAS[extra], f"extra{extra}"), names))
    below += [substitute(_part(term, "divisor"), names) for term in list(DIVISORS)[genes.divisor]]
    terms.sort(key=lambda term: term != ONE)
    link = list(LINKS)[genes.link] or form.link
    known = _applied(form.known, x), _applied(form.known_below, x)
    return Form(link, tuple(dict.fromkeys(terms)), tuple(dict.fromkeys(below)), *known)


def _compensated(form: Form, index: int, side: Side) -> Form:
    warped = _applied(_part(list(SIDE_WARPS)[side.warp], "side"), variable(index))

    def drifts(term: Node, degree: int) -> list[Node]:
        return [multiply(term, power(warped, exponent)) for exponent in range(1, degree + 1)]

    terms = list(form.terms) + drifts(ONE, side.offset)
    for place, term in enumerate(term for term in form.terms if term != ONE):
        terms += drifts(term, side.bend if place else side.gain)
    below = (*form.terms_below, *drifts(ONE, side.divisor))
    return form._replace(terms=tuple(dict.fromkeys(terms)), terms_below=below)


@cache
def _warped(circuit: int, full_scale: int, warp: int, reading: int) -> Node:
    changes = {X: variable(reading)}
    if supply := FULL_SCALES[full_scale]:
        changes[constant("full.circuit")] = number(supply)
    return _applied(_part(list(WARPS)[warp], "warp"), substitute(_part(list(CIRCUITS)[circuit], "circuit"), changes))


@lru_cache(maxsize=20_000)
def _applied(node: Node, x: Node) -> Node:
    return substitute(node, {X: x})


@cache
def _separated(law: str) -> Form:
    return separate(parse(law, ["x"]))[0]


@cache
def _part(text: str, owner: str) -> Node:
    """Its constants are named "name.owner", which keeps them apart from the law's."""
    node = parse(text, ["x", "core", "reading"])
    return substitute(node, {constant(name): constant(f"{name}.{owner}") for name in constants_of(node)})
