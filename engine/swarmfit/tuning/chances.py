"""Forecasts, chances within groups that each have one winner, and how well those picked."""

from typing import Any

import numpy as np

from swarmfit.data.columns import as_text, factorize
from swarmfit.data.dataset import Dataset
from swarmfit.graph.chain import Graph
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Scenario


def chances(outputs: Array, groups: Array) -> Array:
    """Each row's share of its group's outputs, once those are limited to [0, 1]."""
    index = factorize(groups)[1]
    weights = np.clip(outputs[:, 0], 1e-9, 1)
    return weights / np.bincount(index, weights)[index]


def record(outputs: Array, y: Array, groups: Array) -> dict[str, Any]:
    """How often the favourite won, with Wilson's 95% interval, beside a blind guess. A tie is no pick."""
    index, shares = factorize(groups)[1], chances(outputs, groups)
    sizes, top = np.bincount(index), np.zeros(index.max() + 1)
    np.maximum.at(top, index, shares)
    favourite = shares == top[index]
    alone = np.bincount(index, favourite)[index] == 1
    count, right = len(sizes), int((favourite & alone & (y[:, 0] == 1)).sum())
    z = 1.959964
    middle, half = right + z * z / 2, z * np.sqrt(right * (count - right) / count + z * z / 4)
    interval = [float(end / (count + z * z)) for end in (middle - half, middle + half)]
    brier, blind_brier = (float(np.square(given - y[:, 0]).mean()) for given in (shares, 1 / sizes[index]))
    found = {"groups": count, "right": right, "interval": interval, "blind": float((1 / sizes).mean())}
    return found | {"brier": brier, "blind_brier": blind_brier}


def forecasts(scenario: Scenario, dataset: Dataset, scored: Graph, delivered: Graph) -> dict[str, Any]:
    """The result's "chances" and "forecast", where the scenario asks for them."""
    found: dict[str, Any] = {}
    if scenario.chances and dataset.test_groups is not None and len(dataset.test):
        found["chances"] = record(scored.predict(dataset.test.x), dataset.test.y, dataset.test_groups)
        found["chances"]["within"] = scenario.chances.within
    if scenario.forecast:
        outputs = delivered.predict(dataset.encoding.x(dataset.forecast))
        columns = {name: as_text(dataset.forecast[name]) for name in scenario.forecast.show}
        if scenario.chances:
            columns["chance"] = chances(outputs, dataset.forecast[scenario.chances.within])
        else:
            columns |= dataset.encoding.decode(outputs)
        rows = zip(
            *([cell if cell == cell else None for cell in each.tolist()] for each in columns.values()), strict=True
        )
        found["forecast"] = [dict(zip(columns, row, strict=True)) for row in rows]
    return found
