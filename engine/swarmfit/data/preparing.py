"""From a scenario's tables to its dataset: roles, cleaning, the split and the encoding, in that order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Problem, Rows
from swarmfit.contracts.section import Section
from swarmfit.contracts.source import Table
from swarmfit.data.cleaning import complete_rows, sound_rows
from swarmfit.data.columns import Selection, as_text, column, factorize, folded, is_text, missing, select
from swarmfit.data.dataset import FORECAST_REACH, REACH, Dataset, OuterFold, Visible
from swarmfit.data.encoding import Encoding
from swarmfit.data.grouping import group_rows
from swarmfit.data.roles import Roles, assign_roles, screen
from swarmfit.data.split import TEST_SHARE, Sides, divide
from swarmfit.machine.arrays import Array
from swarmfit.machine.hashing import mix, row_hashes
from swarmfit.scenario.schema import Scenario


def prepare(
    scenario: Scenario,
    tables: dict[str, Table],
    sections: Sequence[Section] = (),
    frozen: Encoding | None = None,
    nested: bool = True,
) -> Dataset:
    """`frozen` is an earlier run's encoding, for new rows that must fit the same model.

    Without `nested`, even a few rows give up a share for the test.
    """
    data, split, main = scenario.data, scenario.split, tables["data"]
    assert data
    notes = list(dict.fromkeys(note for table in tables.values() for note in table.notes))
    keeps = {side: select(table, data.where, "data.where") for side, table in tables.items()}
    if left := len(main) - int(keeps["data"].sum()):
        notes.append(f"Left out {left:,} of {len(main):,} rows by the row filter.")
    section_groups = [section.group for section in sections if section.group]
    keys = [name for name in (split.group, split.time, *section_groups) if name]
    roles = assign_roles(main, keeps["data"], data, keys, notes)
    parts = _usable_rows(scenario, tables, keeps, roles, keys, notes)
    columns = {name: _join(name, [part[name] for part in parts.values()], notes) for name in parts["data"]}
    sides_of = np.repeat(np.arange(len(parts)), [keep.sum() for keep in keeps.values()])
    given = {side: np.flatnonzero(sides_of == index) for index, side in enumerate(parts) if index}

    # The grouping sees the main file alone, so that no value in a test file can move a row.
    own = {name: main.columns[name][keeps["data"]] for name in (*roles.ids, *roles.times)}
    own |= {name: values[: keeps["data"].sum()] for name, values in columns.items()}
    spans = None if main.spans is None else main.spans[keeps["data"]]
    grouping = group_rows(own, roles, split, next(iter(keys), None), spans, notes)
    grouping = replace(grouping, groups=np.append(grouping.groups, np.full(np.count_nonzero(sides_of), -1)))
    if split.test is None and spans is None and (section_groups or not nested):  # a section scores one model
        split = split.model_copy(update={"test": TEST_SHARE})
    sides = divide(grouping, split, scenario.seed, given, scenario.objective.on == "validation")

    seen, sealed = ({name: values[rows] for name, values in columns.items()} for rows in (sides.kept, sides.test))
    if frozen:
        encoding = frozen
        seen, sealed = (frozen.pick(Table(side), "data", answers=True) for side in (seen, sealed))
    else:
        encoding = Encoding.learn(seen, screen(seen, roles, notes), roles.predict, roles.classify, data.fill != "none")
        encoding = replace(encoding, offered=tuple(name for name in main.columns if name not in roles.predict))
        notes += _remarks(encoding, seen)
    rows = Rows(encoding.x(seen), encoding.y(seen), _soft(tables, keeps, roles, sides.kept))
    _require_values(rows, encoding)
    test = Rows(encoding.x(sealed), encoding.y(sealed))
    if "test" in given:
        notes += _overlaps(rows, test, split.group, seen, sealed)

    def visible(some: Sides) -> Visible:
        own_rows = rows if some is sides else rows.take(np.searchsorted(sides.kept, some.kept))
        problem = Problem(encoding.task, own_rows, None, encoding.input_names, encoding.output_names)
        folds = [
            part._replace(
                training=np.searchsorted(some.kept, part.training), held=np.searchsorted(some.kept, part.held)
            )
            for part in some.folds
        ]
        reach = FORECAST_REACH if grouping.timed else REACH
        return Visible(problem, folds, some.crossed, scenario.objective.largest_error, reach)

    places = np.concatenate([np.flatnonzero(keep) for keep in keeps.values()])
    whole = visible(sides)
    for section in sections:
        section.prepare(Selection(main, slice(None)), whole.problem)
    return Dataset(
        encoding,
        whole,
        test,
        notes,
        outer=tuple(OuterFold(visible(each), np.searchsorted(sides.kept, each.test)) for each in sides.outer),
        fresh_test=not ("test" in given or grouping.timed),
        timed=grouping.timed,
        places=1 + places[sides.kept],
        test_places=1 + places[sides.test],
        test_rows=Selection(tables.get("test", main), places[sides.test]) if sections else None,
        settled=main.settled,
    )


def _usable_rows(
    scenario: Scenario,
    tables: dict[str, Table],
    keeps: dict[str, Array],
    roles: Roles,
    keys: list[str],
    notes: list[str],
) -> dict[str, dict[str, Array]]:
    """For each file, the needed columns of its complete and sound rows. Narrows `keeps` to those rows."""
    data, main = scenario.data, tables["data"]
    assert data
    needed = dict.fromkeys(keys, "split") | dict.fromkeys(roles.inputs + roles.predict, "data")
    worded = {name for name, place in needed.items() if is_text(column(main, name, place))}
    filled = roles.inputs if data.fill != "none" else ()
    parts = {
        side: complete_rows(table, keeps[side], needed, worded, filled, side, notes) for side, table in tables.items()
    }
    if data.outliers == "omit":
        rows = np.flatnonzero(keeps["data"])
        places, unit = (rows + 1, "row") if main.lines is None else (main.lines[rows], "line")
        sound = sound_rows(parts["data"], roles, places, unit, scenario.objective.largest_error, notes)
        if not sound.all():
            keeps["data"][rows[~sound]] = False
            parts["data"] = {name: values[sound] for name, values in parts["data"].items()}
    return parts


def _join(name: str, parts: list[Array], notes: list[str]) -> Array:
    """One column of all the files, with each label in one spelling."""
    if is_text(parts[0]):
        joined, changed = folded(np.concatenate([as_text(part) for part in parts]))
        if changed:
            more = f", and {len(changed) - 4} more" if len(changed) > 4 else ""
            notes.append(f"In {name!r}, case and spaces make no new label: read {', '.join(changed[:4])}{more}.")
        return joined
    if len({(is_text(part), part.dtype.kind == "M", part.shape[1:]) for part in parts}) > 1:
        raise InputError(f"The column {name!r} holds another kind of value in the test or validation file. Check it.")
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _remarks(encoding: Encoding, seen: dict[str, Array]) -> list[str]:
    worded = [each for each in encoding.inputs if each.categories]
    remarks = [f"The input {each.name!r} is text: {len(each.categories):,} categories." for each in worded]
    if encoding.classes:
        classes, index = factorize(as_text(seen[encoding.answers[0].name]))
        lone = classes[np.bincount(index) == 1]
        remarks += [f"The class {label!r} has only one row; it only trains." for label in lone]
    return remarks


def _require_values(rows: Rows, encoding: Encoding) -> None:
    if rows.x.ndim == 2 and (empty := missing(rows.x.T)).any():
        name = encoding.input_names[empty.argmax()]
        raise InputError(f"data.inputs: {name!r} has no value in any non-test row. Leave it out.")


def _overlaps(
    rows: Rows, test: Rows, group: str | bool | None, seen: dict[str, Array], sealed: dict[str, Array]
) -> list[str]:
    """What a test file shares with the other rows."""
    remarks = []
    if isinstance(group, str) and group in seen and np.isin(sealed[group], seen[group]).any():
        remarks.append(f"The test file shares values of {group!r} with the training rows.")
    if copies := np.isin(_hashes(test), _hashes(rows)).sum():
        remarks.append(f"{copies:,} of {len(test):,} test rows are also among the others, which flatters the score.")
    return remarks


def _hashes(rows: Rows) -> Array:
    return mix(row_hashes(rows.x.reshape(len(rows), -1))) ^ row_hashes(rows.y)


def _soft(tables: dict[str, Table], keeps: dict[str, Array], roles: Roles, rows: Array) -> Array | None:
    grades = [table.soft[keeps[side]] for side, table in tables.items() if table.soft is not None]
    if len(grades) < len(tables) or not roles.classify or roles.predict != tables["data"].predict:
        return None
    return np.concatenate(grades)[rows].reshape(-1, 1).astype(float)
