import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from swarmfit import InputError, Search
from swarmfit_deap.ga import Ga
from swarmfit_pymoo.cmaes import Cmaes
from swarmfit_pymoo.de import De
from swarmfit_pymoo.nsga2 import Nsga2
from swarmfit_pymoo.sms import SmsEmoa
from swarmfit_pyswarms.hybrid import HybridPso
from swarmfit_pyswarms.pso import Pso
from tests.plugins.optimizers.driving import batches, bowl, run, scored, space, start

pytestmark = pytest.mark.filterwarnings("error")

KINDS = [Pso, HybridPso, Ga, Nsga2, SmsEmoa, De, Cmaes]
VARIANTS = [
    *((kind, {}) for kind in KINDS),
    (Pso, {"inertia": "adaptive"}),
    (HybridPso, {"inertia": "adaptive", "update": "particle"}),
    (Ga, {"selection": "roulette"}),
    (Ga, {"selection": "roulette", "crossover": "layers", "mutation": "redraw"}),
    (Cmaes, {"covariance": "diagonal"}),
]
every = pytest.mark.parametrize(
    ("kind", "options"), VARIANTS, ids=["-".join([kind.__name__, *options.values()]) for kind, options in VARIANTS]
)


@every
def test_a_seed_repeats_and_another_differs(kind, options):
    first, again, other = (
        run(kind, space([0, 5, 3, 0], [2], seed=seed), bowl, 200, **options) for seed in (2**62, 2**62, 1)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first[:5], other[:5])


@every
@pytest.mark.parametrize("dimensions", [1, 6])
def test_it_beats_random_search(kind, options, dimensions):
    points = run(kind, space(dimensions), bowl, 1000, **options)
    chance = bowl(np.random.default_rng(0).random((1000, dimensions))).costs.min()
    assert bowl(points).costs.min() < (chance if dimensions > 1 else 1e-4)


@every
def test_it_recovers_from_batches_that_all_fail_or_are_infeasible(kind, options):
    def failed(points):
        return scored(np.full(len(points), np.inf))

    def infeasible(points):
        return scored(np.zeros(len(points)), np.ones(len(points)))

    driver = start(kind, space(2), **options)
    opening = np.vstack(batches(driver, failed, 100))
    assert len(np.unique(opening, axis=0)) == len(opening)
    for function in (infeasible, failed):
        batches(driver, function, 80)
    assert bowl(np.vstack(batches(driver, bowl, 800))).costs.min() < 0.01


@every
def test_it_is_led_to_a_small_feasible_region_and_away_from_failures(kind, options):
    def constrained(points):
        cost = np.where(points[:, 0] < 0.3, np.inf, points.sum(1) - 10)
        return scored(cost, np.maximum(np.linalg.norm(points - 0.7, axis=1) - 0.15, 0))

    assert constrained(run(kind, space(5), constrained, 1200, **options)).feasible.any()


@every
def test_a_flat_cost_does_not_stop_it(kind, options):
    assert len(run(kind, space(2), lambda points: scored(np.zeros(len(points))), 400, **options)) >= 400


@pytest.mark.parametrize("kind", KINDS)
def test_the_smallest_population_works(kind):
    (least,) = (rule.ge for rule in kind.Options.model_fields["population"].metadata if hasattr(rule, "ge"))
    assert len(run(kind, space(3), bowl, 60, population=least)) >= 60


@pytest.mark.parametrize("kind", KINDS)
def test_too_large_a_population_is_refused(kind):
    with pytest.raises(ValidationError, match="population"):
        kind.Options(population=10**6)
    huge = Search(np.zeros(2_000_000, int), np.zeros(2_000_000, bool), (slice(None),), 1, 100, 0)
    with pytest.raises(InputError, match=r"optimizer\.population"):
        kind(huge, kind.Options(population=5000))


SCRIPT = """
import logging, os, sys
sys.path.insert(0, sys.argv[1])
from tests.plugins.optimizers.driving import bowl, run, space
logging.basicConfig(stream=sys.stdout, level=logging.WARNING)
before = dict(os.environ), logging.root.handlers[:], logging.root.level
for module, name in (("deap.ga", "Ga"), ("pymoo.de", "De"), ("pymoo.sms", "SmsEmoa"), ("pymoo.nsga2", "Nsga2"),
                     ("pyswarms.hybrid", "HybridPso"), ("pymoo.cmaes", "Cmaes")):
    assert "matplotlib" not in sys.modules  # only cma, the last, imports it
    run(getattr(__import__("swarmfit_" + module, fromlist=[name]), name), space(3), bowl, 100)
assert before == (dict(os.environ), logging.root.handlers, logging.root.level)
logging.warning("still logging")
"""


def test_they_leave_no_trace(tmp_path, pytestconfig):
    command = [sys.executable, "-c", SCRIPT, str(pytestconfig.rootpath)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "WARNING:root:still logging\n"), done.stderr
    assert (done.stderr, list(tmp_path.iterdir())) == ("", [])
