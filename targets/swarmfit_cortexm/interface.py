"""What the integers that enter and leave the firmware stand for. A field update cannot change this."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from swarmfit import Array, Brief, Graph, InputError, Problem
from swarmfit_cortexm.integer.fixed import PORT
from swarmfit_cortexm.integer.surface import MOST_INPUTS, takes_shape
from swarmfit_cortexm.options import Divider, FirmwareOptions
from swarmfit_cortexm.survey import survey
from swarmfit_cortexm.tolerance import MOST_COUNTS, Tolerance

EVERY_CODE = 2**20  # the most codes of a single input that verification runs one by one
ADC_WIDTHS = (10, 12, 14, 16)  # whole numbers that fit one of these are taken for its codes
CODES = 200  # whole numbers that span this many are counts, however far apart they lie
LONE_CODES = 64  # a model's only input must span this many to be counts
SAMPLE_ROWS = 256
ROUNDING_SHOWS = 6  # times the tolerance: such noise adds in quadrature, and below this raises the RMSE by under 5%
ARRAYS = ("origin", "step", "baseline", "resolution")


@dataclass(frozen=True, eq=False)
class Interface:
    """An input is `origin + code * step`, with one entry for each feature or image channel, or comes from a divider."""

    shape: tuple[int, ...]
    origin: Array
    step: Array
    baseline: Array
    resolution: Array
    """An output is `baseline + count * resolution`."""
    adc_bits: int | None = None
    divider: Divider | None = None
    short: bool = False
    """Whether inputs are int16_t, which halves the memory of an image, rather than int32_t."""
    narrowed: tuple[float, float] | None = None
    """The user's input range."""

    @property
    def single(self) -> bool:
        return prod(self.shape) == 1

    @property
    def sensor_bits(self) -> int | None:
        """The ADC's width, where one reading of it is the whole input."""
        return self.adc_bits if self.single else None

    @property
    def extremes(self) -> tuple[int, int]:
        """The least and the greatest value of the input's C type."""
        return (-(2**15), 2**15 - 1) if self.short else (-(2**31), 2**31 - 1)

    def per_channel(self, values: Array) -> Array:
        """`values` shaped to broadcast over a row."""
        return values.reshape(-1, *[1] * (len(self.shape) - 1))

    def decode(self, codes: Array) -> Array:
        if self.divider and self.adc_bits:
            share = np.clip(codes / 2**self.adc_bits, 1e-15, 1 - 1e-15)
            ratio = share / (1 - share) if self.divider.sensor == "low" else (1 - share) / share
            return self.divider.resistance * ratio
        return self.per_channel(self.origin) + codes * self.per_channel(self.step)

    def encode(self, x: Array) -> Array:
        return np.clip(np.rint(self.place(x.reshape(len(x), *self.shape))), *self.extremes).astype(np.int64)

    def blur(self, graph: Graph, x: Array) -> tuple[Array, Array]:
        """For a sample of rows: the outputs, and how far half a code moves them. Whole counts are not rounded."""
        x = x[np.unique([*range(0, len(x), max(1, len(x) // SAMPLE_ROWS)), *_ends(x)])]
        counted = (self.per_channel(self.step) == 1) & (x == np.rint(x)).all(0) & (self.divider is None)
        halves = np.where(counted, 0, np.random.default_rng(0).choice([-0.5, 0.5], x.shape))
        moved = (self.decode(self.place(x) + sign * halves) for sign in (1, -1))
        y, *others = np.split(graph.predict(np.concatenate([x, *moved])), 3)
        return y, np.abs(np.array(others) - y).max(0)

    def place(self, x: Array) -> Array:
        """The codes of these values, not rounded."""
        if self.divider and self.adc_bits:
            share = np.maximum(x, 0) / (np.maximum(x, 0) + self.divider.resistance)
            return 2**self.adc_bits * (share if self.divider.sensor == "low" else 1 - share)
        return (x - self.per_channel(self.origin)) / self.per_channel(self.step)

    def to_dict(self) -> dict[str, Any]:
        arrays = {key: getattr(self, key).tolist() for key in ARRAYS}
        return vars(self) | arrays | {"divider": self.divider and self.divider.model_dump()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Interface":
        arrays = {key: np.array(stored[key], float) for key in ARRAYS}
        divider = stored["divider"] and Divider(**stored["divider"])
        fields: dict[str, Any] = stored | arrays | {"shape": tuple(stored["shape"]), "divider": divider}
        return cls(**fields)


def _ends(x: Array) -> tuple[int, int]:
    """The rows at which the first input is least and greatest."""
    first = x.reshape(len(x), -1)[:, 0]
    return int(first.argmin()), int(first.argmax())


def check_options(options: FirmwareOptions, problem: Problem) -> None:
    """Refuse options that do not suit the data."""
    extent, outputs = survey(problem)
    low, high = float(extent.low.min()), float(extent.high.max())
    data = f"the data's inputs run from {low:g} to {high:g}"
    if (inputs := prod(problem.input_shape)) > 1:
        for key in ("divider", "input_range"):
            if getattr(options, key):
                raise InputError(f"{key} describes a single input and this model has {inputs}. Remove it.")
        if options.arithmetic == "curve":
            raise InputError(f'arithmetic = "curve" needs a single input and this model has {inputs}. Use "auto".')
    if options.arithmetic == "surface" and not takes_shape(problem.input_shape):
        raise InputError(
            f'arithmetic = "surface" needs 2 to {MOST_INPUTS} inputs and this model has {inputs}. Use "auto".'
        )
    if options.input_range and (options.input_range.low >= high or options.input_range.high <= low):
        raise InputError(f"input_range holds none of the data: {data}. Give it in the data's units.")
    if options.divider and not (low > 0 and 0.01 < options.divider.resistance / (low * high) ** 0.5 < 100):
        raise InputError(f"divider needs positive resistances in the same unit as its fixed resistor, but {data}.")
    if options.full_scale and (low < options.full_scale.low or high > options.full_scale.high):
        raise InputError(f"full_scale does not cover the data: {data}. Widen it, or filter the rows with where.")
    step = options.input_resolution
    if options.input_bits and not (options.divider or options.full_scale):
        fix = "If they are not ADC codes, add full_scale = { low = ..., high = ... } or a divider."
        if low < 0 or high / (step or 1) > 2**options.input_bits - 1:
            raise InputError(
                f"input_bits = {options.input_bits} gives codes from 0 to {2**options.input_bits - 1}, but {data}. "
                f"Set the width of the ADC that took them. {fix}"
            )
        if step is None and not extent.whole.all():
            raise InputError(
                f"input_bits is set, but the inputs are not whole numbers. {fix} "
                "If they are averages of codes, add input_resolution = 1."
            )
    if step and not (high - low >= step and max(-low, high) / step <= PORT):
        raise InputError(f"input_resolution = {step:g} is too coarse, or too fine for 32 bits: {data}.")
    largest = float(outputs.largest().max())
    if options.output_resolution and largest / options.output_resolution > MOST_COUNTS:
        raise InputError(
            f"output_resolution = {options.output_resolution:g} is too fine for 32-bit outputs of up to {largest:g}. "
            f"Use {largest / MOST_COUNTS:.1g} or more."
        )


def choose_interface(graph: Graph, brief: Brief, options: FirmwareOptions, tolerance: Tolerance) -> Interface:
    """What the options say, with the rest taken from the data."""
    inputs = survey(brief.problem)[0]
    low, high = inputs.low, inputs.high
    ones = np.ones(len(low))
    narrowed = (options.input_range.low, options.input_range.high) if options.input_range else None
    bits = options.input_bits
    interface = Interface(
        shape=graph.input_shape,
        origin=np.zeros(len(low)),
        step=ones,
        baseline=tolerance.baseline,
        resolution=tolerance.resolution,
        adc_bits=bits,
        divider=options.divider,
        narrowed=narrowed,
    )
    if options.full_scale and bits:
        step = (options.full_scale.high - options.full_scale.low) / 2**bits
        interface = replace(interface, origin=options.full_scale.low * ones, step=step * ones)
    elif options.input_resolution:
        interface = replace(interface, step=options.input_resolution * ones)
    elif bits is None:
        # A table at a few whole volts, or at round temperatures, is still meant to be read between them.
        interface = replace(interface, origin=inputs.origin(PORT))
        counted = inputs.dense & (high - low >= LONE_CODES) if interface.single else inputs.dense
        counts = counted | (high - low >= CODES)
        whole = inputs.whole & (inputs.largest(interface.origin) <= PORT) & counts
        if not whole.all():
            interface = _with_decimal_steps(interface, whole, graph, brief.problem, tolerance)
        elif interface.single and low[0] >= 0:
            interface = replace(interface, adc_bits=next((n for n in ADC_WIDTHS if high[0] < 2**n), None))
    short = len(graph.input_shape) > 1 and (inputs.largest(interface.origin) / interface.step < 2**15).all()
    return replace(interface, short=bool(short))


def _with_decimal_steps(
    interface: Interface, whole: Array, graph: Graph, problem: Problem, tolerance: Tolerance
) -> Interface:
    """Powers of ten, refined until rounding to them no longer shows in the outputs."""
    x, inputs = problem.rows.x, survey(problem)[0]
    span, most = inputs.span, 25_000 if x.ndim > 2 else MOST_COUNTS
    exponent = np.floor(np.log10(span / (4096 if interface.single else 1e5)))
    origin = np.where(whole, interface.origin, inputs.origin(10.0**exponent * most / 10))
    interface, finest = replace(interface, origin=origin), np.ceil(np.log10(inputs.largest(origin) / most))
    while True:
        interface = replace(interface, step=np.where(whole, 1, 10.0 ** np.maximum(exponent, finest)))
        if (exponent <= finest)[~whole].all():
            return interface
        y, moved = interface.blur(graph, x)
        # More is accepted where another digit would end the check of every code.
        last_digit = interface.single and span[0] / interface.step[0] * 10 > EVERY_CODE and not tolerance.stated
        if (moved <= tolerance.at(y - tolerance.baseline) * (ROUNDING_SHOWS if last_digit else 0.5)).all():
            return interface
        exponent -= 1
