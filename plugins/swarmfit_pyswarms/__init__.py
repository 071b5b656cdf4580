"""Particle swarms on pyswarms."""

from swarmfit import Plugin, hookimpl

USED = ("pyswarms",)


@hookimpl
def swarmfit_optimizers() -> list[Plugin]:
    return [
        Plugin("pso", "Particle swarm on pyswarms", "swarmfit_pyswarms.pso:Pso", roles=("default",), libraries=USED),
        Plugin(
            "hpso",
            "Particle swarm whose particles also cross and mutate",
            "swarmfit_pyswarms.hybrid:HybridPso",
            libraries=USED,
        ),
    ]
