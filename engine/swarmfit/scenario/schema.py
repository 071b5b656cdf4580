"""The typed scenario. Keys that belong to a plugin stay plain here, and are checked against that plugin's options."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from swarmfit.contracts.options import Interval, Names, Options, Where, listed

FORMAT = 1
FAR = 1000
"""Extrapolating by this many ranges is as good as never saturating."""


class Use(Options):
    """A section that names a plugin. Keys that the host does not know are that plugin's options."""

    model_config = ConfigDict(extra="allow")
    use: str

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class Data(Use):
    """The rows, and which columns are inputs and answers."""

    use: str = ""
    """The data source. By default, the one for ordinary tables."""
    path: str | None = None
    """The file, relative to the scenario. "book.xlsx#Sheet2" names a part of it."""
    inputs: Names = ()
    """The input columns. By default, every other column that is of use."""
    predict: Names = ()
    """The column to predict, or several in regression."""
    task: Literal["regression", "classification"] | None = None
    """Inferred when plain."""
    where: Where = Field(default={})
    """Keep only the rows whose columns have this value, one of these values, or lie in `{low, high}`."""
    fill: Literal["none", "median"] = "none"
    """A row with a missing input is left out, or gets the median of the non-test rows."""
    outliers: Literal["omit", "keep"] = "omit"
    """In a calibration, a row that lies plainly off the curve is left out and named, or is kept."""
    notice: str = ""
    """A line that goes with every result, such as a credit or that the data is simulated."""


class Sample(Options):
    training: PositiveInt | None = None
    validation: PositiveInt | None = None


Share = Annotated[float, Field(gt=0, lt=1)]


class Split(Options):
    """Which rows train, which guide the search, and which stay sealed until the model is finished."""

    test: NonNegativeInt | Share | str | None = None
    """A share of the rows, a count of rows or groups, a file, or 0 for no test score. The default is 0.2, or with
    under 100 set points or groups, nested cross-validation."""
    validation: PositiveInt | Share | str | None = None
    """A share of the non-test rows, a count, or a file. The default is 0.2 above 2,000 rows, and 5 folds below."""
    folds: Annotated[int, Field(ge=2, le=1000)] | None = None
    """Cross-validate instead. With `time`, each fold trains on earlier rows only."""
    group: str | Literal[False] | None = None
    """Rows with one value of this column stay on one side. By default an id that repeats; false for none."""
    time: str | Literal[False] | None = None
    """Split in the order of this column: the earliest rows train and the latest test. By default a column of dates
    or times, unless the rows are a calibration sweep; false for none."""
    bands: Annotated[int, Field(ge=3, le=1000)] = 5
    """For overlapping rows such as map windows: the number of bands. The seed picks the one that tests."""
    sample: Sample = Sample()
    """At most this many training and validation rows for each candidate. The winner trains on all."""
    refit: bool | Literal["all"] = False
    """true: the winner trains on the validation rows too. "all": after scoring, it is refitted on the test rows too."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        for first, second in (("validation", "folds"), ("group", "time")):
            if getattr(self, first) and getattr(self, second):
                raise ValueError(f"give {first} or {second}, not both")
        return self


class ModelKeys(Options):
    """The keys of `[model]` that the host reads."""

    use: str = ""
    """The model. By default, a net of dense layers."""
    log_inputs: bool = False
    """Give the model the logarithm of each input, shifted if it is not positive."""
    log_output: bool = False
    """Have the model predict the logarithm of the answer, which evens out relative error."""
    level_means: bool = False
    """Train on the mean input of the rows that share an answer, so that noisy readings do not make steps."""
    extrapolate: Annotated[float, Field(ge=0, le=FAR)] | None = None
    """Follow the model beyond each end of an input's range by this share of the range; flag and saturate only there.
    By default a model continues for a quarter of the range, and is flagged from the end of its rows."""


class Penalty(Interval):
    """Adds `weight` times the total amount by which predictions leave the range."""

    weight: PositiveFloat = 1000


class Objective(Options):
    """What the search minimises."""

    metric: str | None = None
    """By default rmse; nrmse for several outputs; log_loss in classification."""
    on: Literal["validation", "training"] = "validation"
    penalty: Penalty | None = None
    """A cost for predictions outside a range."""
    monotonic: bool = False
    """For one input and one output: accept only curves that never turn back."""
    size: Literal["parameters", "flash", "ram", "instructions"] | None = None
    """A second objective. The result is then a front of error against size."""
    target: str | None = None
    """The target whose flash, RAM or instructions count. By default, the first one deployed to."""
    limit: PositiveFloat | None = None
    """The highest score that is accepted. With `size`, the smallest model that meets it is delivered."""
    margin: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """The share of `limit` that validation must leave unused when the smallest model is chosen."""
    max_size: PositiveInt | None = None
    """The size must not exceed this. The most accurate model that fits is delivered."""

    @property
    def largest_error(self) -> float | None:
        """The limit, if it is one that must hold everywhere."""
        return self.limit if self.metric == "max_error" else None

    @model_validator(mode="after")
    def _sized(self) -> Self:
        if self.max_size and not self.size:
            raise ValueError('max_size needs size, such as size = "flash"')
        return self


class Budget(Use):
    """The optimizer and its budget."""

    use: str = ""
    """The optimizer. By default, a particle swarm."""
    evaluations: PositiveInt | None = None
    """Candidates to try. The default is 400, or no limit where `seconds` is given."""
    seconds: PositiveFloat | None = None
    """Stop after the batch that passes this time. The result then depends on the machine."""
    seed: NonNegativeInt = 0
    """Varies the optimizer's own randomness, and leaves the split and the training as they are."""
    race: Literal["folds", "rows", "epochs"] | None = None
    """Try each batch on a small part of these first, and drop the hopeless candidates."""
    exhaust: bool = False
    """Try every version of the model's options first, and start the optimizer from the best."""

    @property
    def total(self) -> int:
        return self.evaluations or (10**9 if self.seconds else 400)


class Baseline(Use):
    """A model that is trained once, unsearched, and shown beside the result."""

    name: str | None = None


class Scenario(Options):
    """Tables that the host does not know belong to the plugins that registered sections of those names."""

    model_config = ConfigDict(extra="allow")
    format: int = FORMAT
    """The version of this file's format."""
    name: str = "model"
    """Names the run and the firmware. By default, the file's name."""
    description: str = ""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    data: Data | None = None
    function: Use | None = None
    """A plain function to minimise, in place of data and a model."""
    split: Split = Split()
    model: dict[str, Any] = Field(default={})
    """`use` and its options. Any value given as `{low, high}` or `{choice = [...]}` is searched."""
    objective: Objective = Objective()
    optimizer: Budget = Budget()
    deploy: Annotated[tuple[Use, ...], BeforeValidator(listed)] = ()
    baseline: Annotated[tuple[Baseline, ...], BeforeValidator(listed)] = ()

    @model_validator(mode="after")
    def _one_problem(self) -> Self:
        if (self.data is None) == (self.function is None):
            raise ValueError("A scenario needs either a [data] section or a [function] section")
        if self.function and (extra := {"split", "model", "objective", "deploy", "baseline"} & self.model_fields_set):
            raise ValueError(f"[{min(extra)}] has no meaning beside [function]; remove it")
        return self

    @property
    def sections(self) -> dict[str, Any]:
        """The plugins' tables, by name."""
        return self.model_extra or {}

    def to_dict(self) -> dict[str, Any]:
        """What was given, as plain values."""
        return {"format": FORMAT} | self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
