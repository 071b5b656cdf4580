"""The inputs on which an exported model is checked."""

from math import prod

import numpy as np

from swarmfit import Array, Coverage, Graph
from swarmfit.ops import Clamp

MAX_VECTORS = 8192  # of each kind
MAX_VALUES = 2**22  # likewise
MARGIN = 0.05
"""The share of its range by which random inputs go beyond a clamp."""
EDGE_STEP = 1e-3
"""The share of an input's range by which a probe lies to one side of a flag's edge."""


def output_vectors(graph: Graph, rows: Array) -> Array:
    """Rows from all over the data, and random inputs: within its range, and to a little beyond the graph's clamp."""
    count = int(np.clip(MAX_VALUES // prod(graph.input_shape), 16, MAX_VECTORS))
    random, shape = np.random.default_rng(0), (count, *rows.shape[1:])
    low, high = rows.min(0), rows.max(0)
    vectors = [rows[:: -(-len(rows) // count)], np.array([low, high]), low + (high - low) * random.random(shape)]
    if graph.ops and isinstance(clamp := graph.ops[0], Clamp):
        low = np.where(np.isfinite(clamp.low), clamp.low, low)
        high = np.where(np.isfinite(clamp.high), clamp.high, high)
        vectors.append(low + (high - low) * random.uniform(-MARGIN, 1 + MARGIN, shape))
    return np.concatenate(vectors)


def edge_vectors(coverage: Coverage, rows: Array) -> Array:
    """Inputs on each edge of the coverage and to both sides of it, with one feature or channel moved at a time."""
    start, step = rows[0].astype(float), EDGE_STEP * np.ptp(rows, axis=0)
    features = np.linspace(0, len(start) - 1, min(len(start), 64)).astype(int)
    edges: list[tuple[int, Array | float]] = []
    for bound in (coverage.low, coverage.high, coverage.near_low, coverage.near_high):
        edges += [(feature, np.broadcast_to(bound, start.shape)[feature]) for feature in features]
    for feature, low, high in coverage.gaps:
        edges += [(feature, low), (feature, high)]
    vectors = []
    for feature, edge in edges:
        for side in (-1, 0, 1):
            vector = start.copy()
            vector[feature] = edge + side * step[feature]
            vectors.append(vector)
    return np.array(vectors)
