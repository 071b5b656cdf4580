"""Logs in which each value follows its name, as in `Raw: 300 Temp: 20.0 C` or `raw=300,temp=20.0`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from swarmfit_tables.found import FoundRows, require_rows
from swarmfit_tables.options import TableOptions
from swarmfit_tables.spelling import UNITS, decimal_mark
from swarmfit_tables.unpacking import check_shape

_NUMBER = r"[-+]?\.?\d"
_LABEL = r"[^\W\d](?:[\w.%/°^()\[\]]| (?![-+.]?\d+[.,\s])|-(?!\d)){0,40}?"
_STARTS_SO = re.compile(
    rf"""\s*(?:[\d:./T -]+[\s,;|]+)?[>{{"| ]*(?!\w+(?: \d+)* \d\d?:\d\d){_LABEL}"?\s*[:=]\s*(?:{_NUMBER}|nan)"""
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


def read_labelled(path: Path, data: bytes, options: TableOptions) -> FoundRows:
    text = re.sub(r"(?<=\d) ?\*(?=[CF]\b)", " °", data.decode())  # sketches write *C for lack of a degree sign
    lines = text.split("\n")[options.skip :]
    check_shape(path, len(lines), 10)
    tokens = _tokens(options.decimal == "," or (not options.decimal and not re.search(r"\d\.\d", text)))
    pairs = [_pairs(tokens, line) for line in lines]
    counts = Counter(label for line in pairs for label in line)
    require_rows(path, len(counts))
    # What a sketch prints once, such as its settings, is not a column.
    most = max(counts.values())
    names = [label for label, count in counts.items() if count == most or count > max(1, most / 10)]
    pairs = [{label: line[label] for label in line if label in names} for line in pairs]

    rows = _rows(pairs)
    numbers = np.array(list(rows)) + options.skip + 1
    frame = pl.DataFrame({name: [row.get(name) for row in rows.values()] for name in names})
    notes = [f"Read the values that follow the labels {', '.join(map(repr, names))}."]
    if others := [i for i, line in enumerate(lines) if not pairs[i] and re.search(r"\w", line)]:
        first = others[0] + options.skip + 1
        notes.append(f"Left out {len(others):,} line(s) without them, first line {first}: {lines[others[0]][:60]!r}.")
    sample = [cell.split()[0] for row in frame.head(500).iter_rows() for cell in row if cell]
    return FoundRows(frame, names, numbers, decimal_mark(sample, None, options.decimal), tuple(notes))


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


def _rows(pairs: Sequence[dict[str, str]]) -> dict[int, dict[str, str]]:
    """Rows by their first line. A row may take several lines: it ends where a label comes again.

    If other lines divide the log into groups, a row ends there too, as the log may start in the middle of one.
    """
    groups = sum(bool(line) and not before for before, line in zip([{}, *pairs], pairs, strict=False))
    is_grouped = sum(map(bool, pairs)) > 1.5 * groups
    rows: dict[int, dict[str, str]] = {}
    row: dict[str, str] = {}
    for i, line in enumerate(pairs):
        if row.keys() & line.keys() or (is_grouped and not line):
            row = {}
        if line and not row:
            rows[i] = row
        row.update(line)
    return rows
