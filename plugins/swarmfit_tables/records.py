"""Joins the lines of a labelled log into rows. A sketch may print each row over several lines, in a fixed order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from swarmfit import InputError
from swarmfit_tables.naming import matching


class Entry(NamedTuple):
    """A line with labelled values."""

    line: int
    values: dict[str, str]
    time: float | None = None
    """In seconds, if the line is stamped."""


class _Start(NamedTuple):
    kind: str
    reason: str
    breaks: frozenset[int] = frozenset()
    """The entries that follow a gap as wide as that between rows."""


def join_rows(path: Path, entries: Sequence[Entry], row_start: str | None) -> tuple[list[Entry], list[str]]:
    """The rows, each under its first line, and notes. A lost line leaves a gap in its own row and shifts no other."""
    kind_of = _kinds(entries)
    kinds = [kind_of[next(iter(entry.values))] for entry in entries]
    if len(set(kinds)) == 1:
        return list(entries), []
    start = _start_at_gaps(entries, kinds)
    if row_start:
        named = matching(list(kind_of), [row_start])
        if not named:
            raise InputError(f"{path} has no label {row_start!r}. Set `row_start` to one of {_listing(kinds)}.")
        if start is None or start.kind != kind_of[named[0]]:
            start = _Start(kind_of[named[0]], "as `row_start` says")
    start = start or _start_at_top(path, kinds)

    place = _places(kinds, start.kind)
    rows: list[Entry] = []
    for i, entry in enumerate(entries):
        is_next = i > 0 and place[kinds[i]] > place[kinds[i - 1]] and i not in start.breaks
        if is_next and not rows[-1].values.keys() & entry.values.keys():
            rows[-1].values.update(entry.values)
        else:
            rows.append(Entry(entry.line, dict(entry.values)))
    notes = [f"A row takes several lines, and starts at {start.kind!r}, {start.reason}."]
    if partial := [row.line for row in rows if len(row.values) < len(kind_of)]:
        notes.append(f"{len(partial):,} row(s) lack some of the labels, first on line {partial[0]}.")
    return rows, notes


def _kinds(entries: Sequence[Entry]) -> dict[str, str]:
    """For each label, the kind of line that it is printed on. A kind is named after its first label."""
    kind_of: dict[str, str] = {}
    for labels, _ in Counter(tuple(entry.values) for entry in entries).most_common():
        kind = next((kind_of[label] for label in labels if label in kind_of), labels[0])
        for label in labels:
            kind_of.setdefault(label, kind)
    return kind_of


def _start_at_gaps(entries: Sequence[Entry], kinds: Sequence[str]) -> _Start | None:
    """The kind that usually follows over twice as wide a gap as any other: in lines without labels, or else in time."""
    between = {i: after.line - before.line - 1.0 for i, (before, after) in enumerate(pairwise(entries), 1)}
    pauses = {
        i: after.time - before.time
        for i, (before, after) in enumerate(pairwise(entries), 1)
        if before.time is not None and after.time is not None
    }
    for gaps, reason in ((between, "as the lines between the rows show"), (pauses, "as the time stamps show")):
        by_kind = defaultdict(list)
        for i, gap in gaps.items():
            by_kind[kinds[i]].append(gap)
        usual = sorted((median(each), kind) for kind, each in by_kind.items())
        if len(usual) < 2:
            continue
        (second, _), (widest, kind) = usual[-2:]
        if widest > 2 * second >= 0:
            return _Start(kind, reason, frozenset(i for i, gap in gaps.items() if gap > (widest + second) / 2))
    return None


def _start_at_top(path: Path, kinds: Sequence[str]) -> _Start:
    """With nothing else to go by, the first line starts a row, provided that the last line then ends one."""
    after_last = Counter(after for before, after in pairwise(kinds) if before == kinds[-1])
    if after_last and after_last[kinds[0]] < max(after_last.values()):
        raise InputError(
            f"{path} prints each row over several lines, and starts or ends in the middle of one, so it is unknown "
            f"which values belong together. Set `row_start` to the label that comes first: one of {_listing(kinds)}."
        )
    return _Start(kinds[0], "as the file does; if the capture began in the middle of a row, set `row_start`")


def _places(kinds: Sequence[str], start: str) -> dict[str, float]:
    """How many lines after the start of a row each kind usually comes."""
    first = kinds.index(start)
    seen: set[str] = set()
    places = defaultdict(list)
    for kind in kinds[first:]:
        if kind == start:
            seen.clear()
        if kind not in seen:
            places[kind].append(len(seen))
            seen.add(kind)
    return {kind: fmean(places[kind] or [len(kinds)]) for kind in set(kinds)}


def _listing(kinds: Sequence[str]) -> str:
    return ", ".join(map(repr, dict.fromkeys(kinds)))
