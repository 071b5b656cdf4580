"""The ranges of a problem's rows, found once, since a search asks for an estimate of every candidate."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from swarmfit import Array, Problem

FAR = 100  # times its own width from zero


class Extent(NamedTuple):
    """For each feature, image channel or output."""

    low: Array
    high: Array
    whole: Array
    dense: Array
    """Whether two of its values are 1 apart, as those of a count are and set points seldom are."""

    @classmethod
    def of(cls, values: Array) -> "Extent":
        others = (0, *range(2, values.ndim))
        whole = np.asarray((values == np.rint(values)).all(others))
        dense = [known and 1 in np.diff(np.unique(values[:, index])) for index, known in enumerate(whole)]
        return cls(values.min(others).astype(float), values.max(others).astype(float), whole, np.array(dense))

    @property
    def span(self) -> Array:
        """Never zero."""
        return np.where(self.high > self.low, self.high - self.low, np.where(self.high == 0, 1, np.abs(self.high)))

    def largest(self, origin: Array | float = 0) -> Array:
        return np.maximum(np.maximum(self.high - origin, origin - self.low), self.span)

    def origin(self, most: Array | float) -> Array:
        """0, unless a narrow range lies further from it than `most`, as 10 MHz +- 1 Hz may: then a round number."""
        unit = 10.0 ** np.ceil(np.log10(self.span))
        far = self.largest() > np.maximum(most, FAR * self.span)
        return np.where(far, np.rint((self.low + self.high) / 2 / unit) * unit, 0)


_surveyed = WeakKeyDictionary[Problem, tuple[Extent, Extent]]()


def survey(problem: Problem) -> tuple[Extent, Extent]:
    """Of the inputs and of the outputs."""
    if problem not in _surveyed:
        y = problem.rows.y
        outputs = np.stack([np.zeros_like(y[0]), np.ones_like(y[0])]) if problem.task == "classification" else y
        _surveyed[problem] = Extent.of(problem.rows.x), Extent.of(outputs)
    return _surveyed[problem]
