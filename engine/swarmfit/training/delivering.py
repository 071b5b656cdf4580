"""Takes a scenario with data from its search to a delivered model and the result that describes it."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.model import Rows
from swarmfit.contracts.section import Section
from swarmfit.data.dataset import Dataset
from swarmfit.graph.chain import Graph
from swarmfit.host.discovery import Entry
from swarmfit.host.job import Host
from swarmfit.machine.arrays import Array
from swarmfit.machine.threads import one_blas_thread
from swarmfit.scenario.schema import Scenario
from swarmfit.training.baselines import baselines_of, constant_graph, constant_name, constant_validation
from swarmfit.training.describing import describe, front_points, thinned
from swarmfit.training.evaluation import ModelEvaluator
from swarmfit.training.finishing import Finalist, finish, turns_back
from swarmfit.training.front import build_front, choose
from swarmfit.training.limits import NESTED_SLACK, clearly_within, too_wrong, unmet
from swarmfit.training.nesting import Nesting
from swarmfit.training.refitting import refit
from swarmfit.training.result import BaselineScores, SideScores
from swarmfit.training.scoring import Scorecard
from swarmfit.training.searching import Delivery, Journals, Searcher, Tested, no_journals
from swarmfit.training.sections import section_results
from swarmfit.training.targets import brief_of, open_target, refusals


class ModelSearcher(Searcher):
    def __init__(
        self, scenario: Scenario, dataset: Dataset, host: Host, sections: Mapping[str, Section] | None = None
    ) -> None:
        self.dataset, self.sections, visible = dataset, sections or {}, dataset.visible
        build = partial(ModelEvaluator, scenario, visible, brief_of(scenario, dataset.encoding, visible.problem))
        self.evaluator = evaluator = build(host)
        self.baselines = baselines_of(scenario, visible, host)
        super().__init__(scenario, evaluator, partial(build, Host(host.registry)), host)
        targets = [(each.use, open_target(each, visible.problem, host.registry)) for each in scenario.deploy]
        if evaluator.sizer.target:
            targets.append((evaluator.sizer.name, evaluator.sizer.target))
        with one_blas_thread():
            if refusal := next(refusals(evaluator.candidates, targets), None):
                raise InputError(refusal)
        self.nesting = Nesting(dataset, evaluator, host) if dataset.outer else None
        if self.loop.most_seconds:
            self.loop.most_seconds /= 1 + len(dataset.outer)

    @property
    def plugins(self) -> list[Entry]:
        registry, evaluator = self.host.registry, self.evaluator
        found = [self.loop.entry, registry.find(evaluator.judge.metric, "metric")]
        found += {variant.model.name: variant.model.entry for variant in evaluator.candidates.extremes}.values()
        if evaluator.sizer.target:
            found.append(registry.find(evaluator.sizer.name, "target"))
        return found + registry.of_kind("operator") + registry.of_kind("law")

    def search(self, journals: Journals = no_journals) -> None:
        super().search(journals)
        if self.nesting and len(self.loop.archive.points):
            with one_blas_thread():
                self.nesting.search(self.loop, journals)

    def deliver(self, quick: bool = False, extras: bool = True) -> Delivery:
        advice = "Narrow the searched ranges, add rows, or use a model with fewer parameters."
        delivery = Delivery(self._searched(advice))
        with one_blas_thread():
            if self.scenario.objective.size and not quick:
                delivery.front = build_front(self.loop.archive, self.evaluator, self.host, extras)
            if delivery.front:
                finalist = choose(delivery.front, self.scenario.objective)
            else:
                finalist = self._leader(quick, delivery.result.problems)
            predicted = self._test_predictions(finalist, quick)
            if not quick:
                finalist = self._hold_to_limits(delivery, finalist, predicted)
            self._complete(delivery, finalist, predicted, quick)
            if extras and not quick:
                self._add_baselines(delivery)
        return delivery

    def _leader(self, quick: bool, problems: list[str]) -> Finalist:
        bent = None
        for bound in self.evaluator.candidates.decode(self.loop.archive.points):
            if finalist := bound and finish(bound, self.evaluator, quick):
                if not turns_back(finalist.graph, self.evaluator):
                    return finalist
                bent = bent or finalist
        if not bent:
            raise SwarmfitError("The best candidates all diverged in their final training. Train them for less long.")
        problems.append("The curve is not monotonic. Try a smaller model or more evaluations.")
        return bent

    def _test_predictions(self, scored: Finalist, quick: bool) -> Array | None:
        if self.nesting:
            return None if quick else self.nesting.predictions()
        return scored.graph.predict(self.dataset.test.x, self.host.jobs)

    def _hold_to_limits(self, delivery: Delivery, chosen: Finalist, predicted: Array | None) -> Finalist:
        """Lists the limits that the choice misses. Returns what to deliver."""
        evaluator, problems = self.evaluator, delivery.result.problems
        problems += unmet(chosen, evaluator)
        if problems or predicted is None:
            return chosen
        objective, scorer, rows = evaluator.objective, evaluator.judge.scorer, self._test_rows()[0]
        others = None if self.nesting else self.dataset.visible.problem.rows
        broken = too_wrong(objective, scorer, chosen.graph, rows, predicted, "The test rows", others)
        if broken and self.nesting and (clear := clearly_within(delivery.front or [chosen], evaluator)):
            lenient = objective.model_copy(update={"limit": NESTED_SLACK * (objective.limit or 0)})
            if not too_wrong(lenient, scorer, chosen.graph, rows, predicted, "The test rows"):
                return clear
        problems += [f"{each} Measure more points, or allow a larger error." for each in broken]
        return chosen

    def _complete(self, delivery: Delivery, scored: Finalist, predicted: Array | None, quick: bool) -> None:
        result, dataset, evaluator = delivery.result, self.dataset, self.evaluator
        rows, places = self._test_rows()
        test = self._scorecard(predicted)
        if predicted is not None and len(rows):
            delivery.tested = Tested(places, rows.y, predicted)

        delivered = scored
        if self.scenario.split.refit == "all" and len(dataset.test) and not quick:
            refitted = refit(scored, dataset.test, evaluator, self.host)
            result.refit = "done" if refitted else "rejected"
            if refitted:
                delivered, delivery.scored = refitted, scored.graph
                delivery.front = [refitted if each is scored else each for each in delivery.front]
        delivery.finalist = delivered
        describe(result, delivered, dataset, evaluator, test)
        assert result.data
        result.data.test_rows_outside = int(scored.graph.outside(dataset.test.x).sum())
        result.front = front_points(delivery.front, delivered)
        for name, value in section_results(self.sections, dataset, scored.graph, delivered.graph).items():
            setattr(result, name, value)

    def _test_rows(self) -> tuple[Rows, Array]:
        """The rows behind the test score, and their numbers in their table."""
        dataset = self.dataset
        if self.nesting and dataset.places is not None:
            return dataset.visible.problem.rows.take(self.nesting.positions), dataset.places[self.nesting.positions]
        return dataset.test, np.arange(0) if dataset.test_places is None else dataset.test_places

    def _scorecard(self, predicted: Array | None) -> Scorecard:
        if predicted is None:
            return {}
        rows, places = self._test_rows()
        scores = self.evaluator.judge.scorer(predicted, rows.y)
        return scores | {"rows": len(np.unique(places))} if self.nesting else scores

    def _add_baselines(self, delivery: Delivery) -> None:
        visible, found = self.dataset.visible, []
        nested = self.nesting.baseline_predictions() if self.nesting and delivery.tested else {}

        def add(name: str, graph: Graph, validation: Scorecard, history: Array | None = None) -> None:
            delivery.baselines[name] = graph
            test = self._scorecard(nested.get(name) if self.nesting else graph.predict(self.dataset.test.x))
            scores = SideScores(validation=validation, test=test)
            found.append(BaselineScores(name=name, scores=scores, history=thinned(history)))

        scorer = self.evaluator.judge.scorer
        add(constant_name(scorer.task), constant_graph(visible), constant_validation(visible, scorer))
        for name, bound in self.baselines.items():
            if finalist := finish(bound, self.evaluator):
                add(name, finalist.graph, finalist.validation, finalist.lowered.history)
        delivery.result.baselines = found
