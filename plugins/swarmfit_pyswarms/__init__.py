"""Particle swarms on pyswarms."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_optimizers() -> list[Plugin]:
    return [
        Plugin("pso", "Particle swarm on pyswarms", "swarmfit_pyswarms.pso:Pso"),
        Plugin("hpso", "Particle swarm whose particles also cross and mutate", "swarmfit_pyswarms.hybrid:HybridPso"),
    ]
