"""The cost of one generation through swarmfit's adapters, beside each library's own loop on the same cheap function."""

import contextlib
import random
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

import cma
import numpy as np

from benchmarks.measuring import Row, cpu_seconds
from swarmfit import Array, Optimizer, Scores, Search
from swarmfit.search.driver import Driver
from swarmfit_deap.ga import Ga
from swarmfit_pymoo.cmaes import Cmaes
from swarmfit_pymoo.de import De
from swarmfit_pymoo.nsga2 import Nsga2
from swarmfit_pymoo.sms import SmsEmoa
from swarmfit_pyswarms.hybrid import HybridPso
from swarmfit_pyswarms.pso import Pso

POPULATION, GENERATIONS = 40, 30


def bowls(x: Array, objectives: int = 1) -> Array:
    return np.column_stack([np.square(x - centre).sum(1) for centre in (0.3, 0.7)[:objectives]])


def ours(kind: type[Optimizer], dimensions: int, batches: int = GENERATIONS, **options: str) -> None:
    objectives = 2 if kind.multi_objective else 1
    search = Search(np.zeros(dimensions, int), np.zeros(dimensions, bool), (slice(None),), objectives, 10**6, 0)
    driver = Driver(kind, search, kind.Options.model_validate({"population": POPULATION} | options))
    for _ in range(batches):
        points = driver.ask()
        assert points is not None
        driver.tell(points, Scores(bowls(points, objectives), np.zeros(len(points))))


def pyswarms_loop(dimensions: int) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # it writes a log wherever it runs
        from pyswarms.single import GlobalBestPSO

        bounds = np.zeros(dimensions), np.ones(dimensions)
        swarm = GlobalBestPSO(
            POPULATION, dimensions, {"w": 0.9, "c1": 1.5, "c2": 2}, bounds, None, "nearest", (-0.1, 0.1)
        )
        swarm.optimize(lambda x: bowls(x)[:, 0], GENERATIONS, verbose=False)


def deap_loop(dimensions: int) -> None:
    """With the same operators and rates as ours, and a shallow clone in place of DEAP's slow default."""
    from deap import algorithms, base, tools

    class Cost(base.Fitness):
        weights = (-1.0,)

    class Individual(list):
        def __init__(self, genes: list[float]) -> None:
            super().__init__(genes)
            self.fitness = Cost(genes.fitness.values if isinstance(genes, Individual) else ())

    toolbox = base.Toolbox()
    toolbox.register("clone", Individual)
    toolbox.register("evaluate", lambda individual: individual)
    toolbox.register("map", lambda _, batch: bowls(np.array(batch)).tolist())
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", tools.cxBlend, alpha=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.1, indpb=0.05)
    population = [Individual([random.random() for _ in range(dimensions)]) for _ in range(POPULATION)]
    algorithms.eaSimple(population, toolbox, 0.9, 0.3, GENERATIONS - 1, verbose=False)


def pymoo_loop(name: str, dimensions: int) -> None:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.moo.sms import SMSEMOA
    from pymoo.algorithms.soo.nonconvex.de import DE
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    class Bowls(Problem):
        def _evaluate(self, x: Array, out: dict[str, Array]) -> None:
            out["F"] = bowls(x, self.n_obj)

    algorithm = {"nsga2": NSGA2, "sms-emoa": SMSEMOA, "de": partial(DE, CR=0.7)}[name](POPULATION)
    problem = Bowls(n_var=dimensions, n_obj=1 if name == "de" else 2, xl=0.0, xu=1.0)
    minimize(problem, algorithm, ("n_gen", GENERATIONS), seed=0, copy_algorithm=False)


def cma_loop(dimensions: int) -> None:
    settings = {"popsize": POPULATION, "bounds": [0, 1], "CMA_diagonal": dimensions > 100, "verbose": -9, "verb_log": 0}
    strategy = cma.CMAEvolutionStrategy(np.full(dimensions, 0.5), 0.25, settings)
    for _ in range(GENERATIONS):
        points = strategy.ask()
        strategy.tell(points, bowls(np.array(points))[:, 0].tolist())
        strategy.stop()


CASES: list[tuple[str, type[Optimizer], str, Callable[[int], None]]] = [
    ("pso", Pso, "pyswarms", pyswarms_loop),
    ("hpso", HybridPso, "pyswarms (no crossover)", pyswarms_loop),
    ("ga", Ga, "DEAP", deap_loop),
    ("de", De, "pymoo", partial(pymoo_loop, "de")),
    ("nsga2", Nsga2, "pymoo", partial(pymoo_loop, "nsga2")),
    ("sms-emoa", SmsEmoa, "pymoo", partial(pymoo_loop, "sms-emoa")),
    ("cmaes", Cmaes, "cma", cma_loop),
]


def measure() -> Iterator[Row]:
    for dimensions in (10, 406):
        for name, kind, peer, loop in CASES:
            times = [
                cpu_seconds(work) * 1e3 / GENERATIONS
                for work in (partial(ours, kind, dimensions), partial(loop, dimensions))
            ]
            yield Row(f"{name}, {POPULATION} x {dimensions}", "ms a generation", times[0], peer, times[1])
        moves = 1000
        seconds = cpu_seconds(partial(ours, Pso, dimensions, moves, update="particle"))
        yield Row(f"pso by particle, {dimensions} dimensions", "ms a particle", seconds * 1e3 / moves, goal="0.2 ms")
