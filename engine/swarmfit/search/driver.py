"""Calls an optimizer, checks what it proposes, and keeps its use of the global random generators private."""

import random
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.optimizer import Optimizer, Scores, Search
from swarmfit.host.blame import blame
from swarmfit.machine.arrays import Array

Out = TypeVar("Out")

_GLOBAL_STATE = threading.RLock()


class Driver:
    def __init__(self, kind: type[Optimizer], search: Search, options: Any, name: str = "") -> None:
        self.name = name or kind.__name__
        self.dimensions = search.dimensions
        if search.objectives > 1 and not kind.multi_objective:
            raise InputError(
                f"optimizer.use: {self.name!r} minimises one objective, and here are several. Use one that "
                "handles several: `swarmfit plugins` lists them, and their classes set multi_objective = True."
            )
        self._python = random.Random(search.seed).getstate()
        self._numpy: np.random.BitGenerator = np.random.PCG64([search.seed, 2])
        self.optimizer = self._call(kind, search, options)
        if not hasattr(self.optimizer, "search"):
            raise SwarmfitError(f"The optimizer {self.name!r} must call super().__init__(search, options) first.")

    def ask(self) -> Array | None:
        proposed = self._call(self.optimizer.ask)
        if proposed is None:
            return None
        with blame("optimizer", self.name):
            points = np.array(proposed, float, order="C")
        if points.ndim != 2 or points.shape[1] != self.dimensions or not len(points):
            raise SwarmfitError(
                f"The optimizer {self.name!r} proposed an array of shape {points.shape}. ask() must return points x "
                f"{self.dimensions} dimensions, or None when it has nothing left to try."
            )
        if not (points.min() >= 0 and points.max() <= 1):
            raise SwarmfitError(
                f"The optimizer {self.name!r} proposed values from {points.min():g} to {points.max():g}. "
                "ask() must stay within [0, 1]: clip them."
            )
        return points

    def start_from(self, points: Array, scores: Scores) -> None:
        self._call(self.optimizer.start_from, points, scores)

    def tell(self, points: Array, scores: Scores) -> None:
        self._call(self.optimizer.tell, points, scores)

    def _call(self, function: Callable[..., Out], *arguments: Any) -> Out:
        with _GLOBAL_STATE, blame("optimizer", self.name):
            python, generator = random.getstate(), get_bit_generator()
            numpy = np.random.get_state(legacy=False)  # with the spare normal number, which a swap would drop
            random.setstate(self._python)
            set_bit_generator(self._numpy)
            try:
                return function(*arguments)
            finally:
                self._python = random.getstate()
                random.setstate(python)
                set_bit_generator(generator)
                if numpy["has_gauss"]:
                    np.random.set_state(numpy)
