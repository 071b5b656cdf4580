"""`[chances]`: chances within groups that each have one winner, and how well they picked."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import swarmfit
from swarmfit import Array, Columns, InputError, Problem, Scored, Section


class ChancesOptions(swarmfit.Options):
    within: str
    """The column whose groups each have exactly one row with the answer 1."""


class Chances(Section):
    Options = ChancesOptions

    @property
    def group(self) -> str:
        return self.options.within

    def prepare(self, file: Columns, problem: Problem) -> None:
        if problem.outputs > 1 or not np.isin(problem.rows.y, (0, 1)).all():
            raise InputError("chances: the answer must be 0 or 1 in every row.")

    def columns(self, rows: Columns, outputs: Array) -> dict[str, Array]:
        return {"chance": chances(outputs, rows.values(self.group, "chances.within"))} if rows.has(self.group) else {}

    def result(self, scored: Scored) -> dict[str, Any] | None:
        if not len(scored.test_answers):
            return None
        groups = scored.test_rows.values(self.group, "chances.within")
        return record(scored.test_outputs, scored.test_answers, groups) | {"within": self.group}

    @classmethod
    def describe(cls, result: dict[str, Any]) -> Iterator[str]:
        (low, high), blind = result["interval"], result["blind"]
        verdict = "no clear gain on"
        if low > blind or high < blind:
            verdict = "better than" if low > blind else "worse than"
        yield (
            f"Test record: the favourite won in {result['right']} of {result['groups']} ({result['within']}); 95% "
            f"interval {low:.0%} to {high:.0%}. That is {verdict} a blind guess ({blind:.0%})."
        )
        if result["brier"] > result["blind_brier"]:
            yield (
                "Do not take these chances at face value: on the test rows they scored worse than even odds "
                f"(Brier score {result['brier']:.2f} against {result['blind_brier']:.2f})."
            )


def chances(outputs: Array, groups: Array) -> Array:
    """Each row's share of its group's outputs, once those are limited to [0, 1]."""
    index = np.unique(groups, return_inverse=True)[1]
    weights = np.clip(outputs[:, 0], 1e-9, 1)
    return weights / np.bincount(index, weights)[index]


def record(outputs: Array, y: Array, groups: Array) -> dict[str, Any]:
    """How often the favourite won, with Wilson's 95% interval, beside a blind guess. A tie is no pick."""
    from scipy.stats import binomtest

    index, shares = np.unique(groups, return_inverse=True)[1], chances(outputs, groups)
    sizes, top = np.bincount(index), np.zeros(index.max() + 1)
    np.maximum.at(top, index, shares)
    favourite = shares == top[index]
    alone = np.bincount(index, favourite)[index] == 1
    count, right = len(sizes), int((favourite & alone & (y[:, 0] == 1)).sum())
    interval = [float(end) for end in binomtest(right, count).proportion_ci(method="wilson")]
    brier, blind_brier = (float(np.square(given - y[:, 0]).mean()) for given in (shares, 1 / sizes[index]))
    found = {"groups": count, "right": right, "interval": interval, "blind": float((1 / sizes).mean())}
    return found | {"brier": brier, "blind_brier": blind_brier}
