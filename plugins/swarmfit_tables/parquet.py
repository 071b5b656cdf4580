"""Parquet files."""

from collections.abc import Sequence
from io import BytesIO

import polars as pl

from swarmfit import Table
from swarmfit_tables.assembly import assemble
from swarmfit_tables.found import FoundRows
from swarmfit_tables.options import TableOptions
from swarmfit_tables.unpacking import File, check_shape


def read_parquet(file: File, options: TableOptions, wanted: Sequence[str]) -> Table:
    try:
        scan = pl.scan_parquet(BytesIO(file.data))
        schema = scan.collect_schema()
        check_shape(file.path, scan.select(pl.len()).collect().item(), len(schema))
        odd = [name for name, kind in schema.items() if kind.is_nested() or kind == pl.Binary]
        frame = scan.select(pl.nth([i for i, name in enumerate(schema) if name not in odd])).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise file.damaged("a Parquet file", error) from None
    frame = frame.with_columns(pl.col(pl.Duration).dt.total_microseconds() / 3.6e9)
    notes = tuple(f"Left out column {name!r}, as its cells are not single values." for name in odd)
    return assemble(file.path, FoundRows(frame, frame.columns, None, options.decimal or ".", notes), options, wanted)
