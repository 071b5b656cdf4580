import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline, make_smoothing_spline

import swarmfit
from swarmfit import Candidate, Fold, InputError, Problem
from swarmfit_curves.polynomial import Polynomial
from swarmfit_curves.spline import Spline
from swarmfit_curves.table import Lookup
from tests.plugins.curves.fitting import fit, rmse, rows

pytestmark = pytest.mark.filterwarnings("error")

VARIANTS = [
    (Polynomial, {"degree": 4}),
    (Spline, {}),
    (Spline, {"smoothing": 0}),
    (Spline, {"smoothing": 0.05, "derivative": 2}),
    (Spline, {"segments": 3}),
    (Spline, {"segments": 3, "smoothing": "auto"}),
    (Spline, {"kind": "monotone"}),
    (Lookup, {"knots": 5}),
    (Lookup, {"knots": "all", "monotone": True}),
]
every = pytest.mark.parametrize(("kind", "options"), VARIANTS, ids=[f"{k.__name__}{o}" for k, o in VARIANTS])

X = np.random.default_rng(0).permutation(np.linspace(0, 1, 40) ** 1.5)
Y = np.log(X + 0.05) + np.random.default_rng(1).normal(0, 0.03, 40)
GRID = np.linspace(0, 1, 2001)


def curve(graph):
    return graph.predict(GRID)[:, 0]


@pytest.mark.parametrize("degree", [1, 5, 12])
def test_polynomial_agrees_with_numpy_on_many_and_repeated_rows(degree):
    rng = np.random.default_rng(0)
    x = np.append(rng.integers(0, 5000, 9000) / 5000, [0, 1])
    y = np.sin(9 * x) + rng.normal(size=len(x))
    expected = np.polynomial.Polynomial.fit(x, y, degree)(GRID)
    np.testing.assert_allclose(curve(fit(Polynomial, x, y, degree=degree)), expected, atol=1e-9)


def test_interpolation_agrees_with_scipy_and_numpy():
    x, y = np.sort(X), Y[X.argsort()]
    np.testing.assert_allclose(curve(fit(Spline, X, Y, smoothing=0)), CubicSpline(x, y)(GRID), atol=1e-11)
    np.testing.assert_allclose(curve(fit(Lookup, X, Y, knots="all")), np.interp(GRID, x, y), atol=1e-11)


@pytest.mark.parametrize("width", [0.003, 0.03, 0.3])
def test_smoothing_on_even_knots_agrees_with_scipy(width):
    x, y = np.linspace(0, 1, 40), Y[X.argsort()]
    expected = make_smoothing_spline(x, y, lam=40 * width**4)(GRID)
    np.testing.assert_allclose(curve(fit(Spline, x, y, smoothing=width, derivative=2)), expected, atol=1e-8)


def test_endless_smoothing_leaves_the_least_squares_parabola():
    np.testing.assert_allclose(
        curve(fit(Spline, X, Y, smoothing=1000)), np.polyval(np.polyfit(X, Y, 2), GRID), atol=1e-8
    )


@pytest.mark.parametrize(("count", "noise", "limit"), [(60, 0, 1e-5), (60, 0.1, 0.05), (5000, 0.1, 0.008)])
def test_automatic_smoothing_removes_noise_and_keeps_a_clean_curve(count, noise, limit):
    x = np.linspace(0, 1, count)
    graph = fit(Spline, x, np.sin(5 * x) + np.random.default_rng(0).normal(0, noise, count))
    assert rmse(graph, GRID, np.sin(5 * GRID)) < limit


def test_smoothing_follows_inputs_that_span_decades():
    x = np.geomspace(1, 1e6, 60)
    between = np.sqrt(x[1:] * x[:-1])
    assert rmse(fit(Spline, x, np.log(x)), between, np.log(between)) < 2e-3


def truncated_powers(x, knots, degree):
    return np.column_stack([np.vander(x, degree + 1), np.maximum(x[:, None] - knots[1:-1], 0) ** degree])


@pytest.mark.parametrize(("kind", "options", "degree"), [(Lookup, {"knots": 6}, 1), (Spline, {"segments": 5}, 3)])
def test_values_are_least_squares_and_placed_knots_beat_even_ones(kind, options, degree):
    x = np.append(GRID[::10], GRID[:500:10])
    y = np.log(x + 0.02)

    def best(knots):
        basis = truncated_powers(x, knots, degree)
        return basis @ np.linalg.lstsq(basis, y)[0]

    graph = fit(kind, x, y, **options)
    assert len(graph.ops[0].knots) == 6
    np.testing.assert_allclose(graph.predict(x)[:, 0], best(graph.ops[0].knots), atol=1e-8)
    assert rmse(graph, x, y) < np.std(best(np.linspace(0, 1, 6)) - y) / 3


def test_the_search_moves_knots_around_their_placement():
    placed, same, left, right = (
        fit(Lookup, X, Y, vector, knots=5).ops[0].knots for vector in (None, np.zeros(3), -np.ones(3), np.ones(3))
    )
    np.testing.assert_allclose(same, placed)
    assert ((left < placed) & (placed < right))[1:-1].all()
    model = Lookup(Problem("regression", rows(X, Y)))
    assert model.vector(Lookup.Options(knots=5)).parts == (3,)
    assert not any(model.vector(Lookup.Options(**each)) for each in ({"knots": 2}, {"knots": "all"}, {"reach": 0}))


@pytest.mark.parametrize("knots", range(3, 24, 2))
def test_a_table_stays_sane_between_tight_clusters(knots):
    rng = np.random.default_rng(knots)
    x = np.linspace(0, 1, 8).repeat(3) + rng.normal(0, 1e-9, 24)
    graph = fit(Lookup, x, x + rng.normal(0, 0.01, 24), rng.uniform(-1, 1, knots - 2), knots=knots)
    assert rmse(graph, GRID, GRID) < 0.03


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("options", [{}, {"smoothing": 0}, {"segments": 8}])
def test_a_monotone_spline_never_turns_back(sign, options):
    y = sign * ((X > 0.5) + 0.1 * Y)
    assert (sign * np.diff(curve(fit(Spline, X, y, **options)))).min() < -1e-5
    graph = fit(Spline, X, y, kind="monotone", **options)
    assert (sign * np.diff(curve(graph))).min() > -1e-12
    assert rmse(graph, X, y) < 0.15


def test_monotone_changes_only_what_it_must():
    plain, monotone = (curve(fit(Spline, X, np.exp(X), kind=kind)) for kind in ("cubic", "monotone"))
    np.testing.assert_allclose(monotone, plain, atol=1e-12)
    assert np.diff(curve(fit(Lookup, X, Y, knots="all", monotone=True))).min() > -1e-12


@every
@pytest.mark.parametrize(("size", "offset"), [(1e200, 0), (1e-200, 0), (1, 1e7)])
def test_units_change_nothing(kind, options, size, offset):
    graph = fit(kind, X * size + offset, Y * size, **options)
    predicted = graph.predict(GRID * size + offset)[:, 0] / size
    np.testing.assert_allclose(predicted, curve(fit(kind, X, Y, **options)), atol=1e-5)


@every
def test_repeated_rows_are_averaged_and_outputs_kept_apart(kind, options):
    y = np.concatenate([Y + 0.25, Y - 0.25])
    single = curve(fit(kind, X, Y, **options))
    graph = fit(kind, np.tile(X, 2), np.column_stack([y, -5 * y, np.full(80, 3)]), **options)
    np.testing.assert_allclose(graph.predict(GRID), np.column_stack([single, -5 * single, np.full(2001, 3)]), atol=1e-7)


@every
def test_a_line_continues_to_rows_that_the_fold_lacks(kind, options):
    graph = fit(kind, X, 2 * X + 1, training=(X > 0.2) & (X < 0.8), **options)
    np.testing.assert_allclose(curve(graph), 2 * GRID + 1, atol=1e-8)


@pytest.mark.parametrize(
    ("kind", "options", "needed"),
    [(Polynomial, {"degree": 3}, 4), (Spline, {}, 2), (Spline, {"segments": 4}, 7), (Lookup, {"knots": 5}, 5)],
)
def test_too_few_points_fail_and_just_enough_are_interpolated(kind, options, needed):
    assert fit(kind, X, Y, training=np.arange(needed - 1).repeat(3), **options) is None
    assert rmse(fit(kind, X, Y, training=np.arange(needed), **options), X[:needed], Y[:needed]) < 1e-8


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.integers(0, 2**32), st.integers(7, 150), st.sampled_from([1, 5, 30]))
def test_awkward_inputs_give_a_sound_graph(seed, count, skew):
    rng = np.random.default_rng(seed)
    x = np.concatenate([np.linspace(0, 1, 7), rng.random(count - 7) ** skew, [0.5 + 1e-16, 0.5 + 1e-11]])
    y = x + rng.normal(0, 0.1, len(x))
    for kind, options in [*VARIANTS, (Lookup, {"knots": 7, "reach": 1})]:
        graph = fit(kind, x, y, rng.choice([-1.0, 1.0], 5), **options)
        assert (np.diff(graph.ops[0].knots) > 0).all()
        assert rmse(graph, x, y) < 0.2


@every
def test_a_cached_fold_gives_the_same_graph(kind, options):
    problem = Problem("regression", rows(X, Y))
    model, folds = kind(problem), [Fold(problem.rows.take(np.arange(start, 40))) for start in (9, 0)]
    candidates = [Candidate(kind.Options(**each), None, 0) for each in ({}, options, options)]
    predicted = [model.train(candidates, fold).predict(GRID) for fold in folds]
    alone = kind(problem).train(candidates[2:], Fold(problem.rows))
    np.testing.assert_array_equal(predicted[1][2], alone.predict(GRID)[0])
    np.testing.assert_allclose(predicted[1][2, :, 0], curve(fit(kind, X, Y, **options)), atol=1e-13)


@pytest.mark.parametrize("kind", [Polynomial, Spline, Lookup])
def test_other_problems_are_refused(kind):
    with pytest.raises(InputError, match="one input, not 5" if kind is Spline else "up to 4 inputs, not 5"):
        fit(kind, np.column_stack([X] * 5), Y)
    with pytest.raises(InputError, match="not classes"):
        fit(kind, X, Y > 0, task="classification")
    with pytest.raises(InputError, match="same value"):
        fit(kind, np.ones(40), Y)


@pytest.mark.parametrize(
    "model",
    [
        {"use": "polynomial", "degree": 3},
        {"use": "spline"},
        {"use": "spline", "smoothing": 0, "kind": "monotone"},
        {"use": "spline", "segments": 3},
        {"use": "table", "knots": "all"},
        {"use": "table", "knots": 4},
    ],
    ids=str,
)
def test_a_line_is_extrapolated_as_far_as_asked(model):
    x = np.linspace(1, 11, 30)
    scenario = {"model": model | {"extrapolate": 0.5}, "optimizer": {"evaluations": 5}}
    graph = swarmfit.run(scenario, data=(x, 2 * x)).graph
    assert graph.predict(np.array([-9, -4, 5, 14, 20]))[:, 0] == pytest.approx([-8, -8, 10, 28, 32], abs=1e-5)
