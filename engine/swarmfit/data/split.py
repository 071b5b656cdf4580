"""Divides rows into a sealed test side and the folds that guide the search. Rows are known here only by position."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.data.grouping import Grouping, Levels
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Split

TEST_SHARE = VALIDATION_SHARE = 0.2
FOLDS = 5
FOLD_ROWS = 2000  # above this, one validation share is steady enough and five times cheaper
FEW_GROUPS, FEW_ROWS = 100, 5000
"""Below both, no rows can be spared for a test, and nested cross-validation takes its place."""
OUTER_LEVEL_FOLDS = 3
MIN_TRAINING = 3
TOO_FEW_POINTS = 3
"""A curve of no more set points than this has nothing to hold out."""


class Part(NamedTuple):
    """One fold, as positions of rows."""

    training: Array
    held: Array
    levels: Levels | None = None
    """The column of which it holds out whole levels, if it does."""


@dataclass(frozen=True, eq=False)
class Sides:
    """Positions of rows."""

    test: Array
    kept: Array
    """Every row that the search may see."""
    folds: list[Part]
    """Empty when nothing validates."""
    crossed: bool
    """Whether the folds are cross-validation, so that the winner trains on all kept rows."""
    outer: tuple["Sides", ...] = ()
    """In nested cross-validation, the sides of each repetition of the whole search."""


def divide(grouping: Grouping, split: Split, seed: int, given: dict[str, Array], validate: bool) -> Sides:
    """`given` has the rows that came from a test or validation file. `validate` is False if the search needs none."""
    rng = np.random.default_rng([seed, 1])
    rows = _without(np.arange(len(grouping.groups)), *given.values())
    if grouping.spans is not None:
        return _bands(grouping.spans, rows, split, seed, given)
    groups = len(np.unique(grouping.groups[rows]))
    too_few = len(rows) <= MIN_TRAINING or (grouping.curve is not None and groups <= TOO_FEW_POINTS)
    spares_none = isinstance(split.test, str) or not split.test
    if too_few and spares_none and groups >= 2 and split.validation is None and split.folds is None:
        return Sides(given.get("test", rows[:0]), rows, [], crossed=False)

    def with_test(test: Array, rest: Array) -> Sides:
        return _validated(grouping, split, rng, given, validate, test, rest)

    if split.test is None and groups < FEW_GROUPS and len(rows) < FEW_ROWS and not (grouping.timed or given):
        outer = _level_folds(grouping, rows, OUTER_LEVEL_FOLDS) if not grouping.keyed else []
        outer = outer or _group_folds(grouping, rows, FOLDS, rng)
        return replace(with_test(rows[:0], rows), outer=tuple(with_test(part.held, part.training) for part in outer))
    amount = TEST_SHARE if split.test is None else split.test
    if isinstance(amount, str) or not amount:
        return with_test(given.get("test", rows[:0]), rows)
    test = _draw(grouping, rows, amount, rng, "test")
    return with_test(test, _without(rows, test))


def _validated(
    grouping: Grouping,
    split: Split,
    rng: np.random.Generator,
    given: dict[str, Array],
    validate: bool,
    test: Array,
    rest: Array,
) -> Sides:
    _require(len(rest) >= MIN_TRAINING, len(rest), "left to train on")
    amount = split.validation
    if amount is None and split.folds is None:
        if not validate:
            return Sides(test, rest, [], crossed=False)
        few = len(rest) <= FOLD_ROWS or grouping.levels or len(np.unique(grouping.groups[rest])) < 5 * FOLDS
        amount = None if few and not grouping.timed else VALIDATION_SHARE
    if amount is None:
        folds = _level_folds(grouping, rest, min(split.folds or FOLDS, FOLDS))
        if not (folds and grouping.grid):
            folds = _group_folds(grouping, rest, split.folds or FOLDS, rng) + folds
        return Sides(test, rest, folds, crossed=True)
    held = given["validation"] if isinstance(amount, str) else _draw(grouping, rest, amount, rng, "validation")
    training = _without(rest, held)
    _require(len(training) >= MIN_TRAINING, len(training), "left to train on")
    return Sides(test, np.sort(np.append(training, held)), [Part(training, held)], crossed=False)


def _without(rows: Array, *others: Array) -> Array:
    return rows[~np.isin(rows, np.concatenate([rows[:0], *others]))]


def _require(enough: bool, count: int, what: str) -> None:
    if not enough:
        raise InputError(
            f"Too few rows: {count} {what}. Add rows, or hold fewer out (test = 0 under [split], or --test 0)."
        )


def _queue(grouping: Grouping, rows: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The groups that may be held out, in the order to take them; their sizes; and each one's first row."""
    names, first, sizes = np.unique(grouping.groups[rows], return_index=True, return_counts=True)
    first = rows[first]
    order = np.arange(len(names))[::-1] if grouping.timed else rng.permutation(len(names))
    if grouping.classes is not None and not grouping.timed:
        # Spread each class evenly along the queue, and keep the last of its groups for training.
        classes = grouping.classes[first[order]]
        order, classes = order[np.argsort(classes, kind="stable")], np.sort(classes)
        rank, count = np.arange(len(order)) - np.searchsorted(classes, classes), np.bincount(classes)[classes]
        order = order[count > 1][np.argsort(((rank + 0.5) / count)[count > 1], kind="stable")]
    if grouping.curve is not None and not grouping.timed:
        ends = grouping.groups[rows[[grouping.curve[rows].argmin(), grouping.curve[rows].argmax()]]]
        order = order[~np.isin(names[order], ends)]
    return names[order], sizes[order], first[order]


def _draw(grouping: Grouping, rows: Array, amount: float, rng: np.random.Generator, side: str) -> Array:
    names, sizes, _ = _queue(grouping, rows, rng)
    _require(len(names) > 0, len(rows), f"in all, and none can be spared for {side}")
    count = int(amount) if amount >= 1 else 1 + int(np.abs(np.cumsum(sizes) - amount * len(rows)).argmin())
    if count > len(names):
        raise InputError(f"split.{side}: {count} is more than the {len(names)} rows or groups that can be held out.")
    return rows[np.isin(grouping.groups[rows], names[:count])]


def _level_folds(grouping: Grouping, rows: Array, most: int) -> list[Part]:
    """Whole levels of each column that has few. Its two end levels always train, and no fold holds out neighbours."""
    folds = []
    for levels in grouping.levels:
        labels = levels.labels[rows]
        inner = np.unique(labels)[1:-1]
        for fold in range(min(most, len(inner))):
            held = np.isin(labels, inner[fold::most])
            folds.append(Part(rows[~held], rows[held], levels))
    return folds


def _group_folds(grouping: Grouping, rows: Array, most: int, rng: np.random.Generator) -> list[Part]:
    names, _, first = _queue(grouping, rows, rng)
    groups = grouping.groups[rows]
    count = min(most, len(names) - 1 if grouping.timed else len(names))
    _require(count >= 1 and np.ptp(groups) > 0, len(names), "rows or groups that cross-validation could hold out")
    if grouping.timed:
        blocks = np.array_split(names[::-1], count + 1)[1:]
        return [Part(rows[groups < block[0]], rows[np.isin(groups, block)]) for block in blocks]
    along = grouping.curve if grouping.curve is not None else grouping.classes
    if along is not None:
        names = names[np.argsort(along[first], kind="stable")]
    held = [np.isin(groups, names[fold::count]) for fold in range(count)]
    return [Part(rows[~out], rows[out]) for out in held]


def _bands(spans: Array, rest: Array, split: Split, seed: int, given: dict[str, Array]) -> Sides:
    shares = [side for side in ("test", "validation") if getattr(split, side) and side not in given]
    if shares or split.group or split.time or split.folds:
        raise InputError("split: these rows overlap, so they are split into bands. Set only bands, or name files.")
    bands = np.array_split(rest[np.argsort(spans[rest].sum(1), kind="stable")], split.bands)
    _require(len(rest) >= split.bands, len(rest), f"for {split.bands} bands")

    def clear_of(rows: Array, band: Array) -> Array:
        return np.sort(rows[(spans[rows, 1] < spans[band, 0].min()) | (spans[rows, 0] > spans[band, 1].max())])

    chosen = seed % split.bands
    test, held = given.get("test", rest[:0]), given.get("validation")
    if "test" not in given and split.test != 0:
        test, rest = np.sort(bands[chosen]), clear_of(rest, bands[chosen])
    training = rest
    if held is None:
        held = np.intersect1d(bands[chosen + 1 if chosen + 1 < split.bands else chosen - 1], rest)
        _require(len(held) > 0, 0, "to validate on once overlapping rows are left out")
        training = clear_of(rest, held)
    _require(len(training) >= MIN_TRAINING, len(training), "left to train on once overlapping rows are left out")
    return Sides(test, np.union1d(rest, held), [Part(training, held)], crossed=False)
