"""The labels: how often a noisy track is matched back to where it was taken."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from swarmfit import Array, thread_map
from swarmfit_geomagnetic.options import GeomagneticOptions

LABEL_SEED = 0
"""Fixed, so that a survey has the same labels under every seed of a run."""
POOL = 2**17
"""Drawing all the noise afresh would take longer than matching, so each window reads its own stretch of a pool."""
SINGLE_UP_TO = 100
"""In noise levels. Squares of larger anomalies would round away the differences that decide a match."""
CHUNK = 64


def matching_probability(windows: Array, options: GeomagneticOptions, jobs: int) -> Array:
    """For each window, the share of noisy tracks whose nearest track, in least squares, is within one cell.

    The nearest track t to a reading r has the least |t|^2 / 2 - r.t, which is one matrix product for all pairs.
    """
    shape = options.window, options.window - options.track + 1
    count = shape[0] * shape[1]
    around = np.indices(shape).reshape(2, 1, -1) + np.indices((3, 3)).reshape(2, -1, 1) - 1
    near = np.ravel_multi_index(tuple(around), shape, mode="clip") * count + np.arange(count)
    rng = np.random.default_rng(LABEL_SEED)
    pool = rng.standard_normal((options.track, POOL + options.draws * count), np.float32)
    stretches = rng.integers(POOL, size=len(windows))

    def share(i: int) -> float:
        window = windows[i] / options.noise
        kind = np.float32 if np.abs(window).max() < SINGLE_UP_TO else np.float64
        tracks = sliding_window_view(window.astype(kind), options.track, axis=1).reshape(count, -1)
        terms = np.column_stack([-tracks, (tracks**2).sum(1) / 2])
        readings = np.ones((options.track + 1, options.draws, count), kind)
        noise = pool[:, stretches[i] : stretches[i] + options.draws * count].reshape(-1, options.draws, count)
        np.add(tracks.T[:, None], noise, out=readings[:-1])
        costs, hits = np.empty((count, count), kind), 0
        for draw in range(options.draws):  # one at a time, so that the costs stay in the cache
            np.matmul(terms, readings[:, draw], out=costs)
            nearby = costs.take(near).min(0)
            costs.put(near, np.inf)
            hits += int(np.count_nonzero(nearby < costs.min(0)))
        return hits / (options.draws * count)

    chunks = [range(start, min(start + CHUNK, len(windows))) for start in range(0, len(windows), CHUNK)]
    return np.concatenate(thread_map(lambda chunk: [share(i) for i in chunk], chunks, jobs))
