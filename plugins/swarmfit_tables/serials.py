"""Dates that are written as numbers: spreadsheet serials, Unix times, and 20240131."""

import re

import numpy as np
import polars as pl

from swarmfit import Array

_DATE_NAME = re.compile(r"\b(dates?|datetime|datum|fecha)\b|^(day|tag|jour)$|日期")
_STAMP_NAME = re.compile(r"\b(time ?stamp|ts|zeitstempel)\b|ed at$|时间戳")
_TIME_NAME = re.compile(r"\b(time|unix|unixtime|posix|epoch|utc|zeit)\b|时间")

_DAY = 86_400e6
_SERIAL_OF_1970 = 25_569
_UNIX_UNITS = {"seconds": 1e6, "milliseconds": 1e3, "microseconds": 1.0, "nanoseconds": 1e-3}
"""In microseconds, as `_DAY` is."""


def read_serials(name: str, values: Array) -> tuple[Array, str] | None:
    """The column as dates, and what its numbers were, if both its name and all of its values say that it is dates."""
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()
    is_date, is_stamp = _DATE_NAME.search(words), _STAMP_NAME.search(words)
    if not (is_date or is_stamp or _TIME_NAME.search(words)) or np.isnan(values).all():
        return None
    ends = np.array([np.nanmin(values), np.nanmax(values)])

    def within(microseconds: Array, first_year: int, last_year: int) -> bool:
        years = 1970 + microseconds / (365.25 * _DAY)
        return bool(first_year <= years[0] and years[1] <= last_year)

    # A time may well be a duration or a count of milliseconds, so it must fit a narrower range than a date.
    for unit, size in _UNIX_UNITS.items():
        if within(ends * size, *((1980, 2080) if is_date else (2000, 2040))):
            return _moments(values * size), f"Unix times in {unit}"
    if within((ends - _SERIAL_OF_1970) * _DAY, *((1930, 2080) if is_date else (2000, 2040))):
        # Hours and minutes make long fractions of a day, which a count of seconds does not have.
        long_fractions = (np.abs(values - values.round(3)) > 1e-7).any()
        if is_date or is_stamp or long_fractions:
            milliseconds = np.round((values - _SERIAL_OF_1970) * _DAY / 1e3)
            return _moments(milliseconds * 1e3), "spreadsheet date serials"
    if is_date and ends[0] >= 1900_00_00 and ends[1] < 2100_00_00:
        digits = pl.Series(values, nan_to_null=True).cast(pl.Int64).cast(pl.String)
        days = digits.str.to_datetime("%Y%m%d", time_unit="us", strict=False)
        if days.null_count() == digits.null_count():
            return days.to_numpy(), "years, months and days"
    return None


def _moments(microseconds: Array) -> Array:
    return pl.Series(microseconds.round(), nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us")).to_numpy()
