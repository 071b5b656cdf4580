"""Dates and times of day that are written as text."""

import re

import polars as pl

_N = r"\d\d?"
# Each pattern's format. {0} and {1} are the day and the month, in the order that is being tried.
_DAYS = {
    rf"\d{{4}}-{_N}-{_N}": "%Y-%m-%d",
    rf"\d{{4}}/{_N}/{_N}": "%Y/%m/%d",
    rf"\d{{4}}\.{_N}\.{_N}": "%Y.%m.%d",
    rf"\d{{4}}年{_N}月{_N}日": "%Y年%m月%d日",
    rf"{_N} [A-Za-z]+ \d{{4}}": "%d %B %Y",
    rf"{_N}-[A-Za-z]+-\d{{4}}": "%d-%B-%Y",
    rf"{_N}\.{_N}\.\d{{4}}": "%d.%m.%Y",
    r"\d\d\.\d\d\.\d\d": "%d.%m.%y",
    rf"{_N}/{_N}/\d{{4}}": "{0}/{1}/%Y",
    rf"{_N}/{_N}/\d\d": "{0}/{1}/%y",
    rf"{_N}-{_N}-\d{{4}}": "{0}-{1}-%Y",
}
_CLOCKS = {
    rf"{_N}:\d\d": "%H:%M",
    rf"{_N}:\d\d:\d\d(\.\d+)?": "%H:%M:%S%.f",
    rf"{_N}:\d\d:\d\d(\.\d+)?(Z|[+-][\d:]+)": "%H:%M:%S%.f%#z",
    rf"{_N}:\d\d [AP]M": "%I:%M %p",
    rf"{_N}:\d\d:\d\d [AP]M": "%I:%M:%S %p",
    r"\d\d\.\d\d\.\d\d": "%H.%M.%S",
}
_ORDERS = {"day-first": ("%d", "%m"), "month-first": ("%m", "%d")}


def read_dates(cells: pl.Series, declared: str | None) -> dict[str, pl.Series]:
    """The cells as moments (in UTC, if they name a zone) under each format that may apply; null where it fails."""
    forms = cells.drop_nulls().gather_every(cells.count() // 500 + 1).to_list()
    readings = {}
    for order in [declared] if declared else _ORDERS:
        formats = sorted({form.format(*_ORDERS[order]) for cell in forms if (form := _format(cell))})
        if formats and (key := " ".join(formats)) not in readings:
            readings[key] = _parse(cells, formats, order)
    return readings


def _parse(cells: pl.Series, formats: list[str], order: str) -> pl.Series:
    """A column may mix forms, such as a bare date for midnight, so the cells left over get a second try."""

    def attempt(form: str) -> pl.Series:
        pattern = next(pattern for pattern, day in _DAYS.items() if form.startswith(day.format(*_ORDERS[order])))
        moments = cells.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
        # %Y would take the 24 of 1/2/24 for the year 24.
        return moments.set(~cells.str.contains(f"^{pattern}(?:$|[T ])").fill_null(True), None)

    moments = pl.select(pl.coalesce(map(attempt, formats))).to_series()
    rest = {_format(cell) for cell in cells.filter(moments.is_null()).drop_nulls().head(500)}
    more = {form.format(*_ORDERS[order]) for form in rest if form} - set(formats)
    return pl.select(pl.coalesce(moments, *map(attempt, more))).to_series()


def _format(cell: str) -> str | None:
    for pattern, day in _DAYS.items():
        if found := re.fullmatch(f"{pattern}(?:([T ])(.+))?", cell):
            clock = _clock(found[2]) if found[1] else ""
            return None if clock is None else day + (found[1] or "") + clock
    return None


def _clock(text: str) -> str | None:
    return next((clock for pattern, clock in _CLOCKS.items() if re.fullmatch(pattern, text)), None)


def read_hours(cells: pl.Series) -> pl.Series | None:
    """Times of day as hours since midnight, if every cell is one."""
    if (clock := _clock(next(iter(cells.drop_nulls()), ""))) is None:
        return None
    times = cells.str.to_time(clock, strict=False)
    return times.cast(pl.Int64) / 3.6e12 if times.null_count() == cells.null_count() else None
