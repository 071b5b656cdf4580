"""Scores points of the cube by training the candidates that they stand for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from swarmfit.contracts.errors import DeployError, InputError
from swarmfit.contracts.model import Candidate, Fold, Rows
from swarmfit.contracts.optimizer import Scores, Search
from swarmfit.contracts.target import Brief
from swarmfit.data.dataset import Visible
from swarmfit.graph.chain import Graph
from swarmfit.host.job import Host
from swarmfit.host.registry import blame
from swarmfit.ops import Array, Clamp
from swarmfit.scenario.schema import Scenario
from swarmfit.search.candidates import Candidates, Pick
from swarmfit.search.family import Family
from swarmfit.search.sizing import informed, open_target, require_operators, size_of, sized_on
from swarmfit.training.metrics import METRICS, choose_metric

CHUNK_VALUES = 2**23  # predictions held at once
REMEMBERED = 50_000


@dataclass(frozen=True, eq=False)
class Round:
    """One training, and the rows that judge it."""

    fold: Fold
    judged: Rows


class ModelEvaluator:
    """It is built from the visible rows alone, which is what seals the test rows."""

    def __init__(self, scenario: Scenario, visible: Visible, brief: Brief, host: Host) -> None:
        problem = visible.problem
        self.scenario, self.objective, self.visible, self.brief = scenario, scenario.objective, visible, brief
        self.metric = choose_metric(self.objective.metric, problem.task, problem.outputs)
        if self.objective.monotonic and (problem.input_shape, problem.outputs) != ((1,), 1):
            raise InputError("objective.monotonic: this needs one input and one output. Remove it.")
        self.candidates = Candidates(scenario.model, problem, scenario.seed, host)
        self.sized_on = sized_on(scenario)
        self.target = self.sized_on and open_target(self.sized_on, brief, host.registry)
        self.objectives = 2 if self.objective.size else 1
        self.work = 0.0
        self._bounded = bool(self.objective.limit) and self.metric == "max_error"
        self._known: dict[int, Array] = {}

    def search(self, evaluations: int, seed: int) -> Search:
        each = self.candidates
        every = each.space.every if each.levels.all() else None
        kinds = each.levels, each.unordered, each.blocks
        return Search(*kinds, self.objectives, evaluations, seed, every, each.used)

    @cached_property
    def rounds(self) -> list[Round]:
        """What each candidate of the search goes through."""
        rows, sample = self.visible.problem.rows, self.scenario.split.sample
        rng = np.random.default_rng([self.scenario.seed, 3])

        def some(index: Array, most: int | None) -> Rows:
            return rows.take(np.sort(rng.choice(index, most, replace=False)) if most and most < len(index) else index)

        on_training = self.objective.on == "training"
        if not self.visible.folds or (on_training and self.visible.crossed):
            training = some(np.arange(len(rows)), sample.training)
            return [Round(Fold(training), training)]
        sides = [(some(train, sample.training), some(held, sample.validation)) for train, held in self.visible.folds]
        return [
            Round(Fold(train, None if self.visible.crossed else held), train if on_training else held)
            for train, held in sides
        ]

    @cached_property
    def final(self) -> Fold:
        """What a winner trains on. Models cache by fold, so every point of a front gets this same one."""
        return self.visible.final(bool(self.scenario.split.refit))

    @cached_property
    def final_rounds(self) -> list[Round]:
        """For the held-out error of a winner that has trained on every visible row."""
        if not self.visible.crossed and self.objective.on == "validation":
            return self.rounds
        rows = self.visible.problem.rows
        return [Round(Fold(rows.take(train), final=True), rows.take(held)) for train, held in self.visible.folds]

    @cached_property
    def _judged(self) -> Rows:
        return reduce(Rows.join, (each.judged for each in self.rounds))

    @cached_property
    def _whole(self) -> Fold:
        return replace(self.final, final=False)

    def __call__(self, points: Array) -> Scores:
        return self.score(self.candidates.decode(points))

    def score(self, picks: Sequence[Pick | None]) -> Scores:
        found = np.full((len(picks), self.objectives + 1), np.inf)  # the objectives, then the violation
        families: dict[Family, list[tuple[int, Candidate]]] = defaultdict(list)
        first: dict[int, int] = {}
        repeats = []
        for index, pick in enumerate(picks):
            if pick is None:
                continue
            if (seed := pick.candidate.seed) in self._known:
                found[index] = self._known[seed]
            elif first.setdefault(seed, index) != index:
                repeats.append((index, first[seed]))
            else:
                families[pick.recipe.family].append((index, pick.candidate))
        step = max(1, CHUNK_VALUES // self._judged.y.size)
        for family, members in families.items():
            for start in range(0, len(members), step):
                places, candidates = zip(*members[start : start + step], strict=True)
                with np.errstate(all="ignore"):
                    found[list(places)] = self._measure(family, candidates)
        found[~np.isfinite(found).all(1)] = np.inf
        for index, original in repeats:
            found[index] = found[original]
        if self._discrete and len(self._known) < REMEMBERED:
            self._known |= {seed: found[index].copy() for seed, index in first.items()}
        return Scores(found[:, :-1], found[:, -1])

    @cached_property
    def _discrete(self) -> bool:
        return all(dimension.whole for dimension in self.candidates.space.dimensions) and not self.candidates.parts

    def _measure(self, family: Family, candidates: Sequence[Candidate]) -> Array:
        count, y = len(candidates), self._judged.y
        found = np.zeros((count, self.objectives + 1))
        parts = []
        for each in self.rounds:
            trained = family.train(candidates, each.fold)
            self.work += trained.work
            parts.append(family.predict(trained, each.judged.x, count))
        predicted = np.concatenate(parts, 1)
        usable = np.isfinite(predicted).all((1, 2))
        if len(self.rounds) > 1 and (self.objective.size or self.objective.monotonic or self._bounded):
            trained = family.train(candidates, self._whole)  # shape and size are those of what would be delivered
            self.work += trained.work
        if self.objective.monotonic:
            found[:, -1] = backtracking(family.predict(trained, self.sweep(family.clamp, 512), count)[:, :, 0])
        if self.objective.size:
            usable &= np.isfinite(family.predict(trained, self._judged.x[:1], count)).all((1, 2))
            for index in np.flatnonzero(usable).tolist():
                found[index, 1], added = self.sized(family.graph(trained, index), predicted[index] - y)
                predicted[index] += added
        found[:, 0] = self.cost(predicted, y)
        if self._bounded:  # a curve's ends are never held out, and that is where sensors bend
            rows = self._whole.training
            found[:, 0] = np.maximum(found[:, 0], self.cost(family.predict(trained, rows.x, count), rows.y))
        found[~usable] = np.inf
        return found

    def cost(self, predicted: Array, y: Array) -> Array:
        cost = METRICS[self.visible.problem.task][self.metric](predicted, y)
        if penalty := self.objective.penalty:
            beyond = np.abs(predicted - np.clip(predicted, penalty.low, penalty.high))
            cost = cost + penalty.weight * beyond.sum((-2, -1))
        return cost

    def sized(self, graph: Graph, residuals: Array | None) -> tuple[float, Array | float]:
        """Its size, infinite if it cannot be built, and what the target's arithmetic adds on the judged rows."""
        if not (self.target and self.sized_on):
            return graph.parameters, 0
        try:
            require_operators(self.target, self.sized_on.use, graph)
            with blame("target", self.sized_on.use):
                estimate = self.target.estimate(graph, informed(self.brief, self.objective, residuals))
                added = estimate.predict(self._judged.x) - graph.predict(self._judged.x)
        except DeployError:
            return np.inf, 0
        return size_of(estimate, self.objective.size) or 0, added

    def sweep(self, clamp: Clamp, count: int) -> Array:
        """Inputs across a curve's range: evenly spaced, and as dense as the rows."""
        x, shares = self.visible.problem.rows.x, np.linspace(0, 1, count)
        return np.sort(np.append(np.linspace(clamp.low, clamp.high, count), np.quantile(x, shares)))[:, None]


def backtracking(curves: Array) -> Array:
    """How far each curve moves against its own direction, as a share of all its movement; 0 if it is monotonic."""
    steps = np.diff(curves)
    noise = 1e-13 * np.abs(curves).max(-1, keepdims=True)
    up, down = (steps * (steps > noise)).sum(-1), -(steps * (steps < -noise)).sum(-1)
    return np.minimum(up, down) / np.maximum(up + down, 1e-300)
