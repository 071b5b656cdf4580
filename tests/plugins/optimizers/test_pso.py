import numpy as np
import pytest
from pydantic import ValidationError

from swarmfit_pyswarms.hybrid import HybridPso
from swarmfit_pyswarms.pso import Pso
from tests.plugins.optimizers.driving import batches, bowl, run, scored, space, start


def cost(x):
    return np.square(x - [0.02, 0.5, 0.99]).sum(-1)  # near two faces, so that particles hit them


def published(inertia, update, size, generations):
    """The method as published, one particle at a time, with the random numbers that the driver gives pyswarms."""
    random = np.random.RandomState(np.random.PCG64([0, 2])).random_sample
    x, v = random((size, 3)), np.zeros((size, 3))
    own, costs, points = x.copy(), cost(x), list(x.copy())
    c1, c2, w = (1.5, 2.0, 1.0) if inertia == "damped" else (2.05, 2.05, 1.0)
    factor = 1 if inertia == "damped" else 0.7298437881283576
    for _ in range(generations):
        for i in range(size):
            if update == "particle" or i == 0:
                best, f = own[cost(own).argmin()].copy(), costs.copy()
                r = random((2, 1, 3)).repeat(size, 1) if update == "particle" else random((2, size, 3))
            if inertia == "adaptive":
                w = 0.4 + 0.5 * (f[i] - f.min()) / (f.mean() - f.min()) if f[i] <= f.mean() else 0.9
            v[i] = np.clip(
                factor * (w * v[i] + c1 * r[0, i] * (own[i] - x[i]) + c2 * r[1, i] * (best - x[i])), -0.1, 0.1
            )
            x[i] += v[i]
            v[i, (x[i] < 0) | (x[i] > 1)] *= -1
            x[i] = x[i].clip(0, 1)
            costs[i] = cost(x[i])
            if costs[i] < cost(own[i]):
                own[i] = x[i]
            points.append(x[i].copy())
        w *= 0.99 if inertia == "damped" else 1
    return np.array(points)


@pytest.mark.parametrize("update", ["generation", "particle"])
@pytest.mark.parametrize("inertia", ["damped", "constriction", "adaptive"])
def test_it_follows_the_published_formulas(inertia, update):
    driver = start(Pso, space(3), population=8, inertia=inertia, update=update)
    proposed = batches(driver, lambda points: scored(cost(points)), 8 * 21)
    expected = published(inertia, update, 8, 20)
    assert ((expected == 0) | (expected == 1)).any()
    np.testing.assert_allclose(np.vstack(proposed), expected, atol=1e-9)
    assert {len(batch) for batch in proposed[1:]} == {8 if update == "generation" else 1}


def test_the_largest_swarm_moves():
    assert len(run(Pso, space(2), bowl, 200_000, population=100_000)) == 200_000


def test_constriction_needs_strong_pulls():
    with pytest.raises(ValidationError, match="above 4"):
        Pso.Options(inertia="constriction", c1=1.5)


def test_the_hybrid_without_its_operators_is_the_plain_swarm():
    hybrid = run(HybridPso, space(4), bowl, 150, crossover_rate=0, mutation_rate=0)
    np.testing.assert_array_equal(hybrid, run(Pso, space(4), bowl, 150, population=15))


def test_a_mutation_changes_one_coordinate():
    hybrid = run(HybridPso, space(4), bowl, 30, crossover_rate=0, mutation_rate=1)
    assert ((hybrid != run(Pso, space(4), bowl, 30, population=15))[15:].sum(1) == 1).all()


def test_a_child_lies_between_its_parents_and_takes_one_of_their_choices():
    points = run(HybridPso, space([0, 0, 4], [2]), bowl, 4, population=2, crossover_rate=1, mutation_rate=0)
    parents, children = points[:2], points[2:]
    assert ((children > parents.min(0)) & (children < parents.max(0)))[:, :2].all()
    assert np.isin(children[:, 2], parents[:, 2]).all()
