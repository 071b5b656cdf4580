"""The hooks. They only register: each returns light descriptors, and the code behind one loads when it is used."""

from collections.abc import Iterable
from typing import NamedTuple

import pluggy

API_VERSION = 1

hookspec = pluggy.HookspecMarker("swarmfit")
hookimpl = pluggy.HookimplMarker("swarmfit")


class Plugin(NamedTuple):
    """One thing that a plugin offers, such as a model or an optimizer."""

    name: str
    """What a scenario's `use` says."""
    summary: str
    """One line for `swarmfit plugins`."""
    code: type | str
    """The class, or "module:Class" to import it only when it is used. For a scenario or a law, see its hook."""
    api: int = API_VERSION
    """The version of the contracts that it was written for."""
    roles: tuple[str, ...] = ()
    """Parts that it can play without being named. The first plugin of its kind with a role gets it.

    "default": used where a scenario names none of its kind. "baseline": a model that is shown beside every result.
    "fit", "fit-front": the optimizer that `fit` uses for one objective, or for two, where a grid will not do.
    """
    libraries: tuple[str, ...] = ()
    """The distributions that its results depend on. A run records their versions."""


@hookspec
def swarmfit_models() -> Iterable[Plugin] | None:
    """Subclasses of `swarmfit.Model`."""


@hookspec
def swarmfit_optimizers() -> Iterable[Plugin] | None:
    """Subclasses of `swarmfit.Optimizer`."""


@hookspec
def swarmfit_targets() -> Iterable[Plugin] | None:
    """Subclasses of `swarmfit.Target`."""


@hookspec
def swarmfit_sources() -> Iterable[Plugin] | None:
    """Subclasses of `swarmfit.Source`, or of `swarmfit.Function` for a plain function to minimise."""


@hookspec
def swarmfit_operators() -> Iterable[Plugin] | None:
    """Subclasses of `swarmfit.ops.Op`, each under its own `name`."""


@hookspec
def swarmfit_metrics() -> Iterable[Plugin] | None:
    """Subclasses of `swarmfit.Metric`."""


@hookspec
def swarmfit_sections() -> Iterable[Plugin] | None:
    """Subclasses of `swarmfit.Section`, each under the name of its table in a scenario."""


@hookspec
def swarmfit_scenarios() -> Iterable[Plugin] | None:
    """Scenarios to run by name. `code` is the path of the TOML file."""


@hookspec
def swarmfit_laws() -> Iterable[Plugin] | None:
    """Laws for a search of formulas to start from. `code` is arithmetic in x, such as "a + b*log(x)"."""
