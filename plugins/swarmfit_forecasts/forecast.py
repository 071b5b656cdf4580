"""`[forecast]`: rows of the data file to predict once the model is finished."""

from collections.abc import Iterable
from typing import Any

import swarmfit
from swarmfit import Columns, Names, Problem, Scored, Section, Sheet, Where


class ForecastOptions(swarmfit.Options):
    where: Where
    """The rows to predict, whether or not `data.where` leaves them out."""
    show: Names = ()
    """Columns that identify each row."""


class Forecast(Section):
    Options = ForecastOptions

    def prepare(self, file: Columns, problem: Problem) -> None:
        self.rows = file.where(self.options.where, "forecast.where")
        self.shown = {name: self.rows.text(name, "forecast.show") for name in self.options.show}

    def result(self, scored: Scored) -> list[dict[str, Any]]:
        columns = self.shown | scored.predict(self.rows)
        cells = [[cell if cell == cell else None for cell in values.tolist()] for values in columns.values()]
        return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]

    @classmethod
    def describe(cls, result: list[dict[str, Any]]) -> Iterable[Sheet]:
        lines = [line | {"chance": f"{line['chance']:.1%}"} if line.get("chance") else line for line in result]
        yield Sheet("forecast", "Forecast", list(lines[0]), [list(line.values()) for line in lines])
