"""Works out which rows belong together, so that a split cannot flatter the model."""

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.data.columns import factorize, is_number, is_text
from swarmfit.data.roles import Roles
from swarmfit.data.split import Layout
from swarmfit.machine.arrays import Array
from swarmfit.machine.hashing import mix, row_hashes
from swarmfit.scenario.schema import Split

MIN_LEVELS = 5


def lay_out(
    columns: dict[str, Array], keys: Array | None, roles: Roles, split: Split, spans: Array | None, notes: list[str]
) -> Layout:
    """`keys` is the column that the split names as its group or time."""
    answer = columns[roles.predict[0]]
    # A guessed input that is constant gets left out, so it does not stop the rest from being a curve.
    inputs = [columns[name] for name in roles.inputs if (columns[name][:1] != columns[name]).any()]
    numbers = [values for values in inputs if values.ndim == 1 and is_number(values)]
    measured = not roles.classify and answer.ndim == 1
    alone = measured and len(inputs) == len(numbers) == 1 and np.isfinite(numbers[0]).all()
    curve = numbers[0] if alone else None
    if keys is not None:
        if split.time and is_text(keys):
            raise InputError(
                f"split.time: {split.time!r} holds text, which has no order in time. Use dates or numbers."
            )
        groups = factorize(keys)[1]
    elif spans is not None:
        groups = np.arange(len(answer))
    else:
        levels = _levels(curve, answer, numbers) if measured else None
        if levels is not None and curve is None:
            curve = answer
        # A regression's rows with the same settings are replicates, whatever they read.
        replicates = not roles.classify and any(len(np.unique(values)) > 2 for values in numbers)
        groups = _copies(inputs if replicates else [*inputs, answer]) if levels is None else levels
        if (count := groups.max() + 1) < len(groups):
            kind = "repeats of one case" if levels is None else "readings of one level"
            notes.append(f"The {len(groups):,} rows hold {count:,} different cases; {kind} stay on one side.")
    return Layout(groups, bool(split.time), factorize(answer)[1] if roles.classify else None, curve, spans)


def _levels(curve: Array | None, answer: Array, numbers: list[Array]) -> Array | None:
    """Repeated readings share the value that was set, which may be the input or the answer."""
    by_answer = factorize(answer)[1]
    if curve is not None:
        choices = [groups for groups in (factorize(curve)[1], by_answer) if groups.max() + 1 >= MIN_LEVELS]
        return min(choices, key=np.max, default=None)
    counts = np.bincount(by_answer)
    if len(numbers) > 4 or not MIN_LEVELS <= len(counts) <= len(answer) / 2:
        return None
    # They are readings of set levels, and not just rounded answers, if some input hardly varies within a level.
    spreads = [
        ((values - (np.bincount(by_answer, values) / counts)[by_answer]).var(), values.var()) for values in numbers
    ]
    return by_answer if any(within < 0.1 * overall for within, overall in spreads) else None


def _copies(columns: list[Array]) -> Array:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        numbers = values if is_number(values) else factorize(values)[1]
        hashes = mix(hashes ^ row_hashes(numbers.reshape(len(values), -1)))
    _, first, groups = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) < min(9, len(hashes) / 2):  # a few combinations of categories, which are not copies
        return np.arange(len(hashes))
    return np.argsort(np.argsort(first))[groups]  # numbered by position, so that no value decides a row's side
