"""What `mlp` and `cnn` share: scaling, grouping a batch by shape, calling the trainers, and committees."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from swarmfit import (
    Array,
    Candidate,
    Fold,
    Graph,
    InputError,
    Model,
    Problem,
    Rows,
    Scaling,
    Trained,
    Vector,
    ops,
    require_memory,
)
from swarmfit_nets.predicting import predict
from swarmfit_nets.scaling import standard_scaling
from swarmfit_nets.stack import Activation, Layer, Stack, uniform
from swarmfit_nets.stack import Dense as DenseLayer
from swarmfit_nets.training import Examples, Outcome, Settings, Task, Trainer

MAX_WEIGHTS = 20_000_000
"""Of the merged committee."""
CURVE_INPUTS = 2
"""With no more inputs than this, the rows are taken for a calibration: few, dear and precise."""
SPARE_SHARE, SPARE_FROM_ROWS, SPARE_FROM_CURVE_ROWS = 0.15, 50, 200
"""Where a fold has no validation rows, early stopping sets a share of the training rows aside, if there are enough."""
MEMBER_STRIDE = np.uint64(0x5851F42D4C957F2D)


class Frame(NamedTuple):
    """What a net's inputs and outputs are scaled by."""

    inward: ops.Scale
    answers: Scaling | None
    """None in classification."""


class Jitter(NamedTuple):
    """Training on copies of the rows, each with Gaussian noise on its scaled inputs."""

    deviation: float
    copies: int

    def __call__(self, examples: Examples) -> Examples:
        x, y = (np.concatenate([values] * self.copies) for values in examples)
        return Examples(x + np.random.default_rng(0).normal(0, self.deviation, x.shape), y)


class Kind(NamedTuple):
    """What candidates must have in common to be trained by one call."""

    stack: Stack
    scaling: str
    committee: int
    second_order: bool
    spares: bool
    jitter: Jitter | None


class Net(Model):
    """A model of layers. A subclass has `Options` derived from `NetOptions`, and gives `hidden` and `defaults`."""

    def __init__(self, problem: Problem, jobs: int = 1) -> None:
        super().__init__(problem, jobs)
        self.inputs = prod(problem.input_shape)
        self._frame = lru_cache(None)(self._make_frame)
        self._examples = lru_cache(64)(self._make_examples)
        self._stack = lru_cache(256)(Stack)  # a stack that is seen again has its layout worked out

    def hidden(self, options: Any) -> tuple[Layer, ...]:
        """The layers before the output layer."""
        raise NotImplementedError

    def defaults(self, options: Any, stack: Stack) -> dict[str, Any]:
        """Values for `scaling` and for fields of `Settings`, at least `trainer` and `epochs`. Options override them."""
        raise NotImplementedError

    def jitter(self, options: Any) -> Jitter | None:
        return None

    def stack(self, options: Any) -> Stack:
        output = DenseLayer(self.problem.outputs, self._output_activation(options))
        return self._stack(self.problem.input_shape, (*self.hidden(options), output))

    def plan(self, options: Any, final: bool = False) -> tuple[Stack, str, Settings]:
        """The net's shape, its scaling and its training, with every default settled."""
        stack = self.stack(options)
        given = {key: value for key, value in vars(options).items() if key in _SETTLED and value is not None}
        loss = "squared" if self.problem.task == "regression" else "cross_entropy"
        chosen: dict[str, Any] = {"loss": loss, "scaling": "minmax"} | self.defaults(options, stack) | given
        if final and options.final_epochs is not None:
            chosen["epochs"] = options.final_epochs
        return stack, chosen.pop("scaling"), Settings(**chosen)

    def vector(self, options: Any) -> Vector | None:
        stack = self.stack(options)
        merged = _merged_weights(stack, options.committee)
        if merged > MAX_WEIGHTS:
            raise InputError(
                f"[model] The net would have {merged:,} weights, and the limit is {MAX_WEIGHTS:,}. "
                "Use fewer or smaller layers, or a smaller committee."
            )
        if options.loss == "cross_entropy" and self.problem.task == "regression":
            raise InputError('[model] loss = "cross_entropy" is for classification. Remove it, or change the task.')
        if options.epochs == 0 and options.committee > 1:
            raise InputError("[model] epochs = 0 searches the weights of one net. Remove committee, or raise epochs.")
        if start := options.initial_weights:
            return Vector(start.low, start.high, stack.parts)
        return Vector(-1, 1, stack.parts) if options.epochs == 0 else None

    def train(self, candidates: Sequence[Candidate], fold: Fold) -> Trained:
        enough = SPARE_FROM_ROWS if self.inputs > CURVE_INPUTS else SPARE_FROM_CURVE_ROWS
        can_spare = fold.validation is None and len(fold.training) >= enough
        places: dict[Kind, list[int]] = {}
        plans: dict[int, tuple[list[int], Settings]] = {}
        settings = []
        for place, (options, _, _) in enumerate(candidates):
            if id(options) not in plans:
                stack, scaling, chosen = self.plan(options, fold.final)
                chosen = _with_effort(chosen, fold.effort)
                spares = can_spare and chosen.patience > 0 and chosen.epochs > 0
                second_order = chosen.trainer in ("lm", "bayes")
                kind = Kind(stack, scaling, options.committee, second_order, spares, self.jitter(options))
                plans[id(options)] = places.setdefault(kind, []), chosen
            alike, chosen = plans[id(options)]
            alike.append(place)
            settings.append(chosen)
        groups = [
            self._train_alike(kind, at, [candidates[i] for i in at], [settings[i] for i in at], fold)
            for kind, at in places.items()
        ]
        return _Nets(groups, self.jobs)

    def _train_alike(
        self, kind: Kind, places: list[int], candidates: list[Candidate], settings: list[Settings], fold: Fold
    ) -> "_Group":
        stack, members = kind.stack, kind.committee
        require_memory(
            24.0 * len(candidates) * members * stack.size,
            f"Training {len(candidates) * members:,} nets of {stack.size:,} weights at once",
            "Use a smaller population, committee or net.",
        )
        seeds = np.array([candidate.seed for candidate in candidates], np.uint64)
        if members > 1:
            seeds = ((seeds[:, None] + np.arange(members, dtype=np.uint64) * MEMBER_STRIDE) % 2**63).ravel()
            settings = [each for each in settings for _ in range(members)]
        weights = _starting_weights(stack, [candidate.vector for candidate in candidates], seeds)
        scale = kind.scaling, stack.weighted[-1][0].activation
        if any(each.epochs or each.pretrain_epochs for each in settings):
            training, validation = self._examples(fold, *scale, kind.spares)
            training = kind.jitter(training) if kind.jitter else training
            task = Task(stack, weights, settings, seeds, training, validation, fold.final, self.jobs)
            outcome = _trainer(kind.second_order)(task)
        else:
            outcome = Outcome(weights, np.zeros(len(weights), int), None)
        return _Group(places, stack, self._frame(*scale), outcome)

    def _output_activation(self, options: Any) -> Activation:
        if self.problem.task == "regression":
            return options.output_activation or "linear"
        probabilities: Activation = "sigmoid" if self.problem.outputs == 1 else "softmax"
        if options.output_activation not in (None, probabilities):
            raise InputError(
                f'[model] output_activation = "{options.output_activation}" gives no probabilities for these classes. '
                f'Remove it to get a {probabilities}, or set task = "regression" under [data].'
            )
        return probabilities

    def _make_frame(self, scaling: str, output: Activation) -> Frame:
        rows = self.problem.rows
        fit = standard_scaling if scaling == "standard" else Scaling.minmax
        if self.problem.task == "classification":
            return Frame(fit(rows.x).inward(), None)
        answers = fit(rows.y) if output == "linear" else Scaling.minmax(rows.y, -1 if output == "tanh" else 0)
        return Frame(fit(rows.x).inward(), answers)

    def _make_examples(
        self, fold: Fold, scaling: str, output: Activation, spares: bool
    ) -> tuple[Examples, Examples | None]:
        inward, answers = self._frame(scaling, output)

        def scaled(rows: Rows) -> Examples:
            y = rows.y if rows.soft is None else rows.soft
            return Examples(inward(rows.x), answers.inward()(y) if answers else y.astype(float))

        if spares:
            lots = uniform(np.zeros(1), len(fold.training))[0]
            spared = lots <= np.quantile(lots, SPARE_SHARE)
            return scaled(fold.training.take(~spared)), scaled(fold.training.take(spared))
        return scaled(fold.training), None if fold.validation is None else scaled(fold.validation)


_SETTLED = {"scaling", *Settings.__dataclass_fields__}


def _merged_weights(stack: Stack, committee: int) -> int:
    """Merging a committee widens the first and the last layer on one side, and those between them on both."""
    total = 0
    for depth, (_, shape) in enumerate(stack.weighted):
        between = 0 < depth < len(stack.weighted) - 1
        total += prod(shape) * (committee**2 if between else committee)
    return total


def _with_effort(settings: Settings, effort: float) -> Settings:
    """That share of the epochs, and at least one where there were any."""

    def share(epochs: int) -> int:
        return max(1, round(epochs * effort)) if epochs else 0

    return replace(settings, epochs=share(settings.epochs), pretrain_epochs=share(settings.pretrain_epochs))


def _starting_weights(stack: Stack, vectors: list[Array | None], seeds: Array) -> Array:
    """A searched vector starts the first member of its committee, and every other net is drawn from its seed."""
    members = len(seeds) // len(vectors)
    if members == 1 and all(vector is not None for vector in vectors):
        return np.array(vectors, float)
    weights = stack.start(seeds)
    for index, vector in enumerate(vectors):
        if vector is not None:
            weights[index * members] = vector
    return weights


def _trainer(second_order: bool) -> Trainer:
    """Imported on use, so that a run loads only the kernels that it needs."""
    if second_order:
        from swarmfit_nets.lm import train
    else:
        from swarmfit_nets.descent import train
    return train


class _Group(NamedTuple):
    """The trained candidates of one kind, and their places in the batch."""

    places: list[int]
    stack: Stack
    frame: Frame
    outcome: Outcome

    @property
    def committees(self) -> Array:
        """Candidates x members x weights."""
        return self.outcome.weights.reshape(len(self.places), -1, self.stack.size)

    def predict(self, x: Array, jobs: int) -> Array:
        y = predict(self.stack, self.committees, self.frame.inward(x), jobs)
        if answers := self.frame.answers:
            y *= answers.spread
            y += answers.centre
        return y


class _Nets(Trained):
    def __init__(self, groups: list[_Group], jobs: int) -> None:
        self.groups = groups
        self.jobs = jobs
        self.work = float(sum(group.outcome.epochs.sum() for group in groups))

    def predict(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            parts = [group.predict(x, self.jobs) for group in self.groups]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate(parts)[np.argsort([place for group in self.groups for place in group.places])]

    def graph(self, index: int) -> Graph:
        group, within = self._find(index)
        wide, weights = group.stack.merge(group.committees[within])
        inward, answers = group.frame
        outward = [answers.outward()] if answers else []
        return Graph(wide.input_shape, (inward, *wide.lower(weights), *outward))

    def history(self, index: int) -> Array | None:
        """That of a committee is its first member's."""
        group, within = self._find(index)
        _, epochs, history = group.outcome
        first = within * group.committees.shape[1]
        return None if history is None else np.array(history[first, : epochs[first]], float)

    def _find(self, index: int) -> tuple[_Group, int]:
        group = next(group for group in self.groups if index in group.places)
        return group, group.places.index(index)
