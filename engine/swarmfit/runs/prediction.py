"""A saved model's answers for new rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.source import Table
from swarmfit.data.columns import column, matches, missing
from swarmfit.data.reading import Reader
from swarmfit.host.registry import blame
from swarmfit.machine.arrays import Array
from swarmfit.reports.export import write_csv
from swarmfit.runs.saved import SavedModel
from swarmfit.scenario.schema import Chances
from swarmfit.tuning.chances import chances


@dataclass(frozen=True, eq=False)
class Prediction:
    table: Table
    outputs: Array
    """Rows x outputs, as the graph gives them."""
    predicted: dict[str, Array]
    """`predicted_COLUMN`, then any `probability_CLASS` or `chance`."""
    flags: dict[str, Array]
    """For each row, whether it is "out_of_range", has a "missing_input", or an "unknown_category"."""
    reader: Reader | None

    @property
    def warnings(self) -> list[str]:
        consequences = {
            "out_of_range": "an input outside the calibrated range, where the model saturates",
            "missing_input": "a missing input; it is filled if the scenario says so, and otherwise has no prediction",
            "unknown_category": "a category that training never saw, which counts as none of the known ones",
        }
        return [
            f"{count:,} of {len(rows):,} rows (first: row {rows.argmax() + 1}) have {consequences[flag]}."
            for flag, rows in self.flags.items()
            if (count := int(rows.sum()))
        ]

    def columns(self) -> dict[str, Array]:
        """The input's columns, the predictions, and a `flag` column if any row has one."""
        table = self.table
        columns: dict[str, Array] = {}
        for name, values in table.columns.items():
            if values.ndim == 1:
                columns[name] = table.cells(name) if table.cells else values
            elif values.ndim == 2:
                columns |= {f"{name}[{index}]": part for index, part in enumerate(values.T)}
        added = dict(self.predicted)
        if any(rows.any() for rows in self.flags.values()):
            names = np.array(["", *self.flags], object)
            added["flag"] = names[np.argmax([np.zeros(len(table)), *self.flags.values()], axis=0)]
        return {f"input_{name}" if name in added else name: values for name, values in columns.items()} | added

    def write_csv(self, file: BinaryIO) -> None:
        write_csv(self.columns(), file)

    @property
    def drawable(self) -> bool:
        return bool(self.reader and self.reader.source.draws)

    def draw(self, picture: Path) -> None:
        if not (self.reader and self.drawable):
            raise InputError("This run's data source draws no picture. Leave --picture out.")
        with blame("data source", self.reader.name):
            self.reader.source.draw(self.table, self.outputs, picture)


def predict_table(
    model: SavedModel, table: Table, reader: Reader | None, within: Chances | None, jobs: int
) -> Prediction:
    encoding = model.encoding
    columns = encoding.pick(table, "the data to predict")
    x = encoding.x(columns)
    outputs = model.graph.predict(x, jobs)
    outputs[missing(x)] = np.nan
    predicted = encoding.decode(outputs)
    if within and matches(table.columns, within.within):
        predicted["chance"] = chances(outputs, column(table, within.within, "chances.within"))
    flags = {
        "missing_input": np.any([missing(values) for values in columns.values()], axis=0),
        "unknown_category": encoding.unknown(columns),
        "out_of_range": model.graph.outside(x),
    }
    return Prediction(table, outputs, predicted, flags, reader)
