"""Gets a table from a file through a data source, or from arrays and DataFrames."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from swarmfit.contracts.source import Source, Table
from swarmfit.data.encoding import Encoding
from swarmfit.errors import InputError, SwarmfitError
from swarmfit.host import Host
from swarmfit.limits import MAX_ROWS
from swarmfit.ops import Array
from swarmfit.registry import blame
from swarmfit.scenario import Data, Scenario
from swarmfit.validation import validate


class Reader:
    """A scenario's data source."""

    def __init__(self, data: Data, host: Host) -> None:
        kind = host.registry.load("source", data.use, "data.use")
        if not issubclass(kind, Source):
            raise InputError(f"data.use: {data.use!r} is a function. Name it under [function] instead.")
        self.name = data.use
        self.source: Source = kind(validate(kind.Options, data.options, "data", Data.model_fields), host.jobs)

    def read(self, given: Any, answers: bool = True) -> Table:
        """A path, perhaps with "#part", or anything that `table_of` takes."""
        if not isinstance(given, str | os.PathLike):
            return table_of(given)
        path, part = split_part(given)
        if not path.is_file():
            raise InputError(f"The data file {path} does not exist. Paths in a scenario are relative to that file.")
        with blame("data source", self.name):
            table = self.source.read(path, part, answers)
            if len({len(values) for values in table.columns.values()}) != 1:
                raise SwarmfitError(f"The data source {self.name!r} must return columns of one length.")
        if len(table) > MAX_ROWS:
            raise InputError(f"{path} has {len(table):,} rows, and the limit is {MAX_ROWS:,}. Use a sample of them.")
        return table


def for_other_file(data: Data, host: Host) -> Data:
    """The same section without the options that only describe the layout of the scenario's own files."""
    layout = host.registry.load("source", data.use, "data.use").layout_options
    return validate(Data, {key: value for key, value in data.model_dump().items() if key not in layout}, "data")


def table_for(
    given: Any, scenario: Scenario, encoding: Encoding, changes: Mapping[str, Any], host: Host
) -> tuple[Table, Reader | None]:
    """New rows for a trained model. A bare array's columns are the model's inputs in order."""
    if isinstance(given, Table | Mapping) or hasattr(given, "columns"):
        return table_of(given), None
    if not isinstance(given, str | os.PathLike):
        array, fields = np.atleast_1d(np.asarray(given)), encoding.inputs
        if len(fields) == 1:
            single = array.ndim == 2 and array.shape[1] == 1 and not fields[0].shape
            return table_of({fields[0].name: array[:, 0] if single else array}), None
        if array.ndim != 2 or array.shape[1] != len(fields):
            names = ", ".join(field.name for field in fields)
            raise InputError(f"The array has shape {array.shape}. It must be rows x {len(fields)} columns: {names}.")
        return table_of({field.name: values for field, values in zip(fields, array.T, strict=True)}), None
    data = scenario.data
    assert data
    own = [path for path in (data.path, scenario.split.test, scenario.split.validation) if isinstance(path, str)]
    if Path(given).name not in [Path(path).name for path in own]:
        data = for_other_file(data, host)
    if other := [key for key in changes if not key.startswith("data.")]:
        raise InputError(f"Cannot set {other[0]}: the model is trained, so only keys of [data] can change.")
    changed = {key.removeprefix("data."): value for key, value in changes.items()}
    reader = Reader(validate(Data, data.model_dump() | changed, "data"), host)
    return reader.read(given, answers=False), reader


def split_part(given: str | os.PathLike[str]) -> tuple[Path, str | None]:
    path = Path(given)
    name, mark, part = path.name.rpartition("#")
    return (path.with_name(name), part) if mark and name and not path.is_file() else (path, None)


def table_of(given: Any) -> Table:
    """From a Table, a DataFrame, a mapping of names to columns, an array of inputs, or a pair (inputs, answers)."""
    if isinstance(given, Table):
        return given
    answers: dict[str, Array] = {}
    if isinstance(given, tuple) and len(given) == 2:
        given, y = given
        answers = _columns(y, "y")
    inputs = _columns(given, "x")
    columns = inputs | answers
    if len(columns) < len(inputs) + len(answers):
        raise InputError(f"The column {min(set(inputs) & set(answers))!r} is among both the inputs and the answers.")
    if len(lengths := {len(values) for values in columns.values()}) != 1:
        raise InputError(f"The data must be columns of one length, and has the lengths {sorted(lengths)}.")
    return Table(columns, predict=tuple(answers))


def _columns(given: Any, stem: str) -> dict[str, Array]:
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        return {str(name): _column(given[name]) for name in getattr(given, "columns", given)}
    array = np.asarray(given)
    if array.ndim == 2:
        names = [stem] if array.shape[1] == 1 else [f"{stem}{index + 1}" for index in range(array.shape[1])]
        return {name: _column(values) for name, values in zip(names, array.T, strict=True)}
    return {str(getattr(given, "name", None) or stem): _column(np.atleast_1d(array))}


def _column(given: Any) -> Array:
    values = np.asarray(given)
    if values.dtype.kind == "M" or (values.dtype == np.float32 and values.ndim > 2):
        return values
    if values.dtype.kind in "fiub":
        return values.astype(float, copy=False)
    cells = [
        "" if str(cell) in ("None", "nan", "<NA>", "NaT") and not isinstance(cell, str) else cell for cell in values
    ]
    if all(cell == "" or isinstance(cell, int | float | np.number) for cell in cells):
        return np.array([np.nan if cell == "" else cell for cell in cells], float)
    return np.array([str(cell) for cell in cells], object)
