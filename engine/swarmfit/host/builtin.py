"""Registers the engine's own optimizers."""

from swarmfit.host.hooks import Plugin, hookimpl


@hookimpl
def swarmfit_optimizers() -> list[Plugin]:
    return [
        Plugin("random", "Uniform random search, the baseline to beat", "swarmfit.search.blind:Random"),
        Plugin("grid", "Every candidate of a discrete space, in order", "swarmfit.search.blind:Grid"),
    ]
