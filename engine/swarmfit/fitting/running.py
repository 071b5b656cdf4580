"""Turns `fit`'s arguments into a scenario, and runs it."""

import os
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Unpack

from swarmfit.contracts.errors import InputError
from swarmfit.data.dataset import prepare, read_tables
from swarmfit.data.reading import split_part
from swarmfit.fitting.plans import plan
from swarmfit.host.job import Host, HostOptions
from swarmfit.runs.handle import Run
from swarmfit.runs.running import require_vacant, start
from swarmfit.runs.storage import Folder
from swarmfit.scenario.files import load_scenario


def fit(
    data: Any,
    predict: str | Sequence[str] = (),
    *,
    inputs: str | Sequence[str] = (),
    task: str | None = None,
    test: float | Folder | None = None,
    deploy: str | Sequence[str] = (),
    max_error: float | None = None,
    max_flash: int | None = None,
    changes: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: Folder | None = None,
    under: Folder | None = None,
    **host_options: Unpack[HostOptions],
) -> Run:
    """Choose and tune a model for a file, a DataFrame, a mapping of columns or a pair (X, y).

    It returns the most accurate model; with `max_error`, the smallest whose worst error (or error rate) is within
    that; with `max_flash`, the most accurate that fits. It raises `UnmetError` if none does. The scenario that it ran
    is in the run's folder. The other keywords are as in `run`.
    """
    if not all(isinstance(name, str) for name in predict) or hasattr(predict, "shape"):
        data, predict = (data, predict), ()  # fit(X, y)
    host, in_file = Host.of(host_options), isinstance(data, str | os.PathLike)
    require_vacant(out)
    if not isinstance(test, str | os.PathLike | Real | None):
        raise InputError("test takes a share or a file. For rows that you hold, pass test=0 and score run.predict.")
    targets = [deploy] if isinstance(deploy, str) else list(deploy)
    values: dict[str, Any] = {
        "name": split_part(data)[0].name.partition(".")[0] if in_file else "model",
        "seed": seed or 0,
        "data": {"path": data if in_file else None, "predict": predict, "inputs": inputs, "task": task},
        "split": {} if test is None else {"test": test},
        "deploy": [{"use": target} for target in targets],
    }
    draft = load_scenario(values, changes or {}, host.registry)
    tables = read_tables(draft, host, None if in_file else data)
    dataset = prepare(draft, tables)
    encoding = dataset.encoding
    names = [field.name for field in encoding.inputs]
    if targets and draft.data and not draft.data.inputs and len(names) > 1 and not isinstance(data, tuple):
        raise InputError(f"Firmware needs to know what the chip measures. Choose --inputs from: {', '.join(names)}.")

    planned = plan(dataset.visible.problem, sized=bool(max_error or max_flash), deployed=bool(targets))
    if max_error is not None or max_flash is not None:
        objective = planned["objective"] | {"size": "flash" if targets or max_flash else "parameters"}
        objective |= {
            "limit": max_error,
            "max_size": max_flash,
            "target": "cortex-m0" if max_flash and not targets else None,
        }
        if max_error is not None and encoding.classes and max_error >= 1:
            raise InputError("For classes, --max-error is an error rate. Give a share below 1, such as 0.05.")
        if max_error is not None:
            objective["metric"] = "error_rate" if encoding.classes else "max_error"
        planned["objective"] = objective
    if draft.split.time or draft.split.validation or tables["data"].spans is not None:
        planned["split"].pop("folds", None)
    values["data"] |= {"predict": [field.name for field in encoding.answers], "inputs": names, "task": encoding.task}
    values["split"] = planned.pop("split") | values["split"] | {"refit": isinstance(draft.split.test, str) or "all"}
    scenario = load_scenario(values | planned, changes or {}, host.registry)
    final = prepare(scenario, tables)
    final.notes[:] = dict.fromkeys([*dataset.notes, *final.notes])
    return start(scenario, final, host, out, under)
