"""Registers the engine's own optimizer."""

from swarmfit.hooks import Plugin, hookimpl


@hookimpl
def swarmfit_optimizers() -> list[Plugin]:
    return [Plugin("random", "Uniform random search, the baseline to beat", "swarmfit.search.random:Random")]
