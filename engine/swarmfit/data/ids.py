"""Tells the columns that say which row this is, or when it was taken, from those that were measured."""

import re
from typing import Literal

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.data.columns import is_number, is_text, missing
from swarmfit.machine.arrays import Array

THING = (
    "(subject|patient|participant|person|user|customer|student|animal|specimen|sample|record|case|item|part|unit"
    "|device|board|sensor|dut|batch|lot|session|run|trial|test|experiment|reading|measurement|point|obs|observation)"
)
NUMBER = "(id|no|nr|num|number|idx|index|#)"
ID_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|serial|sn)( {NUMBER})?|id .*|{THING} ?{NUMBER}|serial{NUMBER}|s n|序号|编号"
)
COUNTER_NAME = re.compile(rf"(.* )?{NUMBER}|{THING}|row|line|n|i|seq|sequence|counter|step|unnamed.*|column 1")
TIME_NAME = re.compile(
    r"(.* )?(time|timestamp|datetime|date|elapsed|uptime|epoch|millis|micros|ticks?)( (s|sec|ms|us|min|h|utc|stamp))?"
    r"|t (s|ms)|seconds|secs|minutes|hours|hour|day|week|month|year|时间|日期"
)
FEWEST_THINGS = 5
"""With fewer values, a column such as "device" is a category to learn from."""


def kind_of(name: str, values: Array) -> Literal["id", "time", ""]:
    """Name and values must agree: a refractive index is no id, and neither is a curing time of 10 or 20 minutes."""
    if values.ndim > 1:
        return ""
    present = values[~missing(values)]
    if values.dtype.kind == "M":
        return "time"
    words = _words(name)
    if is_number(values) and TIME_NAME.fullmatch(words) and len(present) >= 6 and _runs_on(present):
        return "time"
    if is_number(values) and (present % 1).any():
        return ""
    distinct = len(set(present)) if is_text(values) else len(np.unique(present))
    if ID_NAME.fullmatch(words) or (re.fullmatch(THING, words) and distinct >= FEWEST_THINGS):
        return "id"
    if is_text(values):
        return "id" if distinct > max(10, len(present) / 2) or _numbered_names(present, distinct) else ""
    counts = distinct == len(present) >= 6 and np.mean(np.diff(np.sort(present)) == 1) >= 0.7
    if not counts:
        return ""
    if COUNTER_NAME.fullmatch(words) and (words != "column 1" or present.min() <= 1):
        return "id"
    raise InputError(
        f"The column {name!r} counts up by one, so it could be an input or just number the rows. Name the inputs "
        "(inputs in a scenario, or --inputs)."
    )


def _words(name: str) -> str:
    """ "SampleID" and "sample_id" as "sample id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).lower()


def _runs_on(times: Array) -> bool:
    steps = np.diff(times)
    return bool(((steps >= 0).all() or (steps <= 0).all()) and np.mean(steps != 0) > 0.5)


def _numbered_names(texts: Array, distinct: int) -> bool:
    """Such as S01, S02 and so on."""
    if distinct < 10:
        return False
    stems = {re.sub(r"\d+$", "#", text) for text in set(texts)}
    return len(stems) == 1 and stems.pop().endswith("#")
