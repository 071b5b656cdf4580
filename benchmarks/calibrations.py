"""Simulated calibrations of one and two inputs, each with its true law, and with the faults that real ones have."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# For each sensor: its reading as a function of what it measures, the range of that, and whether the steps are ratios.
CURVES = {
    "thermistor": (lambda t: 4095 / (1 + np.exp(-3950 * (1 / (t + 273.15) - 1 / 298.15))), -25, 110),
    "resistance": (lambda t: 1e4 * np.exp(3435 * (1 / (t + 273.15) - 1 / 298.15)), -10, 85),
    "platinum": (lambda t: 100 * (1 + 3.9083e-3 * t - 5.775e-7 * t**2), 0, 600),
    "ranger": (lambda cm: 27 / (cm + 3) ** 0.9, 8, 80),
    "hot wire": (lambda v: np.sqrt(1.4 + 0.8 * v**0.45), 1, 30),
    "load cell": (lambda kg: 8000 + 420 * kg - 0.3 * kg**2 + 0.002 * kg**3, 0, 100),
    "tilt": (lambda degrees: 2048 + 1600 * np.sin(np.radians(degrees)), -65, 65),
    "hall": (lambda mt: 2.5 + 2 * np.tanh(mt / 70), -100, 100),
    "level": (lambda litres: 0.5 + 0.02 * litres + 0.06 * np.sin(litres / 22), 0, 200),
    "gas": (lambda ppm: 3 * (1 - np.exp(-ppm / 3000)) + 1e-4 * ppm, 200, 5000),
}
# The same, with the temperature from -20 to 80 degrees as a second input.
SURFACES = {
    "bridge": (lambda p, t: 5000 + 100 * p * (1 - 2e-3 * t + 4e-6 * t**2) - 0.01 * p**2 + 9 * t + 0.1 * t**2, 0, 500),
    "humidity": (lambda rh, t: (0.8 + 0.031 * rh) * (1.0546 - 0.00216 * t), 5, 95),
    "conductivity": (lambda s, t: (s + 2e-4 * s**2) * np.exp(0.012 * (t - 25)), 50, 500),
    "ph": (lambda ph, t: -0.1984 * (t + 273.15) * (ph - 7) + 0.02 * t, 2, 12),
}


class Calibration(NamedTuple):
    about: str
    x: np.ndarray
    """Rows x inputs, as recorded."""
    y: np.ndarray
    clean: np.ndarray
    """The rows without a typo."""
    points: np.ndarray
    """Each row's set point."""
    limit: float
    true_x: np.ndarray
    true_y: np.ndarray
    """The law, densely, over the range of the rows."""
    covered: np.ndarray
    """Which of those lie outside any gap that was made on purpose."""


def simulate(seed: int) -> Calibration:
    rng = np.random.default_rng([seed, 12])
    two_inputs = rng.random() < 0.3
    name = rng.choice(list(SURFACES if two_inputs else CURVES))
    law, low, high = (SURFACES if two_inputs else CURVES)[name]
    limit = float(f"{(high - low) * 10 ** rng.uniform(-3.3, -1.7):.2g}")
    about, settings, truth, covered = (_grid if two_inputs else _sweep)(rng, low, high)

    repeats = int(rng.choice([1, 1, 1, 2, 5]))
    points = np.repeat(np.arange(len(settings)), repeats)
    settings = settings[points]
    jitter = rng.random() < 0.5
    if jitter:
        settings = settings + rng.normal(0, [2e-4 * (high - low), 0.15][: settings.shape[1]], settings.shape)
    noise = limit * 10 ** rng.uniform(-2.3, -0.3)
    x = _readings(law, settings, rng.normal(0, noise, len(settings)))
    y, clean = settings[:, 0].copy(), np.ones(len(x), bool)
    if typo := rng.random() < 0.2:
        row = rng.integers(len(y))
        y[row] += rng.choice([-1, 1]) * limit * 10 ** rng.uniform(0, 2.5)
        clean[row] = False
    faults = [word for word, has in (("jitter", jitter), ("typo", typo), (f"x{repeats}", repeats > 1)) if has]
    about = f"{name}: {', '.join([about, *faults])}, noise {noise / limit:.2g} of the limit"
    return Calibration(about, x, y, clean, points, limit, _readings(law, truth, 0), truth[:, 0], covered)


def _readings(law: Callable[..., np.ndarray], settings: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    measured, *others = settings.T
    return np.column_stack([law(measured + noise, *others), *others])


def _sweep(rng: np.random.Generator, low: float, high: float) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
    count = int(rng.choice([4, 5, 6, 8, 11, 16, 25, 40, 70, 130]))
    design = rng.choice(["even", "even", "even", "random", "gap", "far point"] if count >= 8 else ["even"])
    shares = np.linspace(0, 1, count)
    hole = (0.0, 0.0)
    if design == "random":
        shares = np.sort(np.append(rng.random(count - 2), [0, 1]))
    elif design == "gap":
        start = rng.uniform(0.2, 0.5)
        shares = shares[(shares < start) | (shares > start + rng.uniform(0.15, 0.4))]
        hole = shares[shares < start].max(), shares[shares > start].min()
    elif design == "far point":
        hole = rng.uniform(0.45, 0.85), 1.0
        shares = np.append(np.linspace(0, hole[0], count - 1), 1)
    dense = np.linspace(0, 1, 500)
    covered = (dense <= hole[0]) | (dense >= hole[1])
    settings, truth = (low + (high - low) * each[:, None] for each in (shares, dense))
    return f"{len(shares)} points, {design}", settings, truth, covered


def _grid(rng: np.random.Generator, low: float, high: float) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
    def grid(first: int, second: int) -> np.ndarray:
        axes = np.meshgrid(np.linspace(low, high, first), np.linspace(-20, 80, second))
        return np.column_stack([axis.ravel() for axis in axes])

    first, second = int(rng.choice([4, 5, 7, 11])), int(rng.choice([2, 3, 4, 5, 7]))
    truth = grid(31, 25)
    return f"{first} x {second} grid", grid(first, second), truth, np.ones(len(truth), bool)
