import numpy as np
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.indicators.hv import HV
from pymoo.operators.crossover.sbx import SBX
from pymoo.optimize import minimize

from swarmfit import InputError
from swarmfit_pymoo.cmaes import Cmaes
from swarmfit_pymoo.de import De
from swarmfit_pymoo.nsga2 import Nsga2
from swarmfit_pymoo.problems import Standard
from swarmfit_pymoo.sms import SmsEmoa
from tests.plugins.optimizers.driving import batches, bowl, run, scored, space, start

fronts = pytest.mark.parametrize("kind", [Nsga2, SmsEmoa])


def standard(problem, **sizes):
    return Standard(Standard.Options(problem=problem, **sizes))


def trade(points):
    return scored(np.column_stack([points[:, 0], 1 - points[:, 0] + np.square(points[:, 1:] - 0.3).sum(1)]))


@pytest.mark.parametrize(("kind", "theirs"), [(Nsga2, NSGA2(40)), (SmsEmoa, SMSEMOA(40, normalize=False))])
def test_it_ends_with_the_same_population_as_pymoo_on_zdt1(kind, theirs):
    driver, zdt1 = start(kind, space(10, objectives=2, seed=3)), standard("zdt1", dimensions=10)
    batches(driver, lambda points: scored(*zdt1.evaluate(points)), 4000)
    front = driver.optimizer.algorithm.pop.get("F")
    np.testing.assert_array_equal(front, minimize(zdt1.problem, theirs, ("n_eval", 4000), seed=3).pop.get("F"))
    assert HV(np.ones(2))(front) > 0.63  # the true front has 2/3


@pytest.mark.parametrize(("kind", "theirs"), [(Nsga2, NSGA2(40)), (SmsEmoa, SMSEMOA(40, normalize=False))])
def test_it_replaces_repeated_children_as_pymoo_does(kind, theirs):
    driver, zdt1 = start(kind, space(10, objectives=2, seed=3)), standard("zdt1", dimensions=10)
    for algorithm in (driver.optimizer.algorithm, theirs):
        algorithm.mating.crossover = SBX(prob=0)  # so that many children are copies of a parent
    batches(driver, lambda points: scored(*zdt1.evaluate(points)), 400)
    expected = minimize(zdt1.problem, theirs, ("n_eval", 400), seed=3).pop.get("X")
    np.testing.assert_array_equal(driver.optimizer.algorithm.pop.get("X"), expected)


def test_de_ends_with_the_same_population_as_pymoo():
    driver, sphere = start(De, space(10, seed=3)), standard("sphere")
    batches(driver, lambda points: scored(*sphere.evaluate(points)), 800)
    theirs = minimize(sphere.problem, DE(40, F=0.5, CR=0.7), ("n_eval", 800), seed=3)
    np.testing.assert_array_equal(driver.optimizer.algorithm.pop.get("X"), theirs.pop.get("X"))


@fronts
@pytest.mark.parametrize("levels", [[1], [2], [3, 4], [9, 5, 7]])
@pytest.mark.parametrize("function", [trade, lambda points: scored(np.full((len(points), 2), np.inf))])
def test_a_small_grid_is_tried_once_in_full(kind, levels, function):
    points = run(kind, space(levels, [1], objectives=2), function, 10**6)
    assert len(points) == len(np.unique((points * levels).astype(int), axis=0)) == np.prod(levels)


@fronts
def test_a_mixed_front_beats_random_search_despite_failures(kind):
    def function(points):
        values = trade(np.column_stack([points[:, :2], (points[:, 2:] * 8 // 1 + 0.5) / 8])).objectives
        return scored(np.where(points[:, 1:2] > 0.6, np.inf, values))

    def volume(points):
        scores = function(points)
        return HV(np.ones(2))(scores.objectives[scores.feasible])

    points = run(kind, space([0, 0, 8, 8, 8, 8], [4, 5], objectives=2), function, 1000)
    assert volume(points) > volume(np.random.default_rng(0).random((1000, 6))) + 0.03


def test_cmaes_restarts_with_more_points_whatever_the_units():
    proposed = batches(start(Cmaes, space(2)), lambda points: scored(1e-20 * bowl(points).costs), 2000)
    assert {6, 12} <= set(map(len, proposed))
    assert bowl(np.vstack([batch for batch in proposed if len(batch) == 6])).costs.min() < 1e-15


def test_cmaes_makes_progress_in_many_dimensions():
    costs = bowl(run(Cmaes, space(406), bowl, 4000)).costs
    assert costs.min() < costs[:20].min() / 2


def test_problems_have_their_known_optima_and_sizes():
    assert standard("Rastrigin", dimensions=7).evaluate(np.zeros((1, 7))) == (0, None)
    assert standard("dtlz2", dimensions=12, objectives=5).objectives == 5
    assert len(standard("wfg4").low) == 10
    objectives, violations = standard("g6", dimensions=2).evaluate(np.array([[14.095, 0.84296079], [20, 5]]))
    assert objectives[0, 0] == pytest.approx(-6961.81, abs=0.01)
    np.testing.assert_allclose(violations, [0, (20 - 6) ** 2 - 82.81], atol=1e-6)


def test_equalities_count_as_violations():
    on_the_sphere = np.full((1, 10), 0.1**0.5)  # g3 asks for a sum of squares of 1
    np.testing.assert_allclose(standard("g3").evaluate(on_the_sphere * [[1], [0.5]])[1], [0, 0.75], atol=2e-4)


@pytest.mark.parametrize(
    ("problem", "sizes", "message"),
    [
        ("spher", {}, "Try sphere"),
        ("knp", {}, "from its name"),
        ("bbob-f1-1", {}, "Try sphere"),
        ("g6", {"dimensions": 3}, "has 2 dimensions"),
        ("zdt1", {"objectives": 3}, "2 objectives"),
        ("zdt1", {"dimensions": 1}, "size asked for"),
        ("dtlz2", {"dimensions": 2, "objectives": 5}, "size asked for"),
    ],
)
def test_a_bad_problem_is_named(problem, sizes, message):
    with pytest.raises(InputError, match=message):
        standard(problem, **sizes)
