"""The jobs that make a run, or work on one."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from swarmfit.api.handles import Run, as_run, draw_report
from swarmfit.host.job import Host, HostOptions
from swarmfit.runs import deploying, recalibrating, starting, uploading
from swarmfit.runs.storage import Folder
from swarmfit.scenario.files import ScenarioLike, load_scenario, with_data
from swarmfit.training.composing import Request, compose
from swarmfit.training.planning import plan
from swarmfit.training.searching import Searcher


def run(
    scenario: ScenarioLike,
    *,
    data: Any = None,
    changes: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: Folder | None = None,
    under: Folder | None = None,
    **host_options: Unpack[HostOptions],
) -> Run:
    """Run a scenario: a file, a built-in's name, or a mapping of the same keys.

    `data` replaces its data file with a DataFrame, a mapping of columns or a pair (X, y). `changes` are dotted keys,
    as with `--set`. The run goes into the new folder `out`, or a new one in `under`; with neither, it lives in a
    temporary folder for as long as the result does, and has no report until `swarmfit.report` asks for one.
    """
    host = Host.of(host_options)
    changes = with_data(changes, data) | ({} if seed is None else {"seed": seed})
    loaded = load_scenario(scenario, changes, host.registry)
    starting.require_vacant(out)
    return _start(plan(loaded, host, data), out, under)


def fit(
    data: Any,
    predict: str | Sequence[str] = (),
    *,
    inputs: str | Sequence[str] = (),
    task: str | None = None,
    test: float | Folder | None = None,
    deploy: str | Sequence[str] = (),
    max_error: float | None = None,
    max_flash: int | None = None,
    formula: str | None = None,
    seconds: float | None = None,
    changes: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: Folder | None = None,
    under: Folder | None = None,
    **host_options: Unpack[HostOptions],
) -> Run:
    """Choose and tune a model for a file, a DataFrame, a mapping of columns or a pair (X, y).

    It returns the most accurate model; with `max_error`, the smallest whose worst error (or error rate) is within
    that; with `max_flash`, the most accurate that fits. It raises `UnmetError` if none does. `formula` is a law whose
    constants to fit, and `seconds` the time to search for. The scenario that it ran is in the run's folder. The other
    keywords are as in `run`.
    """
    if not all(isinstance(name, str) for name in predict) or hasattr(predict, "shape"):
        data, predict = (data, predict), ()  # fit(X, y)
    host = Host.of(host_options)
    starting.require_vacant(out)
    request = Request(
        data=data,
        predict=predict,
        inputs=inputs,
        task=task,
        test=test,
        deploy=[deploy] if isinstance(deploy, str) else list(deploy),
        max_error=max_error,
        max_flash=max_flash,
        formula=formula,
        seconds=seconds,
        changes=changes or {},
        seed=seed or 0,
    )
    return _start(compose(request, host), out, under)


def _start(searcher: Searcher, out: Folder | None, under: Folder | None) -> Run:
    made = Run.create(out, under, searcher.scenario.name, searcher.host.registry)
    starting.start(made, searcher, None if out is None and under is None else draw_report)
    return made


def resume(run: Run | Folder, *, data: Any = None, **host_options: Unpack[HostOptions]) -> Run:
    """Continue a run that was interrupted or killed, to the result of an unbroken one. A finished run is left alone."""
    run = as_run(run)
    starting.resume(run, data, run.host(host_options), draw_report)
    return run


def deploy(
    run: Run | Folder,
    target: str,
    *,
    options: dict[str, Any] | None = None,
    point: int | None = None,
    **host_options: Unpack[HostOptions],
) -> dict[str, Any]:
    """Emit, build and verify a run's model, or a `point` of its front, in a new folder under its `firmware`.

    `options` are the target's, on top of any that the scenario gives it. Returns the run's result with this
    deployment alone under "deploy".
    """
    run = as_run(run)
    return run.printed(deploying.deploy(run, target, options or {}, point, run.host(host_options)))


def recalibrate(
    run: Run | Folder,
    data: Any,
    *,
    target: str | None = None,
    narrow: bool = False,
    changes: Mapping[str, Any] | None = None,
    out: Folder | None = None,
    **host_options: Unpack[HostOptions],
) -> Run:
    """Train a run's chosen model again on new rows, and write a parameter blob for each image that it deployed.

    `target` names one image, by its target or its folder. `narrow` accepts rows that cover much less than the old
    range. The result is a run of its own, by default under the old one's `recalibrations`.
    """
    run = as_run(run)
    return recalibrating.recalibrate(run, data, target, narrow, changes or {}, out, run.host(host_options))


def upload(run: Run | Folder, port: str, *, target: str | None = None, **host_options: Unpack[HostOptions]) -> str:
    """Send the parameters of a run, or of its one recalibration, to the example firmware at a pyserial URL."""
    run = as_run(run)
    return uploading.upload(run, port, target, run.host(host_options))
