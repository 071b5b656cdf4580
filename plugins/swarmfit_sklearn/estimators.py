"""scikit-learn estimators: a net whose starting weights, options or both are searched."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from swarmfit import Array, Graph, Problem, Rows, both_classes, options_of, train

NEVER_SATURATES = 1000
"""Ranges to extrapolate by. scikit-learn's own nets never saturate either."""
MIN_ROWS_TO_VALIDATE = 20


class SwarmEstimator(BaseEstimator):  # type: ignore[misc]
    """By default PSO-BP: a swarm searches the starting weights, and each candidate is trained from its start.

    `hidden`, `activation`, `trainer`, `epochs` and anything in `model_options` are the options of the model `mlp`,
    and can be ranges or choices as in a scenario. `initial_weights` is a (low, high) pair, or None to leave the
    weights unsearched. `validation` is the share of rows that scores candidates; with 0 the training rows do. The
    winner is trained on all rows. After `fit`, `graph_` is the model and `result_` describes the search.
    """

    graph_: Graph

    def __init__(
        self,
        hidden: Any = 8,
        *,
        activation: Any = "tanh",
        trainer: Any = None,
        epochs: Any = None,
        initial_weights: tuple[float, float] | None = (-0.5, 0.5),
        optimizer: str = "pso",
        population: int = 10,
        evaluations: int = 30,
        validation: float = 0.2,
        model_options: dict[str, Any] | None = None,
        optimizer_options: dict[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.trainer = trainer
        self.epochs = epochs
        self.initial_weights = initial_weights
        self.optimizer = optimizer
        self.population = population
        self.evaluations = evaluations
        self.validation = validation
        self.model_options = model_options
        self.optimizer_options = optimizer_options
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _search(self, problem: Problem, classes: tuple[str, ...] = ()) -> None:
        model = {name: getattr(self, name) for name in ("hidden", "activation", "trainer", "epochs")}
        model |= {"use": "mlp", "extrapolate": NEVER_SATURATES}
        if self.initial_weights:
            model["initial_weights"] = dict(zip(("low", "high"), self.initial_weights, strict=True))
        budget = {"use": self.optimizer, "evaluations": self.evaluations} | (self.optimizer_options or {})
        if "population" in options_of("optimizer", self.optimizer).model_fields:
            budget = {"population": self.population} | budget
        # With no epochs, the search is the training, so it gets every row.
        validate = bool(self.validation) and self.epochs != 0 and len(problem.rows) >= MIN_ROWS_TO_VALIDATE
        seed = self.random_state
        scenario = {
            "seed": int(seed) if isinstance(seed, Integral) else int(check_random_state(seed).randint(2**31)),
            "split": {"validation": self.validation or None, "refit": True},
            "model": model | (self.model_options or {}),
            "objective": {"on": "validation" if validate else "training"},
            "optimizer": budget,
        }
        self.graph_, result = train(scenario, problem, classes, jobs=effective_n_jobs(self.n_jobs))
        self.result_ = result.to_dict()

    def _outputs(self, x: Any) -> Array:
        check_is_fitted(self)
        return self.graph_.predict(validate_data(self, x, reset=False, dtype=np.float64))


class SwarmRegressor(RegressorMixin, SwarmEstimator):  # type: ignore[misc]
    __doc__ = SwarmEstimator.__doc__

    def fit(self, X: Any, y: Any) -> Self:
        x, y = validate_data(self, X, y, dtype=np.float64, order="C", multi_output=True, y_numeric=True)
        answers = np.array(y, float).reshape(len(x), -1)
        self._search(Problem("regression", Rows(x, answers)))
        return self

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class SwarmClassifier(ClassifierMixin, SwarmEstimator):  # type: ignore[misc]
    __doc__ = SwarmEstimator.__doc__

    def fit(self, X: Any, y: Any) -> Self:
        x, y = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if (count := len(self.classes_)) < 2:
            raise ValueError("y has only one class, and classification needs two or more.")
        answers = np.ascontiguousarray(np.eye(count)[labels, 1:] if count == 2 else np.eye(count)[labels])
        self._search(Problem("classification", Rows(x, answers)), tuple(map(str, self.classes_)))
        return self

    def predict_proba(self, X: Any) -> Array:
        return both_classes(self._outputs(X))

    def predict(self, X: Any) -> Array:
        chosen = self.predict_proba(X).argmax(1)
        return self.classes_[chosen]
