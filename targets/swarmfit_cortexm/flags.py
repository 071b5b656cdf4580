"""The bits that `NAME_predict` returns."""

from typing import NamedTuple

import numpy as np

from swarmfit import Array

OUT_OF_RANGE = 1
SATURATED = 2
BELOW_RANGE = 4
ABOVE_RANGE = 8
FAR_OUT_OF_RANGE = 16
UNSUPPORTED = 32

OF_THE_GRAPH = {
    "out_of_range": OUT_OF_RANGE,
    "below_range": BELOW_RANGE,
    "above_range": ABOVE_RANGE,
    "far_out_of_range": FAR_OUT_OF_RANGE,
    "unsupported": UNSUPPORTED,
}
"""The bit for each name that `Graph.flags` has."""


class Guards(NamedTuple):
    """What an image checks beyond OUT_OF_RANGE. An image of a graph without coverage has none of it."""

    rails: bool
    """Whether its inputs are stated to be an ADC's codes."""
    gaps: int
    """How many gaps its layers or its surface have room for. A curve spends pieces on them instead."""
    answers: bool
    """Whether its layers or its surface check their outputs."""


def as_bits(flags: dict[str, Array]) -> Array:
    """What `Graph.flags` gives, as one number for each row."""
    return np.sum([np.where(flags[name], bit, 0) for name, bit in OF_THE_GRAPH.items()], axis=0)


def as_names(bits: int) -> str:
    return " and ".join(name.upper() for name, bit in OF_THE_GRAPH.items() if bits & bit) or "no flag"
