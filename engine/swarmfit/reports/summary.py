"""A run's result in sentences and tables."""

from collections.abc import Iterator
from typing import Any

from swarmfit.reports.page import Cell, Page, Sheet, shown

COLUMNS = {
    "regression": ("rmse", "r2", "max_error", "median_relative_error"),
    "classification": ("error_rate", "log_loss"),
}
LISTED = 12


def run_summary(result: dict[str, Any]) -> Page:
    parts = _model(result) if "model" in result else _function(result)
    return Page(f"{result['name']} (seed {result['seed']})", list(parts))


def firmware_summary(result: dict[str, Any]) -> Page:
    """For deployments alone, which may be of another point than the delivered one."""
    points = [point for entry in result["deploy"] for point in result["front"] if point["point"] == entry.get("point")]
    model = points[0]["model"] if points else result["model"]["options"] | {"use": result["model"]["use"]}
    which = f"Point {points[0]['point']} of the front" if points else "Model"
    return Page(result["name"], [f"{which}: {model['use']} {settings(model)}".rstrip(), *firmware(result)])


def settings(table: dict[str, Any]) -> str:
    """Options on one line."""

    def text(value: Any) -> str:
        if isinstance(value, dict):
            return f"{{{settings(value)}}}"
        return f"[{', '.join(map(text, value))}]" if isinstance(value, list) else shown(value)

    kept = {key: value for key, value in table.items() if key != "use" and value is not False}
    return ", ".join(key if value is True else f"{key} = {text(value)}" for key, value in kept.items())


def _search(result: dict[str, Any]) -> str:
    failed = f" ({result['failed']:,} failed)" if result["failed"] else ""
    early = {"exhausted": "; nothing was left to try", "interrupted": "; interrupted", "callback": "; stopped early"}
    return (
        f"Search: {result['optimizer']['use']}, {result['evaluations']:,} evaluations{failed} in "
        f"{result['seconds']:.1f} s{early.get(result['stopped'], '')}."
    )


def _function(result: dict[str, Any]) -> Iterator[str | Sheet]:
    yield _search(result)
    if front := result["front"]:
        header = [f"objective {number + 1}" for number in range(len(result["objectives"]))]
        rows = [point["objectives"] for point in front[:: -(-len(front) // LISTED)]]
        yield Sheet("front", f"Front ({len(rows)} of {len(front)} points)", header, rows)
    else:
        more = ", ..." * (len(result["x"]) > LISTED)
        yield f"Minimum {shown(result['objectives'][0])} at ({', '.join(map(shown, result['x'][:LISTED]))}{more})."


def _model(result: dict[str, Any]) -> Iterator[str | Sheet]:
    data, model, rows = result["data"], result["model"], result["data"]["rows"]
    if data["notice"]:
        yield data["notice"]
    inputs = ", ".join(data["inputs"]) if len(data["inputs"]) <= 6 else f"{len(data['inputs'])} inputs"
    validation = f"{data['folds']}-fold cross-validation" if data["folds"] else f"{rows['validation']:,} validation"
    yield (
        f"Data: {', '.join(data['predict'])} from {inputs}. "
        f"Rows: {rows['training']:,} training, {validation}, {rows['test']:,} test."
    )
    yield from data["notes"]
    if "optimizer" in result:
        yield _search(result)
    chosen = settings(model["options"])
    yield f"Model: {model['use']} with {model['parameters']:,} parameters{f' ({chosen})' if chosen else ''}."
    yield from _scores(result)
    if result["front"]:
        yield _front(result)
    if result.get("forecast"):
        lines = [
            line | {"chance": f"{line['chance']:.1%}"} if line.get("chance") else line for line in result["forecast"]
        ]
        yield Sheet("forecast", "Forecast", list(lines[0]), [list(line.values()) for line in lines])
    if record := result.get("chances"):
        low, high = record["interval"]
        verdict = (
            "better than" if low > record["blind"] else "worse than" if high < record["blind"] else "no clear gain on"
        )
        yield (
            f"Test record: the favourite won in {record['right']} of {record['groups']} ({record['within']}); 95% "
            f"interval {low:.0%} to {high:.0%}. That is {verdict} a blind guess ({record['blind']:.0%})."
        )
        if record["brier"] > record["blind_brier"]:
            yield (
                "Do not take these chances at face value: on the test rows they scored worse than even odds "
                f"(Brier score {record['brier']:.2f} against {record['blind_brier']:.2f})."
            )
    yield from firmware(result)


def _scores(result: dict[str, Any]) -> Iterator[str | Sheet]:
    data, metric, scores = result["data"], result["objective"]["metric"], result["scores"]
    names = list(dict.fromkeys([*COLUMNS[data["task"]], metric]))
    side = "test" if scores["test"] else "validation"
    use, searched = result["model"]["use"], result["evaluations"] > 1 and result["objective"]["on"] == "validation"
    chose = " (validation is optimistic: the search chose on it)" * searched
    lines = [(use, name, found) for name, found in scores.items()]
    lines += [
        (each["name"] + " (plain)" * (each["name"] == use), side, each["scores"][side]) for each in result["baselines"]
    ]
    rows: list[list[Cell]] = [[who, where, *map(found.get, names)] for who, where, found in lines if found]
    yield Sheet("scores", f"Scores{chose}", ["model", "rows", *(name.replace("_", " ") for name in names)], rows)
    if 1 < len(outputs := scores[side].get("outputs", ())) <= LISTED:
        names, labels = list(COLUMNS["regression"]), data["predict"]
        labels = labels if len(labels) == len(outputs) else range(1, len(outputs) + 1)
        rows = [[label, *map(found.get, names)] for label, found in zip(labels, outputs, strict=True)]
        header = ["output", *(name.replace("_", " ") for name in names)]
        yield Sheet("outputs", f"Each output on the {side} rows", header, rows)
    if not scores["test"]:
        yield "There are no test rows, so no test score is claimed."
    if outside := data["test_rows_outside"]:
        count = f"{outside:,} test rows lie" if outside > 1 else "One test row lies"
        yield f"{count} outside the range of the other rows, where the model saturates. model.extrapolate widens it."
    own = scores[side].get(metric)
    if (r2 := scores[side].get("r2")) is not None and r2 < 0.05:
        yield f"On the {side} rows the model explains next to nothing (r2 = {shown(r2)})."
    rivals = [(found[metric], who) for who, _, found in lines[len(scores) :] if found.get(metric) is not None]
    if own is not None and rivals and (rival := min(rivals))[0] < own * 0.999:
        yield f"The baseline {rival[1]!r} wins on the {side} rows: {metric} {shown(rival[0])} against {shown(own)}."
    if result.get("refit") == "done":
        yield "The delivered model was then refitted on all rows. The scores are from before that refit."
    if result.get("refit") == "rejected":
        yield "A refit on all rows came out worse or too large, so the scored model is the one delivered."
    if (counts := scores[side].get("confusion")) and len(counts) <= LISTED:
        header = ["true class", *(f"as {label}" for label in data["classes"])]
        rows = [[label, *row] for label, row in zip(data["classes"], counts, strict=True)]
        yield Sheet("confusion", f"Confusion on the {side} rows", header, rows)


def _front(result: dict[str, Any]) -> Sheet:
    objective, models = result["objective"], [point["model"] for point in result["front"]]

    def own(model: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in model.items() if any(other.get(key) != value for other in models)}

    rows: list[list[Cell]] = [
        [
            f"{point['point']}{' *' * point['chosen']}",
            point["error"],
            point["size"],
            f"{point['model']['use']} {settings(own(point['model']))}",
        ]
        for point in result["front"]
    ]
    header = ["point", f"{objective['on']} {objective['metric']}", objective["size"], "model"]
    return Sheet("front", "Front (* is delivered; deploy another with --point)", header, rows)


def firmware(result: dict[str, Any]) -> Iterator[str | Sheet]:
    if not (entries := result["deploy"]):
        return
    metric = "error_rate" if result["data"]["classes"] else result["objective"]["metric"]
    header = ["target", "verified", "vectors", "flash", "RAM", "instructions", "deviation / range"]
    tested = any(entry["test"] for entry in entries)
    header += [*[f"test {metric}"] * tested, "folder"]
    figures = ("vectors", "flash_bytes", "ram_bytes", "instructions_max", "max_deviation")
    rows: list[list[Cell]] = [
        [
            entry["target"],
            f"{'yes' if entry['verified'] else 'NO'}, {entry['emulator']}",
            *map(entry.get, figures),
            *[entry["test"].get(metric)] * tested,
            entry["folder"],
        ]
        for entry in entries
    ]
    yield Sheet("firmware", "Firmware", header, rows)
    notes: dict[str, list[str]] = {}
    for entry in entries:
        for note in entry["notes"]:
            notes.setdefault(note, []).append(entry["target"])
    yield from (f"{', '.join(dict.fromkeys(targets))}: {note}" for note, targets in notes.items())
