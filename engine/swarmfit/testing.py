"""The checks of `swarmfit check-plugin`, for pytest:

@pytest.mark.parametrize("check", swarmfit.testing.checks("my-plugin"))
def test_contract(check):
    check()
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Unpack

from swarmfit.authoring.checks.models import ModelSuite
from swarmfit.authoring.checks.optimizers import OptimizerSuite
from swarmfit.authoring.checks.sources import FunctionSuite, SourceSuite
from swarmfit.authoring.checks.suite import Suite
from swarmfit.authoring.checks.targets import TargetSuite
from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.source import Function
from swarmfit.host.job import Host, HostOptions
from swarmfit.machine.threads import one_blas_thread
from swarmfit.runs.storage import Folder

SUITES: dict[str, type[Suite]] = {
    "optimizer": OptimizerSuite,
    "model": ModelSuite,
    "target": TargetSuite,
    "source": SourceSuite,
}


def checks(
    name: str, options: Mapping[str, Any] | None = None, **host_options: Unpack[HostOptions]
) -> list[Callable[..., None]]:
    """One function for each check of a plugin's contract. Those of a data source take `sample`, a file to read."""
    host = Host.of(host_options)
    entry = host.registry.find(name)
    if entry.kind not in SUITES:
        raise InputError(f"{entry} has no checks of its own. An operator is checked with the model that uses it.")
    suite = FunctionSuite if issubclass(entry.load(), Function) else SUITES[entry.kind]

    def bound(check: str) -> Callable[..., None]:
        def run(sample: Folder | None = None) -> None:
            with one_blas_thread():
                getattr(suite(entry, options or {}, Path(sample) if sample else None, host), f"check_{check}")()

        run.__name__ = check
        return run

    return [bound(check) for check in suite.names()]


def outcomes(
    name: str,
    options: Mapping[str, Any] | None = None,
    sample: Folder | None = None,
    **host_options: Unpack[HostOptions],
) -> dict[str, str]:
    """Run the checks: for each, why it failed, or "". Without a `sample`, those that need one are left out."""
    found = {}
    for check in checks(name, options, **host_options):
        if sample is None and check.__name__ in SourceSuite.NEED_SAMPLE:
            continue
        try:
            check(sample)
            found[check.__name__] = ""
        except (AssertionError, SwarmfitError) as error:
            found[check.__name__] = str(error) or "an assertion failed"
        except Exception as error:
            found[check.__name__] = f"{type(error).__name__}: {error}"
    return found
