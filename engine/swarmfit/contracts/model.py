"""The model contract: train a batch of candidates, predict, and lower one to a graph. It never sees test rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from swarmfit.contracts import options as typed
from swarmfit.graph.chain import Graph
from swarmfit.machine.arrays import Array


@dataclass(frozen=True, eq=False)
class Rows:
    """Finite numbers in the data's own units, after any log scaling that the scenario asks for."""

    x: Array
    """Rows x features (float64), or rows x channels x height x width (float32 or float64)."""
    y: Array
    """Rows x outputs. Two classes: one column, 1 for the second class. More classes: one-hot."""
    soft: Array | None = None
    """Graded answers shaped like `y`, where the data source has them. A model may train on them; scores use `y`."""

    def __len__(self) -> int:
        return len(self.x)

    def take(self, index: Array) -> "Rows":
        return Rows(self.x[index], self.y[index], None if self.soft is None else self.soft[index])

    def join(self, other: "Rows") -> "Rows":
        soft = None if self.soft is None else np.vstack([self.soft, other.y if other.soft is None else other.soft])
        return Rows(np.concatenate([self.x, other.x]), np.vstack([self.y, other.y]), soft)


@dataclass(frozen=True, eq=False)
class Problem:
    """What holds for every fold of a run. Scale by these rows, so that a weight means the same in each fold."""

    task: Literal["regression", "classification"]
    rows: Rows
    """All the training and validation rows. The finished graph never gets input beyond their range or `reach`."""
    reach: Array | None = None
    """The least and the greatest input that the graph must serve, where that is more than the rows span."""
    input_names: tuple[str, ...] = ()
    output_names: tuple[str, ...] = ()
    """The user's names for the features and the outputs, where there are any. They are text, never code."""
    laws: tuple[str, ...] = ()
    """The laws that plugins have registered, as arithmetic in x, for a model that searches formulas."""

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.rows.x.shape[1:]

    @property
    def outputs(self) -> int:
        return self.rows.y.shape[1]


@dataclass(frozen=True, eq=False)
class Fold:
    """The rows of one training. The search passes the same object for every batch, so it can key a cache."""

    training: Rows
    validation: Rows | None = None
    """Rows for early stopping. None in cross-validation, whose held-out rows stay hidden, and in a refit."""
    final: bool = False
    """True when the winner is trained for delivery, which may take longer than a candidate's training."""
    effort: float = 1
    """In a race on epochs, the share of its usual training that a candidate should get."""


@dataclass(frozen=True)
class Goal:
    """What `fit` was asked for, and what it found out about the rows."""

    sized: bool = False
    """Whether size counts beside error, so that models of many sizes are wanted."""
    deployed: bool = False
    """Whether the model must suit a small chip."""
    set_points: int = 0
    """The different settings among the rows: the number of rows, less repeated readings."""
    levels: tuple[int, ...] = ()
    """For a regression on at most four columns of numbers, the number of levels of each. Otherwise empty."""
    scales: Mapping[str, Any] = field(default_factory=dict)
    """The host's keys that are worth searching for a curve, such as `log_inputs`. Add them to a suggestion."""
    formula: str | None = None
    """The user's own law. Only a model that can fit it is asked for suggestions."""
    last_resort: bool = False
    """True when `fit` asks again because no model offered anything."""


class Constant(NamedTuple):
    name: str
    value: float
    error: float | None
    """Its standard error, where the rows leave one to estimate."""


class Explanation(NamedTuple):
    """A model that people can read."""

    text: str
    latex: str = ""
    constants: tuple[Constant, ...] = ()
    uncertainty: Callable[[Array], Array] | None = None
    """For rows x features, the half width of the 95% band around each output."""


class Vector(NamedTuple):
    """Real numbers for the optimizer to search beside the options, such as starting weights or knots."""

    low: float
    high: float
    parts: tuple[int, ...]
    """The length of each run that belongs together. Where searched options vary a length, a candidate gets the
    start of the longest version of each part."""
    choices: tuple[int, ...] = ()
    """Set by `of_choices`."""

    @classmethod
    def of_choices(cls, counts: Sequence[int]) -> "Vector":
        """Whole numbers in place of real ones, such as the genes of a formula. Each is from 0 to its count less 1."""
        return cls(0, 1, (), tuple(counts))


class Candidate(NamedTuple):
    options: Any
    """An instance of the model's `Options`. Equal options within a batch are usually the same object."""
    vector: Array | None
    """The numbers that `Model.vector` asked for, or None where it asked for none or nothing is searched."""
    seed: int
    """The only source of randomness, below 2**63: a candidate must score alike alone, in any batch, on any `jobs`."""


class Trained(ABC):
    """A batch of trained candidates."""

    work: float = 0
    """Epochs spent on the whole batch, for comparisons of training effort."""

    @abstractmethod
    def predict(self, x: Array) -> Array:
        """Candidates x rows x outputs; probabilities in classification. NaN marks a candidate that failed."""

    @abstractmethod
    def graph(self, index: int) -> Graph:
        """A candidate that did not fail, as a graph that agrees with `predict`, its scaling included."""

    def history(self, index: int) -> Array | None:
        """The training loss after each epoch, if it was kept. The host asks only after a final training."""
        return None

    def explanation(self, index: int) -> Explanation | None:
        """The candidate in words and constants, if it has such a form. The host asks only after a final training."""
        return None


class Model:
    """Implement `fit` for one candidate at a time, or `train` for a whole batch."""

    Options: ClassVar[type[typed.Options]] = typed.Options
    fits_formulas: ClassVar[bool] = False
    """Whether `suggest` heeds `Goal.formula`."""

    def __init__(self, problem: Problem, jobs: int = 1) -> None:
        """Raise `InputError` if the model cannot serve this problem. `jobs` is the number of threads it may use."""
        self.problem = problem
        self.jobs = jobs

    @classmethod
    def suggest(cls, problem: Problem, goal: Goal) -> list[dict[str, Any]]:
        """What `fit` should try: tables of options as in a scenario, with ranges and choices, and without `use`.

        `fit` tries every version of them. A table with a vector or a real range adds the key "evaluations", for the
        budget that an optimizer should then get. By default a model does not take part in `fit`.
        """
        return []

    @classmethod
    def starter(cls, problem: Problem) -> str | None:
        """Commented lines of TOML for `[model]`, which `swarmfit new scenario` writes, if it suits the problem."""
        return None

    def starts(self, options: Any) -> Sequence[Array]:
        """Vectors of choices that are worth trying before an optimizer proposes any."""
        return ()

    def label(self, candidate: Candidate) -> str | None:
        """What its vector of choices stands for, in a few words, for the table of trials."""
        return None

    def expected_error(
        self, candidates: Sequence[Candidate], fold: Fold, held_out: Array, metric: Callable[[Array, Array], Array]
    ) -> Array:
        """What the search should believe of each candidate, given its error on held-out rows.

        With few rows and many candidates, some are lucky. This is the place for a prior. `fold` has all the rows.
        `metric` is the run's: it scores predictions, as candidates x rows x outputs, against answers.
        """
        return held_out

    def vector(self, options: Any) -> Vector | None:
        """What else these options ask to have searched.

        The host calls this before any training on the extremes of the searched options, so it is also the place to
        raise `InputError` for options that do not suit the problem or its size.
        """
        return None

    def fit(self, candidate: Candidate, fold: Fold) -> Graph | None:
        """One trained candidate, or None if it failed."""
        raise NotImplementedError(f"{type(self).__name__} must implement fit or train")

    def train(self, candidates: Sequence[Candidate], fold: Fold) -> Trained:
        """Train a batch. Its candidates may differ in any option."""
        return _Graphs([self.fit(candidate, fold) for candidate in candidates], self.problem.outputs)


class _Graphs(Trained):
    def __init__(self, graphs: list[Graph | None], outputs: int) -> None:
        self.graphs = graphs
        self.outputs = outputs

    def predict(self, x: Array) -> Array:
        return np.stack(
            [graph.predict(x) if graph else np.full((len(x), self.outputs), np.nan) for graph in self.graphs]
        )

    def graph(self, index: int) -> Graph:
        graph = self.graphs[index]
        assert graph is not None
        return graph
