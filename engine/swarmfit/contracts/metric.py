"""The metric contract: predictions and answers in, one score out."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np

from swarmfit.machine.arrays import Array


class Metric(ABC):
    """Every result reports each metric of its task, and `objective.metric` can name any."""

    task: ClassVar[Literal["regression", "classification"]] = "regression"

    @abstractmethod
    def __call__(self, predicted: Array, y: Array) -> Array:
        """For candidates x rows x outputs and answers as rows x outputs: a score for each candidate, lower is better.

        Classes come as probabilities: one column for the second of two classes, or else one column for each.
        """


def both_classes(probabilities: Array) -> Array:
    """One column for each class, where two classes are stored as one."""
    return np.concatenate([1 - probabilities, probabilities], -1) if probabilities.shape[-1] == 1 else probabilities


def class_of(probabilities: Array) -> Array:
    """The number of each row's likeliest class."""
    return both_classes(probabilities).argmax(-1)
