"""Typed options. One class gives a plugin validation, `swarmfit plugins NAME` and the JSON Schema."""

from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator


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
