"""Reads, filters, splits and encodes a scenario's rows."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Fold, Problem, Rows
from swarmfit.contracts.source import Table
from swarmfit.data.columns import as_text, column, factorize, is_text, labels, missing, select
from swarmfit.data.encoding import Encoding
from swarmfit.data.layout import lay_out
from swarmfit.data.reading import Reader
from swarmfit.data.roles import Roles, assign_roles, screen
from swarmfit.data.split import divide
from swarmfit.host.job import Host
from swarmfit.machine.arrays import Array
from swarmfit.machine.hashing import mix, row_hashes
from swarmfit.scenario.schema import Scenario


@dataclass(frozen=True, eq=False)
class Visible:
    """All that the search is given: copies of the training and validation rows."""

    problem: Problem
    folds: list[tuple[Array, Array]]
    """Positions of the training and held-out rows of each fold."""
    crossed: bool

    def final(self, refit: bool) -> Fold:
        """What the winner trains on."""
        rows = self.problem.rows
        if self.crossed or refit or not self.folds:
            return Fold(rows, final=True)
        return Fold(rows.take(self.folds[0][0]), rows.take(self.folds[0][1]), final=True)


@dataclass(frozen=True, eq=False)
class Dataset:
    encoding: Encoding
    visible: Visible
    test: Rows
    notes: list[str]
    fresh_test: bool
    """Whether another seed would test other rows."""
    test_places: Array | None = None
    """Each test row's number in its table, from 1."""
    test_groups: Array | None = None
    """Each test row's group for chances."""
    forecast: dict[str, Array] = field(default_factory=dict)
    """The columns of the rows to forecast."""
    settled: Mapping[str, Any] = field(default_factory=dict)
    """As in the main `Table`."""

    @property
    def fingerprint(self) -> str:
        """Changes when any number that the run depends on does."""
        digest = hashlib.sha256()
        rows = self.visible.problem.rows
        for array in (
            rows.x,
            rows.y,
            self.test.x,
            self.test.y,
            *(side for fold in self.visible.folds for side in fold),
        ):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def read_tables(scenario: Scenario, host: Host, data: Any = None) -> dict[str, Table]:
    """The main table, which `data` replaces if given, and those of any test and validation files."""
    assert scenario.data
    if data is None and scenario.data.path is None:
        raise InputError("data.path: name the data file. From Python, pass data= instead.")
    sides = {side: path for side in ("validation", "test") if isinstance(path := getattr(scenario.split, side), str)}
    if same := [side for side, path in sides.items() if _same(path, scenario.data.path)]:
        raise InputError(f"split.{same[0]}: this is the training file itself. Name another file, or give a share.")
    if _same(sides.get("test"), sides.get("validation")):
        raise InputError("split.test: this is also the validation file, so it would not be sealed. Name another.")
    main = Reader(scenario.data, host).read(scenario.data.path if data is None else data)
    reader = Reader(scenario.data.model_copy(update=main.settled), host)
    return {"data": main} | {side: reader.read(path) for side, path in sides.items()}


def _same(first: str | None, second: str | None) -> bool:
    return bool(first and second and Path(first).resolve() == Path(second).resolve())


def prepare(scenario: Scenario, tables: dict[str, Table], frozen: Encoding | None = None) -> Dataset:
    """`frozen` is an earlier run's encoding, for new rows that must fit the same model."""
    data, split, main = scenario.data, scenario.split, tables["data"]
    assert data
    notes = list(dict.fromkeys(note for table in tables.values() for note in table.notes))
    keeps = {side: select(table, data.where, "data.where") for side, table in tables.items()}
    if left := len(main) - int(keeps["data"].sum()):
        notes.append(f"Left out {left:,} of {len(main):,} rows by the row filter.")
    roles = assign_roles(main, keeps["data"], scenario, notes)
    within = scenario.chances and scenario.chances.within
    key = split.group or split.time or within
    needed = dict.fromkeys(roles.inputs + roles.predict, "data")
    needed |= {name: place for name, place in ((key, "split"), (within, "chances.within")) if name}
    worded = {name for name, place in needed.items() if is_text(column(main, name, place))}
    parts = {
        side: _complete(table, keeps[side], needed, worded, roles.inputs if data.fill != "none" else (), side, notes)
        for side, table in tables.items()
    }
    columns = {name: _join(name, [part[name] for part in parts.values()]) for name in needed}
    sides_of = np.repeat(np.arange(len(parts)), [keep.sum() for keep in keeps.values()])
    given = {side: np.flatnonzero(sides_of == index) for index, side in enumerate(parts) if index}

    # The layout sees the main file alone, so that no value in a test file can move a row.
    spans = None if main.spans is None else main.spans[keeps["data"]]
    layout = lay_out(parts["data"], parts["data"][key] if key else None, roles, split, spans, notes)
    layout = replace(layout, groups=np.append(layout.groups, np.full(np.count_nonzero(sides_of), -1)))
    sides = divide(layout, split, scenario.seed, given, scenario.objective.on == "validation")
    if (
        split.group
        and "test" in given
        and np.isin(columns[split.group][sides.test], columns[split.group][sides.kept]).any()
    ):
        notes.append(f"The test file shares values of {split.group!r} with the training rows.")

    seen, sealed = ({name: values[rows] for name, values in columns.items()} for rows in (sides.kept, sides.test))
    encoding = frozen or Encoding.learn(
        seen, screen(seen, roles, notes), roles.predict, roles.classify, data.fill != "none"
    )
    if not frozen:
        worded_inputs = [each for each in encoding.inputs if each.categories]
        notes += [f"The input {each.name!r} is text: {len(each.categories):,} categories." for each in worded_inputs]
        encoding = replace(encoding, offered=tuple(name for name in main.columns if name not in roles.predict))
    else:
        seen, sealed = (frozen.pick(Table(side), "data", answers=True) for side in (seen, sealed))
    rows = Rows(encoding.x(seen), encoding.y(seen), _soft(tables, keeps, roles, sides.kept))
    if empty := [
        name for name, gap in zip(encoding.input_names, missing(rows.x.T), strict=False) if gap and rows.x.ndim == 2
    ]:
        raise InputError(f"data.inputs: {empty[0]!r} has no value in any non-test row. Leave it out.")
    if roles.classify:
        classes, index = factorize(as_text(seen[encoding.answers[0].name]))
        notes += [
            f"The class {label!r} has only one row; it only trains." for label in classes[np.bincount(index) == 1]
        ]
    if within and (rows.y.shape[1] > 1 or not np.isin(rows.y, (0, 1)).all()):
        raise InputError("chances: the answer must be 0 or 1 in every row.")
    test = Rows(encoding.x(sealed), encoding.y(sealed))
    if "test" in given and (copies := np.isin(_hashes(test), _hashes(rows)).sum()):
        notes.append(f"{copies:,} of {len(test):,} test rows are also among the others, which flatters the test score.")
    folds = [(np.searchsorted(sides.kept, train), np.searchsorted(sides.kept, held)) for train, held in sides.folds]
    return Dataset(
        encoding,
        Visible(Problem(encoding.task, rows), folds, sides.crossed),
        test,
        notes,
        fresh_test=not (given.keys() & {"test"} or split.time),
        test_places=1 + np.concatenate([np.flatnonzero(keep) for keep in keeps.values()])[sides.test],
        test_groups=columns[within][sides.test] if within else None,
        forecast=_forecast(main, scenario, encoding),
        settled=main.settled,
    )


def _complete(
    table: Table,
    keep: Array,
    needed: dict[str, str],
    worded: set[str],
    filled: tuple[str, ...],
    side: str,
    notes: list[str],
) -> dict[str, Array]:
    """The needed columns of the rows that lack none of them. Narrows `keep` to those rows."""
    file = "" if side == "data" else f" of the {side} file"
    columns = {
        name: (labels if name in worded else column)(table, name, place if side == "data" else f"split.{side}")
        for name, place in needed.items()
    }
    for name, values in columns.items():
        if (gaps := missing(values) & keep).any():
            rows = f"{gaps.sum():,} row{'s' * int(gaps.sum() > 1)}{file}"
            first = "" if table.lines is None else f" (first on line {table.lines[gaps][0]})"
            notes.append(f"{'Filled' if name in filled else 'Left out'} {rows} where {name!r} is missing{first}.")
            keep &= ~gaps | (name in filled)
    if not keep.any():
        raise InputError(
            " ".join([f"No row{file} is complete.", *notes[-3:], 'Name other inputs, or set fill = "median".'])
        )
    return columns if keep.all() else {name: values[keep] for name, values in columns.items()}


def _hashes(rows: Rows) -> Array:
    return mix(row_hashes(rows.x.reshape(len(rows), -1))) ^ row_hashes(rows.y)


def _join(name: str, parts: list[Array]) -> Array:
    if len(parts) == 1:
        return parts[0]
    if is_text(parts[0]):
        parts = [as_text(part) for part in parts]
    if len({(is_text(part), part.dtype.kind == "M", part.shape[1:]) for part in parts}) > 1:
        raise InputError(f"The column {name!r} holds another kind of value in the test or validation file. Check it.")
    return np.concatenate(parts)


def _soft(tables: dict[str, Table], keeps: dict[str, Array], roles: Roles, rows: Array) -> Array | None:
    grades = [table.soft[keeps[side]] for side, table in tables.items() if table.soft is not None]
    if len(grades) < len(tables) or not roles.classify or roles.predict != tables["data"].predict:
        return None
    return np.concatenate(grades)[rows].reshape(-1, 1).astype(float)


def _forecast(table: Table, scenario: Scenario, encoding: Encoding) -> dict[str, Array]:
    if not scenario.forecast:
        return {}
    keep = select(table, scenario.forecast.where, "forecast.where")
    names = [*scenario.forecast.show, *([scenario.chances.within] if scenario.chances else [])]
    columns = {name: column(table, name, "forecast.show") for name in names} | encoding.pick(table, "forecast")
    return {name: values[keep] for name, values in columns.items()}
