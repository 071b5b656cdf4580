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

    The nearest track t to a reading r has the least |t|^2 / 2 - r.t, which is one matrix product for all pairs once
    each reading ends in an extra 1.
    """
    rows, starts = np.indices((options.window, options.window - options.track + 1)).reshape(2, -1)
    near = (np.abs(rows[:, None] - rows) <= 1) & (np.abs(starts[:, None] - starts) <= 1)
    count, each = len(near), np.arange(len(near))
    rng = np.random.default_rng(LABEL_SEED)
    pool = rng.standard_normal((POOL + options.draws * count, options.track + 1), np.float32)
    pool[:, -1] = 0
    stretches = rng.integers(POOL, size=len(windows))

    def share(i: int) -> float:
        window = windows[i] / options.noise
        tracks = np.ones((count, options.track + 1), np.float32 if np.abs(window).max() < SINGLE_UP_TO else float)
        tracks[:, :-1] = sliding_window_view(window, options.track, axis=1).reshape(count, -1)
        terms = np.ascontiguousarray(-tracks.T)
        terms[-1] = (terms[:-1] ** 2).sum(0) / 2
        readings = tracks + pool[stretches[i] :][: options.draws * count].reshape(options.draws, count, -1)
        # One draw at a time, so that the costs stay in the cache.
        return float(near[each, [(draw @ terms).argmin(1) for draw in readings]].mean())

    chunks = [range(start, min(start + CHUNK, len(windows))) for start in range(0, len(windows), CHUNK)]
    return np.concatenate(thread_map(lambda chunk: [share(i) for i in chunk], chunks, jobs))
