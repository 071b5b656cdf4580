"""Writes what a run began with, and what its search delivered."""

from swarmfit.data.dataset import Dataset
from swarmfit.host.discovery import Entry
from swarmfit.host.provenance import code_hashes, versions
from swarmfit.runs.folder import RunFolder
from swarmfit.runs.saved import SavedModel, stored_graph, write_rows, write_tested
from swarmfit.runs.storage import MANIFEST, write_json
from swarmfit.scenario.schema import Scenario
from swarmfit.training.evaluation import ModelEvaluator
from swarmfit.training.finishing import Finalist
from swarmfit.training.searching import Delivery


def write_manifest(run: RunFolder, scenario: Scenario, dataset: Dataset | None, plugins: list[Entry]) -> None:
    manifest = {"scenario": scenario.to_dict(), "rows": dataset and dataset.fingerprint, "versions": versions(plugins)}
    write_json(run.folder / MANIFEST, manifest | {"code": code_hashes(plugins, run.registry)})


def write_models(run: RunFolder, delivery: Delivery, dataset: Dataset, evaluator: ModelEvaluator) -> None:
    """The delivered model goes last, so that it never stands without the rest."""
    assert delivery.finalist

    def saved(finalist: Finalist) -> SavedModel:
        brief = finalist.brief(evaluator)
        return SavedModel(
            finalist.graph,
            dataset.encoding,
            finalist.bound.to_dict(),
            None if brief.error is None else brief.error.tolist(),
            brief.allowed_deviation,
            saw_test=finalist is delivery.finalist and delivery.scored is not None,
            reach=dataset.visible.reach,
        )

    write_rows(run.folder, dataset.visible.problem.rows, dataset.test)
    for number, finalist in enumerate(delivery.front, 1):
        saved(finalist).write(run.folder / "front" / f"{number}.json", run.registry)
    scored = delivery.scored and stored_graph(delivery.scored, run.registry)
    baselines = {name: stored_graph(graph, run.registry) for name, graph in delivery.baselines.items()}
    write_json(run.folder / "compared.json", {"scored": scored, "baselines": baselines})
    if delivery.tested:
        write_tested(run.folder, delivery.tested, dataset.encoding)
    saved(delivery.finalist).write(run.folder / "model.json", run.registry)
    vars(run).pop("model", None)
