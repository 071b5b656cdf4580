"""Logistic regression by SciPy's trust-region Newton-CG.

`features` is (1 + directions) x rows: ones for the bias, then uncorrelated directions, in which the Hessian is close to
its diagonal. `y`, logits and chances are outputs x rows. Weights are outputs x (1 + directions).
"""

import numpy as np

from swarmfit import Array

MAX_STEPS = 200
MAX_ESTIMATES = 60
MIN_PENALTY, MAX_PENALTY = 1e-6, 1e9
SETTLED = 0.02  # the relative change at which an estimated penalty is kept
TOLERANCE = 1e-10  # of the log loss of one row
ROUGH_TOLERANCE = 1e-5  # enough to estimate the penalty from


def fit_logistic(features: Array, y: Array, penalty: float | None) -> Array:
    """The weights that minimise the summed log loss + penalty |w|^2 / 2. A penalty of None is estimated."""
    weights = np.zeros((len(y), len(features)))
    if penalty is None:
        penalty = 1.0
        for _ in range(MAX_ESTIMATES):
            weights = _minimise(features, y, penalty, weights, ROUGH_TOLERANCE)
            before, penalty = penalty, _likelier_penalty(features, y, penalty, weights)
            if abs(penalty / before - 1) < SETTLED:
                break
    return _minimise(features, y, max(penalty, MIN_PENALTY), weights, TOLERANCE)


def _likelier_penalty(features: Array, y: Array, penalty: float, weights: Array) -> float:
    """MacKay's evidence rule: the number of weights that the rows determine, over the sum of the squared weights."""
    size = np.square(weights[:, 1:]).sum()
    if size == 0:
        return penalty
    curvature = _curvature(features, y, weights)[:, 1:]
    determined = (curvature / (curvature + penalty)).sum()
    if len(y) > 1:
        # Adding one vector to every class's weights changes nothing, so one class's worth is never determined.
        determined *= 1 - 1 / len(y)
    return float(np.clip(determined / size, MIN_PENALTY, MAX_PENALTY))


def _minimise(features: Array, y: Array, penalty: float, start: Array, tolerance: float) -> Array:
    from scipy.optimize import minimize  # here, because it takes longer to import than a regression takes to fit

    loss = _Loss(features, y, penalty, start)
    rows = y.shape[1]
    # In the units of `_Loss`, a step of length d changes the loss by about d^2 / 2.
    options = {"gtol": np.sqrt(tolerance * rows), "initial_trust_radius": np.sqrt(rows), "max_trust_radius": np.inf}
    result = minimize(
        loss.value_and_gradient,
        np.zeros(start.size),
        jac=True,
        hessp=loss.hessian_times,
        method="trust-ncg",
        options=options | {"maxiter": MAX_STEPS},
    )
    return loss.weights(result.x)


class _Loss:
    """The penalised loss as a function of a flat step from `start`.

    SciPy takes no preconditioner, so the step is in units in which the Hessian at `start` has a diagonal of ones.
    """

    def __init__(self, features: Array, y: Array, penalty: float, start: Array) -> None:
        self.features, self.y, self.start = features, y, start
        self.decay = np.full(len(features), penalty)
        self.decay[0] = MIN_PENALTY  # the bias
        self.units = 1 / np.sqrt(_curvature(features, y, start) + self.decay)
        self.last_step: Array | None = None

    def weights(self, step: Array) -> Array:
        return self.start + self.units * step.reshape(self.start.shape)

    def value_and_gradient(self, step: Array) -> tuple[float, Array]:
        weights = self.weights(step)
        loss, self.chances = _log_loss(weights @ self.features, self.y)
        self.last_step = step.copy()
        gradient = (self.chances - self.y) @ self.features.T + self.decay * weights
        return loss + float(np.vdot(weights, self.decay * weights)) / 2, (self.units * gradient).ravel()

    def hessian_times(self, step: Array, vector: Array) -> Array:
        if self.last_step is None or not np.array_equal(step, self.last_step):
            self.value_and_gradient(step)
        direction = self.units * vector.reshape(self.start.shape)
        change = self.chances * (direction @ self.features)
        product = (change - self.chances * change.sum(0)) @ self.features.T + self.decay * direction
        return (self.units * product).ravel()


def _curvature(features: Array, y: Array, weights: Array) -> Array:
    """The diagonal of the log loss's Hessian, in the shape of the weights."""
    _, chances = _log_loss(weights @ features, y)
    return (chances * (1 - chances)) @ np.square(features).T


def _log_loss(logits: Array, y: Array) -> tuple[float, Array]:
    """The summed loss and the probabilities."""
    if len(y) == 1:  # a single output stands against a first class whose logit is 0
        top = np.maximum(logits[0], 0)
        odds = np.exp(logits - top)
        total = odds[0] + np.exp(-top)
    else:
        top = logits.max(0)
        odds = np.exp(logits - top)
        total = odds.sum(0)
    return float((top + np.log(total)).sum() - np.vdot(y, logits)), odds / total
