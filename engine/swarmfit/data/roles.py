"""Decides which columns are inputs, answers, ids and times, and the task, where the scenario leaves that open."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.source import Table
from swarmfit.data.columns import find, is_number, is_text, matches, missing
from swarmfit.data.ids import kind_of
from swarmfit.data.leaks import find_leak
from swarmfit.data.setpoints import MOST_INPUTS, answer_levels
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Data

MOST_CLASSES = 30
MOST_CODES = 12
"""Whole numbers that do not count up from 0 or 1 are amounts if there are more than this of them."""


@dataclass(frozen=True)
class Roles:
    inputs: tuple[str, ...]
    predict: tuple[str, ...]
    classify: bool
    guessed: bool
    """Whether the inputs are simply the other columns."""
    ids: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    """Columns that are not inputs, and that the split may need to heed."""


def assign_roles(table: Table, keep: Array, data: Data, taken: Sequence[str], notes: list[str]) -> Roles:
    """`taken` are columns that the scenario has another use for."""
    if not (data.predict or table.predict):
        raise InputError(f"data.predict: name the column to predict, one of: {', '.join(list(table.columns)[:30])}.")
    predict = tuple(dict.fromkeys(find(table, name, "data.predict") for name in data.predict or table.predict))
    named = tuple(dict.fromkeys(find(table, name, "data.inputs") for name in data.inputs or table.inputs))
    if both := set(named) & set(predict):
        raise InputError(f"data.inputs: {both.pop()!r} is also the answer. Take it out of the inputs.")
    used = {*predict, *named, *(match for name in taken for match in matches(table.columns, name))}
    others = {name: values[keep] for name, values in table.columns.items() if name not in used}
    kinds = _kinds(others, table, guessing=not named)
    inputs = named or _guess_inputs(table, others, kinds, notes)

    task = data.task or (table.task if predict == table.predict else None) or _task(table, keep, predict, inputs)
    if task == "classification" and (len(predict) > 1 or table.columns[predict[0]].ndim > 1):
        raise InputError("data.predict: classification takes one column of class labels. Name one.")
    for name in predict:
        if task == "regression" and not is_number(table.columns[name]):
            raise InputError(f'data.predict: {name!r} does not hold numbers. For labels, set task = "classification".')
    ids, times = (tuple(name for name in kinds if kinds[name] == kind) for kind in ("id", "time"))
    return Roles(inputs, predict, task == "classification", not named, ids, times)


def _kinds(others: dict[str, Array], table: Table, guessing: bool) -> dict[str, str]:
    """The ids and times among the columns that have no role yet."""
    kinds: dict[str, str] = {}
    doubts = []
    for name, values in others.items():
        if missing(values).mean() <= 0.5 and (name not in table.faults or values.dtype.kind == "M"):
            try:
                kinds[name] = kind_of(name, values)
            except InputError as doubt:
                doubts.append(doubt)
    kinds = {name: kind for name, kind in kinds.items() if kind}
    left = [name for name in others if name not in kinds]
    if guessing and doubts and len(left) > 1:
        raise doubts[0]
    if guessing and not left:  # then a column of numbers must be the input, as time is in a decay
        for name, kind in kinds.items():
            if is_number(others[name]) and (kind == "time" or len(others) == 1):
                del kinds[name]
                break
    return kinds


def _guess_inputs(table: Table, others: dict[str, Array], kinds: dict[str, str], notes: list[str]) -> tuple[str, ...]:
    inputs = []
    for name, values in others.items():
        absent = missing(values)
        if name in kinds:
            reason = "it is an id or a counter" if kinds[name] == "id" else "it holds dates or times"
        elif name not in table.faults and absent.mean() > 0.5:
            reason = "it is empty" if absent.all() else "most of its values are missing"
        else:
            inputs.append(find(table, name, "data.inputs"))
            continue
        notes.append(f"Left out the column {name!r}: {reason}.")
    if not inputs:
        raise InputError(" ".join(["No column is left as an input.", *notes, "Name the inputs."]))
    return tuple(inputs)


def _task(table: Table, keep: Array, predict: tuple[str, ...], inputs: tuple[str, ...]) -> str:
    values = table.columns[predict[0]]
    if is_text(values):
        return "classification"
    if len(predict) > 1 or values.ndim > 1 or not is_number(values):
        return "regression"
    keep = keep & ~missing(values)
    distinct = np.unique(values[keep])
    if len(distinct) == 2 and keep.sum() > 4:
        return "classification"
    if (distinct % 1).any() or not 2 < len(distinct) <= min(MOST_CLASSES, keep.sum() / 5):
        return "regression"
    counts_up = bool((np.diff(distinct) == 1).all())
    if counts_up and distinct[0] in (0, 1):
        if sum(np.prod(table.columns[name].shape[1:]) for name in inputs) > 2:
            return "classification"
    elif len(distinct) > MOST_CODES or _are_set_points(values, [table.columns[name] for name in inputs], keep):
        return "regression"
    listed = ", ".join(f"{value:g}" for value in distinct)
    raise InputError(
        f"{predict[0]!r} holds only the whole numbers {listed}, which could be classes or amounts. Set task to "
        '"classification" or "regression" (in fit, --task).'
    )


def _are_set_points(answer: Array, inputs: list[Array], keep: Array) -> bool:
    """Whether a sensor's reading rises or falls with them, in steps that resemble theirs."""
    numbers = [values for values in inputs if values.ndim == 1 and is_number(values)]
    if not 1 <= len(numbers) <= MOST_INPUTS:
        return False
    x = np.column_stack(numbers)
    keep = keep & ~missing(x)
    if not keep.any() or not (found := answer_levels(x[keep], answer[keep, None])):
        return False
    levels, follower = found
    steps = np.diff(np.bincount(levels, x[keep, follower]) / np.bincount(levels))
    few_small_codes = levels.max() < 4 and np.ptp(answer[keep]) < 5
    return bool(max(np.mean(steps > 0), np.mean(steps < 0)) > 0.85 and not few_small_codes)


def screen(columns: dict[str, Array], roles: Roles, notes: list[str]) -> tuple[str, ...]:
    """The inputs to use, judged on the non-test rows: guessed ones must vary, and must not give the answer away."""
    for name in roles.predict:
        if (columns[name] == columns[name][0]).all():
            raise InputError(f"data.predict: {name!r} has the same value in every non-test row: nothing to learn.")
    varied = tuple(name for name in roles.inputs if varies(columns[name]))
    if not varied:
        raise InputError("data.inputs: every input has the same value in all non-test rows: nothing to learn from.")
    if not roles.guessed:
        return roles.inputs
    notes += [f"Left out the column {name!r}: it is constant." for name in roles.inputs if name not in varied]
    for answer in roles.predict if len(varied) > 1 else ():
        if leak := find_leak({name: columns[name] for name in varied}, columns[answer], roles.classify):
            raise InputError(
                f"The column {leak!r} gives {answer!r} away: it looks like the same thing in other terms. Name "
                f"the inputs (inputs in a scenario, or --inputs) from: {', '.join(varied[:30])}."
            )
    return varied


def varies(values: Array) -> bool:
    present = values[~missing(values)]
    return bool(len(present) and (present != present[0]).any())
