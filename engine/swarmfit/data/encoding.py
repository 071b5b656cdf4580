"""Columns to the graph's numbers and back. It is learnt from the non-test rows and saved beside the graph."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from math import prod
from typing import Any, Literal

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.metric import both_classes, class_of
from swarmfit.contracts.source import Table
from swarmfit.data.columns import amounts, as_text, factorize, is_number, is_text, labels, missing, plain
from swarmfit.host.limits import MAX_CATEGORIES, require_memory
from swarmfit.machine.arrays import Array


@dataclass(frozen=True)
class Field:
    """One column."""

    name: str
    shape: tuple[int, ...] = ()
    """The shape of one row's value."""
    categories: tuple[str, ...] = ()
    numbered: bool = False
    """Whether the categories were numbers."""
    fill: float | None = None
    """What stands in for a missing value. A missing category is none of the known ones."""

    @classmethod
    def learn(cls, name: str, values: Array, categorical: bool, fill: bool) -> "Field":
        if values.dtype.kind == "M":
            raise InputError(f"The column {name!r} holds dates. Use it as split.time, or turn it into numbers.")
        if values.ndim == 4 and values.shape[3] <= 4 < values.shape[1]:
            raise InputError(
                f"{name!r} has the shape {values.shape}. Put channels first: rows x channels x height x width."
            )
        present = values[~missing(values)]
        if not categorical:
            return cls(name, values.shape[1:], fill=float(np.median(present)) if fill and len(present) else None)
        categories = tuple(as_text(factorize(present)[0]))
        if len(categories) > MAX_CATEGORIES or values.ndim > 1:
            raise InputError(
                f"The column {name!r} has {len(categories):,} different values, and the limit for categories or "
                f"classes is {MAX_CATEGORIES:,}. Leave it out, or check the task."
            )
        return cls(name, (), categories, is_number(values), 0.0 if fill else None)

    @property
    def worded(self) -> bool:
        return bool(self.categories) and not self.numbered

    def places(self, values: Array) -> Array:
        """Each value's place among the categories, matched exactly or else despite case; -1 if it has none."""
        known = {plain(name): place for place, name in enumerate(self.categories)}
        known |= {name: place for place, name in enumerate(self.categories)}
        distinct, index = factorize(as_text(values))
        return np.array([known.get(name, known.get(plain(name), -1)) for name in distinct], int)[index]

    @property
    def names(self) -> list[str]:
        if self.categories:
            return [f"{self.name}={category}" for category in self.categories]
        return [f"{self.name}[{index}]" for index in range(self.shape[0])] if len(self.shape) == 1 else [self.name]

    def encode(self, values: Array) -> Array:
        """Rows x features, or images. A missing value without a stand-in is NaN."""
        if self.categories:
            require_memory(8 * len(values) * len(self.categories), f"The column {self.name!r}", "Leave it out.")
            numbers = (self.places(values)[:, None] == np.arange(len(self.categories))).astype(float)
            numbers[missing(values)] = np.nan
        elif not is_number(values) and not missing(values).all():
            example = values[~missing(values)][0]
            raise InputError(f"The column {self.name!r} must hold numbers, and holds {example!r:.40}. Correct it.")
        elif prod(values.shape[1:]) != prod(self.shape) or (values.ndim > 2 and values.shape[-2:] != self.shape[-2:]):
            raise InputError(f"{self.name!r} has rows of shape {values.shape[1:]}, and the model takes {self.shape}.")
        else:
            numbers = values if is_number(values) else np.full(len(values), np.nan)
            numbers = numbers.reshape(len(values), *{0: (1,), 2: (1, *self.shape)}.get(len(self.shape), self.shape))
        if (gaps := ~np.isfinite(numbers)).any():
            numbers = np.where(gaps, np.nan if self.fill is None else self.fill, numbers)
        return numbers if numbers.dtype == np.float32 and numbers.ndim == 4 else numbers.astype(float, copy=False)


@dataclass(frozen=True)
class Encoding:
    inputs: tuple[Field, ...]
    answers: tuple[Field, ...]
    offered: tuple[str, ...] = ()
    """Every column of the training table but the answers, for a bare array that still has the unused ones."""

    @classmethod
    def learn(
        cls, columns: Mapping[str, Array], inputs: tuple[str, ...], predict: tuple[str, ...], classify: bool, fill: bool
    ) -> "Encoding":
        fields = tuple(Field.learn(name, columns[name], is_text(columns[name]), fill) for name in inputs)
        if len({field.shape[-2:] if len(field.shape) > 1 else () for field in fields}) > 1:
            raise InputError("data.inputs: images must all have one size, and cannot be mixed with other columns.")
        return cls(fields, tuple(Field.learn(name, columns[name], classify, False) for name in predict))

    @property
    def classes(self) -> tuple[str, ...]:
        return self.answers[0].categories

    @property
    def task(self) -> Literal["regression", "classification"]:
        return "classification" if self.classes else "regression"

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(name for field in self.inputs for name in field.names)

    @property
    def output_names(self) -> tuple[str, ...]:
        if self.classes:
            return self.classes[1:] if len(self.classes) == 2 else self.classes
        return tuple(name for field in self.answers for name in field.names)

    def pick(self, table: Table, place: str, answers: bool = False) -> dict[str, Array]:
        """A table's columns under the names that the model knows."""
        fields = self.inputs + self.answers if answers else self.inputs
        return {
            each.name: labels(table, each.name, place, each.categories)
            if each.worded
            else amounts(table, each.name, place)
            for each in fields
        }

    def x(self, columns: Mapping[str, Array]) -> Array:
        parts = [field.encode(columns[field.name]) for field in self.inputs]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, 1)

    def y(self, columns: Mapping[str, Array]) -> Array:
        y = np.concatenate([field.encode(columns[field.name]) for field in self.answers], 1)
        if self.classes and (unknown := y.sum(1) == 0).any():
            label = as_text(columns[self.answers[0].name])[unknown][0]
            raise InputError(
                f"The class {label!r} occurs in no training row. Add rows of it, leave it out, or change the split."
            )
        return np.ascontiguousarray(y[:, 1:]) if len(self.classes) == 2 else y

    def unknown(self, columns: Mapping[str, Array]) -> Array:
        """For each row, whether it has a category that training never saw."""
        found = np.zeros(len(columns[self.inputs[0].name]), bool)
        for field in self.inputs:
            if field.categories:
                found |= (field.places(columns[field.name]) < 0) & ~missing(columns[field.name])
        return found

    def decode(self, outputs: Array) -> dict[str, Array]:
        """The graph's outputs as named columns."""
        if not self.classes:
            return {f"predicted_{name}": values for name, values in zip(self.output_names, outputs.T, strict=True)}
        answer = self.answers[0]
        chosen = np.array(self.classes, float if answer.numbered else object)[class_of(outputs)]
        chosen[np.isnan(outputs).any(1)] = np.nan if answer.numbered else ""
        chances = zip(self.classes, both_classes(outputs).T, strict=True)
        return {f"predicted_{answer.name}": chosen} | {f"probability_{label}": values for label, values in chances}

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Encoding":
        def field(values: dict[str, Any]) -> Field:
            return replace(Field(**values), shape=tuple(values["shape"]), categories=tuple(values["categories"]))

        return cls(tuple(map(field, stored["inputs"])), tuple(map(field, stored["answers"])), tuple(stored["offered"]))
