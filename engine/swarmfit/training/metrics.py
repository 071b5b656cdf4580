"""The built-in metrics. To add one, derive from `Metric` and register it, as `host/builtin.py` does these."""

import numpy as np

from swarmfit.contracts.metric import Metric, both_classes, class_of
from swarmfit.machine.arrays import Array

CELLS = (-2, -1)


def mse(predicted: Array, y: Array) -> Array:
    error = predicted - y
    return np.einsum("...ij,...ij->...", error, error) / y.size


def relative_errors(predicted: Array, y: Array) -> Array:
    """Each error over its answer, leaving out answers of 0."""
    known = y != 0
    return np.abs(predicted[..., known] / y[known] - 1) if known.any() else np.abs(predicted[..., 0])


class MeanSquaredError(Metric):
    def __call__(self, predicted: Array, y: Array) -> Array:
        return mse(predicted, y)


class RootMeanSquaredError(Metric):
    def __call__(self, predicted: Array, y: Array) -> Array:
        return np.sqrt(mse(predicted, y))


class NormalisedError(Metric):
    def __call__(self, predicted: Array, y: Array) -> Array:
        spread = np.where(np.ptp(y, 0) > 0, y.std(0), 1)
        return np.sqrt(mse(predicted / spread, y / spread))


class ErrorNorm(Metric):
    def __call__(self, predicted: Array, y: Array) -> Array:
        return np.sqrt(mse(predicted, y) * y.size)


class MeanAbsoluteError(Metric):
    def __call__(self, predicted: Array, y: Array) -> Array:
        return np.abs(predicted - y).mean(CELLS)


class MaxError(Metric):
    def __call__(self, predicted: Array, y: Array) -> Array:
        return np.abs(predicted - y).max(CELLS)


class RelativeError(Metric):
    def __call__(self, predicted: Array, y: Array) -> Array:
        return np.sqrt(np.square(relative_errors(predicted, y)).mean(-1))


class ErrorRate(Metric):
    task = "classification"

    def __call__(self, predicted: Array, y: Array) -> Array:
        return (class_of(predicted) != class_of(y)).mean(-1)


class LogLoss(Metric):
    task = "classification"

    def __call__(self, predicted: Array, y: Array) -> Array:
        given = (both_classes(predicted) * both_classes(y)).sum(-1)
        return -np.log(np.maximum(given, 1e-15)).mean(-1)


class BrierScore(Metric):
    task = "classification"

    def __call__(self, predicted: Array, y: Array) -> Array:
        return mse(predicted, y) * y.shape[1]
