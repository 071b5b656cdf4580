"""A scenario's rows, ready to train on: what the search may see, and what stays sealed."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from swarmfit.contracts.model import Fold, Problem, Rows
from swarmfit.data.columns import Selection
from swarmfit.data.encoding import Encoding
from swarmfit.data.setpoints import set_points
from swarmfit.data.split import Part
from swarmfit.data.support import Support, find_support
from swarmfit.machine.arrays import Array

REACH = 0.25
"""By default a model continues beyond its rows for this share of each input's range."""
FORECAST_REACH = 1.0
"""Rows that are split by time often have a trend, and the next ones lie further out."""


@dataclass(frozen=True, eq=False)
class Visible:
    """All that the search is given: copies of the training and validation rows."""

    problem: Problem
    folds: list[Part]
    crossed: bool
    limit: float | None = None
    """The largest error that the user accepts, which decides what the rows can vouch for."""
    reach: float = REACH
    calibration: bool = True
    """False where the rows are not to be searched for set points and gaps."""

    @cached_property
    def set_points(self) -> Array:
        rows = self.problem.rows
        return set_points(rows.x, rows.y) if self._may_be_calibration else np.arange(len(rows))

    @cached_property
    def support(self) -> Support:
        if not self._may_be_calibration:
            return Support()
        levels_tested = any(part.levels for part in self.folds)
        return find_support(self.problem.rows, self.set_points, self.limit, levels_tested)

    @property
    def _may_be_calibration(self) -> bool:
        return self.calibration and self.problem.task == "regression"

    def final(self, refit: bool) -> Fold:
        """What the winner trains on."""
        rows = self.problem.rows
        if self.crossed or refit or not self.folds:
            return Fold(rows, final=True)
        return Fold(rows.take(self.folds[0].training), rows.take(self.folds[0].held), final=True)


class OuterFold(NamedTuple):
    """One repetition of the whole search in nested cross-validation."""

    visible: Visible
    held: Array
    """Positions, among all the visible rows, of those that score it."""


@dataclass(frozen=True, eq=False)
class Dataset:
    encoding: Encoding
    visible: Visible
    test: Rows
    notes: list[str] = field(default_factory=list)
    outer: tuple[OuterFold, ...] = ()
    """Where there are any, they give the test score, and `test` is empty."""
    fresh_test: bool = False
    """Whether another seed would test other rows."""
    timed: bool = False
    places: Array | None = None
    """Each visible row's number in its table, from 1."""
    test_places: Array | None = None
    test_rows: Selection | None = None
    """The test rows with all their columns, where sections need them."""
    settled: Mapping[str, Any] = field(default_factory=dict)
    """As in the main `Table`."""

    @property
    def fingerprint(self) -> str:
        """Changes when any number that the run depends on does."""
        rows, digest = self.visible.problem.rows, hashlib.sha256()
        sides = [side for part in self.visible.folds for side in (part.training, part.held)]
        for array in (rows.x, rows.y, self.test.x, self.test.y, *sides, *(fold.held for fold in self.outer)):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()
