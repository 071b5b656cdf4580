"""Scores points of the cube by training the candidates that they stand for."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from swarmfit.contracts.model import Candidate, Trained
from swarmfit.contracts.optimizer import Scores, Search
from swarmfit.contracts.target import Brief
from swarmfit.data.dataset import Visible
from swarmfit.host.blame import blame
from swarmfit.host.job import Host
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Scenario
from swarmfit.search import trials
from swarmfit.training.binding import BoundModel
from swarmfit.training.candidates import BoundCandidate, Candidates
from swarmfit.training.judging import Judge
from swarmfit.training.rounds import Course, Rounds
from swarmfit.training.scoring import Scorer
from swarmfit.training.sizing import Sizer
from swarmfit.training.targets import informed

CHUNK_VALUES = 2**23  # predictions held at once
REMEMBERED = 50_000
SWEEP = 512


class ModelEvaluator:
    """It is built from the visible rows alone, which is what seals the test rows."""

    def __init__(self, scenario: Scenario, visible: Visible, brief: Brief, host: Host) -> None:
        self.scenario, self.objective, self.visible, self.brief = scenario, scenario.objective, visible, brief
        self.judge = Judge(self.objective, visible, Scorer(visible.problem.task, host.registry))
        self.candidates = Candidates(scenario.model, visible, scenario.seed, host)
        self.rounds = Rounds(scenario, visible)
        self.sizer = Sizer(scenario, brief, host.registry)
        self.objectives = 2 if self.objective.size else 1
        self.work = 0.0
        self.sized_by: ModelEvaluator | None = None
        """An outer fold takes its sizes from the main search, which knows them already. Estimates are slow."""
        self._repeats = not self.candidates.parts and all(each.whole for each in self.candidates.space.dimensions)
        self._known: dict[float, dict[int, Array]] = defaultdict(dict)

    def search(self, evaluations: int, seed: int) -> Search:
        cube = self.candidates
        every = cube.space.every if cube.levels.all() and not cube.genes else None
        return Search(cube.levels, cube.unordered, cube.blocks, self.objectives, evaluations, seed, every, cube.used)

    def starts(self) -> Array:
        return self.candidates.starts(self.scenario.optimizer.exhaust)

    def __call__(self, points: Array, effort: float = 1) -> Scores:
        return self.score(self.candidates.decode(points), effort)

    def describe(self, points: Array) -> dict[str, Any]:
        if not self.candidates.space.dimensions:  # then one variant serves them all
            tables: list[dict[str, Any] | None] = [self.candidates.extremes[0].table]
        else:
            tables = [variant and variant.table for variant in self.candidates.variants_at(points)]
        labelled = self.candidates.decode(points) if self.candidates.genes else []
        return trials.options(tables, [each and _label(each) for each in labelled])

    def score(self, batch: Sequence[BoundCandidate | None], effort: float = 1) -> Scores:
        """Each distinct candidate is trained once, beside the others of its model."""
        found = np.full((len(batch), self.objectives + 1), np.inf)  # the objectives, then the violation
        known, course = self._known[effort], self.rounds.course(effort)
        models: dict[BoundModel, list[tuple[int, Candidate]]] = defaultdict(list)
        first: dict[int, int] = {}
        repeats = []
        for index, bound in enumerate(batch):
            if bound is None:
                continue
            if (seed := bound.candidate.seed) in known:
                found[index] = known[seed]
            elif first.setdefault(seed, index) != index:
                repeats.append((index, first[seed]))
            else:
                models[bound.variant.model].append((index, bound.candidate))
        step = max(1, CHUNK_VALUES // course.judged.y.size)
        for model, members in models.items():
            for start in range(0, len(members), step):
                places, candidates = zip(*members[start : start + step], strict=True)
                with np.errstate(all="ignore"):
                    found[list(places)] = self._measure(model, candidates, course)
        if self.sized_by and (new := list(first.values())):
            found[new, 1] = self.sized_by.sizes([batch[index] for index in new])
        found[~np.isfinite(found).all(1)] = np.inf
        for index, original in repeats:
            found[index] = found[original]
        if self._repeats and len(known) < REMEMBERED:
            known |= {seed: found[index].copy() for seed, index in first.items()}
        return Scores(found[:, :-1], found[:, -1])

    def sizes(self, batch: Sequence[BoundCandidate | None]) -> Array:
        """Of another search's candidates, as they would be on these rows."""
        return self.score([each and self.candidates.restore(each.to_dict()) for each in batch]).objectives[:, 1]

    def _measure(self, model: BoundModel, candidates: Sequence[Candidate], course: Course) -> Array:
        count, judge, parts = len(candidates), self.judge, []
        found = np.zeros((count, self.objectives + 1))
        for each in course.rounds:
            trained = model.train(candidates, each.fold)
            self.work += trained.work
            parts.append(model.predict(trained, each.judged.x, count))
        predicted = np.concatenate(parts, 1)
        held_out = error = judge.held_out(predicted, course)
        if self.visible.crossed and not self.rounds.on_training and (judge.inspects or self.objective.size):
            trained = model.train(candidates, self.rounds.whole)  # shape and size are those of what is delivered
            self.work += trained.work

        def predict(x: Array) -> Array:
            return model.predict(trained, x, count)

        if model.has_prior and not self.rounds.on_training:
            metric = partial(judge.scorer.measure, judge.metric)
            error = model.expected_error(candidates, self.rounds.whole, held_out, metric)
            error = np.maximum(error, held_out) if self.objective.limit else error
        found[:, 0] = judge.inspect(predict, error)
        if self.objective.monotonic:
            found[:, -1] = judge.turning(predict, model.calibrated, SWEEP)
        usable = np.isfinite(predicted).all((1, 2)) & np.isfinite(found).all(1)
        if self.objective.size and not self.sized_by:
            usable &= np.isfinite(predict(course.judged.x[:1])).all((1, 2))
            for index in np.flatnonzero(usable).tolist():
                self._add_size(found[index], model, trained, index, predicted[index], course)
        found[~usable] = np.inf
        return found

    def _add_size(
        self, found: Array, model: BoundModel, trained: Trained, index: int, predicted: Array, course: Course
    ) -> None:
        """Its size, and the error that the target's arithmetic adds."""
        y = course.judged.y
        brief = informed(self.brief, self.objective, predicted - y, found[0])
        found[1], added = self.sizer.estimate(model.graph(trained, index), brief, course.judged.x)
        if self.sizer.target:
            found[0] = max(found[0], self.judge.held_out((predicted + added)[None], course)[0])


def _label(bound: BoundCandidate) -> str | None:
    with blame("model", bound.variant.model.name):
        return bound.variant.model.model.label(bound.candidate)
