"""Standard scaling, which nets use beside the min-max kind."""

import numpy as np

from swarmfit import Array, Scaling

WIDEST_SWING = 8
"""The most standard units that a feature's range may span, so that a rare value cannot saturate every unit."""


def standard_scaling(values: Array) -> Scaling:
    """The scaling that gives `values` a mean of 0 and a standard deviation of 1, or less if they have outliers."""
    box = Scaling.minmax(values)
    boxed = box.inward()(values)  # whose squares neither overflow nor vanish
    pooled = (0, *range(2, values.ndim))  # the rows, and an image's height and width
    mean = boxed.mean(pooled, keepdims=True)[0]
    deviation = boxed.std(pooled, keepdims=True)[0]
    return Scaling(box.restore(mean), box.spread * np.maximum(deviation, 2 / WIDEST_SWING))
