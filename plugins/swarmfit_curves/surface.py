"""What the models of up to four inputs share: their training rows, and a cache of those for each fold."""

from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from swarmfit import Array, Fold, InputError, Problem, Rows, Scaling
from swarmfit.ops import Surface
from swarmfit_curves.curve import Curve
from swarmfit_curves.levels import Levels
from swarmfit_curves.memo import Memo

Value = TypeVar("Value")


class Cloud(Memo):
    """Training rows of several inputs, scaled to [-1, 1], and the levels that they show."""

    def __init__(self, rows: Rows, inputs: Scaling, outputs: Scaling, levels: Levels) -> None:
        super().__init__()
        self.x = inputs.shrink(rows.x)
        self.y = outputs.shrink(rows.y)
        self.levels = levels.of(rows)
        self.level_counts = tuple(int(level.max()) + 1 for level in self.levels)
        order = np.lexsort(self.levels)
        changes = np.diff(np.array(self.levels)[:, order]).any(0)
        self.set_points = 1 + int(changes.sum())
        """The different combinations of levels. No more terms than this can be determined."""


class CurveOrSurface(Curve):
    """A curve of one input, or a surface of several."""

    most_inputs = 4

    def __init__(self, problem: Problem, jobs: int = 1) -> None:
        super().__init__(problem, jobs)
        self.input_count = problem.input_shape[0]
        self._levels: Levels | None = None
        self._clouds: WeakKeyDictionary[Fold, Cloud] = WeakKeyDictionary()

    def cloud(self, fold: Fold) -> Cloud:
        if self._levels is None:
            self._levels = Levels(self.problem.rows)
        if fold not in self._clouds:
            self._clouds[fold] = Cloud(fold.training, self.inputs, self.outputs, self._levels)
        return self._clouds[fold]

    def for_each_input(self, name: str, option: Value | tuple[Value, ...]) -> tuple[Value, ...]:
        """The option called `name`, which is one value for all the inputs or a list with one for each."""
        if not isinstance(option, tuple):
            return (option,) * self.input_count
        if len(option) != self.input_count:
            raise InputError(
                f"[model] {name} is a list of {len(option)}, and the number of inputs is {self.input_count}. "
                "Give one value for all of them, or a list with one for each."
            )
        return option

    def surface(self, knots: list[Array], coefficients: Array) -> Surface:
        """The operator in the data's units, for knots and coefficients on the scale of a `Cloud`."""
        restored = zip(knots, self.inputs.divisor, self.inputs.centre, strict=True)
        coefficients = (coefficients.T * self.outputs.spread).T
        constants = coefficients.T[(0,) * self.input_count]  # a view of each patch's constant, with the outputs last
        constants += self.outputs.centre
        return Surface(tuple(places * spread + centre for places, spread, centre in restored), coefficients)
