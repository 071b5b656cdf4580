"""All that the loop knows of what it searches."""

from typing import Any, Protocol

from swarmfit.contracts.optimizer import Scores, Search
from swarmfit.machine.arrays import Array


class Evaluator(Protocol):
    work: float
    """The epochs spent so far."""

    def search(self, evaluations: int, seed: int) -> Search:
        """What the optimizer is told."""

    def starts(self) -> Array:
        """Points x dimensions to score before the optimizer proposes any. Often there are none."""

    def __call__(self, points: Array, effort: float = 1) -> Scores:
        """In a race, `effort` is the share of the full work to spend on each point."""

    def describe(self, points: Array) -> dict[str, Any]:
        """What the points stand for, as the keys of a journal's line that `trials.py` reads."""
