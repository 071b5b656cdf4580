"""Tables from what Python users hold: DataFrames, mappings of columns, and arrays."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import narwhals as nw
import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.source import Table
from swarmfit.data.columns import as_text, is_number, is_text
from swarmfit.machine.arrays import Array

NOT_AVAILABLE = ("N/A", "n/a", "NA", "#N/A")
"""Text that is missing, unless the scenario lists its own markers."""


def is_named(given: Any) -> bool:
    """Whether its columns have names."""
    structured = isinstance(given, np.ndarray) and given.dtype.names
    return bool(structured) or isinstance(given, Table | Mapping) or _frame(given) is not None


def table_of(given: Any, markers: Any = None) -> Table:
    """From named columns, an array of inputs, or a pair (inputs, answers). `markers` stand for missing values."""
    if isinstance(given, Table):
        return given
    pair = isinstance(given, tuple | list) and len(given) == 2
    inputs, answers = (_series(given[0], "x"), _series(given[1], "y")) if pair else (_series(given, "x"), {})
    if both := inputs.keys() & answers.keys():
        raise InputError(f"The column {min(both)!r} is among both the inputs and the answers.")
    columns, texts, faults = {}, {}, {}
    listed = NOT_AVAILABLE if markers is None else markers if isinstance(markers, list | tuple) else [markers]
    absent = {str(each).removesuffix(".0") for each in listed}
    for name, series in (inputs | answers).items():
        values, labels = _values(series)
        if is_text(values):
            texts[name] = values
            values = np.where(np.isin(values, list(absent)), "", values)
            numbers = np.array([_number(cell) for cell in values]) if not labels else np.full(len(values), np.nan)
            stray = np.isnan(numbers) & (values != "")
            if not stray.any():
                values = numbers
            elif stray.sum() <= np.isfinite(numbers).sum():
                faults[name] = (
                    f"The column {name!r} holds {values[stray][0]!r:.40} among numbers, in row {stray.argmax() + 1}. "
                    "Replace it with a number or NaN, or make the column categorical."
                )
        elif markers is not None and is_number(values):
            values = np.where(np.isin(values, [_number(each) for each in absent]), np.nan, values)
        columns[name] = values
    if len(lengths := {len(values) for values in columns.values()}) != 1:
        raise InputError(f"The data must be columns of one length, and has the lengths {sorted(lengths)}.")
    cells = (lambda name: texts[name] if name in texts else as_text(columns[name])) if texts else None
    return Table(columns, faults=faults, cells=cells, predict=tuple(answers))


def as_array(given: Any) -> Array:
    """Lists that mix numbers and text keep both."""
    try:
        array = np.atleast_1d(np.asarray(given))
    except ValueError:
        raise InputError("The data's rows differ in length. Give rows x columns, or a pair (X, y).") from None
    return np.array(given, object, ndmin=1) if array.dtype.kind == "U" and isinstance(given, Sequence) else array


def _frame(given: Any) -> Any:
    frame = nw.from_native(given, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame | nw.LazyFrame) else None


def _series(given: Any, stem: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(name): values for name, values in given.items()}
    if (frame := _frame(given)) is not None:
        frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        return {str(series.name): series.to_native() for series in frame.iter_columns()}
    array = as_array(given)
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if array.ndim != 2:
        return {str(getattr(given, "name", None) or stem): given}
    names = [stem] if array.shape[1] == 1 else [f"{stem}{index + 1}" for index in range(array.shape[1])]
    return dict(zip(names, array.T.astype(float) if array.dtype == bool and len(names) > 1 else array.T, strict=True))


def _values(given: Any) -> tuple[Array, bool]:
    """Floats, dates or text, and whether its type says that it holds labels."""
    series, labels = nw.from_native(given, series_only=True, pass_through=True), False
    if isinstance(series, nw.Series):
        labels = series.dtype in (nw.Categorical, nw.Enum, nw.Boolean)
        if series.dtype.is_numeric():
            return series.cast(nw.Float64).to_numpy(), False
        if series.dtype == nw.Datetime:
            return series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy(), False
        given = [None if gap else cell for cell, gap in zip(series.to_list(), series.is_null().to_list(), strict=True)]
    values = as_array(given)
    if values.dtype.kind == "M" or (values.dtype == np.float32 and values.ndim > 2):
        return values, False
    if (values.dtype.kind in "fiu" and not labels) or (values.ndim > 1 and is_number(values)):
        return values.astype(float, copy=False), False
    if all(isinstance(cell, date | None) for cell in values.flat) and values.size:
        return values.astype("datetime64[us]"), False
    text = ["" if cell is None or cell != cell else str(cell) for cell in values.tolist()]
    return np.array(text, object), labels


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
