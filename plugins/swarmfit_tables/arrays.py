"""Named arrays: NumPy's NPZ and NPY, and MATLAB's MAT. Nothing is ever unpickled."""

import math
from io import BytesIO

import numpy as np

from swarmfit import Array, InputError, Table
from swarmfit_tables.missing import mark_missing
from swarmfit_tables.naming import name_columns, same_name
from swarmfit_tables.options import TableOptions
from swarmfit_tables.unpacking import DAMAGE, File, check_shape, check_size

_MATLAB_OTHERS = ("cell", "struct", "object", "function", "opaque", "sparse", "unknown")


def read_numpy(file: File, options: TableOptions) -> Table:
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
    return _table(file, arrays, [], options)


def read_matlab(file: File, options: TableOptions) -> Table:
    from scipy.io import loadmat, whosmat

    try:
        listed = whosmat(BytesIO(file.data))
        plain = {name: shape for name, shape, kind in listed if kind not in _MATLAB_OTHERS}
        check_size(file.path, 8 * sum(map(math.prod, plain.values())))
        content = loadmat(BytesIO(file.data), variable_names=list(plain))
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(f"{file.path} is a version 7.3 MAT file. Save it again with save(..., '-v7').") from None
    except Exception as error:  # scipy raises a dozen kinds on a damaged file
        raise file.damaged("a MAT file of plain matrices (for a table, use writetable)", error) from None
    others = [name for name, _, _ in listed if name not in plain]
    return _table(file, {name: content[name] for name in plain if name in content}, others, options)


def _table(file: File, arrays: dict[str, Array], others: list[str], options: TableOptions) -> Table:
    usable = {
        name: array
        for name, array in arrays.items()
        if array.dtype.kind in "biufUM" and array.size > 1 and array.ndim <= 4 and not name.startswith("__")
    }
    listing = ", ".join(f"{name} ({' x '.join(map(str, array.shape))})" for name, array in usable.items())
    if not usable:
        raise InputError(f"{file.path} holds no plain matrix of numbers. Save the data as matrices or as CSV.")
    if file.part:
        usable = {name: array for name, array in usable.items() if same_name(name, file.part)}
        if not usable:
            raise InputError(f"{file.path} has no matrix {file.part!r}. Choose from: {listing}.")

    first = next(iter(usable.values()))
    if len(usable) == 1 and first.ndim == 2:
        check_shape(file.path, *first.shape)
        names, notes = name_columns(file.path, None, first.shape[1], options.names)
        columns, answer = dict(zip(names, first.T, strict=True)), tuple(names[1:][-1:])
    else:
        columns, notes, answer = _by_rows(usable), [], ()
        if len({len(column) for column in columns.values()}) > 1:
            example = f"{file.path.name}#{next(iter(usable))}"
            raise InputError(f"{file.path} holds arrays of different lengths: {listing}. Name one, as in {example}.")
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


def _by_rows(arrays: dict[str, Array]) -> dict[str, Array]:
    """A row vector shows that the samples are columns, as MATLAB's network functions want them."""
    lengths = {array.shape[1] for array in arrays.values() if array.ndim == 2 and len(array) == 1}
    if len(lengths) == 1:
        (count,) = lengths
        turn = [name for name, array in arrays.items() if array.ndim == 2 and len(array) != count == array.shape[1]]
        arrays = arrays | {name: arrays[name].T for name in turn}
    return {name: array[:, 0] if array.shape[1:] == (1,) else array for name, array in arrays.items()}


def _column(array: Array) -> Array:
    if array.dtype.kind == "U":
        return np.strings.strip(array).astype(object)
    if array.dtype.kind == "M":
        return array
    # Images are large, and single precision holds their usual types exactly.
    return np.ascontiguousarray(array, np.float32 if array.ndim > 2 and np.can_cast(array.dtype, "f4") else np.float64)
