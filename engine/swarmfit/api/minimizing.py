"""The engine alone: minimise a Python function."""

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.optimizer import Optimizer
from swarmfit.contracts.source import Function
from swarmfit.host.job import Host, HostOptions
from swarmfit.host.registry import Registry
from swarmfit.machine.arrays import Array
from swarmfit.reports.run_summary import run_summary
from swarmfit.scenario.files import parse_scenario
from swarmfit.search.journal import Journal
from swarmfit.search.trials import as_columns, read_trials
from swarmfit.training.result import Result
from swarmfit.training.searching import FunctionSearcher


@dataclass(frozen=True, eq=False)
class Minimum:
    x: Array
    """The best point; with several objectives, the front's points."""
    value: Any
    """Its value; with several objectives, points x objectives."""
    evaluations: int
    typed_result: Result = field(repr=False)
    journal: bytes = field(repr=False)

    @property
    def result(self) -> dict[str, Any]:
        """As for a run, with the convergence curve."""
        return self.typed_result.to_dict()

    def trials(self) -> dict[str, list[Any]]:
        """Every evaluation, with its point, value and time, as columns for pandas or polars."""
        return as_columns(read_trials(io.BytesIO(self.journal)))

    def _repr_html_(self) -> str:
        return run_summary(self.typed_result, Registry()).html()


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
    optimizer: str | type[Optimizer] = "",
    evaluations: int | None = 2000,
    seconds: float | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    **host_options: Unpack[HostOptions],
) -> Minimum:
    """Minimise `f(x)` within `bounds`, or a problem made by `swarmfit.function`.

    `optimizer` is a name or a class, by default that of scenarios, and `options` are its options.
    """
    problem = f if isinstance(f, type) else function(f, () if bounds is None else bounds)
    host = Host.of(host_options).including([problem, optimizer])
    use = optimizer if isinstance(optimizer, str) else optimizer.__name__
    budget = dict(options or {}) | {"use": use, "evaluations": evaluations, "seconds": seconds}
    values = {"name": problem.__name__, "seed": seed, "function": {"use": problem.__name__}, "optimizer": budget}
    searcher, journal = FunctionSearcher(parse_scenario(values), host), io.BytesIO()
    searcher.search(lambda _: nullcontext(Journal(journal)))
    result = searcher.deliver().result
    if result.problems:
        raise SwarmfitError(f"None of {result.evaluations:,} points met the constraint. Raise evaluations.")
    if front := result.solutions:
        x, value = np.array([each.x for each in front]), np.array([each.objectives for each in front])
        return Minimum(x, value, result.evaluations, result, journal.getvalue())
    return Minimum(np.array(result.x), result.best, result.evaluations, result, journal.getvalue())
