"""The searched options of a scenario, as dimensions of the unit cube."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.options import Interval, Options
from swarmfit.contracts.validation import validate
from swarmfit.machine.arrays import Array

Setting: TypeAlias = dict[int, float]
"""Values of some dimensions, by their positions."""


class Range(Interval):
    log: bool = False


class Choice(Options):
    choice: list[Any]


@dataclass
class Dimension:
    low: float
    high: float
    needs: Setting
    """The choices under which it is used."""
    whole: bool
    log: bool = False
    unordered: bool = False

    @property
    def levels(self) -> int:
        return int(self.high - self.low) + 1 if self.whole and not self.log else 0

    def decode(self, unit: Array) -> Array:
        top = self.high + 1 if self.whole else self.high
        values = self.low * (top / self.low) ** unit if self.log else self.low + (top - self.low) * unit
        return np.clip(np.floor(values) if self.whole else values, self.low, self.high)

    def encode(self, value: float) -> float:
        """The middle of a whole number's share of the cube."""
        return (value - self.low + 0.5) / self.levels if self.levels else 0.5


@dataclass(frozen=True)
class Node:
    """A part of the scenario: how to build it from the dimensions' values, and how to list its versions."""

    build: Callable[[Sequence[float]], Any]
    versions: Callable[[], Iterator[Setting]] = lambda: iter([{}])


class Space:
    """`alternatives` are tables of options, one of which is chosen; `whole` names each one's keys to leave as given."""

    def __init__(self, alternatives: list[Mapping[str, Any]], whole: list[set[str]], place: str) -> None:
        self.dimensions: list[Dimension] = []

        def alternative(index: int, needs: Setting) -> Node:
            return self._table(alternatives[index], place, needs, whole[index])

        self.root = self._choice(len(alternatives), alternative, {})

    def decode(self, points: Array) -> Array:
        """The dimensions' values, for `build`."""
        values = np.empty((len(points), len(self.dimensions)))
        for index, dimension in enumerate(self.dimensions):
            values[:, index] = dimension.decode(points[:, index])
        return values

    def used(self, points: Array) -> Array:
        """Which coordinates belong to the choices that their point takes. Those past the options all do."""
        values, used = self.decode(points), np.ones(points.shape, bool)
        for index, dimension in enumerate(self.dimensions):
            used[:, index] = (values[:, list(dimension.needs)] == list(dimension.needs.values())).all(1)
        return used

    def build(self, values: Sequence[float]) -> dict[str, Any]:
        return self.root.build(values)

    def at(self, setting: Setting, high: bool = False) -> dict[str, Any]:
        """The options at these values, with every other range at one end."""
        ends = [each.high if high and not each.unordered else each.low for each in self.dimensions]
        return self.build([setting.get(index, end) for index, end in enumerate(ends)])

    def free_fractions(self, accepts: Callable[[dict[str, Any]], bool]) -> None:
        """A range between whole numbers is continuous if its option accepts a fraction."""
        for index, dimension in enumerate(self.dimensions):
            if dimension.whole and not dimension.unordered:
                dimension.whole = False
                dimension.whole = not accepts(self.at(dimension.needs | {index: dimension.low + 0.5}))

    def extremes(self) -> Iterator[dict[str, Any]]:
        """Options in which each choice and each end of each range occurs."""
        yield self.at({})
        for index, dimension in enumerate(self.dimensions):
            for value in range(dimension.levels) if dimension.unordered else (dimension.low, dimension.high):
                for high in (False, True):
                    yield self.at(dimension.needs | {index: value}, high)

    def every(self) -> Iterator[Array]:
        """One point for each distinct set of options. A range of real numbers counts as its middle alone."""
        for setting in self.root.versions():
            yield np.array([each.encode(setting.get(index, each.low)) for index, each in enumerate(self.dimensions)])

    def _node(self, value: Any, place: str, needs: Setting) -> Node:
        if isinstance(value, Mapping) and "choice" in value:
            choices = validate(Choice, value, place).choice
            if not choices:
                raise InputError(f"{place}: choice is empty. List at least one value.")
            return self._choice(len(choices), lambda index, needs: self._node(choices[index], place, needs), needs)
        if isinstance(value, Mapping) and value.keys() & {"low", "high"}:
            return self._range(value, place, needs)
        if isinstance(value, Mapping):
            return self._table(value, place, needs, set())
        if isinstance(value, list | tuple):
            table = self._table(dict(enumerate(value)), place, needs, set())
            return Node(lambda values: list(table.build(values).values()), table.versions)
        return Node(lambda _: value)

    def _table(self, table: Mapping[Any, Any], place: str, needs: Setting, whole: set[str]) -> Node:
        searched = {}
        for key, value in table.items():
            before = len(self.dimensions)
            if key not in whole:
                node = self._node(value, f"{place}.{key}", needs)
                if len(self.dimensions) > before or node.build(()) != value:
                    searched[key] = node
        builders = [(key, node.build) for key, node in searched.items()]

        def build(values: Sequence[float]) -> dict[Any, Any]:
            built = dict(table)
            for key, builder in builders:
                built[key] = builder(values)
            return built

        def versions() -> Iterator[Setting]:
            for parts in product(*(node.versions() for node in searched.values())):
                yield {index: value for part in parts for index, value in part.items()}

        return Node(build, versions)

    def _range(self, value: Mapping[str, Any], place: str, needs: Setting) -> Node:
        span = validate(Range, value, place)
        if span.log and span.low <= 0:
            raise InputError(f"{place}: a log range must start above 0. Raise low, or remove log.")
        index = len(self.dimensions)
        dimension = Dimension(span.low, span.high, needs, span.low.is_integer() and span.high.is_integer(), span.log)
        self.dimensions.append(dimension)
        return Node(
            lambda values: int(values[index]) if dimension.whole else values[index],
            lambda: ({index: span.low + step} for step in range(dimension.levels or 1)),
        )

    def _choice(self, count: int, option: Callable[[int, Setting], Node], needs: Setting) -> Node:
        if count == 1:
            return option(0, needs)
        index = len(self.dimensions)
        self.dimensions.append(Dimension(0, count - 1, needs, whole=True, unordered=True))
        nodes = [option(chosen, needs | {index: chosen}) for chosen in range(count)]
        return Node(
            lambda values: nodes[int(values[index])].build(values),
            lambda: ({index: float(chosen)} | inner for chosen, node in enumerate(nodes) for inner in node.versions()),
        )
