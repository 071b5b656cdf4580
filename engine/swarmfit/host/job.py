"""Where and how a job runs, as opposed to what it computes. Nothing here changes a result."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np
import psutil

from swarmfit.contracts.errors import InputError
from swarmfit.host.files import PluginFile
from swarmfit.host.hooks import Plugin
from swarmfit.host.registry import Registry


@dataclass(frozen=True)
class Progress:
    """The state of a search after a batch, or of a comparison after a run."""

    done: int
    total: int | None
    seconds: float
    best: float | None = None
    seconds_left: float | None = None
    unit: str = "evaluations"


class HostOptions(TypedDict, total=False):
    """The keywords that every job takes."""

    jobs: int | None
    """Threads, or processes in a comparison. The default is one for each core."""
    scheduler: str | None
    """The address of a Dask scheduler."""
    plugins: Iterable[str | os.PathLike[str] | Plugin]
    """Plugin files, or descriptors of classes."""
    callback: Callable[[Progress], object] | None
    """Called after each batch. Return True to stop there and deliver the best so far."""
    say: Callable[[str], object] | None
    """Called with each message for the user. Pass `print` to see them."""


@dataclass(frozen=True)
class Host:
    registry: Registry
    jobs: int = 1
    scheduler: str | None = None
    callback: Callable[[Progress], object] | None = None
    say: Callable[[str], object] = lambda _: None

    @classmethod
    def of(cls, options: HostOptions) -> "Host":
        if unknown := set(options) - set(HostOptions.__annotations__):
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        jobs = options.get("jobs")
        if jobs is not None and jobs < 1:
            raise InputError(f"jobs must be 1 or more, and is {jobs}.")
        extras = [
            extra if isinstance(extra, Plugin) else PluginFile.read(extra) for extra in options.get("plugins", ())
        ]
        registry = Registry(extras)
        say = options.get("say") or cls.say
        for fault in registry.faults:
            say(fault)
        return cls(registry, jobs or _cores(), options.get("scheduler"), options.get("callback"), say)

    def told_to_stop(self, progress: Progress) -> bool:
        """Show the callback the progress. Only True stops a job, whatever else a callback happens to return."""
        answer = self.callback and self.callback(progress)
        return answer is True or answer is np.True_

    def including(self, given: Iterable[object]) -> "Host":
        """With each class among `given` as a plugin under its own name."""
        classes = [Plugin(each.__name__, "", each) for each in given if isinstance(each, type)]
        return replace(self, registry=Registry([*self.registry.extras, *classes]))


def _cores() -> int:
    return len(psutil.Process().cpu_affinity()) if hasattr(psutil.Process, "cpu_affinity") else os.cpu_count() or 1
