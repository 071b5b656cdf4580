"""Works out which rows belong together, so that a split cannot flatter the model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.levels import find_levels
from swarmfit.data.columns import factorize, is_number, is_text, missing
from swarmfit.data.outliers import FEWEST_POINTS, is_precise
from swarmfit.data.roles import Roles, varies
from swarmfit.data.setpoints import answer_levels, has_few, measured_inputs, set_points
from swarmfit.machine.arrays import Array
from swarmfit.machine.hashing import mix, row_hashes
from swarmfit.scenario.schema import Split

FEWEST_GROUPS = 3
FEWEST_TIMES = 5
SWEEP_NOISE = 0.02
"""The readings of a sweep scatter about their curve by less than this share of its range."""


class Levels(NamedTuple):
    """A column that was set to a few levels. Use will ask between them, so validation holds out whole ones."""

    name: str
    labels: Array
    """Each row's level, from 0 in rising order."""
    places: Array
    """The value of each level."""


@dataclass(frozen=True, eq=False)
class Grouping:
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
    levels: tuple[Levels, ...] = ()
    keyed: bool = False
    """Whether a column decides the groups."""
    grid: bool = False
    """Whether the levels alone make up the set points, so that holding them out is the whole question."""


def group_rows(
    columns: Mapping[str, Array], roles: Roles, split: Split, key: str | None, spans: Array | None, notes: list[str]
) -> Grouping:
    """`key` is the column that the scenario names as its group or time, if it names one."""
    answer = columns[roles.predict[0]]
    classes = factorize(answer)[1] if roles.classify else None
    if spans is not None and not key:
        return Grouping(np.arange(len(answer)), classes=classes, spans=spans)
    grouping = replace(_by_setting(columns, roles), classes=classes, spans=spans)
    if key and split.time and is_text(columns[key]):
        raise InputError(f"split.time: {key!r} holds text, which has no order in time. Use dates or numbers.")
    if key:
        return _keyed(grouping, columns[key], bool(split.time), columns, roles)

    repeated = [name for name in roles.ids if FEWEST_GROUPS <= _count(columns[name]) < len(answer)]
    times = [name for name in roles.times if _count(columns[name]) >= FEWEST_TIMES]
    repeated, times = (repeated if split.group is None else []), (times if split.time is None else [])
    if times and _is_sweep(columns, roles, grouping):
        notes.append(f"The rows are a calibration sweep, so they are not split by {times[0]!r}.")
        times = []
    if repeated:
        name = min(repeated, key=lambda name: _count(columns[name]))
        notes.append(f"Rows with one value of {name!r} stay on one side. To mix them, set split.group = false.")
        keys = factorize(columns[name])[1]
        if times:  # whole groups, in the order in which they began
            began = np.full(keys.max() + 1, len(keys))
            np.minimum.at(began, keys, _in_order(columns[times[0]]))
            keys = np.argsort(np.argsort(began, kind="stable"))[keys]
        return _keyed(grouping, keys, bool(times), columns, roles)
    if times:
        notes.append(f"Split by {times[0]!r}: the latest rows test. To mix them, set split.time = false.")
        return _keyed(grouping, _in_order(columns[times[0]]), True, columns, roles)
    if (count := len(np.unique(grouping.groups))) < len(answer):
        notes.append(f"The {len(answer):,} rows hold {count:,} different cases; repeats of one stay on one side.")
    return grouping


def numbers_of(columns: Mapping[str, Array], roles: Roles) -> tuple[list[str], Array, Array] | None:
    """For a regression on columns: the names of the inputs that vary, those as rows x inputs, and the answers.

    A category counts as its number.
    """
    names = [name for name in roles.inputs if varies(columns[name])]
    used = [columns[name] for name in (*names, *roles.predict)]
    if roles.classify or not names or any(values.ndim > 1 or values.dtype.kind == "M" for values in used):
        return None
    x = np.column_stack([factorize(columns[name])[1] if is_text(columns[name]) else columns[name] for name in names])
    return names, x.astype(float), np.column_stack([columns[name] for name in roles.predict]).astype(float)


def _by_setting(columns: Mapping[str, Array], roles: Roles) -> Grouping:
    """Rows stay together if they are readings of one set point or, in any other table, copies."""
    numbers = numbers_of(columns, roles)
    if not numbers or not (features := measured_inputs(numbers[1])):
        inputs = [columns[name] for name in roles.inputs]
        # A regression's rows with the same settings are replicates, whatever they read.
        replicates = not roles.classify and any(is_number(each) and _count(each) > 2 for each in inputs)
        return Grouping(_copies(inputs if replicates else [*inputs, columns[roles.predict[0]]]))
    names, x, y = numbers
    points = set_points(x, y)
    if x.shape[1] == 1:
        return Grouping(points, curve=x[:, 0])
    found = [_levels(names[feature], x[:, feature], find_levels(x[:, feature])) for feature in features]
    levels = [each for each in found if has_few(each.labels)]
    by_answer = answer_levels(x, y)
    if by_answer and has_few(by_answer[0]) and all(each.name != names[by_answer[1]] for each in levels):
        levels.append(_levels(roles.predict[0], y[:, 0], by_answer[0]))
    if len(levels) >= len(features):
        return Grouping(_by_position(points), levels=tuple(levels), grid=True)
    if by_answer and by_answer[0].max() >= 4:
        return Grouping(by_answer[0], curve=y[:, 0], levels=tuple(each for each in found if has_few(each.labels)))
    return Grouping(_by_position(points), levels=tuple(levels))


def _keyed(grouping: Grouping, keys: Array, timed: bool, columns: Mapping[str, Array], roles: Roles) -> Grouping:
    groups = factorize(keys)[1]
    if timed:
        return Grouping(groups, True, grouping.classes, keyed=True, spans=grouping.spans)
    curve, levels = grouping.curve, grouping.levels
    straddled = len(np.unique(grouping.groups * (groups.max() + 1) + groups)) > grouping.groups.max() + 1
    if curve is not None and straddled:  # several groups were read at the same set points, so hold those out too
        labels = np.unique(grouping.groups, return_inverse=True)[1]
        order = np.argsort(np.argsort(np.bincount(labels, curve) / np.bincount(labels)))
        name = next(name for name in (*roles.inputs, *roles.predict) if np.array_equal(columns[name], curve))
        levels = (*levels, _levels(name, curve, order[labels]))
        curve = None
    return replace(grouping, groups=groups, curve=curve, levels=levels, keyed=True, grid=False)


def _is_sweep(columns: Mapping[str, Array], roles: Roles, grouping: Grouping) -> bool:
    """Whether the conditions were set and the sensor followed them, so that the order of the rows is no matter."""
    if not (numbers := numbers_of(columns, roles)) or not (features := measured_inputs(numbers[1])):
        return False
    _, x, y = numbers
    points = set_points(x, y)
    if 2 * (points.max() + 1) <= len(points) and has_few(find_levels(y[:, 0])) and answer_levels(x, y):
        return True
    if x.shape[1] == 1:
        return len(x) < FEWEST_POINTS or is_precise(x, y[:, 0], SWEEP_NOISE)
    return bool(grouping.levels) and is_precise(x[:, features], y[:, 0], SWEEP_NOISE)


def _levels(name: str, values: Array, labels: Array) -> Levels:
    return Levels(name, labels, np.bincount(labels, values) / np.bincount(labels))


def _count(values: Array) -> int:
    return len(factorize(values[~missing(values)].ravel())[0])


def _in_order(times: Array) -> Array:
    """Each row's place in time. A row without one counts as the earliest, so that it only trains."""
    return np.where(missing(times), 0, factorize(times)[1] + 1)


def _copies(columns: list[Array]) -> Array:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        numbers = values if is_number(values) else factorize(values)[1]
        hashes = mix(hashes ^ row_hashes(numbers.reshape(len(values), -1)))
    groups = _by_position(hashes)
    few_combinations = groups.max() + 1 < min(9, len(hashes) / 2)  # of categories, and those are not copies
    return np.arange(len(hashes)) if few_combinations else groups


def _by_position(labels: Array) -> Array:
    """Numbered by where each first occurs, so that no value decides a row's side."""
    _, first, groups = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[groups]
