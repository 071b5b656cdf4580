"""The checks of the data source contract, and of plain functions."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from swarmfit.authoring.checks.suite import Suite, require
from swarmfit.contracts.errors import InputError
from swarmfit.contracts.source import Table
from swarmfit.data.reading import Reader
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Data, Use
from swarmfit.search.function import FunctionEvaluator


def same_columns(first: Table, second: Table) -> bool:
    return list(first.columns) == list(second.columns) and all(
        np.array_equal(values, second.columns[name], equal_nan=values.dtype.kind != "O")
        for name, values in first.columns.items()
    )


class SourceSuite(Suite):
    NEED_SAMPLE = (
        "returns_columns_of_one_length",
        "uses_the_stated_column_types",
        "names_only_its_own_columns",
        "repeats_on_a_copy",
        "reads_the_same_inputs_for_prediction",
    )

    def _read(self, path: Path | None = None, answers: bool = True) -> Table:
        path = path or self.sample
        require(path, "this check needs a file to read: give --sample FILE, or sample= in Python")
        assert path
        table = Reader(Data(use=self.name, **self.given), self.host).source.read(path, None, answers)
        require(isinstance(table, Table) and table.columns, "read() must return a swarmfit.Table with columns")
        return table

    def _refuses(self, content: bytes) -> None:
        with TemporaryDirectory(prefix="swarmfit ") as folder:
            (path := Path(folder, f"bad{self.sample.suffix if self.sample else '.dat'}")).write_bytes(content)
            try:
                self._read(path)
            except InputError:
                return
        require(False, "it reads the file without complaint; raise swarmfit.InputError")

    def exercise(self) -> None:
        if self.sample:
            self._read()
        else:
            self._refuses(b"")

    def check_refuses_an_empty_file(self) -> None:
        self._refuses(b"")

    def check_refuses_a_damaged_file(self) -> None:
        self._refuses(np.random.default_rng(0).bytes(4000))

    def check_names_real_layout_options(self) -> None:
        unknown = set(self.kind.layout_options) - set(self.kind.Options.model_fields)
        require(not unknown, f"layout_options names {unknown}, which are not options")

    def check_returns_columns_of_one_length(self) -> None:
        table = self._read()
        sized = [
            *table.columns.values(),
            *(each for each in (table.lines, table.soft, table.spans) if each is not None),
        ]
        require(len(lengths := {len(values) for values in sized}) == 1, f"its columns have the lengths {lengths}")

    def check_uses_the_stated_column_types(self) -> None:
        for name, values in self._read().columns.items():
            require(isinstance(values, np.ndarray), f"{name!r} is not a NumPy array")
            require(values.dtype.kind in "fOM", f"{name!r} is {values.dtype}; use floats, objects or datetime64")
            text = values.dtype.kind != "O" or all(isinstance(cell, str) for cell in values)
            require(text, f'{name!r} holds objects that are not text; use "" for a missing one')

    def check_names_only_its_own_columns(self) -> None:
        table = self._read()
        unknown = {*table.inputs, *table.predict, *table.faults} - set(table.columns)
        require(not unknown, f"it names {unknown}, which are not among its columns")

    def check_repeats_on_a_copy(self) -> None:
        table = self._read()
        assert self.sample
        with TemporaryDirectory(prefix="swarmfit 数据 ") as folder:
            require(same_columns(table, self._read(Path(shutil.copy(self.sample, folder)))), "two readings differ")

    def check_reads_the_same_inputs_for_prediction(self) -> None:
        full, bare = self._read(), self._read(answers=False)
        names = full.inputs or [name for name in bare.columns if name in full.columns]
        first, second = (Table({name: table.columns[name] for name in names}) for table in (full, bare))
        require(same_columns(first, second), "its inputs differ between training and prediction")


class FunctionSuite(Suite):
    def _evaluator(self) -> FunctionEvaluator:
        return FunctionEvaluator(Use(use=self.name, **self.given), self.host.registry)

    def exercise(self) -> Array:
        evaluator = self._evaluator()
        return evaluator(np.random.default_rng(0).random((5, len(evaluator.low)))).objectives

    def check_has_finite_rising_bounds(self) -> None:
        low, high = (evaluator := self._evaluator()).low, evaluator.high
        require(low.shape == high.shape and np.isfinite(high - low).all() and (low <= high).all(), "check low and high")

    def check_repeats(self) -> None:
        require(np.array_equal(self.exercise(), self.exercise()), "it gives other values for the same points")

    def check_scores_alike_alone_and_in_a_batch(self) -> None:
        evaluator = self._evaluator()
        alone = evaluator(np.random.default_rng(0).random((1, len(evaluator.low)))).objectives
        require(np.allclose(alone, self.exercise()[:1]), "a point's value depends on its batch")
