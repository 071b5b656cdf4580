"""The model through its contract, on simulated sensors."""

import json

import numpy as np
import pytest

from swarmfit import Candidate, Fold, Goal, Graph, InputError, Problem, Rows
from swarmfit.ops import OPERATORS
from swarmfit_formula.genes import NOISES
from swarmfit_formula.lowering import Arithmetic
from swarmfit_formula.model import Formula, FormulaOptions


def rmse(predicted, y):
    return np.sqrt(np.square(predicted - y).mean((-2, -1)))


def problem_of(x, y, **more):
    return Problem("regression", Rows(np.reshape(x, (len(y), -1)), y[:, None]), **more)


def trained(problem, **options):
    """The start that it expects most of, trained for delivery."""
    model, options = Formula(problem), FormulaOptions(**options)
    model.vector(options)
    batch = [Candidate(options, genes, 0) for genes in model.starts(options)] or [Candidate(options, None, 0)]
    best = model.expected_error(batch, Fold(problem.rows), np.ones(len(batch)), rmse).argmin()
    return model.train([batch[best]], Fold(problem.rows, final=True))


@pytest.mark.parametrize("seed", range(6))
def test_no_start_has_a_pole_or_a_turn_that_the_rows_do_not_show(seed):
    rng = np.random.default_rng(seed)
    x, y = np.cumsum(rng.lognormal(size=(2, 7)), axis=1)
    problem, options = problem_of(x, y), FormulaOptions(starts=60)
    model = Formula(problem)
    batch = model.train([Candidate(options, genes, 0) for genes in model.starts(options)], Fold(problem.rows))
    curves = batch.predict(np.linspace(x[0], x[-1], 5001)[:, None])[:, :, 0]
    assert np.isfinite(curves).all()
    assert (np.maximum.accumulate(curves, axis=1) - curves).max() < 1e-3 * np.ptp(y)


def test_a_peak_that_the_rows_show_is_followed():
    x = np.linspace(0, 10, 11)
    found = trained(problem_of(x, 1 + 4 * np.exp(-((x - 4.4) ** 2) / 5)))
    assert found.predict(np.array([[4.4]])).item() == pytest.approx(5, abs=1e-3)


@pytest.mark.parametrize("kind", NOISES)
def test_it_finds_where_the_noise_is(kind):
    x, noise = np.geomspace(1, 200, 200), np.random.default_rng(0).normal(0, 1e-3, 200)
    read = x + noise * {"in the reading": 1, "relative in the reading": x}.get(kind, 0)
    y = 40 - 7 * np.log(x) + 0.02 * x
    y = y + noise * {"even": 1, "relative": y}.get(kind, 0)
    found = trained(problem_of(read, y), law="a + b*log(x) + c*x")
    assert list(NOISES)[found.plans[0].task.noise] == kind


def test_standard_errors_and_band_are_those_of_linear_regression():
    from scipy.stats import linregress, t

    x = np.linspace(1, 9, 12)
    y = 2 + 3 * x + np.random.default_rng(0).normal(0, 0.1, 12)
    explanation, line = trained(problem_of(x, y), law="a + b*x", noise="even").explanation(0), linregress(x, y)
    assert [each.error for each in explanation.constants] == pytest.approx([line.intercept_stderr, line.stderr])
    assert explanation.uncertainty(np.zeros((1, 1))).item() == pytest.approx(t.ppf(0.975, 10) * line.intercept_stderr)


def test_constants_that_the_rows_cannot_tell_apart_have_no_standard_error():
    x = np.linspace(1, 9, 12)
    explanation = trained(problem_of(x, np.sqrt(x)), law="a*b*x + c").explanation(0)
    assert [each.error is None for each in explanation.constants] == [True, True, False]


def test_a_plugin_can_add_a_law():
    x = np.linspace(0, 9, 8)
    found = trained(problem_of(x, 2 + 3 * np.tanh(np.sqrt(x) - 1), laws=("a + b*tanh(sqrt(x) - 1)",)))
    assert found.explanation(0).text == "y = a + b*tanh(sqrt(x) - 1)"


def test_two_temperatures_mean_linear_in_temperature():
    reading, celsius = (each.ravel() for each in np.meshgrid(np.linspace(1, 5, 6), [10.0, 50.0]))
    found = trained(problem_of(np.c_[reading, celsius], reading**1.5 * np.exp(celsius / 200)))
    cold, middle, hot = found.predict(np.array([[3.3, 10], [3.3, 30], [3.3, 50]])).ravel()
    assert middle == pytest.approx((cold + hot) / 2)


def test_a_surface_is_clamped_where_its_reach_has_a_pole():
    reading, celsius = (each.ravel() for each in np.meshgrid(np.linspace(0.1, 5, 6), [10.0, 30, 50]))
    reach = np.array([[-0.4, 6], [5.5, 54]])
    graph = trained(problem_of(np.c_[reading, celsius], (9 + celsius / 50) / reading, reach=reach)).graph(0)
    assert np.abs(graph.predict(np.linspace(*reach, 5901))).max() < 400


@pytest.mark.parametrize("function", ["exp", "log10", "abs", "tanh", "sin", "cos", "tan", "asin", "acos", "atan"])
def test_the_operator_is_saved_as_data_and_expands_to_built_in_ones(function):
    text = f"c0*{function}(x0/c1) - -x1^2 / (1 + sqrt(x0)) + x0^x1 - log(x0)"
    graph = Graph((2,), (Arithmetic(text, np.array([2.0, 3.0]), np.array([0.1, -2]), np.array([3.0, 2])),))
    x = np.linspace([0.1, 2], [3, -2], 50)
    reopened = Graph.from_dict(json.loads(json.dumps(graph.to_dict())), {"formula": Arithmetic}.get)
    expanded = reopened.expanded(OPERATORS)
    assert graph.parameters == 2 and expanded.operators <= set(OPERATORS)
    assert expanded.predict(x) == pytest.approx(graph.predict(x), abs=1e-9)


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ("a + b", "uses no input"),
        ("2*x", "no constant"),
        ("a + b*x + c*x^2 + d*x^3 + e*x^4 + f*x^5", "6 constants .* only 5"),
        ("a*log(x - 3)", "value on every row"),
        ("a / (x - 2.5)", "pole"),
    ],
)
def test_a_law_that_cannot_be_fitted_says_why(law, message):
    x = np.arange(1.0, 6)
    with pytest.raises(InputError, match=message):
        trained(problem_of(x, x**2), law=law)


@pytest.mark.parametrize("y", [np.zeros(6), np.full(6, 1e12), np.arange(6) * 1e-15, np.arange(6) % 2.0])
def test_odd_answers_still_give_a_finite_curve(y):
    assert np.isfinite(trained(problem_of(np.arange(6.0), y)).predict(np.linspace(0, 5, 99)[:, None])).all()


def test_it_suggests_nothing_where_a_formula_makes_no_sense():
    rng = np.random.default_rng(0)
    for rows, inputs in ((3, 1), (50, 5), (20_000, 1)):
        assert not Formula.suggest(problem_of(rng.random((rows, inputs)), rng.random(rows)), Goal(set_points=rows))
