"""Making a fitted curve monotone while changing it as little as possible."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import isotonic_regression

from swarmfit import Array


def monotone_values(values: Array) -> Array:
    """For each output (a column), the nearest values that only rise or only fall."""
    columns = []
    for column in values.T:
        steps = np.diff(column)
        if steps.min() >= 0 or steps.max() <= 0:
            columns.append(column)
            continue
        fits = [isotonic_regression(column, increasing=rising).x for rising in (True, False)]
        columns.append(min(fits, key=lambda fit: np.square(fit - column).sum()))
    return np.array(columns).T


def monotone_slopes(knots: Array, values: Array, slopes: Array) -> Array:
    """A cubic between monotone values is monotone if its end slopes are from 0 to 3 times its chord's.

    Slopes within that bound are kept, as they are the more accurate. The others become PCHIP's, which always are.
    """
    direction = np.where(values[-1] >= values[0], 1, -1)
    chords = direction * np.diff(values, axis=0) / np.diff(knots)[:, None]
    limit = 3 * np.minimum(np.vstack([chords[:1], chords]), np.vstack([chords, chords[-1:]]))
    safe = (direction * slopes >= 0) & (direction * slopes <= limit)
    return slopes if safe.all() else np.where(safe, slopes, PchipInterpolator(knots, values)(knots, 1))
