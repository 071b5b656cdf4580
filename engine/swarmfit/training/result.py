"""The typed result of a run. Its JSON, which `--json` prints and `result.json` keeps, is derived from it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from swarmfit.scenario.schema import Objective
from swarmfit.training.scoring import Scorecard


class Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class SideScores(Record):
    training: Scorecard = Field(default_factory=dict)
    validation: Scorecard = Field(default_factory=dict)
    test: Scorecard = Field(default_factory=dict)


class FittedConstant(Record):
    name: str
    value: float
    error: float | None


class Formula(Record):
    """A model that people can read."""

    text: str
    latex: str
    constants: list[FittedConstant]
    band: list[tuple[float, float]] = Field(default_factory=list)
    """For one input: values of it, and the half width of the 95% band there."""
    next_point: dict[str, float] = Field(default_factory=dict)
    """Where the band is widest, and so one more measurement would help most."""


class ModelSummary(Record):
    use: str
    parameters: int
    options: dict[str, Any]
    formula: Formula | None = None


class Stretch(Record):
    input: str
    low: float
    high: float


class DataSummary(Record):
    task: Literal["regression", "classification"]
    inputs: list[str]
    predict: list[str]
    classes: list[str]
    rows: dict[str, int]
    """How many only train, only validate and only test."""
    folds: int
    outer_folds: int = 0
    """Above 0 where the test score comes from nested cross-validation."""
    test_rows_outside: int = 0
    unsupported: list[Stretch] = Field(default_factory=list)
    notes: list[str]
    notice: str


class BaselineScores(Record):
    name: str
    scores: SideScores
    history: list[tuple[int, float]] = Field(default_factory=list)


class FrontPoint(Record):
    point: int
    error: float
    size: int
    chosen: bool
    model: dict[str, Any]
    parameters: int


class Solution(Record):
    """A point of a plain function's front."""

    x: list[float]
    objectives: list[float]


class Build(Record):
    """One deployment. Keys beyond these are the target's own details."""

    model_config = ConfigDict(extra="allow")
    target: str
    emulator: str
    verified: bool
    vectors: int
    max_deviation: float
    flash_bytes: int | None
    ram_bytes: int | None
    instructions_mean: float | None
    instructions_max: int | None
    folder: str | None
    """None where it has problems, and so was not kept."""
    options: dict[str, Any]
    test: Scorecard
    notes: list[str]
    problems: list[str]
    point: int | None = None
    """Of the front, where the user picked one."""
    image: str | None = None
    """In a recalibration, the folder of the firmware that it is for."""


class Result(Record):
    """Keys beyond these belong to the scenario's sections, such as "forecast"."""

    model_config = ConfigDict(extra="allow")
    name: str
    seed: int
    status: Literal["interrupted", "trained", "finished"] = "trained"
    recalibrated: bool = False
    problems: list[str] = Field(default_factory=list)

    optimizer: dict[str, Any] | None = None
    evaluations: int
    failed: int = 0
    stopped: str = ""
    seconds: float = 0
    work: float = 0
    best: float | None = None
    convergence: list[tuple[int, float]] = Field(default_factory=list)
    front: list[FrontPoint] | list[Solution] = Field(default_factory=list)

    x: list[float] | None = None
    objectives: list[float] | None = None
    """The best point of a plain function, and its values."""

    model: ModelSummary | None = None
    objective: Objective | None = None
    data: DataSummary | None = None
    scores: SideScores | None = None
    history: list[tuple[int, float]] | None = None
    baselines: list[BaselineScores] | None = None
    refit: Literal["done", "rejected"] | None = None
    deploy: list[Build] = Field(default_factory=list)

    @property
    def points(self) -> list[FrontPoint]:
        """The front of a model."""
        return [each for each in self.front if isinstance(each, FrontPoint)]

    @property
    def solutions(self) -> list[Solution]:
        """The front of a plain function."""
        return [each for each in self.front if isinstance(each, Solution)]

    def to_dict(self) -> dict[str, Any]:
        """What does not apply is left out."""
        return {key: value for key, value in self.model_dump().items() if value is not None or key == "best"}
