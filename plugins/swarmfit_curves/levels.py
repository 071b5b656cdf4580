"""The levels of each of several inputs, which limit how flexible a surface may be along it."""

import numpy as np

from swarmfit import Array, Rows, find_levels


class Levels:
    """The levels of all of a problem's rows, against which those of any fold are counted."""

    def __init__(self, rows: Rows) -> None:
        self.inputs = rows.x.shape[1]
        self.borders = [_borders(column) for column in np.hstack([rows.x, rows.y]).T]
        self.readings = {
            output: _closest_input(rows.x, np.searchsorted(self.borders[self.inputs + output], answer))
            for output, answer in enumerate(rows.y.T)
            if answer.min() < answer.max()
        }
        """For each output that varies, the input that follows it most closely."""

    def of(self, rows: Rows) -> list[Array]:
        """For each input, the number of each row's level, from 0.

        A sensor's reading drifts with the other inputs, and so seems to have a level for each row. It really has those
        of the answer that it follows.
        """
        columns = np.hstack([rows.x, rows.y]).T
        levels = [_numbered(column, borders) for column, borders in zip(columns, self.borders, strict=True)]
        for output, reading in self.readings.items():
            answer = levels[self.inputs + output]
            if answer.max() < levels[reading].max():
                levels[reading] = answer
        return levels[: self.inputs]


def count_levels(rows: Rows) -> tuple[int, ...]:
    """The number of levels that these rows show along each input."""
    return tuple(int(level.max()) + 1 for level in Levels(rows).of(rows))


def _borders(column: Array) -> Array:
    """The highest value of each level but the last."""
    level = find_levels(column)
    highest = np.full(level.max() + 1, -np.inf)
    np.maximum.at(highest, level, column)
    return highest[:-1]


def _numbered(column: Array, borders: Array) -> Array:
    """A fold alone can take the jitter of one level for several levels, so those of the whole problem count too."""
    own = find_levels(column)
    _, known = np.unique(np.searchsorted(borders, column), return_inverse=True)
    return known if known.max() < own.max() else own


def _closest_input(x: Array, level: Array) -> int:
    """The input of whose variance the levels of an answer explain the greatest share."""
    shares = []
    for column in x.T:
        centred = column - column.mean()
        if not np.ptp(centred):
            shares.append(0.0)
            continue
        centred = centred / np.ptp(centred)  # whose squares neither overflow nor vanish
        explained = np.sum(np.bincount(level, centred) ** 2 / np.bincount(level))
        shares.append(explained / (centred @ centred))
    return int(np.argmax(shares))
