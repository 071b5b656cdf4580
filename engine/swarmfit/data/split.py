"""Divides rows into a sealed test side and the folds that guide the search. Rows are known here only by position."""

from dataclasses import dataclass

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Split

FOLD_ROWS = 2000  # above this, one validation share is steady enough and five times cheaper
MIN_TRAINING = 3


@dataclass(frozen=True, eq=False)
class Layout:
    """What a split must respect. Each array has one entry for each row."""

    groups: Array
    """Whole numbers. Rows with one number stay on one side."""
    timed: bool = False
    """Whether the groups are numbered in order of time."""
    classes: Array | None = None
    """Each side gets its share of every class."""
    curve: Array | None = None
    """The only input of a regression, or its set levels. Both ends train, and no fold holds out neighbours."""
    spans: Array | None = None


@dataclass(frozen=True, eq=False)
class Sides:
    """Positions of rows."""

    test: Array
    kept: Array
    """Every row that the search may see."""
    folds: list[tuple[Array, Array]]
    """Training and held-out rows. Empty when nothing validates."""
    crossed: bool
    """Whether the folds are cross-validation, so that the winner trains on all kept rows."""


def divide(layout: Layout, split: Split, seed: int, given: dict[str, Array], validate: bool) -> Sides:
    """`given` has the rows that came from a test or validation file. `validate` is False if the search needs none."""
    rng = np.random.default_rng([seed, 1])
    rest = _without(np.arange(len(layout.groups)), *given.values())
    if layout.spans is not None:
        return _bands(layout.spans, rest, split, seed, given)
    test = given.get("test", rest[:0])
    if not isinstance(split.test, str) and split.test:
        test = _draw(layout, rest, split.test, rng, "test")
        rest = _without(rest, test)
    amount = split.validation
    if not split.test and amount is None and split.folds is None and 2 <= len(rest) <= MIN_TRAINING:
        return Sides(test, rest, [], crossed=False)  # a calibration at two or three points
    _require(len(rest) >= MIN_TRAINING, len(rest), "left to train on")
    if amount is None and split.folds is None:
        if not validate:
            return Sides(test, rest, [], crossed=False)
        amount = 0.2 if len(rest) > FOLD_ROWS or layout.timed else None
    if amount is None:
        return Sides(test, rest, _folds(layout, rest, split.folds, rng), crossed=True)
    held = given["validation"] if isinstance(amount, str) else _draw(layout, rest, amount, rng, "validation")
    training = _without(rest, held)
    _require(len(training) >= MIN_TRAINING, len(training), "left to train on")
    return Sides(test, np.sort(np.append(training, held)), [(training, held)], crossed=False)


def _without(rows: Array, *others: Array) -> Array:
    return rows[~np.isin(rows, np.concatenate([rows[:0], *others]))]


def _require(enough: bool, count: int, what: str) -> None:
    if not enough:
        raise InputError(
            f"Too few rows: {count} {what}. Add rows, or hold fewer out (test = 0 under [split], or --test 0)."
        )


def _queue(layout: Layout, rows: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The groups that may be held out, in the order to take them; their sizes; and each one's first row."""
    names, first, sizes = np.unique(layout.groups[rows], return_index=True, return_counts=True)
    first = rows[first]
    order = np.arange(len(names))[::-1] if layout.timed else rng.permutation(len(names))
    if layout.classes is not None and not layout.timed:
        # Spread each class evenly along the queue, and keep the last of its groups for training.
        classes = layout.classes[first[order]]
        order, classes = order[np.argsort(classes, kind="stable")], np.sort(classes)
        rank, count = np.arange(len(order)) - np.searchsorted(classes, classes), np.bincount(classes)[classes]
        order = order[count > 1][np.argsort(((rank + 0.5) / count)[count > 1], kind="stable")]
    if layout.curve is not None and not layout.timed:
        ends = layout.groups[rows[[layout.curve[rows].argmin(), layout.curve[rows].argmax()]]]
        order = order[~np.isin(names[order], ends)]
    return names[order], sizes[order], first[order]


def _draw(layout: Layout, rows: Array, amount: float, rng: np.random.Generator, side: str) -> Array:
    names, sizes, _ = _queue(layout, rows, rng)
    _require(len(names) > 0, len(rows), f"in all, and none can be spared for {side}")
    count = int(amount) if amount >= 1 else 1 + int(np.abs(np.cumsum(sizes) - amount * len(rows)).argmin())
    if count > len(names):
        raise InputError(f"split.{side}: {count} is more than the {len(names)} rows or groups that can be held out.")
    return rows[np.isin(layout.groups[rows], names[:count])]


def _folds(layout: Layout, rows: Array, asked: int | None, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    names, _, first = _queue(layout, rows, rng)
    count = min(asked or 5, len(names) - layout.timed)
    _require(count >= 2, len(names), "rows or groups that cross-validation could hold out")
    groups = layout.groups[rows]
    if layout.timed:
        blocks = np.array_split(names[::-1], count + 1)[1:]
        return [(rows[groups < block[0]], rows[np.isin(groups, block)]) for block in blocks]
    along = layout.curve if layout.curve is not None else layout.classes
    if along is not None:
        names = names[np.argsort(along[first], kind="stable")]
    held = [np.isin(groups, names[fold::count]) for fold in range(count)]
    return [(rows[~out], rows[out]) for out in held]


def _bands(spans: Array, rest: Array, split: Split, seed: int, given: dict[str, Array]) -> Sides:
    if split.model_fields_set & {"group", "time", "folds"} or any(
        side in split.model_fields_set and side not in given and getattr(split, side) for side in ("test", "validation")
    ):
        raise InputError("split: these rows overlap, so they are split into bands. Set only bands, or name files.")
    bands = np.array_split(rest[np.argsort(spans[rest].sum(1), kind="stable")], split.bands)
    _require(len(rest) >= split.bands, len(rest), f"for {split.bands} bands")

    def clear_of(rows: Array, band: Array) -> Array:
        return np.sort(rows[(spans[rows, 1] < spans[band, 0].min()) | (spans[rows, 0] > spans[band, 1].max())])

    chosen = seed % split.bands
    test, held = given.get("test", rest[:0]), given.get("validation")
    if "test" not in given and split.test:
        test, rest = np.sort(bands[chosen]), clear_of(rest, bands[chosen])
    training = rest
    if held is None:
        held = np.intersect1d(bands[chosen + 1 if chosen + 1 < split.bands else chosen - 1], rest)
        _require(len(held) > 0, 0, "to validate on once overlapping rows are left out")
        training = clear_of(rest, held)
    _require(len(training) >= MIN_TRAINING, len(training), "left to train on once overlapping rows are left out")
    return Sides(test, np.union1d(rest, held), [(training, held)], crossed=False)
