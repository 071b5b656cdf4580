"""The data source contract: a file in, named columns out. Filtering, encoding and the split are the host's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from swarmfit.contracts import options as typed
from swarmfit.machine.arrays import Array


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of one length. Only `columns` is required."""

    columns: Mapping[str, Array]
    """Each is one of: floats, with NaN for missing; text as an object array, with "" for missing; datetime64, with
    NaT for missing; a matrix of rows x features; images as rows x height x width or rows x channels x height x width.
    """
    notes: tuple[str, ...] = ()
    """Sentences for the user: what was left out and why, and anything that deserves a warning."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why a column cannot be used, such as text among its numbers, with the line and the fix. Raised only if it is."""
    lines: Array | None = None
    """Each row's line in the file, for messages."""
    cells: Callable[[str], Array] | None = None
    """A column's cells as text, for `predict` to echo, where `columns` would lose something such as leading zeros."""

    inputs: tuple[str, ...] = ()
    """The inputs, where the scenario names none."""
    predict: tuple[str, ...] = ()
    """The answer, where the scenario names none."""
    task: Literal["regression", "classification"] | None = None
    """The task for that answer, where the scenario names none."""
    soft: Array | None = None
    """For that answer when it has two classes: a grade from 0 to 1 for each row, above 0.5 for the second class."""
    spans: Array | None = None
    """Rows x 2: where each row starts and ends along one axis, when rows overlap as map windows do. The host then
    splits into bands along that axis, and leaves gaps so that no two sides overlap."""
    settled: Mapping[str, Any] = field(default_factory=dict)
    """Options that were inferred from this file. The run keeps them, and reads its other files with them."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


class Source(ABC):
    """Its options are the keys of `[data]` that the host does not read itself."""

    Options: ClassVar[type[typed.Options]] = typed.Options
    layout_options: ClassVar[tuple[str, ...]] = ()
    """Options that describe only the scenario's own files. `predict` on another file does not inherit them."""
    draws: ClassVar[bool] = False
    """Whether it implements `draw`."""
    wanted: tuple[str, ...] = ()
    """The columns that the scenario names, for a file that holds more than one table. The host sets it."""
    read_with: Callable[..., Table]
    """`read_with(name, path, **options)` reads a file through another source. The host sets it."""

    def __init__(self, options: Any, jobs: int = 1) -> None:
        self.options = options
        self.jobs = jobs

    @abstractmethod
    def read(self, path: Path, part: str | None = None, answers: bool = True) -> Table:
        """Read a file that exists, or raise `InputError`. The same file and options always give the same table.

        `part` is what follows "#" in the path as given, such as a sheet or a matrix. `answers` is False in
        prediction, where a source that computes its answers need not.
        """

    def draw(self, table: Table, predictions: Array, picture: Path) -> None:
        """Save a PNG of the predictions (rows x outputs) for the table that this instance read last."""
        raise NotImplementedError


class Function(ABC):
    """A plain function to minimise, which a scenario names under `[function]` in place of data and a model."""

    Options: ClassVar[type[typed.Options]] = typed.Options
    low: Array
    high: Array
    objectives: int = 1

    def __init__(self, options: Any) -> None:
        """Set `low` and `high`, with one bound for each dimension, and `objectives`."""
        self.options = options

    @abstractmethod
    def evaluate(self, x: Array) -> tuple[Array, Array | None]:
        """For points x dimensions: points x objectives, and each point's constraint violation or None."""
