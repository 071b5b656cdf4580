from itertools import product

import numpy as np
import pytest
from numpy.polynomial.polynomial import polyvander2d, polyvander3d
from scipy.interpolate import RegularGridInterpolator

import swarmfit
from swarmfit import Candidate, Fold, InputError, Problem
from swarmfit_curves.polynomial import Polynomial
from swarmfit_curves.table import Lookup
from tests.plugins.curves.fitting import fit, rmse, rows

pytestmark = pytest.mark.filterwarnings("error")


def scattered(count, inputs, seed=0):
    return np.random.default_rng(seed).uniform(-1, 2, (count, inputs))


def grid(*axes):
    return np.array(list(product(*axes)), float)


def law(x):
    return np.column_stack([np.exp(x[:, 0] / 2) * np.cos(x[:, 1]) + x[:, -1] / 7, 5 + np.sin(x @ x[0] / 3)])


def pressure_sensor(pressures, temperatures):
    """The reading drifts with temperature, so that only the answer shows the levels of pressure."""
    p, t = grid(np.linspace(0, 1, pressures), np.linspace(0, 1, temperatures)).T
    return np.column_stack([p * (1 - 0.25 * t) - 0.02 * p**2 + 0.04 * t**2, t]), 500 * p


def degrees(graph):
    return [size - 1 for size in graph.ops[0].coefficients.shape[-graph.input_shape[0] :]]


@pytest.mark.parametrize(
    ("count", "degree", "total", "vander"),
    [(40, [3, 2], None, polyvander2d), (5000, [4, 3], 4, polyvander2d), (90, [2, 1, 3], 3, polyvander3d)],
)
def test_a_polynomial_agrees_with_numpy_within_and_beyond_the_rows(count, degree, total, vander):
    x, probes = scattered(count, len(degree)), 1.5 * scattered(50, len(degree), 1)
    kept = [total is None or sum(powers) <= total for powers in np.ndindex(*np.add(degree, 1))]
    weights = np.linalg.lstsq(vander(*x.T, degree)[:, kept], law(x))[0]
    graph = fit(Polynomial, x, law(x), degree=degree, total_degree=total)
    np.testing.assert_allclose(graph.predict(probes), vander(*probes.T, degree)[:, kept] @ weights, atol=1e-9)
    assert graph.parameters == weights.size


@pytest.mark.parametrize("inputs", [2, 3, 4])
def test_a_table_on_a_grid_agrees_with_scipy_within_and_beyond_it(inputs):
    axes = ([-1, 0, 0.5, 2], [0, 1, 3], [1, 2], [-1, 0.2, 1])[:inputs]
    x, probes = grid(*axes), 1.5 * scattered(50, inputs)
    y = np.random.default_rng(0).normal(size=(len(x), 2))
    expected = RegularGridInterpolator(axes, y.reshape(*map(len, axes), 2), bounds_error=False, fill_value=None)
    np.testing.assert_allclose(fit(Lookup, x, y, knots="all").predict(probes), expected(probes), atol=1e-10)


def test_a_table_of_scattered_rows_is_least_squares():
    x = scattered(3000, 2)
    graph = fit(Lookup, x, law(x), knots=[4, 3])
    basis = RegularGridInterpolator(
        graph.ops[0].knots, np.eye(12).reshape(4, 3, 12), bounds_error=False, fill_value=None
    )
    np.testing.assert_allclose(graph.predict(x), basis(x) @ np.linalg.lstsq(basis(x), law(x))[0], atol=1e-10)


def test_a_table_fills_empty_cells_without_bending():
    x = grid([0, 1, 3, 4, 7], range(5))
    y = 1 + np.pi * x[:, 0] + x[:, 1] * (np.e + x[:, 0])
    assert rmse(fit(Lookup, x, y, training=(x[:, 0] < 3) | (x[:, 1] < 2)), x, y) < 1e-8


@pytest.mark.parametrize("jitter", [0, 0.002])
@pytest.mark.parametrize("kept", [1, 2, 3])
def test_an_input_is_no_more_flexible_than_the_levels_of_its_fold(kept, jitter):
    exact = grid(np.linspace(0, 1, 9), [0, 1, 2])
    x = exact + np.random.default_rng(0).normal(0, jitter, exact.shape) * [0, 1]
    y, training = law(x)[:, 0], exact[:, 1] < kept
    assert degrees(fit(Polynomial, x, y, training=training, degree=4)) == [4, kept - 1]
    table = fit(Lookup, x, y, training=training)
    assert rmse(table, x[training], y[training]) < 0.01
    if kept > 1:
        np.testing.assert_allclose(table.ops[0].knots[1], range(kept), atol=0.01)


def test_a_reading_has_the_levels_of_the_answer():
    x, y = pressure_sensor(4, 7)
    assert degrees(fit(Polynomial, x, y, degree=5)) == [3, 5]
    assert degrees(fit(Polynomial, x, y, training=y < 400, degree=5)) == [2, 5]
    assert [len(knots) for knots in fit(Lookup, x, y).ops[0].knots] == [4, 7]


def test_a_sweep_between_two_answers_keeps_its_own_levels():
    x, y = pressure_sensor(2, 20)
    x[:, 1] += np.random.default_rng(0).normal(0, 0.02, len(x))
    assert degrees(fit(Polynomial, x, y, degree=3)) == [1, 3]


@pytest.mark.parametrize("kind", [Polynomial, Lookup])
def test_rows_that_cannot_determine_the_terms_fail(kind):
    line = np.linspace(0, 1, 30)
    assert fit(kind, np.column_stack([line, 2 * line]), line**2) is None
    corners = np.repeat([[0, 0], [0, 1], [1, 0]], 6, axis=0) + 1e-3 * scattered(18, 2)
    assert fit(kind, corners, corners @ [1, 2]) is None


@pytest.mark.parametrize("kind", [Polynomial, Lookup])
@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_units_and_constant_columns_change_nothing(kind, size):
    x, y = pressure_sensor(5, 5)
    wider = np.column_stack([x * size, np.full(25, 7)])
    graph = fit(kind, wider, np.column_stack([y * size, np.full(25, 3)]))
    np.testing.assert_allclose(graph.predict(wider)[:, :1] / size, fit(kind, x, y).predict(x), atol=1e-7)
    np.testing.assert_allclose(graph.predict(wider)[:, 1], 3)


@pytest.mark.parametrize("inputs", [1, 2])
def test_a_batch_predicts_as_its_graphs_do(inputs):
    x, probes = scattered(18, inputs), 2 * scattered(3000, inputs, 1)
    problem = Problem("regression", rows(x, np.column_stack([np.sin(x.sum(1)), x[:, 0] ** 2])))
    candidates = [Candidate(Polynomial.Options(degree=degree), None, 0) for degree in (1, 20, 3)]
    trained = Polynomial(problem).train(candidates, Fold(problem.rows))
    predicted = trained.predict(probes)
    assert np.isnan(predicted[1]).all()
    for index in (0, 2):
        np.testing.assert_allclose(predicted[index], trained.graph(index).predict(probes), atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (Polynomial, {"degree": [1, 2]}, "list of 2, and the number of inputs is 3"),
        (Polynomial, {"degree": 20}, "9,261 terms"),
        (Lookup, {"knots": [3]}, "list of 1"),
        (Lookup, {"knots": "all"}, "27,000 entries"),
        (Lookup, {"monotone": True}, "one input"),
    ],
)
def test_options_that_do_not_suit_are_refused(kind, options, message):
    x = scattered(30, 3)
    with pytest.raises(InputError, match=message):
        kind(Problem("regression", rows(x, law(x)))).vector(kind.Options(**options))


def test_a_scenario_searches_the_degree_of_each_input():
    x, y = pressure_sensor(9, 7)
    model = {"use": "polynomial", "degree": [{"low": 1, "high": 3}, {"low": 1, "high": 3}]}
    run = swarmfit.run({"model": model, "optimizer": {"use": "grid"}}, data=(x, y))
    assert rmse(run.graph, x, y) < 0.1
