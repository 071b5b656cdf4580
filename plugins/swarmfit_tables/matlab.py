"""MATLAB's MAT files, up to version 7."""

import math
from collections.abc import Sequence
from io import BytesIO

from scipy.io.matlab import loadmat, matfile_version, varmats_from_mat, whosmat

from swarmfit import InputError, Table
from swarmfit_tables.arrays import table_of_arrays
from swarmfit_tables.options import TableOptions
from swarmfit_tables.unpacking import File, check_size

_NOT_PLAIN = ("cell", "struct", "object", "function", "opaque", "sparse", "unknown")
_OBJECT = "an object such as a table or a string"


def read_matlab(file: File, options: TableOptions, wanted: Sequence[str]) -> Table:
    try:
        listed = _variables(file)
        plain = {name: shape for name, shape, kind in listed if kind not in _NOT_PLAIN}
        check_size(file.path, 8 * sum(map(math.prod, plain.values())))
        content = loadmat(BytesIO(file.data), variable_names=list(plain))
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(f"{file.path} is a version 7.3 MAT file. Save it again with save(..., '-v7').") from None
    except Exception as error:  # scipy raises a dozen kinds on a damaged file
        raise file.damaged("a MAT file", error) from None
    others = [name for name, _, _ in listed if name not in plain]
    if _OBJECT in others and all(math.prod(shape) < 2 for shape in plain.values()):
        raise InputError(
            f"{file.path} holds its data in {_OBJECT}, which only MATLAB can read. "
            "Save a table with writetable, or its numbers as a matrix with table2array."
        )
    arrays = {name: content[name] for name in plain if name in content}
    return table_of_arrays(file, arrays, list(dict.fromkeys(others)), options, wanted)


def _variables(file: File) -> list[tuple[str, tuple[int, ...], str]]:
    """Each one's name, shape and class. `whosmat` fails on an object, so it is shown one variable at a time."""
    if matfile_version(BytesIO(file.data))[0] != 1:
        return list(whosmat(BytesIO(file.data)))
    listed: list[tuple[str, tuple[int, ...], str]] = []
    for name, variable in varmats_from_mat(BytesIO(file.data)):
        if not name:
            continue  # the contents of the objects
        try:
            listed += [each for each in whosmat(variable) if each[2] != "opaque"] or [(_OBJECT, (), "opaque")]
        except TypeError:
            listed.append((_OBJECT, (), "opaque"))
    return listed
