"""The target contract: estimate, emit and verify a graph. It does not know which model made it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from swarmfit.contracts import options as typed
from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Problem
from swarmfit.graph.chain import BASIC, Graph
from swarmfit.machine.arrays import Array

ERROR_SHARE = 0.05  # by the triangle inequality, straying this share of the RMSE raises the RMSE by at most as much


@dataclass(frozen=True, eq=False)
class Brief:
    """What a target knows beside the graph. Names are the user's text: escape them wherever they are written."""

    name: str
    inputs: tuple[str, ...]
    """One name for each feature, or one for a whole image."""
    outputs: tuple[str, ...]
    """One name for each output of the graph; in classification, the class whose probability it is."""
    problem: Problem
    """The task and the non-test rows, in the graph's units, to calibrate and verify on."""
    error: Array | None = None
    """For each output, the float graph's RMSE on held-out rows, where there were any."""
    allowed_deviation: float | None = None
    """How far the output may stray from the graph's, in output units, and still meet the user's error limit."""
    notice: str = ""
    """A line about the data for generated files to carry, such as that it is simulated."""

    @property
    def harmless_deviation(self) -> Array | None:
        """For each output, a deviation from the graph that costs no accuracy worth having, where its error is known."""
        return None if self.error is None else ERROR_SHARE * np.nan_to_num(self.error)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Costs that steer a search, found without building anything."""

    flash_bytes: int
    ram_bytes: int
    instructions: int
    predict: Callable[[Array], Array]
    """What the target would compute, in the shapes and units of `Graph.predict`."""


@dataclass(frozen=True, eq=False)
class Deployment:
    """What was built and how it was checked. A figure that does not apply is None."""

    verified: bool
    emulator: str
    """What ran it."""
    vectors: int
    max_deviation: float
    """Against the float graph, as a share of the output range."""
    predict: Callable[[Array], Array]
    """What the verified output computes, like `Graph.predict`. The host scores the test rows with it."""
    flash_bytes: int | None = None
    ram_bytes: int | None = None
    instructions_mean: float | None = None
    instructions_max: int | None = None
    input_rounding: float = field(default=0, kw_only=True)
    """The most that rounding a measured input to what the output takes can move an answer, in output units."""
    notes: tuple[str, ...] = ()
    """Sentences for the user: what ran where, and why verification failed if it did."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """More figures for the result, as JSON values."""


class Target(ABC):
    """Raise `DeployError` when a tool is missing, a build fails or the model does not fit."""

    Options: ClassVar[type[typed.Options]] = typed.Options
    operators: ClassVar[frozenset[str]] = frozenset(op.name for op in BASIC)
    """The operators that it supports in any graph."""

    def __init__(self, options: Any) -> None:
        self.options = options

    def lacks(self, graph: Graph) -> set[str]:
        """The operators of this graph that it cannot deploy. The host first expands those not in `operators`."""
        return graph.operators - self.operators

    def check(self, problem: Problem) -> None:  # noqa: B027
        """Raise `InputError`, before any training, if the options do not suit this problem."""

    def estimate(self, graph: Graph, brief: Brief) -> Estimate:
        """Called for every candidate when size is an objective, so it should take milliseconds."""
        raise InputError('This target has no cost estimates. Use size = "parameters" or another target.')

    @abstractmethod
    def deploy(self, graph: Graph, brief: Brief, folder: Path) -> Deployment:
        """Write the output into `folder`, which is empty and will be renamed, then run it and check it."""

    def weigh(self, graph: Graph, brief: Brief, folder: Path) -> int | None:
        """The `flash_bytes` that `deploy` would give, if they can be had sooner. `folder` is thrown away."""
        return None

    def recalibrate(self, graph: Graph, brief: Brief, deployed: Path, folder: Path) -> Deployment:
        """Write into `folder` new parameters for what `deploy` left in `deployed`, verified against that image."""
        raise InputError("This target has no field updates. Run the scenario on the new data instead.")

    def upload(self, folder: Path, port: str) -> str:
        """Send the parameters that `deploy` or `recalibrate` left in `folder` to a device, and say what happened."""
        raise InputError("This target has nothing to upload.")
