import random

import numpy as np
import pytest
from scipy.stats import kstest, norm, uniform

from swarmfit_deap.ga import Ga
from swarmfit_deap.operators import Cost, Individual, Variation, roulette
from tests.plugins.optimizers.driving import batches, bowl, run, space, start

LAYERS = (slice(0, 8), slice(8, 16), slice(16, 24), slice(24, 25))
PUBLISHED = {"selection": "roulette", "crossover": "layers", "mutation": "redraw"}


@pytest.fixture
def seeded():
    state = random.getstate()
    random.seed(0)
    yield
    random.setstate(state)


def variation(search, gene_rate=0.05):
    return Variation(search, np.random.default_rng(0), 0.1, gene_rate)


def individual(value, size):
    return Individual(np.full(size, value), Cost())


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e6, -1e9)])
def test_roulette_favours_low_costs_in_any_units(scale, shift, seeded):
    population = [Individual(np.zeros(1), Cost((cost * scale + shift,)), True) for cost in (3, 1, 7, 2)]
    population += [Individual(np.zeros(1), Cost((cost,))) for cost in (2e30, np.inf)]
    chosen = roulette(population, 20_000)
    shares = np.array([1 / 2, 1, 1 / 4, 2 / 3, 0, 0])
    np.testing.assert_allclose([chosen.count(each) / 20_000 for each in population], shares / shares.sum(), atol=0.01)


def test_layer_crossover_only_swaps_whole_blocks():
    driver = start(Ga, space(25, blocks=LAYERS), **PUBLISHED, mutation_rate=0)
    first, *later = batches(driver, bowl, 10**6)
    children = np.vstack(later)
    assert len(children) > 30
    for block in LAYERS:
        assert {row.tobytes() for row in children[:, block]} <= {row.tobytes() for row in first[:, block]}
    assert driver.ask() is None


def test_redraws_come_at_the_published_rate_for_the_stated_generations():
    driver = start(Ga, space(25, blocks=LAYERS), **PUBLISHED, crossover_rate=0, population=100, generations=400)
    _, *later = batches(driver, bowl, 10**6)
    assert driver.optimizer.generation == 400
    assert sum(map(len, later)) == pytest.approx(0.01 * 99 * 399, abs=60)


def test_the_fittest_is_never_lost_and_costs_stay_with_their_genes():
    driver, best = start(Ga, space(25, blocks=LAYERS), **PUBLISHED, mutation_rate=0.5), np.inf
    for _ in range(30):
        best = min(best, bowl(batches(driver, bowl, 1)[0]).costs.min())
        population = driver.optimizer.population
        costs = [each.fitness.values[0] for each in population]
        np.testing.assert_array_equal(costs, bowl(np.array([each.genes for each in population])).costs)
        assert (min(costs), len(population)) == (best, 30)


def test_unchanged_individuals_are_not_scored_again():
    driver = start(Ga, space(25, blocks=LAYERS), **PUBLISHED, mutation_rate=0.2)
    for _ in range(30):
        parents = {each.genes.tobytes() for each in driver.optimizer.population}
        (points,) = batches(driver, bowl, 1)
        assert len({row.tobytes() for row in points} - parents) == len(points)


def test_a_converged_population_keeps_proposing():
    assert len(run(Ga, space(3), bowl, 50, **PUBLISHED, population=4, mutation_rate=1e-12)) >= 50


def test_a_blend_is_uniform_to_half_the_gap_beyond_each_parent(seeded):
    a, b = variation(space(5000)).blend(individual(0.4, 5000), individual(0.6, 5000))
    assert kstest(a.genes, uniform(0.3, 0.4).cdf).statistic < 0.03
    np.testing.assert_allclose(a.genes + b.genes, 1)


def test_a_gaussian_mutation_moves_its_share_of_the_genes_that_count(seeded):
    used = np.arange(10_000) < 8000
    steps = variation(space(10_000), 0.5).gaussian(np.full(10_000, 0.5), used) - 0.5
    assert not steps[~used].any()
    assert np.mean(steps[used] != 0) == pytest.approx(0.5, abs=0.02)
    assert kstest(steps[steps != 0], norm(0, 0.1).cdf).statistic < 0.03


def test_choices_are_swapped_or_changed_but_never_averaged(seeded):
    operators = variation(space([4] * 900, range(900)), 1)
    child, _ = operators.blend(individual(0.25, 900), individual(0.75, 900))
    assert set(child.genes) == {0.25, 0.75}
    mutant = operators.gaussian(np.full(900, 0.3), np.ones(900, bool))
    counts = np.bincount((mutant * 4).astype(int))
    assert counts[1] == 0
    np.testing.assert_allclose(counts[[0, 2, 3]], 300, atol=50)
