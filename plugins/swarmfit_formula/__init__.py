"""The model `formula`, which finds a sensor's law, and the operator that holds the result."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_models() -> list[Plugin]:
    return [Plugin("formula", "A sensor's law, found by search or given as text", "swarmfit_formula.model:Formula")]


@hookimpl
def swarmfit_operators() -> list[Plugin]:
    return [
        Plugin("formula", "Arithmetic on the inputs, with fitted constants", "swarmfit_formula.lowering:Arithmetic")
    ]
