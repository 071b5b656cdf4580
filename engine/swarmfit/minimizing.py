"""The engine alone: minimise a Python function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.optimizer import Optimizer
from swarmfit.contracts.source import Function
from swarmfit.host.job import Host, HostOptions
from swarmfit.machine.arrays import Array
from swarmfit.reports.summary import run_summary
from swarmfit.scenario.files import parse_scenario
from swarmfit.tuning.tuner import Tuner


@dataclass(frozen=True, eq=False)
class Minimum:
    x: Array
    """The best point; with several objectives, the front's points."""
    value: Any
    """Its value; with several objectives, points x objectives."""
    evaluations: int
    result: dict[str, Any] = field(repr=False)
    """As for a run, with the convergence curve."""

    def _repr_html_(self) -> str:
        return run_summary(self.result).html()


def function(
    f: Callable[[Array], Any],
    bounds: Sequence[Sequence[float]] | Array,
    *,
    objectives: int = 1,
    constraint: Callable[[Array], Any] | None = None,
    vectorized: bool = False,
) -> type[Function]:
    """A callable as a problem for `minimize` or `compare`, with a (low, high) pair for each dimension.

    `constraint` gives values that must not exceed 0. With `vectorized`, both take points x dimensions at once.
    """
    box = np.array(bounds, float)
    if box.ndim != 2 or box.shape[1] != 2 or not np.isfinite(box).all() or (box[:, 0] > box[:, 1]).any():
        raise InputError("bounds must be a finite (low, high) pair for each dimension, with low first.")

    def apply(callable_: Callable[[Array], Any], x: Array) -> Array:
        return np.asarray(callable_(x.copy()) if vectorized else [callable_(point) for point in x.copy()], float)

    def evaluate(_: Function, x: Array) -> tuple[Array, Array | None]:
        violations = constraint and np.maximum(apply(constraint, x).reshape(len(x), -1), 0).sum(1)
        return apply(f, x), violations

    members = {"low": box[:, 0], "high": box[:, 1], "objectives": objectives, "evaluate": evaluate}
    return type(f"{getattr(f, '__name__', 'function')}()", (Function,), members)


def minimize(
    f: Callable[[Array], Any] | type[Function],
    bounds: Sequence[Sequence[float]] | Array | None = None,
    *,
    optimizer: str | type[Optimizer] = "pso",
    evaluations: int | None = 2000,
    seconds: float | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    **host_options: Unpack[HostOptions],
) -> Minimum:
    """Minimise `f(x)` within `bounds`, or a problem made by `swarmfit.function`. `options` are the optimizer's."""
    problem = f if isinstance(f, type) else function(f, () if bounds is None else bounds)
    host = Host.of(host_options).including([problem, optimizer])
    use = optimizer if isinstance(optimizer, str) else optimizer.__name__
    budget = dict(options or {}) | {"use": use, "evaluations": evaluations, "seconds": seconds}
    values = {"name": problem.__name__, "seed": seed, "function": {"use": problem.__name__}, "optimizer": budget}
    tuner = Tuner(parse_scenario(values), None, host)
    tuner.search()
    result = tuner.deliver().result
    if result["problems"]:
        raise SwarmfitError(f"None of {result['evaluations']:,} points met the constraint. Raise evaluations.")
    if front := result["front"]:
        x, value = (np.array([point[key] for point in front]) for key in ("x", "objectives"))
        return Minimum(x, value, result["evaluations"], result)
    return Minimum(np.array(result["x"]), result["best"], result["evaluations"], result)
