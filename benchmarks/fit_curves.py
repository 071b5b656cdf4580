"""`fit` with its defaults on sensor curves, beside the usual choices, on the same held-out rows of five splits."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.stats import gmean
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import swarmfit
from benchmarks.measuring import Row
from benchmarks.tables import curves
from swarmfit.runs.saved import read_rows

THREADS = 2
CLASSICS = ("linear interpolation", "cubic spline", "polynomial")


def polynomial(x, y):
    """Its degree is chosen by cross-validation over the inner points."""
    fit, inner = np.polynomial.Polynomial.fit, np.arange(1, len(x) - 1)

    def error(degree):
        folds = [np.isin(np.arange(len(x)), inner[start::10]) for start in range(10)]
        return sum(np.square(fit(x[~out], y[~out], degree)(x[out]) - y[out]).sum() for out in folds)

    return fit(x, y, min(range(1, min(13, len(x) - 2)), key=error))


def peers(x, y, at):
    levels, index = np.unique(x, return_inverse=True)
    means = np.bincount(index, y) / np.bincount(index)
    net = make_pipeline(StandardScaler(), MLPRegressor(activation="tanh", solver="lbfgs", max_iter=500, random_state=0))
    grid = {
        "regressor__mlpregressor__hidden_layer_sizes": [(4,), (16,)],
        "regressor__mlpregressor__alpha": [1e-6, 1e-2],
    }
    search = GridSearchCV(
        TransformedTargetRegressor(net, transformer=StandardScaler()),
        grid,
        scoring="neg_mean_squared_error",
        cv=KFold(3, shuffle=True, random_state=0),
    )
    at = at.clip(x.min(), x.max())
    classics = np.interp(at, levels, means), CubicSpline(levels, means)(at), polynomial(levels, means)(at)
    return *classics, search.fit(x[:, None], y).predict(at[:, None])


def measure() -> Iterator[Row]:
    warnings.simplefilter("ignore")
    found, slowest = [], 0.0
    for name, x, y in curves():
        errors = []
        for seed in range(5):
            start = time.perf_counter()
            run = swarmfit.fit((x, y), task="regression", test=0.2, seed=seed)
            slowest = max(slowest, time.perf_counter() - start)
            seen, test = read_rows(run.folder)
            rivals = peers(seen.x[:, 0], seen.y[:, 0], test.x[:, 0])
            errors.append([run.scores["test"]["rmse"], *np.sqrt(np.square(rivals - test.y[:, 0]).mean(1))])
        ours, *classics, net = np.mean(errors, 0)
        found.append((ours, min(classics), net))
        best = CLASSICS[np.argmin(classics)]
        yield Row(name, "RMSE", ours, best, min(classics), "0.67x", f"scikit-learn MLP {net:.3g}")
    ours, classic, net = gmean(found)
    yield Row("geometric mean", "RMSE", ours, "best classic on each", classic, "1x")
    yield Row("geometric mean", "RMSE", ours, "scikit-learn MLP", net, "2x")
    yield Row("slowest fit", "s", slowest, goal="10")
