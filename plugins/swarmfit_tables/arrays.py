"""Named arrays as a table, and NumPy's NPZ and NPY files. Nothing is ever unpickled."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np

from swarmfit import Array, InputError, Table
from swarmfit_tables.missing import mark_missing
from swarmfit_tables.naming import matching, name_columns
from swarmfit_tables.options import TableOptions
from swarmfit_tables.unpacking import DAMAGE, File, check_shape


def read_numpy(file: File, options: TableOptions, wanted: Sequence[str]) -> Table:
    try:
        if file.suffix == ".npy":
            arrays = {"matrix": np.lib.format.read_array(BytesIO(file.data), allow_pickle=False)}
        else:
            archive = file.archive()
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
    except (ValueError, MemoryError, *DAMAGE) as error:
        raise file.damaged("made of plain arrays of numbers or text", error) from None
    return table_of_arrays(file, arrays, [], options, wanted)


def table_of_arrays(
    file: File, arrays: dict[str, Array], others: list[str], options: TableOptions, wanted: Sequence[str]
) -> Table:
    """`others` name what else the file holds."""
    usable = {
        name: array
        for name, array in arrays.items()
        if array.dtype.kind in "biufUM" and array.size > 1 and array.ndim <= 4 and not name.startswith("__")
    }
    if not usable:
        raise InputError(f"{file.path} holds no plain matrix of numbers. Save the data as matrices or as CSV.")
    chosen = {name: usable[name] for name in matching(list(usable), [file.part])} if file.part else usable
    if not chosen:
        raise InputError(f"{file.path} has no matrix {file.part!r}. Choose from: {_listing(usable)}.")

    (first_name, first), *rest = chosen.items()
    named = {name: usable[name] for name in matching(list(usable), wanted)}
    notes: list[str] = []
    answer: tuple[str, ...] = ()
    if file.part and len(named) == len(wanted) == 1:
        # Such as P_test, for a model whose one input is P_train.
        ((name, own),) = named.items()
        columns = {name: _like(first, own, _row_count(named, usable))}
    elif not rest and first.ndim == 2 and first_name not in named:
        check_shape(file.path, *first.shape)
        names, notes = name_columns(file.path, None, first.shape[1], options.names)
        columns, answer = dict(zip(names, first.T, strict=True)), tuple(names[1:][-1:])
    else:
        columns = _of_one_length(file, chosen, {name: named[name] for name in chosen if name in named})
        if unequal := {name: array for name, array in chosen.items() if name not in columns}:
            notes.append(f"Left out {_listing(unequal)}, as of another length than {', '.join(named)}.")
    if not file.part and (unused := others + [name for name in arrays if name not in usable]):
        notes.append(f"Left out {', '.join(unused)}, as not arrays of real numbers or text.")

    columns = {name: _column(array) for name, array in columns.items()}
    remarks, settled = mark_missing(columns, options.missing)
    faults = {
        name: f"{file.path}, row {np.nonzero(infinite)[0][0] + 1} of {name!r} is infinite. Correct it, or make it NaN."
        for name, values in columns.items()
        if values.dtype.kind == "f" and (infinite := np.isinf(values)).any()
    }
    return Table(columns, (*notes, *remarks), faults, predict=answer, settled=settled)


def _listing(arrays: dict[str, Array]) -> str:
    return ", ".join(f"{name} ({' x '.join(map(str, array.shape))})" for name, array in arrays.items())


def _of_one_length(file: File, arrays: dict[str, Array], named: dict[str, Array]) -> dict[str, Array]:
    """The arrays that have as many samples as those that the scenario names, or as each other if it names none."""
    count = _row_count(named or arrays, arrays)
    if count is None and named:
        raise InputError(f"{file.path}: {_listing(named)} have different lengths. Name arrays of the same samples.")
    # Matrices of as many columns are more likely a training set and a test set than one table on its side.
    if count is None or not (named or count in _vector_lengths(arrays) or {count} == set(map(len, arrays.values()))):
        raise InputError(
            f"{file.path} holds arrays of different lengths: {_listing(arrays)}. Name those that you need as the "
            f"inputs and the column to predict, or name one matrix, as in {file.path.name}#{next(iter(arrays))}."
        )
    return {name: _by_rows(array, count) for name, array in arrays.items() if count in _lengths(array)}


def _lengths(array: Array) -> set[int]:
    """How many samples it may hold. MATLAB's network functions want them in the columns of a matrix."""
    return set(array.shape) - {1} if array.ndim == 2 else {len(array)}


def _vector_lengths(arrays: dict[str, Array]) -> set[int]:
    return {array.size for array in arrays.values() if array.size in array.shape}


def _row_count(arrays: dict[str, Array], everything: dict[str, Array]) -> int | None:
    """The number of samples that these arrays share. Where either side of a matrix would do, a vector shows which."""
    shared = set.intersection(*map(_lengths, arrays.values()))
    rows = {len(array) for array in arrays.values()}
    return max(shared & _vector_lengths(everything) or shared & rows or shared, default=None)


def _by_rows(array: Array, count: int) -> Array:
    if array.ndim == 2 and len(array) != count:
        array = array.T
    return array[:, 0] if array.shape[1:] == (1,) else array


def _like(array: Array, model: Array, count: int | None) -> Array:
    """An array with its samples along the same side as `model`, which has `count` of them."""
    is_turned = array.ndim == 2 and len(model) != count
    return _by_rows(array.T, array.shape[1]) if is_turned else _by_rows(array, len(array))


def _column(array: Array) -> Array:
    if array.dtype.kind == "U":
        return np.strings.strip(array).astype(object)
    if array.dtype.kind == "M":
        return array
    # Images are large, and single precision holds their usual types exactly.
    return np.ascontiguousarray(array, np.float32 if array.ndim > 2 and np.can_cast(array.dtype, "f4") else np.float64)
