"""What `fit` should try of the polynomial, the spline and the table."""

from itertools import combinations_with_replacement
from math import prod
from typing import Any

from swarmfit import Goal, Problem
from swarmfit_curves.levels import count_levels
from swarmfit_curves.series import terms_of

TOO_FEW_POINTS = 3
"""With no more set points than this, a curve has none to hold out, so nothing could choose between models."""
HIGHEST_DEGREE = {2: 5, 3: 4, 4: 3}
"""Of a surface, by the number of its inputs."""
MOST_TERMS = 100
MOST_ENTRIES = 300


def suggest_splines(goal: Goal) -> list[dict[str, Any]]:
    if len(goal.levels) != 1 or goal.set_points <= TOO_FEW_POINTS:
        return []
    tables: list[dict[str, Any]] = [
        {"kind": {"choice": ["cubic", "monotone"]}, "smoothing": "auto", "derivative": {"choice": [3, 2]}},
        {"kind": {"choice": ["cubic", "monotone"]}, "smoothing": 0},
    ]
    if goal.sized:
        limit = max(3, goal.levels[0] / 2)
        tables.append({"segments": {"choice": [count for count in (2, 3, 4, 6, 8, 12, 16, 24, 32) if count < limit]}})
    return _on_each_scale(tables, goal)


def suggest_tables(problem: Problem, goal: Goal) -> list[dict[str, Any]]:
    if not goal.levels:
        return []
    if len(goal.levels) > 1:
        return _grids(_levels(problem, goal), goal)
    tables: list[dict[str, Any]] = [{"knots": "all"}]
    if goal.set_points <= TOO_FEW_POINTS:
        return tables
    if goal.sized:
        limit = max(4, goal.levels[0])
        tables.append({"reach": 0, "knots": {"choice": [count for count in (3, 5, 9, 17, 33, 65) if count < limit]}})
    return _on_each_scale(tables, goal)


def suggest_polynomials(problem: Problem, goal: Goal) -> list[dict[str, Any]]:
    if len(goal.levels) > 1:
        return _on_each_scale(_surfaces(_levels(problem, goal), goal), goal)
    if not goal.levels or goal.set_points <= TOO_FEW_POINTS:
        return []
    highest = min(max(goal.levels[0] // 3, 2), 10)
    if goal.sized:  # precise points can bear a high degree, and a tight limit may need one
        highest = min(max(goal.levels[0] - 3, 2), 12)  # with one point to spare, a symmetric curve would fool it
    return _on_each_scale([{"degree": {"low": 1, "high": highest}}], goal)


def _on_each_scale(tables: list[dict[str, Any]], goal: Goal) -> list[dict[str, Any]]:
    return [{**goal.scales, **table} for table in tables]


def _levels(problem: Problem, goal: Goal) -> tuple[int, ...]:
    """The goal's levels, with a sensor's reading limited by those of the answer."""
    return tuple(map(min, goal.levels, count_levels(problem.rows)))


def _surfaces(levels: tuple[int, ...], goal: Goal) -> list[dict[str, Any]]:
    """Polynomials with every cross term, and the same without those of a higher degree than any one input's."""
    by_total: dict[int | None, list[list[int]]] = {}
    for degrees in _degrees(levels):
        totals: list[int | None] = [None]
        if min(degrees) > 1 or max(degrees) == 1:  # otherwise too few terms would go to make a difference
            totals.insert(0, max(degrees))
        for total in totals:
            shown = tuple(min(degree, count - 1) for degree, count in zip(degrees, levels, strict=True))
            if terms_of(shown, total).shape[1] <= min(goal.set_points, MOST_TERMS):
                by_total.setdefault(total, []).append(list(degrees))
    tables = []
    for total, choices in by_total.items():
        table: dict[str, Any] = {"degree": {"choice": choices}}
        if total is not None:
            table["total_degree"] = total
        tables.append(table)
    return tables


def _degrees(levels: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Each input in turn leads with a degree, and the others share one that is no higher. The simplest come first."""
    limits = [max(count - 1, 1) for count in levels]
    found = set()
    for shared, leading in combinations_with_replacement(range(1, HIGHEST_DEGREE[len(levels)] + 1), 2):
        for leader in range(len(levels)):
            wanted = [shared] * len(levels)
            wanted[leader] = leading
            found.add(tuple(map(min, wanted, limits)))
    return sorted(found, key=lambda degrees: (sum(degrees), degrees))


def _grids(levels: tuple[int, ...], goal: Goal) -> list[dict[str, Any]]:
    """Tables of a few sizes. One of a single cell is left out, since it is a polynomial."""
    choices = []
    for count in (3, 5, 9, 17):
        knots = [max(min(count, level), 2) for level in levels]
        if knots not in choices and max(knots) > 2 and prod(knots) <= min(goal.set_points, MOST_ENTRIES):
            choices.append(knots)
    return [{"knots": {"choice": choices}}] if choices else []
