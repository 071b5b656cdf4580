"""Gets a table for a scenario, or new rows for its model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.source import Source, Table
from swarmfit.contracts.validation import validate
from swarmfit.data.encoding import Encoding
from swarmfit.host.blame import blame
from swarmfit.host.job import Host
from swarmfit.host.limits import MAX_ROWS
from swarmfit.machine.arrays import Array
from swarmfit.machine.threads import one_blas_thread
from swarmfit.scenario.schema import Data, Scenario


class Reader:
    """A scenario's data source."""

    def __init__(self, data: Data, host: Host) -> None:
        entry = host.registry.find(data.use, "source", "data.use")
        kind = entry.load()
        if not issubclass(kind, Source):
            raise InputError(f"data.use: {data.use!r} is a function. Name it under [function] instead.")
        self.name, self.markers = entry.plugin.name, data.options.get("missing")
        self.source: Source = kind(validate(kind.Options, data.options, "data", Data.model_fields), host.jobs)
        self.source.wanted = (*data.inputs, *data.predict)

        def read_with(name: str, path: Path, /, **options: Any) -> Table:
            return Reader(validate(Data, {"use": name, **options}, "data"), host).read(path)

        self.source.read_with = read_with

    def read(self, given: Any, answers: bool = True) -> Table:
        """A path, perhaps with "#part", or anything that `table_of` takes."""
        if not isinstance(given, str | os.PathLike):
            from swarmfit.data.frames import table_of

            return table_of(given, self.markers)
        path, part = split_part(given)
        if not path.is_file():
            raise InputError(f"The data file {path} does not exist. Paths in a scenario are relative to that file.")
        with blame("data source", self.name), one_blas_thread():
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
    data = scenario.data
    assert data
    if not isinstance(given, str | os.PathLike):
        from swarmfit.data.frames import is_named, table_of

        return table_of(given if is_named(given) else _named(given, encoding), data.options.get("missing")), None
    own = [path for path in (data.path, scenario.split.test, scenario.split.validation) if isinstance(path, str)]
    if Path(given).name not in [Path(path).name for path in own]:
        data = for_other_file(data, host)
    if other := [key for key in changes if not key.startswith("data.")]:
        raise InputError(f"Cannot set {other[0]}: the model is trained, so only keys of [data] can change.")
    changed = {key.removeprefix("data."): value for key, value in changes.items()}
    reader = Reader(validate(Data, data.model_dump() | changed, "data"), host)
    reader.source.wanted = tuple(field.name for field in encoding.inputs)
    return reader.read(given, answers=False), reader


def _named(given: Any, encoding: Encoding) -> dict[str, Array]:
    from swarmfit.data.frames import as_array

    array, fields = as_array(given), encoding.inputs
    for names in ([field.name for field in fields], encoding.offered):
        if array.ndim == 2 and array.shape[1] == len(names) and not fields[0].shape:
            return dict(zip(names, array.T, strict=True))
    if len(fields) == 1:
        return {fields[0].name: array}
    listed = ", ".join(field.name for field in fields)
    raise InputError(f"The array has shape {array.shape}. It must be rows x {len(fields)} columns: {listed}.")


def split_part(given: str | os.PathLike[str]) -> tuple[Path, str | None]:
    path = Path(given)
    name, mark, part = path.name.rpartition("#")
    return (path.with_name(name), part) if mark and name and not path.is_file() else (path, None)


def read_tables(scenario: Scenario, host: Host, data: Any = None) -> dict[str, Table]:
    """The main table, which `data` replaces if given, and those of any test and validation files."""
    assert scenario.data
    if data is None and scenario.data.path is None:
        raise InputError("data.path: name the data file. From Python, pass data= instead.")
    sides = {side: path for side in ("validation", "test") if isinstance(path := getattr(scenario.split, side), str)}
    if same := [side for side, path in sides.items() if _same(path, scenario.data.path)]:
        raise InputError(f"split.{same[0]}: this is the training file itself. Name another file, or give a share.")
    if _same(sides.get("test"), sides.get("validation")):
        raise InputError("split.test: this is also the validation file, so it would not be sealed. Name another.")
    main = Reader(scenario.data, host).read(scenario.data.path if data is None else data)
    reader = Reader(scenario.data.model_copy(update=main.settled), host)
    return {"data": main} | {side: reader.read(path) for side, path in sides.items()}


def _same(first: str | None, second: str | None) -> bool:
    return bool(first and second and Path(first).resolve() == Path(second).resolve())
