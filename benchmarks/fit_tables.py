"""`fit` with its defaults on ordinary tables, beside scikit-learn, on the same held-out rows of five splits."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
from scipy.stats import gmean, sem
from sklearn import ensemble, linear_model, metrics, neural_network
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import StandardScaler

import swarmfit
from benchmarks.measuring import Row
from benchmarks.tables import tables
from swarmfit.runs.saved import read_rows

THREADS = 2
GRID = {"hidden_layer_sizes": [(16,), (64,), (64, 64)], "alpha": [1e-4, 1e-2, 1]}


def peers(seen, test, classify):
    """The test errors of a grid-searched MLP, the linear model and gradient boosting."""
    scaler, folds = StandardScaler().fit(seen.x), KFold(3, shuffle=True, random_state=0)
    x, at = scaler.transform(seen.x), scaler.transform(test.x)
    if classify:
        net = neural_network.MLPClassifier(max_iter=500, random_state=0)
        models = [
            GridSearchCV(net, GRID, scoring="neg_log_loss", cv=folds, n_jobs=2),
            linear_model.LogisticRegressionCV(scoring="neg_log_loss", cv=folds, max_iter=500),
            ensemble.HistGradientBoostingClassifier(random_state=0),
        ]
        labels = seen.y.argmax(1) if seen.y.shape[1] > 1 else seen.y[:, 0]
        return [metrics.log_loss(test.y, each.fit(x, labels).predict_proba(at)) for each in models]
    mean, spread = seen.y.mean(), seen.y.std()
    net = neural_network.MLPRegressor(max_iter=500, random_state=0)
    models = [
        GridSearchCV(net, GRID, scoring="neg_mean_squared_error", cv=folds, n_jobs=2),
        linear_model.RidgeCV(np.geomspace(1e-3, 1e3, 13)),
        ensemble.HistGradientBoostingRegressor(random_state=0),
    ]
    answers = (seen.y[:, 0] - mean) / spread
    return [
        metrics.root_mean_squared_error(test.y, each.fit(x, answers).predict(at) * spread + mean) for each in models
    ]


def measure() -> Iterator[Row]:
    warnings.simplefilter("ignore")
    found = []
    for name, x, y in tables():
        errors, seconds = [], []
        for seed in range(5):
            changes = {}
            data = {f"x{index}": values for index, values in enumerate(x.T)} | {"y": y}
            if name == "air quality":  # hours in a row are alike, so each split tests the end of a longer record
                data = {
                    key: values[: len(y) * (6 + seed) // 10] for key, values in (data | {"t": range(len(y))}).items()
                }
                changes = {"split.time": "t"}
            start = time.perf_counter()
            run = swarmfit.fit(data, "y", seed=seed, changes=changes)
            seconds.append(time.perf_counter() - start)
            metric = run.result["objective"]["metric"]
            errors.append([run.scores["test"][metric], *peers(*read_rows(run.folder), metric == "log_loss")])
        ours, net, linear, boosted = np.mean(errors, 0)
        found.append((ours, net))
        spread = sem(np.array(errors)[:, 2])
        note = f"linear {linear:.3g} (s.e. {spread:.2g}); HistGradientBoosting {boosted:.3g}; {max(seconds):.0f} s"
        yield Row(f"{name}, {len(y):,} rows", metric, ours, "grid-searched MLP", net, note=note)
    yield Row("geometric mean", "", *gmean(found)[:1], "grid-searched MLP", gmean(found)[1], "1.09x")
