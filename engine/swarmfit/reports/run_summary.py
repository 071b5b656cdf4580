"""A run's result in sentences and tables."""

from collections.abc import Iterator
from typing import Any

from swarmfit.contracts.sheet import Cell, Sheet
from swarmfit.host.blame import blame
from swarmfit.host.registry import Registry
from swarmfit.reports.page import Page, shown
from swarmfit.reports.score_summary import LISTED, score_parts
from swarmfit.training.result import DataSummary, Formula, Result

EARLY = {"exhausted": "; nothing was left to try", "interrupted": "; interrupted", "callback": "; stopped early"}


def run_summary(result: Result, registry: Registry) -> Page:
    parts = _model(result, registry) if result.model else _function(result)
    return Page(f"{result.name} (seed {result.seed})", list(parts))


def firmware_summary(result: Result) -> Page:
    """For deployments alone, which may be of another point than the delivered one."""
    assert result.model
    points = [point for build in result.deploy for point in result.points if point.point == build.point]
    model = points[0].model if points else result.model.options | {"use": result.model.use}
    which = f"Point {points[0].point} of the front" if points else "Model"
    return Page(result.name, [f"{which}: {model['use']} {settings(model)}".rstrip(), *_firmware(result)])


def settings(table: dict[str, Any]) -> str:
    """Options on one line."""

    def text(value: Any) -> str:
        if isinstance(value, dict):
            return f"{{{settings(value)}}}"
        return f"[{', '.join(map(text, value))}]" if isinstance(value, list) else shown(value)

    kept = {key: value for key, value in table.items() if key != "use" and value is not False}
    return ", ".join(key if value is True else f"{key} = {text(value)}" for key, value in kept.items())


def _search(result: Result) -> Iterator[str]:
    if result.optimizer:
        failed = f" ({result.failed:,} failed)" if result.failed else ""
        yield (
            f"Search: {result.optimizer['use']}, {result.evaluations:,} evaluations{failed} in "
            f"{result.seconds:.1f} s{EARLY.get(result.stopped, '')}."
        )


def _function(result: Result) -> Iterator[str | Sheet]:
    assert result.x is not None and result.objectives
    yield from _search(result)
    if front := result.solutions:
        header = [f"objective {number + 1}" for number in range(len(result.objectives))]
        rows: list[list[Cell]] = [[*each.objectives] for each in front[:: -(-len(front) // LISTED)]]
        yield Sheet("front", f"Front ({len(rows)} of {len(front)} points)", header, rows)
    else:
        more = ", ..." if len(result.x) > LISTED else ""
        yield f"Minimum {shown(result.objectives[0])} at ({', '.join(map(shown, result.x[:LISTED]))}{more})."


def _model(result: Result, registry: Registry) -> Iterator[str | Sheet]:
    assert result.model and result.data
    yield from _data(result.data)
    yield from _search(result)
    model, chosen = result.model, settings(result.model.options)
    count = "1 parameter" if model.parameters == 1 else f"{model.parameters:,} parameters"
    yield f"Model: {model.use} with {count}{f' ({chosen})' if chosen else ''}."
    if model.formula:
        yield from _formula(model.formula)
    yield from score_parts(result)
    for gap in result.data.unsupported:
        yield (
            f"The rows cannot vouch for {gap.input} between {gap.low:.6g} and {gap.high:.6g}, so predictions there are "
            f"flagged as unsupported. Measure near {(gap.low + gap.high) / 2:.4g}."
        )
    if result.points:
        yield _front(result)
    for name, values in (result.model_extra or {}).items():
        if values and name in registry.names("section"):
            with blame("section", name):
                yield from list(registry.load("section", name).describe(values))
    yield from _firmware(result)


def _data(data: DataSummary) -> Iterator[str]:
    if data.notice:
        yield data.notice
    inputs = ", ".join(data.inputs) if len(data.inputs) <= 6 else f"{len(data.inputs)} inputs"
    validation = f"{data.folds}-fold cross-validation" if data.folds else f"{data.rows['validation']:,} validation"
    test = "tested by nested cross-validation" if data.outer_folds else f"{data.rows['test']:,} test"
    rows = f"{data.rows['training']:,} training, {validation}, {test}"
    yield f"Data: {', '.join(data.predict)} from {inputs}. Rows: {rows}."
    yield from data.notes


def _formula(formula: Formula) -> Iterator[str | Sheet]:
    yield formula.text
    rows: list[list[Cell]] = [[each.name, f"{each.value:.9g}", each.error] for each in formula.constants]
    yield Sheet("constants", "Constants", ["name", "value", "standard error"], rows)
    if formula.next_point:
        at = ", ".join(f"{name} = {value:.4g}" for name, value in formula.next_point.items())
        width = f", where it is uncertain by {max(half for _, half in formula.band):.2g} (95%)" if formula.band else ""
        yield f"One more measurement would help most at {at}{width}."


def _front(result: Result) -> Sheet:
    assert result.objective
    models = [point.model for point in result.points]

    def own(model: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in model.items() if any(other.get(key) != value for other in models)}

    rows: list[list[Cell]] = [
        [
            f"{point.point} *" if point.chosen else str(point.point),
            point.error,
            point.size,
            f"{point.model['use']} {settings(own(point.model))}",
        ]
        for point in result.points
    ]
    header = ["point", f"{result.objective.metric} in the search", str(result.objective.size), "model"]
    return Sheet("front", "Front (* is delivered; deploy another with --point)", header, rows)


def _firmware(result: Result) -> Iterator[str | Sheet]:
    if not result.deploy:
        return
    assert result.data and result.objective
    metric = "error_rate" if result.data.classes else str(result.objective.metric)
    columns: dict[str, list[Cell]] = {
        "target": [build.target for build in result.deploy],
        "verified": [f"{'yes' if build.verified else 'NO'}, {build.emulator}" for build in result.deploy],
        "vectors": [build.vectors for build in result.deploy],
        "flash": [build.flash_bytes for build in result.deploy],
        "RAM": [build.ram_bytes for build in result.deploy],
        "instructions": [build.instructions_max for build in result.deploy],
        "deviation / range": [build.max_deviation for build in result.deploy],
    }
    if any(build.test for build in result.deploy):
        columns[f"test {metric}"] = [build.test.get(metric) for build in result.deploy]
    columns["folder"] = [build.folder or "not kept" for build in result.deploy]
    yield Sheet("firmware", "Firmware", list(columns), [list(row) for row in zip(*columns.values(), strict=True)])
    notes: dict[str, list[str]] = {}
    for build in result.deploy:
        for note in build.notes:
            notes.setdefault(note, []).append(build.target)
    yield from (f"{', '.join(dict.fromkeys(targets))}: {note}" for note, targets in notes.items())
