"""Feature maps of a window. Each is a local filter of the field, and reads nothing outside the window.

The field is counted in noise levels. Anomalies span four decades, so every map is compressed by asinh.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import correlate1d, gaussian_filter1d

from swarmfit import Array
from swarmfit_geomagnetic.options import GeomagneticOptions, MapName

ACROSS, ALONG = 1, 2
CHUNK = 256
KNEE = 0.1
"""In noise levels per cell: where compression turns from linear to logarithmic."""


def feature_maps(windows: Array, options: GeomagneticOptions) -> Array:
    """Windows x channels x across x along."""
    chunks = []
    for start in range(0, len(windows), CHUNK):
        field = windows[start : start + CHUNK] / np.float32(options.noise * KNEE)
        channels = [channel for name in options.maps for channel in _MAPS[name](field, options.track)]
        chunks.append(np.arcsinh(np.stack(channels, axis=1, dtype=np.float32)))
    return np.concatenate(chunks)


def _gradient(field: Array, track: int) -> list[Array]:
    return list(np.gradient(field, axis=(ALONG, ACROSS)))


def _raw(field: Array, track: int) -> list[Array]:
    return [field / track]


def _slope(field: Array, track: int) -> list[Array]:
    return [np.hypot(*_gradient(field, track))]


def _curvature(field: Array, track: int) -> list[Array]:
    return [track * np.hypot(*(np.gradient(part, axis=ALONG) for part in _gradient(field, track)))]


def _gabor(field: Array, track: int) -> list[Array]:
    """The modulus of a Gabor filter whose wave runs along the heading and is one track long."""
    steps = np.arange(-track, track + 1)
    envelope = np.exp(-0.5 * (3 * steps / track) ** 2)
    envelope /= envelope.sum()
    wave = np.exp(2j * np.pi * steps / track)
    kernel = envelope * (wave - envelope @ wave)  # blind to the field's level
    return [np.abs(correlate1d(gaussian_filter1d(field, track / 6, axis=ACROSS), kernel, axis=ALONG))]


def _structure(field: Array, track: int) -> list[Array]:
    """The field's root mean square slope over a track's length, in its weakest and its strongest direction."""
    along, across = (part.astype(float) for part in _gradient(field, track))
    box = np.convolve(np.full(track, 1 / track), [1] if track % 2 else [0.5, 0.5])
    a, b, c = (correlate1d(product, box, axis=ALONG) for product in (along**2, along * across, across**2))
    mean, gap = (a + c) / 2, np.hypot((a - c) / 2, b)
    return [np.sqrt(np.maximum(mean - gap, 0)), np.sqrt(mean + gap)]


_MAPS: dict[MapName, Callable[[Array, int], list[Array]]] = {
    "gradient": _gradient,
    "gabor": _gabor,
    "raw": _raw,
    "slope": _slope,
    "curvature": _curvature,
    "structure": _structure,
}
