"""A saved model's answers for new rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.section import Section
from swarmfit.contracts.source import Table
from swarmfit.data.columns import Selection, missing
from swarmfit.data.reading import Reader
from swarmfit.data.writing import write_csv
from swarmfit.host.blame import blame
from swarmfit.machine.arrays import Array
from swarmfit.runs.saved import SavedModel
from swarmfit.training.sections import added_columns

CONSEQUENCES = {
    "missing_input": "a missing input; it is filled if the scenario says so, and otherwise has no prediction",
    "unknown_category": "a category that training never saw, which counts as none of the known ones",
    "out_of_range": "an input outside the calibrated range",
    "far_out_of_range": "an input far outside the calibrated range, as from an open or shorted sensor",
    "unsupported": "inputs for which the calibration's rows cannot vouch",
}


@dataclass(frozen=True, eq=False)
class Prediction:
    table: Table
    outputs: Array
    """Rows x outputs, as the graph gives them."""
    predicted: dict[str, Array]
    """`predicted_COLUMN`, then any `probability_CLASS`, and those that the scenario's sections add."""
    flags: dict[str, Array]
    """For each row, whether it has a "missing_input", an "unknown_category", or each flag of `Graph.flags`."""
    reader: Reader | None

    @property
    def warnings(self) -> list[str]:
        return [
            f"{count:,} of {len(rows):,} rows (first: row {rows.argmax() + 1}) have {CONSEQUENCES[flag]}."
            for flag, rows in self.flags.items()
            if flag in CONSEQUENCES and (count := int(rows.sum()))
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
            added["flag"] = self._flag_column()
        return {f"input_{name}" if name in added else name: values for name, values in columns.items()} | added

    def _flag_column(self) -> Array:
        """Every flag of each row, with spaces between them."""
        codes = sum(rows.astype(np.int64) << bit for bit, rows in enumerate(self.flags.values()))
        texts = [
            " ".join(flag for bit, flag in enumerate(self.flags) if code >> bit & 1)
            for code in range(2 ** len(self.flags))
        ]
        return np.array(texts, object)[codes]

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
    model: SavedModel, table: Table, reader: Reader | None, sections: Mapping[str, Section], jobs: int
) -> Prediction:
    encoding = model.encoding
    columns = encoding.pick(table, "the data to predict")
    x = encoding.x(columns)
    outputs = model.graph.predict(x, jobs)
    outputs[missing(x)] = np.nan
    predicted = encoding.decode(outputs)
    predicted |= added_columns(sections, Selection(table, slice(None)), outputs)
    flags = {
        "missing_input": np.any([missing(values) for values in columns.values()], axis=0),
        "unknown_category": encoding.unknown(columns),
        **model.graph.flags(x, outputs),
    }
    return Prediction(table, outputs, predicted, flags, reader)
