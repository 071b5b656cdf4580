"""The `table` source."""

from pathlib import Path

import numpy as np
import polars as pl

from swarmfit import InputError, Source, Table


class TableSource(Source):
    def read(self, path: Path, part: str | None = None, answers: bool = True) -> Table:
        try:
            frame = pl.read_csv(path, infer_schema_length=None, glob=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{path} cannot be read as a table: {error}") from None
        columns = {
            column.name: (
                column.cast(pl.Float64) if column.dtype.is_numeric() else column.cast(pl.String).fill_null("")
            ).to_numpy(writable=True)
            for column in frame
        }
        return Table(columns, lines=np.arange(len(frame)) + 2)
