"""Logistic regression by Newton's method, in NumPy alone: importing SciPy would take longer than most fits."""

from collections.abc import Callable

import numpy as np

from swarmfit import Array

MAX_STEPS = 60
MAX_INNER_STEPS = 40
MIN_PENALTY, MAX_PENALTY = 1e-6, 1e9
TOLERANCE = 1e-8  # of the log loss of one row


def fit_logistic(features: Array, y: Array, penalty: float | None) -> Array:
    """Minimises the summed log loss + penalty |w|^2 / 2, and returns the weights as outputs x (1 + directions).

    `features` is (1 + directions) x rows: ones for the bias, then uncorrelated directions, in which the Hessian is
    close to its diagonal. `y` is outputs x rows. A penalty of None is estimated along the way by MacKay's evidence
    rule, as the number of weights that the rows determine over the sum of the squared weights.
    """
    squares = features**2
    penalised = np.arange(len(features)) > 0
    weights = np.zeros((len(y), len(features)))
    strength = 1.0 if penalty is None else max(penalty, MIN_PENALTY)
    logits = np.zeros(y.shape)
    loss, chances = _log_loss(logits, y)
    settled = penalty is not None
    for _ in range(MAX_STEPS):
        curvature = (chances * (1 - chances)) @ squares.T
        if not settled and (size := np.square(weights[:, 1:]).sum()):
            determined = (curvature[:, 1:] / (curvature[:, 1:] + strength)).sum()
            # Adding one vector to every class's weights changes nothing, so one class's worth is never determined.
            determined *= 1 if len(y) == 1 else 1 - 1 / len(y)
            before, strength = strength, float(np.clip(determined / size, MIN_PENALTY, MAX_PENALTY))
            settled = abs(strength / before - 1) < 0.02
        decay = np.where(penalised, strength, MIN_PENALTY)
        descent = (y - chances) @ features.T - decay * weights
        step = _solve(_hessian(features, chances, decay), descent, curvature + decay)
        gain = np.vdot(step, descent)
        change = step @ features
        start = loss + np.vdot(weights, decay * weights) / 2
        for length in 0.5 ** np.arange(30):
            loss, chances = _log_loss(logits + length * change, y)
            moved = weights + length * step
            if loss + np.vdot(moved, decay * moved) / 2 <= start:
                break
        weights, logits = moved, logits + length * change
        if gain < TOLERANCE * y.shape[1]:
            break
    return weights


def _log_loss(logits: Array, y: Array) -> tuple[float, Array]:
    """The summed loss and the probabilities. A single output stands against a first class whose logit is 0."""
    top = np.maximum(logits[0], 0) if len(y) == 1 else logits.max(0)
    odds = np.exp(logits - top)
    total = odds[0] + np.exp(-top) if len(y) == 1 else odds.sum(0)
    return float((top + np.log(total)).sum() - np.vdot(y, logits)), odds / total


def _hessian(features: Array, chances: Array, decay: Array) -> Callable[[Array], Array]:
    def times(direction: Array) -> Array:
        change = chances * (direction @ features)
        return (change - chances * change.sum(0)) @ features.T + decay * direction

    return times


def _solve(times: Callable[[Array], Array], target: Array, diagonal: Array) -> Array:
    """Preconditioned conjugate gradients, only as far as a Newton step needs."""
    solution, residual = np.zeros_like(target), target
    direction = residual / diagonal
    size = first = np.vdot(residual, direction)
    for _ in range(MAX_INNER_STEPS):
        if size <= 0.01 * first:
            break
        product = times(direction)
        length = size / np.vdot(direction, product)
        solution, residual = solution + length * direction, residual - length * product
        before, size = size, np.vdot(residual, residual / diagonal)
        direction = residual / diagonal + size / before * direction
    return solution
