"""A genetic algorithm on DEAP."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_optimizers() -> list[Plugin]:
    return [
        Plugin("ga", "Real-coded genetic algorithm on DEAP", "swarmfit_deap.ga:Ga", roles=("fit",), libraries=("deap",))
    ]
