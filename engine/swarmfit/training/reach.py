"""How a model carries on beyond its rows, and how it tells a little beyond from far."""

import numpy as np

from swarmfit.data.support import Support
from swarmfit.graph.branches import Tangents
from swarmfit.graph.coverage import Coverage
from swarmfit.graph.layers import Clamp
from swarmfit.graph.operator import Chain, run_chain
from swarmfit.machine.arrays import Array

RAILS = np.array([-np.inf, 0, 3.3, 5, 255, 1023, 4095, 16383, 32767, 65535, np.inf])
"""What an open or shorted sensor reads, in volts or codes. From halfway to one of these, a reading is far out."""
STEP = 1e-6
"""The share of the range over which an end slope is measured."""


def ends_of(x: Array) -> Array:
    """The least and the greatest value of each feature or channel, shaped to broadcast over a row."""
    axes = (0,) if x.ndim == 2 else (0, 2, 3)
    return np.array([x.min(axes, keepdims=True)[0], x.max(axes, keepdims=True)[0]], float)


def along_tangents(curve: Chain, ends: Array, share: float, answers: Array, floor: Array) -> tuple[Clamp, Tangents]:
    """A curve continued until its input or an output has moved by `share` of its range, or an output meets `floor`."""
    low, high = ends[:, 0]
    step = STEP * (high - low)
    with np.errstate(all="ignore"):
        y = run_chain(curve, np.array([[low], [high], [low + step], [high - step]]))
        outward = np.nan_to_num((y[:2] - y[2:]) / step, posinf=0, neginf=0)
        room = np.broadcast_to(share * np.ptp(answers, 0), outward.shape)
        room = np.where(outward < 0, np.clip(y[:2] - floor, 0, room), room)
        distances = np.fmin(share * (high - low), np.fmin.reduce(room / np.abs(outward), axis=1))
    clamp = Clamp(np.array([low - distances[0]]), np.array([high + distances[1]]))
    return clamp, Tangents(float(low), float(high), outward * [[-1], [1]], curve)


def coverage_of(ends: Array, clamp: Clamp, support: Support) -> Coverage:
    low, high = ends
    below, above = RAILS[np.searchsorted(RAILS, low) - 1], RAILS[np.searchsorted(RAILS, high, side="right")]
    near = np.maximum(clamp.low, (low + below) / 2), np.minimum(clamp.high, (high + above) / 2)
    return Coverage(low, high, *near, support.gaps, support.answers)
