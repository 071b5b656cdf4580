"""How well the rows bear a form out: the logarithm of their likelihood, with its constants and the noise summed over.

A constant that moves the fit by an amplitude a, in noise of size s, has taken log(a / s) nats to pin down, and
`CONSTANT_COST` more to say how large it is. So a form pays for each constant, and a small correction is cheap.
"""

from typing import NamedTuple

import numpy as np

from swarmfit import Array
from swarmfit_formula.fitting import Fits

CONSTANT_COST = 1.25
DIVISOR_COST = 1.5
"""More for a constant in a divisor, which can bend the curve at one place."""
TRUST = 0.6
"""Evidence is scaled by this. It takes residuals to be independent noise, and often they are a smooth misfit."""
USUAL_NOISE, NOISE_SPREAD = 3e-4, 1.5
"""The prior of the noise is log-normal: its median as a share of the answers' range, and its spread in nats."""
PRECISION = 1e-11
"""Residuals below this share of the range are rounding."""


class Evidence(NamedTuple):
    support: Array
    """For each form, in nats. Only differences matter. Minus infinity if it failed or leaves no row to spare."""
    noise: Array
    """For each form, the likely standard deviation of a row whose weight is 1."""


def weigh(fits: Fits, y: Array, weights: Array) -> Evidence:
    """`weights` is forms x rows."""
    span = np.ptp(y) or max(abs(y[0]), 1.0)
    counts = np.array([tape.constants for tape in fits.tapes])
    below = np.array([len(tape.form.terms_below) for tape in fits.tapes])
    usable = np.isfinite(fits.squares) & (counts < len(y))
    spare = np.maximum(len(y) - counts, 1)[:, None]
    squares = np.where(usable, fits.squares / span**2, 1)[:, None] + spare * PRECISION**2

    # Forms x noise sizes, around the one that fits best, as logarithms of a share of the range.
    sizes = np.log(squares / spare) / 2 + np.linspace(-2, 8, 14) / np.sqrt(spare)
    noise = np.exp(sizes)
    density = -spare * sizes - squares / noise**2 / 2 - ((sizes - np.log(USUAL_NOISE)) / NOISE_SPREAD) ** 2 / 2
    whole = np.sqrt(np.square(weights).sum(1))  # the amplitude of a shift by the whole range
    amplitudes = np.minimum(np.nan_to_num(fits.amplitudes / span), whole[:, None])
    amplitudes[:, :1] = whole[:, None]  # or it would matter where the answers' zero lies
    for place, amplitude in enumerate(amplitudes.T):
        density -= (place < counts)[:, None] * np.log(np.hypot(amplitude[:, None], noise))

    peak = density.max(1)
    shares = np.exp(density - peak[:, None])
    support = peak + np.log(shares.sum(1) / np.sqrt(spare[:, 0])) - CONSTANT_COST * counts - DIVISOR_COST * below
    return Evidence(np.where(usable, TRUST * support, -np.inf), span * np.exp((shares * sizes).sum(1) / shares.sum(1)))


def has_idle_shape(fits: Fits, noise: Array) -> Array:
    """For each form, whether a shape constant does nothing that the others could not, within the noise."""
    idle = np.zeros(len(noise), bool)
    for index, tape in enumerate(fits.tapes):
        if tape.shapes:
            idle[index] = (
                fits.amplitudes[index, tape.constants - len(tape.shapes) : tape.constants].min() < noise[index]
            )
    return idle
