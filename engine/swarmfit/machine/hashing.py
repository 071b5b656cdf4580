"""A quick hash of each row of a matrix, the same on every machine."""

from functools import lru_cache

import numpy as np

from swarmfit.machine.arrays import Array


def mix(words: Array) -> Array:
    """The output function of SplitMix64."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


@lru_cache(maxsize=16)
def _keys(count: int) -> Array:
    return mix(np.arange(1, count + 1, dtype=np.uint64)) | np.uint64(1)


def row_hashes(matrix: Array) -> Array:
    """One uint64 for each row."""
    words = np.ascontiguousarray(matrix, np.float64).view(np.uint64)
    folded = words >> np.uint64(32)  # round numbers have all their bits at the top, where a product would lose them
    folded ^= words
    return folded @ _keys(words.shape[1])
