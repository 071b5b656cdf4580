"""What the curves of one input share: their training points, a cache for each fold, and lowering to `Piecewise`."""

from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from swarmfit import Array, Candidate, Fold, Graph, InputError, Model, Problem, Rows, Scaling
from swarmfit.ops import Piecewise

Result = TypeVar("Result")
REMEMBERED = 256


class Points:
    """Training rows scaled to [-1, 1] and sorted, with the rows that share an input averaged into one point."""

    def __init__(self, rows: Rows, inputs: Scaling, outputs: Scaling) -> None:
        order = rows.x[:, 0].argsort(kind="stable")
        x = inputs.shrink(rows.x[order])[:, 0]
        # Inputs that differ only by rounding would put two knots in one place.
        resolution = 1e-14 * (1 + abs(inputs.centre[0] / inputs.spread[0]))
        starts = np.flatnonzero(np.diff(x, prepend=-np.inf) > resolution)
        self.x = x[starts]
        self.counts = np.diff(starts, append=len(x)).astype(float)
        self.y = np.add.reduceat(outputs.shrink(rows.y[order]), starts) / self.counts[:, None]
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    def __len__(self) -> int:
        return len(self.x)

    def once(self, work: Callable[..., Result], *arguments: Hashable) -> Result:
        """`work(self, *arguments)`, remembered, since a search comes back to the same sizes again and again."""
        key = (work, arguments)
        self._results[key] = result = self._results.pop(key) if key in self._results else work(self, *arguments)
        if len(self._results) > REMEMBERED:
            self._results.popitem(last=False)
        return result


class Curve(Model):
    def __init__(self, problem: Problem, jobs: int = 1) -> None:
        super().__init__(problem, jobs)
        fix = 'Use model "linear" or "mlp"'
        if problem.task != "regression":
            raise InputError(f"A polynomial, spline or table predicts numbers, not classes. {fix}.")
        if problem.input_shape != (1,):
            count = " x ".join(map(str, problem.input_shape))
            raise InputError(
                f"A polynomial, spline or table takes one input, not {count}. {fix}, or name one in data.inputs."
            )
        if problem.rows.x.min() == problem.rows.x.max():
            raise InputError("The input has the same value in every row, so there is no curve. Check data.inputs.")
        self.inputs, self.outputs = Scaling.minmax(problem.rows.x), Scaling.minmax(problem.rows.y)
        served = problem.rows.x if problem.reach is None else problem.reach
        self.ends = self.inputs.shrink(np.array([served.min(), served.max()], float))
        """The range to serve on the scale of `Points`: -1 and 1 but for rounding, or more to extrapolate."""
        self.points: WeakKeyDictionary[Fold, Points] = WeakKeyDictionary()

    @abstractmethod
    def pieces(self, points: Points, candidate: Candidate) -> Piecewise | None:
        """The curve on the scale of `points`, from one of `ends` to the other; None if the points are too few."""

    def fit(self, candidate: Candidate, fold: Fold) -> Graph | None:
        if fold not in self.points:
            self.points[fold] = Points(fold.training, self.inputs, self.outputs)
        pieces = self.pieces(self.points[fold], candidate)
        if pieces is None:
            return None
        coefficients = pieces.coefficients * self.outputs.spread[:, None, None]
        coefficients[:, :, 0] += self.outputs.centre[:, None]
        return Graph((1,), (Piecewise(self.inputs.restore(pieces.knots), coefficients),))


def straight(knots: Array, values: Array, ends: Array) -> Piecewise:
    """Lines between values (knots x outputs). The first and the last are stretched to `ends`."""
    slopes = np.diff(values, axis=0) / np.diff(knots)[:, None]
    stretched = np.concatenate([ends[:1], knots[1:-1], ends[1:]])
    radius = np.diff(stretched)[:, None] / 2
    middle = values[:-1] + slopes * ((stretched - knots)[:-1, None] + radius)
    return Piecewise(stretched, np.array([middle, slopes * radius]).T)


def cubic(knots: Array, values: Array, slopes: Array, ends: Array) -> Piecewise:
    """Cubics with these values and slopes (knots x outputs), and a tangent to each of `ends` that lies beyond them."""
    for end, edge, position in ((ends[1], -1, len(knots)), (ends[0], 0, 0)):
        if abs(gap := end - knots[edge]) > 1e-9:
            values = np.insert(values, position, values[edge] + gap * slopes[edge], axis=0)
            slopes = np.insert(slopes, position, slopes[edge], axis=0)
            knots = np.insert(knots, position, end)
    radius = np.diff(knots)[:, None] / 2
    mean, rise = (values[1:] + values[:-1]) / 2, (values[1:] - values[:-1]) / 2
    square = (slopes[1:] - slopes[:-1]) * radius / 4
    cube = ((slopes[1:] + slopes[:-1]) * radius / 2 - rise) / 2
    return Piecewise(knots, np.array([mean - square, rise - cube, square, cube]).T)
