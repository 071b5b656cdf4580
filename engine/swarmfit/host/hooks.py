"""The four hooks. They only register: each returns light descriptors, and the code behind one loads when it is used."""

from collections.abc import Iterable
from typing import NamedTuple

import pluggy

API_VERSION = 1

hookspec = pluggy.HookspecMarker("swarmfit")
hookimpl = pluggy.HookimplMarker("swarmfit")


class Plugin(NamedTuple):
    """One model, optimizer, target or data source."""

    name: str
    """What a scenario's `use` says."""
    summary: str
    """One line for `swarmfit plugins`."""
    code: type | str
    """The class, or "module:Class" to import it only when it is used."""
    api: int = API_VERSION
    """The version of the contracts that it was written for."""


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
