"""Simulated sensors. Each gives its reading for a true quantity, and a calibration has to go the other way.

The model `formula` was tuned on the laws marked `tuned` alone. A law that is not `listed` is no starting law, nor one
behind a divider, an offset, a warp or a link.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import exp, log, sqrt

NOISE = 2e-4
"""The standard deviation of the reference's error, as a share of its range."""


class Law(NamedTuple):
    name: str
    low: float
    high: float
    reading: Callable[[np.ndarray], np.ndarray]
    listed: bool
    tuned: bool

    def sample(self, points: int, seed: int, noise: float = NOISE) -> tuple[np.ndarray, np.ndarray]:
        """Readings and noisy references at even steps of the quantity."""
        x, y = self.truth(points)
        return x, y + np.random.default_rng([seed, points, *self.name.encode()]).normal(0, noise * np.ptp(y), points)

    def truth(self, points: int = 401) -> tuple[np.ndarray, np.ndarray]:
        y = np.linspace(self.low, self.high, points)
        return self.reading(y), y


def thermistor(celsius):
    """Ohms by Steinhart-Hart, whose cubic is solved exactly."""
    a, b, c = 1.129148e-3, 2.34125e-4, 8.76741e-8
    half = (a - 1 / (celsius + 273.15)) / c / 2
    root = sqrt((b / c / 3) ** 3 + half**2)
    return exp(np.cbrt(root - half) - np.cbrt(root + half))


def platinum(t):
    return 100 * (1 + 3.9083e-3 * t - 5.775e-7 * t**2 - 4.183e-12 * (t - 100) * np.minimum(t, 0) ** 3)


def thermocouple(t):
    """Millivolts, with the bump near 127 degrees that a nickel alloy's magnetism adds."""
    return 0.0389 * t + 5.2e-6 * t**2 - 2.9e-9 * t**3 + 0.1186 * exp(-1.183e-4 * (t - 127) ** 2)


def depth(litres):
    """Of the liquid in a lying cylinder of 1,000 litres."""
    angle = np.linspace(0, 2 * np.pi, 200_001)
    return np.interp(litres, 1000 * (angle - np.sin(angle)) / (2 * np.pi), 500 * (1 - np.cos(angle / 2)))


def magnet(mm):
    """The field on the axis of a cylinder magnet."""
    return 600 * ((mm + 5) / sqrt(16 + (mm + 5) ** 2) - mm / sqrt(16 + mm**2))


def divider(ohms, fixed, full):
    return full * ohms / (ohms + fixed)


LAWS = [
    Law("thermistor divider", -20, 100, lambda t: divider(thermistor(t), 1e4, 4095), True, True),
    Law("thermistor, ohms", 0, 120, thermistor, True, False),
    Law("photoresistor divider", 10, 1000, lambda lux: divider(1e4, 8e4 * lux**-0.7, 1023), True, True),
    Law("gas sensor, power law", 200, 5000, lambda ppm: 5 / (1 + 2.1 * (ppm / 1000) ** -0.45), True, False),
    Law("hot wire", 0.5, 30, lambda speed: sqrt(1.4 + 0.8 * speed**0.45), True, True),
    Law("Pt100 above zero", 0, 600, platinum, True, False),
    Law("infrared distance", 10, 80, lambda cm: 0.08 + 27 / (cm + 1.7), True, True),
    Law("orifice with offset", 5, 100, lambda flow: 4 + 16 * (flow / 100) ** 2, True, False),
    Law("absorbance", 0, 50, lambda dose: 120 + 3800 * exp(-0.05 * dose), True, True),
    Law("logistic", -3, 4, lambda level: 0.2 + 3 / (1 + exp(-0.9 * level)), True, False),
    Law("barometric altitude", 0, 9000, lambda metres: 1013.25 * (1 - metres / 44330) ** 5.255, True, True),
    Law("pyrometer", 500, 1500, lambda t: 4e3 / (exp(14388 / 3.9 / (t + 273.15)) - 1), True, False),
    Law("thermocouple", 0, 1000, thermocouple, False, True),
    Law("Pt100 from -200", -200, 400, platinum, False, False),
    Law("lying tank", 30, 970, depth, False, True),
    Law("magnet distance", 2, 20, magnet, False, False),
    Law("Langevin", 0.2, 6, lambda field: 1 / np.tanh(field) - 1 / field, False, True),
    Law("diode with resistance", 0.1, 20, lambda ma: 0.045 * log(ma / 2e-6) + 0.004 * ma, False, False),
    Law("two-band absorption", 0, 5000, lambda c: 0.6 * exp(-c / 9000) + 0.4 * exp(-c / 1200), False, True),
    Law("fringing capacitor", 0.5, 5, lambda gap: 8.85 / gap * (1 + gap / 15 * log(60 / gap)) + 2, False, False),
    Law("encoder with runout", 0, 300, lambda angle: angle + 1.5 * np.sin(np.radians(angle) + 0.7), False, True),
    Law("soil moisture", 3, 30, lambda w: 3.03 + 0.093 * w + 0.0146 * w**2 - 7.67e-5 * w**3, False, False),
]


class Surface(NamedTuple):
    """A sensor whose reading also depends on temperature."""

    name: str
    low: float
    high: float
    reading: Callable[[np.ndarray, np.ndarray], np.ndarray]
    tuned: bool

    def grid(self, levels: int, temperatures: int) -> tuple[np.ndarray, np.ndarray]:
        y, t = np.meshgrid(np.linspace(self.low, self.high, levels), np.linspace(0, 70, temperatures))
        return np.column_stack([self.reading(y, t).ravel(), t.ravel()]), y.ravel()

    def sample(self, levels: int, temperatures: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        x, y = self.grid(levels, temperatures)
        return x, y + np.random.default_rng([seed, len(y), *self.name.encode()]).normal(0, NOISE * np.ptp(y), len(y))


def bridge(kpa, t):
    return 5000 + 12 * t + 0.1 * t**2 + 105 * kpa * (1 - 2.2e-3 * t + 5e-6 * t**2) * (1 - 3e-5 * kpa)


SURFACES = [
    Surface("pressure bridge", 0, 500, bridge, True),
    Surface("pH electrode", 2, 12, lambda ph, t: 4 - 0.1945 * (t + 273.15) * (ph - 7), False),
    Surface("conductivity", 100, 2000, lambda us, t: us**0.97 * (1 + 0.019 * (t - 25) + 5e-5 * (t - 25) ** 2), True),
    Surface("humidity", 10, 90, lambda rh, t: 0.8 + 0.031 * rh * (1.0546 - 0.00216 * t) - 2e-5 * rh**2, False),
    Surface("gas sensor", 200, 2000, lambda ppm, t: 20 * (ppm / 1000) ** -0.45 * exp(-0.008 * t), True),
    Surface("hot wire", 1, 20, lambda speed, t: sqrt((250 - t) / 225 * (1.4 + 0.8 * speed**0.45)), False),
]
