"""The tests behind a comparison's verdicts. Every sample is one value for each seed, and lower is better."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import ceil, log2
from typing import Any

import numpy as np
from scipy import stats

from swarmfit.machine.arrays import Array

ALPHA = 0.05


def median_interval(values: Array) -> list[float] | None:
    """The median and the ends of its 95% percentile bootstrap interval. NaN marks a seed without a value."""
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    if np.ptp(values) == 0:
        return [float(values[0])] * 3
    found = stats.bootstrap([values], np.median, n_resamples=2000, method="percentile", rng=np.random.default_rng(0))
    return [float(np.median(values)), *map(float, found.confidence_interval)]


def wilcoxon(differences: Array) -> float:
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    if len(differences) > 13 or len(np.unique(np.abs(differences))) == len(differences):
        return float(stats.wilcoxon(differences).pvalue)
    # With tied ranks scipy permutes one call at a time, which takes seconds; this is the same test in one pass.
    ranks = np.sign(differences) * stats.rankdata(np.abs(differences))
    return float(stats.permutation_test([ranks], np.sum, permutation_type="samples", vectorized=True).pvalue)


def corrected_t(differences: Array, test_to_training: float) -> float:
    """Nadeau and Bengio's resampled t-test, which widens the variance because the seeds' training rows overlap."""
    count = len(differences)
    if count < 2 or not differences.any():
        return 1.0
    error = np.sqrt(differences.var(ddof=1) * (1 / count + test_to_training))
    return float(2 * stats.t.sf(abs(differences.mean()) / error, count - 1)) if error else wilcoxon(differences)


def holm(p: Sequence[float]) -> list[float]:
    order = np.argsort(p)
    corrected = np.minimum(np.maximum.accumulate(np.asarray(p)[order] * np.arange(len(p), 0, -1)), 1)
    return corrected[np.argsort(order)].tolist()


def rank_biserial(differences: Array) -> float:
    """From -1, where the first wins on every seed, to 1."""
    differences = differences[differences != 0]
    ranks = stats.rankdata(np.abs(differences))
    return float((ranks * np.sign(differences)).sum() / ranks.sum()) if len(ranks) else 0.0


def pairwise(samples: Mapping[str, Array], test_to_training: float | None = None) -> list[dict[str, Any]]:
    """Every pair on the seeds that both finished: by Wilcoxon, or by the corrected t-test where a ratio is given."""
    pairs: list[dict[str, Any]] = []
    for a, b in combinations(samples, 2):
        differences = samples[a] - samples[b]
        differences = differences[~np.isnan(differences)]
        p = wilcoxon(differences) if test_to_training is None else corrected_t(differences, test_to_training)
        effect = rank_biserial(differences)
        lean = effect if test_to_training is None else differences.sum()
        ahead, behind = (a, b) if lean < 0 else (b, a)
        # Judged on its survivors alone, one that fails often would look good.
        better = None if np.isnan(samples[ahead]).sum() > np.isnan(samples[behind]).sum() else ahead
        pairs.append({"a": a, "b": b, "uncorrected_p": p, "effect": effect, "better": better})
        pairs[-1]["median_difference"] = float(np.median(differences)) if len(differences) else None
    for pair, p in zip(pairs, holm([pair["uncorrected_p"] for pair in pairs]), strict=True):
        pair |= {"p": p, "better": pair["better"] if p < ALPHA else None}
    return pairs


def seeds_needed(pairs: int) -> int:
    """With fewer, not even a clean sweep passes Wilcoxon's test after Holm's correction."""
    return ceil(log2(2 * max(pairs, 1) / ALPHA))


def mean_ranks(medians: Array) -> tuple[list[float], float | None]:
    """For scenarios x entrants: each entrant's mean rank, and Friedman's p where it is defined."""
    ranks = stats.rankdata(medians, axis=1)
    defined = medians.shape[1] >= 3 and np.ptp(ranks) > 0
    return ranks.mean(0).tolist(), float(stats.friedmanchisquare(*ranks.T).pvalue) if defined else None


def hypervolumes(fronts: Sequence[Array | None]) -> Array:
    """The share of a common box that each front dominates. The box spans them all, and 10% more on its far side."""
    import moocore

    every = np.vstack([front for front in fronts if front is not None])
    low, span = every.min(0), np.where(np.ptp(every, 0) > 0, np.ptp(every, 0), 1) * 1.1
    corner = np.ones(every.shape[1])
    return np.array(
        [np.nan if front is None else moocore.hypervolume((front - low) / span, corner) for front in fronts]
    )
