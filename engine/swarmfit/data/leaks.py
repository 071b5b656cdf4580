"""Finds an input that is the answer in other terms."""

from collections.abc import Mapping

import numpy as np

from swarmfit.data.columns import factorize, is_number, missing
from swarmfit.machine.arrays import Array

FOLLOWS = 0.999
"""A correlation of values or of ranks that a rising or falling function of the answer still reaches after rounding."""
CHANCE = 1e-3
SAMPLE = 2000


def find_leak(inputs: Mapping[str, Array], answer: Array, classify: bool) -> str | None:
    """A sensor's main reading follows the answer too, but then the other inputs explain what it leaves."""
    if answer.ndim > 1 or len(answer) < 6:
        return None
    flat = {name: values for name, values in inputs.items() if values.ndim == 1}
    if classify:
        return next((name for name, values in flat.items() if _same_classes(values, answer)), None)
    step = -(-len(answer) // SAMPLE)
    numbers = {name: values[::step] for name, values in flat.items() if is_number(values)}
    suspects = [name for name, values in numbers.items() if _follows(values, answer[::step])]
    suspects.sort(key=lambda name: -_correlation(numbers[name], answer[::step]))  # a copy is likelier than a curve
    others = [values for name, values in numbers.items() if name not in suspects and not missing(values).any()]
    return next((name for name in suspects if not _rest_is_explained(numbers[name], answer[::step], others)), None)


def _same_classes(values: Array, answer: Array) -> bool:
    present = ~missing(values)
    (kinds, kind), (classes, label) = factorize(values[present]), factorize(answer[present])
    return len(kinds) == len(classes) == len(np.unique(kind * len(classes) + label))


def _correlation(values: Array, answer: Array) -> float:
    present = ~missing(values)
    return abs(float(np.corrcoef(values[present], answer[present])[0, 1]))


def _follows(values: Array, answer: Array) -> bool:
    present = ~missing(values)
    if present.sum() < 6:
        return False
    pair = np.array([values[present], answer[present]])
    ranks = [np.searchsorted(np.sort(each), each) + np.searchsorted(np.sort(each), each, "right") for each in pair]
    with np.errstate(all="ignore"):
        return bool(max(np.abs(np.corrcoef(pair)).min(), np.abs(np.corrcoef(ranks)).min()) > FOLLOWS)


def _rest_is_explained(suspect: Array, answer: Array, others: list[Array]) -> bool:
    """An F-test of whether the other inputs add to a cubic in the suspect."""
    from scipy.special import fdtrc

    present = ~missing(suspect)
    u, y, *scaled = ((v[present] - v[present].mean()) / (v[present].std() or 1) for v in (suspect, answer, *others))
    alone = np.vander(u, 4)
    together = np.column_stack([alone, *(term for z in scaled for term in (z, z * z, z * u))])
    before, after = (np.square(y - terms @ np.linalg.lstsq(terms, y)[0]).sum() for terms in (alone, together))
    added, spare = together.shape[1] - 4, len(y) - together.shape[1]
    if not added or spare < 1 or before < 1e-20 * len(y):
        return False
    return bool(fdtrc(added, spare, (before - after) / added / max(after / spare, 1e-300)) < CHANCE)
