"""What the rows say of the true curve, and so what error to expect of a candidate.

The belief is a set of fitted formulas, each weighed by its prior and its evidence. With few rows many of them fit,
and the one that fits best is often only lucky. The safest is the one that lies nearest to all the others.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from swarmfit import Array

PLAINNESS = 0.03
"""A candidate's error is raised by this share for each nat that it trails by, so that of equals the likelier wins."""
MOST_TRAILING = 12
COARSE_NOISE = 1.4e-3
"""As a share of the answers' range."""


class Appraisal(NamedTuple):
    """Of some forms, fitted to all the rows."""

    scores: Array
    """The logarithm of prior times evidence. Minus infinity for a form that may not be delivered."""
    curves: Array
    """Forms x probes, which are inputs between the rows."""
    spreads: Array
    """Forms x probes: the standard deviation of a new reading around the curve."""


def risks(candidates: Appraisal, belief: Appraisal, metric: Callable[[Array, Array], Array]) -> Array:
    """Each candidate's error on new readings, were the truth one of the believed formulas or the candidate itself.

    The mean over those is geometric, because errors differ by orders of magnitude and are compared as ratios.
    """
    probes = candidates.curves.shape[1]
    normal = ndtri((np.arange(probes) * (5**0.5 - 1) / 2 + 0.3) % 1)
    normal /= np.sqrt(np.mean(normal**2))

    def log_errors(curves: Array, truth: Array, spread: Array) -> Array:
        # Each reading comes with its mirror image, so that no candidate gains from the way the noise fell.
        readings = np.r_[truth + spread * normal, truth - spread * normal]
        return np.log(metric(np.tile(curves, 2)[..., None], readings[:, None]) + 1e-300)

    found = np.full(len(candidates.scores), np.inf)
    usable = np.flatnonzero(np.isfinite(candidates.scores))
    scores, curves, spreads = (array[usable] for array in candidates)
    best = np.maximum(scores, belief.scores.max(initial=-np.inf))
    weights = np.exp(scores - best)
    total = weights * np.array([log_errors(each[None], each, sd)[0] for each, sd in zip(curves, spreads, strict=True)])
    for score, truth, spread in zip(*belief, strict=True):
        weight = np.exp(score - best) * (score != scores)  # a candidate among the believed counts once
        total, weights = total + weight * log_errors(curves, truth, spread), weights + weight
    found[usable] = np.exp(total / weights + PLAINNESS * np.minimum(best - scores, MOST_TRAILING))
    return found


def blended(risk: Array, held_out: Array, set_points: int) -> Array:
    """The more points there are, the more a held-out error can be trusted, up to an even share."""
    trust = max(0.5 * (set_points - 4) / (set_points + 2), 0.01)
    return risk ** (1 - trust) * np.maximum(held_out, 1e-300) ** trust


def credit(belief: Appraisal, span: float, set_points: int) -> float:
    """A factor on every formula's error, which settles close contests with other models when points are few.

    The least of many splines' held-out errors is lucky, and so a formula that leaves only fine noise is the better
    bet. One that leaves coarse residuals may be missing a feature that a spline would follow.
    """
    if not len(belief.scores):
        return 1.0
    weights = np.exp(belief.scores - belief.scores.max())
    noise = np.exp(np.average(np.log(belief.spreads).mean(1), weights=weights)) / span
    return float(np.clip(noise / COARSE_NOISE, 0.12, 2) ** (0.45 * min(1, 9 / set_points)))
