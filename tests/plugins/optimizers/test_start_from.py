import numpy as np
import pytest

from swarmfit import Scores
from swarmfit_deap.ga import Ga
from swarmfit_pymoo.cmaes import Cmaes
from swarmfit_pymoo.de import De
from swarmfit_pymoo.nsga2 import Nsga2
from swarmfit_pymoo.sms import SmsEmoa
from swarmfit_pyswarms.hybrid import HybridPso
from swarmfit_pyswarms.pso import Pso
from tests.plugins.optimizers.driving import batches, bowl, scored, space, start

pytestmark = pytest.mark.filterwarnings("error")

POPULATIONS = [Ga, Nsga2, SmsEmoa, De, Pso, HybridPso]
SIZE, DIMENSIONS = 12, 20


def near_the_best(count):
    return np.random.default_rng(1).uniform(0.28, 0.32, (count, DIMENSIONS))


def started(kind, points, scores, search=None, **options):
    driver = start(kind, search or space(DIMENSIONS), population=SIZE, **options)
    driver.optimizer.start_from(points, scores)
    return driver


def rows(points):
    return {tuple(point) for point in points}


def population(optimizer):
    if isinstance(optimizer, Ga):
        return rows(individual.genes for individual in optimizer.population)
    if isinstance(optimizer, Pso):
        return rows(optimizer.swarm.pbest_pos)
    return rows(optimizer.algorithm.pop.get("X"))


@pytest.mark.parametrize("kind", POPULATIONS)
def test_the_best_are_the_first_population(kind):
    points = np.random.default_rng(1).random((60, DIMENSIONS))
    costs, violations = np.arange(60.0), np.zeros(60)
    costs[:5], violations[5:10] = np.inf, 1
    assert population(started(kind, points, scored(costs, violations)).optimizer) == rows(points[10 : 10 + SIZE])


@pytest.mark.parametrize("kind", POPULATIONS)
@pytest.mark.parametrize("others", [bowl, lambda points: scored(np.full(len(points), np.inf))])
def test_too_few_are_topped_up_with_random_points(kind, others):
    points = near_the_best(5)
    driver = started(kind, points, scored([1, np.inf, 2, 3, np.inf]))
    (fresh,) = batches(driver, others, 1)
    assert len(fresh) == SIZE - 3
    assert fresh.std() == pytest.approx(12**-0.5, abs=0.04)
    assert population(driver.optimizer) == rows(points[[0, 2, 3]]) | rows(fresh)


@pytest.mark.parametrize("kind", [*POPULATIONS, Cmaes])
@pytest.mark.parametrize("count", [1, 5, SIZE, 50])
def test_a_start_helps_and_is_not_proposed_again(kind, count):
    points = near_the_best(count)
    proposed = np.vstack(batches(started(kind, points, bowl(points)), bowl, 4 * SIZE))
    unaided = np.vstack(batches(start(kind, space(DIMENSIONS), population=SIZE), bowl, 4 * SIZE))
    assert bowl(proposed).costs.min() < bowl(unaided).costs.min()
    assert not rows(points) & rows(proposed)
    np.testing.assert_array_equal(points, near_the_best(count))


@pytest.mark.parametrize("kind", [*POPULATIONS, Cmaes])
@pytest.mark.parametrize("count", [0, 30])
def test_no_points_or_only_failures_change_nothing(kind, count):
    failures = Scores(np.full((count, 1), np.inf), np.full(count, np.inf))
    proposed = batches(started(kind, near_the_best(count), failures), bowl, 40)
    unaided = batches(start(kind, space(DIMENSIONS), population=SIZE), bowl, 40)
    np.testing.assert_array_equal(np.vstack(proposed), np.vstack(unaided))


@pytest.mark.parametrize("kind", [Ga, Nsga2, SmsEmoa])
@pytest.mark.parametrize("count", [4, 30, 1000])
def test_on_a_grid_just_the_other_candidates_are_proposed(kind, count):
    def function(points):
        return scored(np.where(points[:, 0] < 0.25, np.inf, (points * 4 // 1).sum(1)))

    def cells(points):
        return [tuple(cell) for cell in np.minimum(points * 4 // 1, 3)]

    points = np.random.default_rng(0).random((count, 3))
    driver = started(kind, points, function(points), space([4, 4, 4], [0, 1]))
    proposed = [cell for batch in batches(driver, function, 10**6) for cell in cells(batch)]
    assert sorted([*proposed, *set(cells(points))]) == list(np.ndindex(4, 4, 4))


@pytest.mark.parametrize("kind", [Nsga2, SmsEmoa])
def test_with_two_objectives_the_front_is_kept(kind):
    points, along = np.random.default_rng(0).random((3 * SIZE, DIMENSIONS)), np.linspace(0, 1, SIZE)
    front = np.column_stack([along, 1 - along])
    scores = scored(np.vstack([front + 0.1, front, front + 0.2]))
    driver = started(kind, points, scores, space(DIMENSIONS, objectives=2))
    assert population(driver.optimizer) == rows(points[SIZE : 2 * SIZE])
