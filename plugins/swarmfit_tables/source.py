"""The `table` source: picks the reader for a file. Each is imported when it is needed, as its library is heavy."""

from pathlib import Path

from swarmfit import InputError, Source, Table
from swarmfit_tables.options import TableOptions
from swarmfit_tables.unpacking import unpack


class TableSource(Source):
    """Text tables, workbooks, Parquet, NumPy and MATLAB files, plain or compressed."""

    Options = TableOptions
    layout_options = ("sheet", "skip", "header", "layout", "separator", "encoding")

    def read(self, path: Path, part: str | None = None, answers: bool = True) -> Table:
        file, options = unpack(path, part), self.options
        if not answers and options.missing is None:
            # No marker is guessed in prediction, so that one row's result never depends on the other rows.
            options = options.model_copy(update={"missing": ("",)})
        if file.suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            from swarmfit_tables.workbook import read_workbook

            return read_workbook(file, options, self.wanted)
        if file.suffix in (".npz", ".npy"):
            from swarmfit_tables.arrays import read_numpy

            return read_numpy(file, options, self.wanted)
        if file.suffix == ".mat":
            from swarmfit_tables.matlab import read_matlab

            return read_matlab(file, options, self.wanted)
        if file.part:
            raise InputError(f"{path} has no parts to choose from. Remove #{part} from the path.")
        if file.suffix in (".parquet", ".pq"):
            from swarmfit_tables.parquet import read_parquet

            return read_parquet(file, options, self.wanted)
        from swarmfit_tables.text import read_text

        return read_text(file, options, self.wanted)
