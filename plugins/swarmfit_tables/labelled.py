"""Logs in which each value follows its name, as in `Raw: 300 Temp: 20.0 C` or `raw=300,temp=20.0`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from swarmfit_tables.found import FoundRows, require_rows
from swarmfit_tables.options import TableOptions
from swarmfit_tables.records import Entry, join_rows
from swarmfit_tables.spelling import UNITS, decimal_mark
from swarmfit_tables.unpacking import check_shape

Item = TypeVar("Item")
MOST_KINDS = 200
"""How many differently starting lines are compared with each other."""
_NUMBER = r"[-+]?\.?\d"
_LABEL = r"[^\W\d](?:[\w.%/°^()\[\]]| (?![-+.]?\d+(?:[.,]|\s++(?![:=])))|-(?!\d)){0,40}?"
_TAG = r"[^\W\d][\w.]*:[ \t]+(?=[^\W\d][\w ]*[:=])"
"""Says where the labels after it come from, as in `gyro: x: 1 y: 2`."""
_STARTS_SO = re.compile(
    rf"""\s*(?:[\d:./T -]+[\s,;|]+)?[>{{"| ]*(?:{_TAG})?"""
    rf"""(?!\w+(?: \d+)* \d\d?:\d\d){_LABEL}"?\s*[:=]\s*(?:{_NUMBER}|nan)"""
)
_BARE_PAIRS = re.compile(rf"\s*(?:[^\W\d]\w*[ \t]+{_NUMBER}[\d.]*(?:\s+|$)){{2,}}")


def _tokens(decimal_comma: bool) -> re.Pattern[str]:
    """Matches a value with its unit, and the label before it if it has one. Only a labelled value may be a word."""
    rest = r"""[^\s,;|)\]}"]*"""
    start = rf"(?:(?<!\d,)[-+]?\d+,\d+(?!,?\d)|{_NUMBER})" if decimal_comma else _NUMBER
    number = rf"{start}{rest}(?: (?:{UNITS})(?![\w(\[]|\s*[:=]))?"
    word = r"[^\W\d]\w*+(?!\s*[:=])"
    return re.compile(rf"""(?<!\w)({_LABEL})"?\s*[:=]\s*"?({number}|{word})|(?<![\w.])({number})""")


def is_labelled(top: Sequence[str]) -> bool:
    """Whether most later lines start with a label and a number, and neither are metadata nor stand under a header."""
    lines = [_with_colons(line) for line in top if re.search(r"\d", line)]
    later = lines[len(lines) // 2 :]
    labelled = [line for line in later if _STARTS_SO.match(line)]
    if 2 * len(labelled) <= len(later):
        return False
    for separator in ",;\t":
        count = labelled[0].count(separator)
        headers = (line for line in top if line.count(separator) == count and not re.search(r"[:=]|\s\d", line))
        if count and any(headers):
            return False
    tokens = _tokens(decimal_comma=False)
    labels = Counter(label for line in lines for label, _, _ in tokens.findall(line) if label)
    return max(labels.values(), default=0) > 1 or all(map(_STARTS_SO.match, lines))


def read_labelled(path: Path, data: bytes, options: TableOptions, times: Sequence[float | None] | None) -> FoundRows:
    """`times` has the time of each line, if the file has stamps."""
    text = re.sub(r"(?<=\d) ?\*(?=[CF]\b)", " °", data.decode())  # sketches write *C for lack of a degree sign
    lines = text.split("\n")[options.skip :]
    check_shape(path, len(lines), 10)
    tokens = _tokens(options.decimal == "," or (not options.decimal and not re.search(r"\d\.\d", text)))
    pairs = _told_apart([_pairs(tokens, line) for line in lines], lines)
    counts = Counter(label for line in pairs for label in line)
    require_rows(path, len(counts))
    names = _usual(counts)
    pairs = [{label: line[label] for label in line if label in names} for line in pairs]

    notes = [f"Read the values that follow the labels {', '.join(map(repr, names))}."]
    if others := [i for i, line in enumerate(lines) if not pairs[i] and re.search(r"\w", line)]:
        first = others[0] + options.skip + 1
        notes.append(f"Left out {len(others):,} line(s) without them, first line {first}: {lines[others[0]][:60]!r}.")
    entries = [
        Entry(i + 1, values, times[i] if times else None) for i, values in enumerate(pairs, options.skip) if values
    ]
    rows, remarks = join_rows(path, entries, options.row_start)
    notes += remarks
    if _may_be_cut(lines, pairs):
        notes.append(
            f"Left out the last row, as line {entries[-1].line} has no line end and may be cut short: "
            f"{lines[-1][-60:]!r}. If it is whole, add a line end."
        )
        rows.pop()
        require_rows(path, len(rows))

    frame = pl.DataFrame({name: [row.values.get(name) for row in rows] for name in names})
    numbers = np.array([row.line for row in rows])
    sample = [cell.split()[0] for row in frame.head(500).iter_rows() for cell in row if cell]
    return FoundRows(frame, names, numbers, decimal_mark(sample, None, options.decimal), tuple(notes))


def _usual(counts: Counter[Item]) -> list[Item]:
    """Leaves out what a sketch prints once or rarely, such as its settings."""
    most = max(counts.values(), default=0)
    return [item for item, count in counts.items() if count == most or count > max(1, most / 10)]


def _told_apart(pairs: Sequence[dict[str, str]], lines: Sequence[str]) -> list[dict[str, str]]:
    """A label that lines with different starts share is named after its line: `Gyro X: 1, Y: 2` gives `Gyro Y`."""
    tagged = re.compile(rf"\s*{_TAG}")
    starts = [
        (found[0].strip(": \t") if (found := tagged.match(line)) else "", next(iter(values), ""))
        for line, values in zip(lines, pairs, strict=True)
    ]
    labels: dict[tuple[str, str], set[str]] = defaultdict(set)
    for start, values in zip(starts, pairs, strict=True):
        labels[start].update(values)
    usual = _usual(Counter(start for start in starts if start[1]))
    shared = set()
    for one, other in combinations(usual[:MOST_KINDS], 2):
        # A line that has only lost its beginning starts with one of the other's labels.
        is_part = one[0] == other[0] and (one[1] in labels[other] or other[1] in labels[one])
        if not is_part:
            shared |= labels[one] & labels[other]

    firsts = [first for _, first in usual]

    @cache
    def name(label: str, tag: str, first: str) -> str:
        if label not in shared or (label == first and not tag):
            return label
        return f"{tag or _heading(first, firsts)} {label}"

    return [
        {name(label, *start): value for label, value in values.items()}
        for start, values in zip(starts, pairs, strict=True)
    ]


def _heading(first: str, firsts: Sequence[str]) -> str:
    """`Gyro` of `Gyro X`, unless another line starts with that word too."""
    words = first.rpartition(" ")[0]
    is_own = words and sum(other.rpartition(" ")[0] == words for other in firsts) == 1
    return words if is_own else first


def _may_be_cut(lines: Sequence[str], pairs: Sequence[dict[str, str]]) -> bool:
    """A last line without a line end is whole only if it ends as all its like do: in as many decimals, or a unit."""
    last = pairs[-1].keys()
    earlier = [i for i in range(len(pairs) - 1) if last & pairs[i].keys()]
    if not earlier:
        return False
    alike = [i for i in earlier if pairs[i].keys() == last]
    endings = {_ending(lines[i]) for i in [*alike, -1]}
    return 2 * len(alike) <= len(earlier) or len(endings) > 1 or endings == {""}


def _ending(line: str) -> str:
    """What follows the whole part of the last number, with 0 for each digit."""
    *_, after = re.split(r"(?<![\d.])(?<!\d,)\d+", line.rstrip())
    return re.sub(r"\d", "0", after)


def _with_colons(line: str) -> str:
    """`Raw 300 Temp 20` as `Raw: 300 Temp: 20`."""
    return re.sub(rf"(\S+)\s+({_NUMBER}\S*)", r"\1: \2", line) if _BARE_PAIRS.fullmatch(line) else line


def _pairs(tokens: re.Pattern[str], line: str) -> dict[str, str]:
    """A line's values by name. Further values after one label are `name_2` and so on."""
    pairs: dict[str, str] = {}
    label, has_label = "column", False
    for own, value, bare in tokens.findall(_with_colons(line)):
        if own:
            label, has_label = own.strip(), True
        name, count = label if has_label else "column_1", 1
        while name in pairs:
            count += 1
            name = f"{label}_{count}"
        pairs[name] = value or bare
    return pairs if has_label else {}
