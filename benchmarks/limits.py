"""Whether exit 0 under `fit --max-error` means that the limit holds on the true law, on simulated calibrations."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander, chebvander2d
from scipy.interpolate import CubicSpline

import swarmfit
from benchmarks.calibrations import Calibration, simulate
from benchmarks.measuring import Row

THREADS = 2
SEEDS = range(2000, 2320)
"""The rules were worked out on seeds below 2000."""


class Outcome(NamedTuple):
    about: str
    accepted: bool
    error: float
    """The largest on the true law where nothing is flagged, over the limit."""
    flagged: float
    """The share of the range, outside the gaps made on purpose, that is flagged."""
    good: bool
    """Whether a classical fit meets half the limit, both on the true law and on held-out points."""
    message: str


def classical_fits(inputs: int) -> Iterator:
    """Each takes points, their answers and places, and gives its answers at the places."""

    def least_squares(degrees):
        def fit(x, y, at):
            low, high = x.min(0), x.max(0)
            u, v = ((2 * each - low - high) / (high - low) for each in (x, at))
            terms = (
                (lambda w: chebvander(w[:, 0], degrees[0]))
                if inputs == 1
                else (lambda w: chebvander2d(w[:, 0], w[:, 1], degrees))
            )
            return terms(v) @ np.linalg.lstsq(terms(u), y)[0]

        return fit

    if inputs == 1:
        yield lambda x, y, at: np.interp(at[:, 0], np.sort(x[:, 0]), y[x[:, 0].argsort()])
        yield lambda x, y, at: CubicSpline(np.sort(x[:, 0]), y[x[:, 0].argsort()])(at[:, 0])
    yield from map(least_squares, product(range(1, 13 if inputs == 1 else 5), repeat=inputs))


def is_good(case: Calibration) -> bool:
    points = np.unique(case.points[case.clean], return_inverse=True)[1]
    x, y = (
        np.array([values[case.clean][points == point].mean(0) for point in range(points.max() + 1)])
        for values in (case.x, case.y)
    )
    # What use will ask: an inner point of a curve, or an inner level of either quantity of a grid.
    columns = [x[:, 0]] if x.shape[1] == 1 else [y, x[:, 1]]
    levels = [swarmfit.find_levels(column) for column in columns]
    held = [labels == level for labels in levels for level in range(1, labels.max())]
    if min(labels.max() for labels in levels) < 2:
        return False
    return any(
        np.abs(fit(x, y, case.true_x) - case.true_y)[case.covered].max() <= case.limit / 2
        and all(np.abs(fit(x[~out], y[~out], x[out]) - y[out]).max() <= case.limit / 2 for out in held)
        for fit in classical_fits(x.shape[1])
    )


def outcome(seed: int) -> Outcome:
    case = simulate(seed)
    names = ["reading", "celsius"][: case.x.shape[1]]
    data = dict(zip(names, case.x.T, strict=True)) | {"answer": case.y}
    try:
        run = swarmfit.fit(data, "answer", inputs=names, task="regression", max_error=case.limit, jobs=1)
    except swarmfit.SwarmfitError as error:
        return Outcome(case.about, False, np.nan, np.nan, is_good(case), str(error))
    found = run.predictions(case.true_x)
    flagged = np.any(list(found.flags.values()), axis=0)
    error = np.abs(found.outputs[:, 0] - case.true_y)[~flagged].max(initial=0) / case.limit
    return Outcome(case.about, True, error, flagged[case.covered].mean(), is_good(case), run.result["model"]["use"])


def measure() -> Iterator[Row]:
    with ProcessPoolExecutor(THREADS) as pool:
        outcomes = list(pool.map(outcome, SEEDS))
    accepted = [each for each in outcomes if each.accepted]
    good = [each for each in outcomes if each.good]
    held = 100 * np.mean([each.error <= 1 for each in accepted])
    yield Row(f"limit holds, of the {len(accepted)} of {len(outcomes)} that exit 0", "%", held, goal="99")
    yield Row("worst true error among those", "x limit", max(each.error for each in accepted), goal="2")
    yield Row(
        f"exit 0, of the {len(good)} good tables", "%", 100 * np.mean([each.accepted for each in good]), goal="95"
    )
    flagged = [each.flagged for each in good if each.accepted]
    yield Row("range flagged on those, outside real gaps", "%", 100 * np.mean(flagged), note=f"most {max(flagged):.0%}")
