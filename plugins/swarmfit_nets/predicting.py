"""Predictions of a batch of nets."""

import numpy as np

from swarmfit import Array, Graph
from swarmfit_nets.stack import Stack


def predict(stack: Stack, weights: Array, x: Array, jobs: int = 1) -> Array:
    """Candidates x rows x outputs for scaled rows `x`; NaN where a candidate's weights are NaN.

    `weights` is candidates x weights, or candidates x members x weights for committees as `Stack.merge` joins them.
    """
    nets = [stack.merge(members) for members in weights.reshape(len(weights), -1, stack.size)]
    return np.stack([Graph(wide.input_shape, tuple(wide.lower(flat))).predict(x, jobs) for wide, flat in nets])
