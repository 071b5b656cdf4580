"""Scores. Each metric takes predictions as ... x rows x outputs and answers as rows x outputs; lower is better."""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.machine.arrays import Array

CELLS = (-2, -1)


def mse(predicted: Array, y: Array) -> Array:
    error = predicted - y
    return np.einsum("...ij,...ij->...", error, error) / y.size


def nrmse(predicted: Array, y: Array) -> Array:
    """RMSE with each output in units of its own standard deviation."""
    spread = np.where(np.ptp(y, 0) > 0, y.std(0), 1)
    return np.sqrt(mse(predicted / spread, y / spread))


def relative_error(predicted: Array, y: Array) -> Array:
    """The root mean square of the error over the answer, leaving out answers of 0."""
    return np.sqrt(np.square(_relative(predicted, y)).mean(-1))


def _relative(predicted: Array, y: Array) -> Array:
    known = y != 0
    return np.abs(predicted[..., known] / y[known] - 1) if known.any() else np.abs(predicted[..., 0])


def both_classes(probabilities: Array) -> Array:
    """One column for each class, where two classes are stored as one."""
    return np.concatenate([1 - probabilities, probabilities], -1) if probabilities.shape[-1] == 1 else probabilities


def class_of(probabilities: Array) -> Array:
    return both_classes(probabilities).argmax(-1)


def log_loss(predicted: Array, y: Array) -> Array:
    given = (both_classes(predicted) * both_classes(y)).sum(-1)
    return -np.log(np.maximum(given, 1e-15)).mean(-1)


METRICS: dict[str, dict[str, Callable[[Array, Array], Array]]] = {
    "regression": {
        "rmse": lambda predicted, y: np.sqrt(mse(predicted, y)),
        "nrmse": nrmse,
        "mse": mse,
        "norm": lambda predicted, y: np.sqrt(mse(predicted, y) * y.size),
        "mae": lambda predicted, y: np.abs(predicted - y).mean(CELLS),
        "max_error": lambda predicted, y: np.abs(predicted - y).max(CELLS),
        "relative_error": relative_error,
    },
    "classification": {
        "error_rate": lambda predicted, y: (class_of(predicted) != class_of(y)).mean(-1),
        "log_loss": log_loss,
        "brier": lambda predicted, y: mse(predicted, y) * y.shape[1],
    },
}


def choose_metric(name: str | None, task: str, outputs: int) -> str:
    if name is None:
        return "log_loss" if task == "classification" else "rmse" if outputs == 1 else "nrmse"
    if name not in METRICS[task]:
        raise InputError(f"objective.metric: {name} does not apply to {task}. Choose from: {', '.join(METRICS[task])}.")
    return name


def score(predicted: Array, y: Array, task: str) -> dict[str, Any]:
    """Every score of one model. One that is not defined on these rows is None."""
    with np.errstate(all="ignore"):
        scores = {name: metric(predicted, y) for name, metric in METRICS[task].items()}
        if task == "regression":
            scores["r2"] = 1 - scores["nrmse"] ** 2 if (np.ptp(y, 0) > 0).all() else np.array(np.nan)
            scores["median_relative_error"] = np.median(_relative(predicted, y))
    found: dict[str, Any] = {name: float(value) if np.isfinite(value) else None for name, value in scores.items()}
    if task == "regression" and y.shape[1] > 1:
        found["outputs"] = [score(predicted[:, [index]], y[:, [index]], task) for index in range(y.shape[1])]
    if task == "classification":
        classes = max(2, y.shape[1])
        counts = np.bincount(class_of(y) * classes + class_of(predicted), minlength=classes**2)
        found["confusion"] = counts.reshape(classes, classes).tolist()
    return found | {"rows": len(y)}
