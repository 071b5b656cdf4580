"""Data source `table`: text tables, spreadsheets, Parquet, NPZ and MATLAB files."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_sources() -> list[Plugin]:
    return [
        Plugin(
            "table",
            "CSV and other text, Excel, Parquet, NPZ or MATLAB",
            "swarmfit_tables.source:TableSource",
            roles=("default",),
        )
    ]
