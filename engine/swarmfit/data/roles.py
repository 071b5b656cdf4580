"""Decides which columns are inputs and answers, and the task, where the scenario leaves that open."""

import re
from dataclasses import dataclass

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.source import Table
from swarmfit.data.columns import factorize, find, is_number, is_text, matches, missing
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Scenario

ID_NAME = re.compile(r"(.*[ _.-])?(id|idx|index|no\.?|nr|row|#)|unnamed.*|column_1|序号|编号", re.IGNORECASE)
GIVES_AWAY = 0.9995  # a correlation that a copy in other units still reaches after rounding


@dataclass(frozen=True)
class Roles:
    inputs: tuple[str, ...]
    predict: tuple[str, ...]
    classify: bool
    guessed: bool
    """Whether the inputs are simply the other columns."""


def assign_roles(table: Table, keep: Array, scenario: Scenario, notes: list[str]) -> Roles:
    data = scenario.data
    assert data
    if not (data.predict or table.predict):
        raise InputError(f"data.predict: name the column to predict, one of: {', '.join(list(table.columns)[:30])}.")
    predict = tuple(dict.fromkeys(find(table, name, "data.predict") for name in data.predict or table.predict))
    inputs = tuple(dict.fromkeys(find(table, name, "data.inputs") for name in data.inputs or table.inputs))
    if both := set(inputs) & set(predict):
        raise InputError(f"data.inputs: {both.pop()!r} is also the answer. Take it out of the inputs.")
    task = data.task or (table.task if predict == table.predict else None) or _task(table, keep, predict)
    if task == "classification" and (len(predict) > 1 or table.columns[predict[0]].ndim > 1):
        raise InputError("data.predict: classification takes one column of class labels. Name one.")
    for name in predict:
        if task == "regression" and not is_number(table.columns[name]):
            raise InputError(f'data.predict: {name!r} does not hold numbers. For labels, set task = "classification".')
    if inputs:
        return Roles(inputs, predict, task == "classification", guessed=False)
    named = [scenario.split.group, scenario.split.time, scenario.chances and scenario.chances.within]
    taken = {*predict, *(match for name in named if name for match in matches(table.columns, name))}
    others = [name for name in table.columns if name not in taken]
    for name in others:
        if name not in table.faults and (reason := _useless(name, table.columns[name][keep], len(others))):
            notes.append(f"Left out the column {name!r}: {reason}.")
            if table.columns[name].dtype.kind == "M" and not any(named):
                notes[-1] += " If rows close in time are alike, name it in split.time, or the test score flatters."
        else:
            inputs += (find(table, name, "data.inputs"),)
    if not inputs:
        raise InputError(" ".join(["No column is left as an input.", *notes, "Name the inputs."]))
    return Roles(inputs, predict, task == "classification", guessed=True)


def _task(table: Table, keep: Array, predict: tuple[str, ...]) -> str:
    values = table.columns[predict[0]][keep]
    if is_text(values):
        return "classification"
    if len(predict) > 1 or values.ndim > 1 or not is_number(values):
        return "regression"
    distinct = np.unique(values[~missing(values)])
    if len(distinct) == 2 and len(values) > 4:
        return "classification"
    # Codes count up from 0 or 1. Other repeated numbers are measured levels.
    codes = 2 < len(distinct) <= min(30, len(values) / 5) and distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    others = sum(np.prod(other.shape[1:]) for name, other in table.columns.items() if name not in predict)
    if codes and others <= 2:
        raise InputError(
            f"{predict[0]!r} holds only the whole numbers {distinct[0]:g} to {distinct[-1]:g}, which could be classes "
            'or amounts. Set task to "classification" or "regression".'
        )
    return "classification" if codes else "regression"


def _useless(name: str, values: Array, columns: int) -> str:
    absent = missing(values)
    if absent.mean() > 0.5:
        return "it is empty" if absent.all() else "most of its values are missing"
    if values.dtype.kind == "M":
        return "it holds dates"
    if values.ndim > 1:
        return ""
    present = values[~absent]
    if is_text(values):
        return "its text differs in most rows, like an id" if len(set(present)) > max(10, len(present) / 2) else ""
    if columns == 1 or len(present) < 6 or (present % 1).any() or len(np.unique(present)) < len(present):
        return ""
    if ID_NAME.fullmatch(name):
        return "it numbers the rows"
    if present[0] in (0, 1) and (np.diff(present) == 1).all():
        raise InputError(
            f"The column {name!r} counts up by one, so it could be an input or just number the rows. Name the inputs "
            "(inputs in a scenario, or --inputs)."
        )
    return ""


def screen(columns: dict[str, Array], roles: Roles, notes: list[str]) -> tuple[str, ...]:
    """The inputs to use, judged on the non-test rows: guessed ones must vary, and must not give the answer away."""
    for name in roles.predict:
        if (columns[name] == columns[name][0]).all():
            raise InputError(f"data.predict: {name!r} has the same value in every non-test row: nothing to learn.")
    varied = tuple(name for name in roles.inputs if _varies(columns[name]))
    if not varied:
        raise InputError("data.inputs: every input has the same value in all non-test rows: nothing to learn from.")
    if not roles.guessed:
        return roles.inputs
    notes += [f"Left out the column {name!r}: it is constant." for name in roles.inputs if name not in varied]
    for name in varied if len(varied) > 1 else ():
        for answer in roles.predict:
            if _gives_away(columns[name], columns[answer], roles.classify):
                raise InputError(
                    f"The column {name!r} gives {answer!r} away: it looks like the same thing in other terms. Name "
                    f"the inputs (inputs in a scenario, or --inputs) from: {', '.join(varied[:30])}."
                )
    return varied


def _varies(values: Array) -> bool:
    present = values[~missing(values)]
    return bool(len(present) and (present != present[0]).any())


def _gives_away(values: Array, answer: Array, classify: bool) -> bool:
    if values.ndim > 1 or answer.ndim > 1 or len(values) < 6:
        return False
    present = ~missing(values)
    values, answer = values[present], answer[present]
    if classify:
        (kinds, kind), (classes, label) = factorize(values), factorize(answer)
        return len(kinds) == len(classes) == len(np.unique(kind * len(classes) + label))
    with np.errstate(all="ignore"):
        return is_number(values) and bool(abs(np.corrcoef(values, answer)[0, 1]) > GIVES_AWAY)
