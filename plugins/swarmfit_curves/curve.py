"""What the curves of one input share: their training points, a cache for each fold, and lowering to `Piecewise`."""

from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from swarmfit import Array, Fold, Graph, InputError, Model, Problem, Rows, Scaling
from swarmfit.ops import Piecewise
from swarmfit_curves.memo import Memo


class Points(Memo):
    """Training rows scaled to [-1, 1] and sorted, with the rows that share an input averaged into one point."""

    def __init__(self, rows: Rows, inputs: Scaling, outputs: Scaling) -> None:
        super().__init__()
        order = rows.x[:, 0].argsort(kind="stable")
        x = inputs.shrink(rows.x[order])[:, 0]
        # Inputs that differ only by rounding would put two knots in one place.
        resolution = 1e-14 * (1 + abs(inputs.centre[0] / inputs.spread[0]))
        starts = np.flatnonzero(np.diff(x, prepend=-np.inf) > resolution)
        self.x = x[starts]
        self.counts = np.diff(starts, append=len(x)).astype(float)
        self.y = np.add.reduceat(outputs.shrink(rows.y[order]), starts) / self.counts[:, None]

    def __len__(self) -> int:
        return len(self.x)


class Curve(Model):
    most_inputs: ClassVar[int] = 1

    def __init__(self, problem: Problem, jobs: int = 1) -> None:
        super().__init__(problem, jobs)
        fix = 'Use model "linear" or "mlp"'
        if problem.task != "regression":
            raise InputError(f"A polynomial, spline or table predicts numbers, not classes. {fix}.")
        if len(problem.input_shape) > 1 or problem.input_shape[0] > self.most_inputs:
            count = " x ".join(map(str, problem.input_shape))
            limit = "one input" if self.most_inputs == 1 else f"up to {self.most_inputs} inputs"
            raise InputError(f"This model takes {limit}, not {count}. {fix}, or name fewer in data.inputs.")
        self.inputs, self.outputs = Scaling.minmax(problem.rows.x), Scaling.minmax(problem.rows.y)
        if not self.inputs.spread.any():
            raise InputError("The input has the same value in every row, so there is no curve. Check data.inputs.")
        served = problem.rows.x if problem.reach is None else np.reshape(problem.reach, (2, -1))
        self.ends = self.inputs.shrink(np.array([served.min(0), served.max(0)], float))[:, 0]
        """The range to serve on the scale of `Points`: -1 and 1 but for rounding, or more to extrapolate."""
        self._points: WeakKeyDictionary[Fold, Points] = WeakKeyDictionary()

    def points(self, fold: Fold) -> Points:
        if fold not in self._points:
            self._points[fold] = Points(fold.training, self.inputs, self.outputs)
        return self._points[fold]

    def curve(self, pieces: Piecewise) -> Graph:
        """The graph in the data's units, for pieces on the scale of `Points` from one of `ends` to the other."""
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
    before, after = knots[0] - ends[0], ends[1] - knots[-1]
    if before > 1e-9:
        values = np.concatenate([values[:1] - before * slopes[:1], values])
        slopes = np.concatenate([slopes[:1], slopes])
        knots = np.concatenate([ends[:1], knots])
    if after > 1e-9:
        values = np.concatenate([values, values[-1:] + after * slopes[-1:]])
        slopes = np.concatenate([slopes, slopes[-1:]])
        knots = np.concatenate([knots, ends[1:]])
    radius = np.diff(knots)[:, None] / 2
    mean, rise = (values[1:] + values[:-1]) / 2, (values[1:] - values[:-1]) / 2
    square = (slopes[1:] - slopes[:-1]) * radius / 4
    cube = ((slopes[1:] + slopes[:-1]) * radius / 2 - rise) / 2
    return Piecewise(knots, np.array([mean - square, rise - cube, square, cube]).T)
