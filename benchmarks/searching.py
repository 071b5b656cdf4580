"""The default search beside other tuners: Optuna over scikit-learn's MLP at equal time, and metaperceptron."""

import json
import os
import subprocess
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import optuna
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import swarmfit
from benchmarks.measuring import Row
from benchmarks.tables import concrete, diabetes
from swarmfit.runs.saved import read_rows


def tpe(seen, test, seconds, seed):
    def build(trial):
        net = MLPRegressor(
            hidden_layer_sizes=(trial.suggest_int("units", 2, 128, log=True),),
            activation=trial.suggest_categorical("activation", ["relu", "tanh"]),
            solver=trial.suggest_categorical("solver", ["lbfgs", "adam"]),
            alpha=trial.suggest_float("alpha", 1e-4, 30, log=True),
            random_state=0,
        )
        return TransformedTargetRegressor(make_pipeline(StandardScaler(), net), transformer=StandardScaler())

    def error(trial):
        folds = KFold(3, shuffle=True, random_state=0)
        return -cross_val_score(build(trial), seen.x, seen.y[:, 0], scoring="neg_mean_squared_error", cv=folds).mean()

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(error, timeout=seconds)
    return root_mean_squared_error(test.y, build(study.best_trial).fit(seen.x, seen.y[:, 0]).predict(test.x))


def against_optuna() -> Iterator[Row]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for load in (concrete, diabetes):
        found = []
        for seed in range(5):
            start = time.perf_counter()
            run = swarmfit.fit(load(), seed=seed, jobs=1)
            seconds = time.perf_counter() - start
            found.append((run.scores["test"]["rmse"], tpe(*read_rows(run.folder), seconds, seed), seconds))
        ours, theirs, seconds = np.mean(found, 0)
        yield Row(f"fit on {load.__name__}", "test RMSE", ours, "Optuna TPE", theirs, "1x", f"{seconds:.0f} s each")


def against_metaperceptron(python: str) -> Iterator[Row]:
    """A 10-8-1 tanh net whose weights 30 particles search for 100 generations."""
    x, y = (StandardScaler().fit_transform(part.reshape(442, -1)) for part in diabetes())
    splits = [train_test_split(x, y[:, 0], test_size=0.2, random_state=seed) for seed in range(10)]
    script, given = (
        Path(__file__).parent / "peers/metaperceptron_pso.py",
        json.dumps([[p.tolist() for p in s] for s in splits]),
    )
    theirs = json.loads(subprocess.check_output([python, script], input=given, text=True).splitlines()[-1])
    ours = []
    for seed, (train, test, answers, truth) in enumerate(splits):
        net = swarmfit.SwarmRegressor(8, epochs=0, population=30, evaluations=3030, random_state=seed)
        start = time.process_time()
        net.fit(train, answers)
        ours.append((time.process_time() - start, net.score(test, truth)))
    (seconds, r2), (their_seconds, their_r2) = np.median(ours, 0), np.median(theirs, 0)
    note = f"median test R^2 {r2:.3f} against {their_r2:.3f}"
    yield Row(
        "SwarmRegressor on diabetes, 3,030 evaluations", "s", seconds, "metaperceptron", their_seconds, "20x", note
    )


def measure() -> Iterator[Row]:
    warnings.simplefilter("ignore")
    if python := os.environ.get("METAPERCEPTRON_PYTHON"):  # it pins an old NumPy, so it needs its own environment
        yield from against_metaperceptron(python)
    yield from against_optuna()
