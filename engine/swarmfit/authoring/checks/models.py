"""The checks of the model contract. Each runs on every kind of problem that the model accepts."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swarmfit.authoring.checks.problems import problems
from swarmfit.authoring.checks.suite import Suite, require
from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Candidate, Fold, Problem, Trained
from swarmfit.data.dataset import Visible
from swarmfit.machine.arrays import Array
from swarmfit.runs.saved import read_graph, stored_graph
from swarmfit.training.binding import BoundModel
from swarmfit.training.candidates import Candidates
from swarmfit.training.metrics import mse


class Case(NamedTuple):
    what: str
    problem: Problem
    model: BoundModel
    batch: list[Candidate]

    def train(self, batch: list[Candidate] | None = None, final: bool = False) -> Trained:
        return self.model.train(batch or self.batch, Fold(self.problem.rows, final=final))

    def predictions(self, batch: list[Candidate] | None = None) -> Array:
        return self.model.predict(self.train(batch), self.problem.rows.x, len(batch or self.batch))


class ModelSuite(Suite):
    def _cases(self, jobs: int = 1) -> Iterator[Case]:
        refusals = []
        for what, problem in (every := problems()).items():
            try:
                host = replace(self.host, jobs=jobs)
                candidates = Candidates({"use": self.name, **self.given}, Visible(problem, [], False), 0, host)
            except InputError as refusal:
                refusals.append(refusal)
                continue
            points = np.random.default_rng(0).random((3, len(candidates.levels)))
            decoded = candidates.decode(np.vstack([candidates.starts(exhaust=False), points])[:3])
            batch = [each.candidate._replace(seed=2**62 + index) for index, each in enumerate(decoded) if each]
            yield Case(what, problem, candidates.unsearched().variant.model, batch)
        require(len(refusals) < len(every), f"it refuses every kind of problem: {refusals[:1]}")

    def exercise(self) -> object:
        return next(self._cases()).predictions()

    def check_predicts_finite_numbers_in_shape(self) -> None:
        for case in self._cases():
            require(np.isfinite(case.predictions()).all(), f"on {case.what}, it fails or predicts NaN")

    def check_learns(self) -> None:
        for case in self._cases():
            y = case.problem.rows.y
            learnt = mse(case.predictions(), y).min() < 0.9 * y.var(0).mean()
            require(learnt, f"on {case.what}, it fits no better than the mean; predict in the data's own units")

    def check_gives_probabilities(self) -> None:
        for case in self._cases():
            if case.problem.task == "classification":
                found = case.predictions()
                whole = found.shape[2] == 1 or np.allclose(found.sum(2), 1, atol=1e-4)
                require(whole and found.min() >= 0 and found.max() <= 1, f"on {case.what}, it gives no probabilities")

    def check_repeats_under_a_seed(self) -> None:
        for case in self._cases():
            same = np.array_equal(case.predictions(), case.predictions())
            require(same, f"on {case.what}, two trainings differ; draw all randomness from candidate.seed")

    def check_scores_alike_alone_and_in_a_batch(self) -> None:
        for case in self._cases():
            same = np.array_equal(case.predictions()[-1:], case.predictions(case.batch[-1:]))
            require(same, f"on {case.what}, a candidate's result depends on its place in the batch")

    def check_scores_alike_on_any_jobs(self) -> None:
        for one, two in zip(self._cases(1), self._cases(2), strict=True):
            require(np.array_equal(one.predictions(), two.predictions()), f"on {one.what}, jobs changes the result")

    def check_graph_agrees_with_predict(self) -> None:
        for case in self._cases():
            rows, trained = case.problem.rows, case.train(final=True)
            lowered = case.model.graph(trained, 1).predict(rows.x)
            gap = np.abs(lowered - case.model.predict(trained, rows.x, len(case.batch))[1]).max() / np.ptp(rows.y)
            require(gap < 1e-4, f"on {case.what}, its graph is off by {gap:.2g} of the range; include the scaling")

    def check_graph_survives_saving(self) -> None:
        for case in self._cases():
            graph, x = case.model.graph(case.train(), 0), case.problem.rows.x
            saved = json.dumps(stored_graph(graph, self.host.registry))
            reopened = read_graph(json.loads(saved), self.host.registry)
            require(np.allclose(reopened.predict(x), graph.predict(x), 1e-9), "its graph changes when it is saved")

    def check_leaves_the_rows_unchanged(self) -> None:
        for case in self._cases():
            case.predictions()
            rows, original = case.problem.rows, problems()[case.what].rows
            same = np.array_equal(rows.x, original.x) and np.array_equal(rows.y, original.y)
            require(same, f"on {case.what}, it writes into the rows; copy them first")
