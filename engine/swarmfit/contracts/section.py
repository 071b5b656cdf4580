"""The section contract: a table of the scenario, such as `[forecast]`, that adds to a run's result."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from swarmfit.contracts import options as typed
from swarmfit.contracts.model import Problem
from swarmfit.contracts.sheet import Sheet
from swarmfit.machine.arrays import Array


class Columns(Protocol):
    """Some rows of a data file. Names match despite case and spaces, and `place` names the key in an error."""

    def has(self, name: str) -> bool: ...

    def values(self, name: str, place: str) -> Array: ...

    def text(self, name: str, place: str) -> Array: ...

    def where(self, wanted: typed.Where, place: str) -> "Columns":
        """The rows that pass a filter."""


@dataclass(frozen=True, eq=False)
class Scored:
    """A finished model, as a section sees it."""

    test_outputs: Array
    test_answers: Array
    test_rows: Columns
    predict: Callable[[Columns], dict[str, Array]]
    """The delivered model's columns for any rows: those that sections add, or else its own."""


class Section:
    """It is registered under the name of its table. Every method is optional."""

    Options: ClassVar[type[typed.Options]] = typed.Options

    def __init__(self, options: Any) -> None:
        self.options = options

    @property
    def group(self) -> str | None:
        """A column that is no input, and whose rows of one value stay on one side of the split."""
        return None

    def prepare(self, file: Columns, problem: Problem) -> None:
        """Take what it needs from the whole data file, or raise `InputError`. Nothing is trained yet."""

    def columns(self, rows: Columns, outputs: Array) -> dict[str, Array]:
        """More columns for `predict` to give beside the graph's outputs."""
        return {}

    def result(self, scored: Scored) -> Any:
        """JSON values for the result to hold under this section's name, or None."""
        return None

    @classmethod
    def describe(cls, result: Any) -> Iterable[str | Sheet]:
        """Those values in sentences and tables."""
        return ()
