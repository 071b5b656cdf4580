"""Typed options. One class gives a plugin validation, `swarmfit plugins NAME` and the JSON Schema."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator


class Options(BaseModel):
    """A plugin's keys in a scenario. A docstring under a field describes it; raise ValueError in a validator."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )


class Interval(Options):
    """A value that is itself a range. The host hands an option of this type over whole, and does not search it."""

    low: float
    high: float

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g}); swap them")
        return self


def listed(value: Any) -> Any:
    """One name or table where a list of them is expected."""
    return [value] if isinstance(value, str | dict) else value


Names = Annotated[tuple[str, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])]
Value = float | str | bool


class Bounds(Options):
    """Values from `low` to `high`, both included. Either may be left out."""

    low: float | str | None = None
    high: float | str | None = None

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if isinstance(self.low, float) and isinstance(self.high, float) and self.low > self.high:
            raise ValueError(f"low ({self.low:g}) is above high ({self.high:g}); swap them")
        return self


Where = dict[str, Value | list[Value] | Bounds]
"""A row filter: for each column, a value, a list of values, or bounds."""
