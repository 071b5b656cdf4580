from itertools import product
from math import prod

import numpy as np
import pytest

from swarmfit import Candidate, Fold, Goal, Problem, Rows
from swarmfit_curves.linear import Linear
from swarmfit_curves.polynomial import Polynomial
from swarmfit_curves.spline import Spline
from swarmfit_curves.table import Lookup
from tests.plugins.curves.fitting import rows
from tests.plugins.curves.test_surfaces import grid, pressure_sensor

SCALES = {"log_inputs": {"choice": [False, True]}}
KINDS = (Linear, Polynomial, Spline, Lookup)


def on_grid(*levels, **keys):
    x = grid(*(np.linspace(1, 2, count) for count in levels))
    y = np.exp(x @ np.sqrt([2, 3, 5, 7])[: len(levels)] / 4)
    return Problem("regression", rows(x, y)), Goal(set_points=len(x), levels=levels, **keys)


def versions(tables):
    def values(option):
        if not isinstance(option, dict):
            return [option]
        return option.get("choice") or range(option["low"], option["high"] + 1)

    return [dict(zip(table, each, strict=True)) for table in tables for each in product(*map(values, table.values()))]


def test_a_curve_gets_each_family_on_each_scale():
    problem, goal = on_grid(30, scales=SCALES)
    assert [len(versions(kind.suggest(problem, goal))) for kind in KINDS] == [0, 20, 12, 2]
    assert Linear.suggest(*on_grid(30, last_resort=True)) == [{}]


def test_three_points_are_only_joined():
    problem, goal = on_grid(3, scales=SCALES)
    assert [kind.suggest(problem, goal) for kind in KINDS] == [[], [], [], [{"knots": "all"}]]


def test_a_wide_table_gets_only_the_linear_model_and_images_get_none():
    for shape, linear in (((5,), [{}]), ((1, 4, 4), [])):
        problem = Problem("regression", Rows(np.zeros((9, *shape)), np.zeros((9, 1))))
        assert [kind.suggest(problem, Goal(set_points=9)) for kind in KINDS] == [linear, [], [], []]


@pytest.mark.parametrize("levels", [(4,), (40,), (2, 2), (9, 2), (6, 1), (20, 20), (5, 5, 5), (4, 4, 3, 4)], ids=str)
@pytest.mark.parametrize("kind", [Polynomial, Spline, Lookup])
def test_every_suggestion_can_be_trained_and_none_comes_twice(kind, levels):
    problem, goal = on_grid(*levels, sized=len(levels) > 1 or prod(levels) > 4)
    found = [kind.Options(**options) for options in versions(kind.suggest(problem, goal))]
    assert len(set(map(repr, found))) == len(found) <= 48
    assert found or kind is not Polynomial
    if found:
        trained = kind(problem).train([Candidate(options, None, 0) for options in found], Fold(problem.rows))
        assert np.isfinite(trained.predict(problem.rows.x)).all()


def test_degrees_stop_at_the_levels_of_the_inputs_and_the_answer():
    problem = Problem("regression", rows(*pressure_sensor(4, 3)))
    tables = Polynomial.suggest(problem, Goal(set_points=12, levels=(12, 3), scales=SCALES))
    assert np.max([options["degree"] for options in versions(tables)], axis=0).tolist() == [3, 2]
    assert all("log_inputs" in table for table in tables)
