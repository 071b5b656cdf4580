"""How far the firmware may stray from the float graph, and the output resolution that this needs."""

from dataclasses import dataclass

import numpy as np

from swarmfit import Array, Brief
from swarmfit_cortexm.options import FirmwareOptions
from swarmfit_cortexm.survey import survey

RELATIVE = 1e-3  # of the value itself, for outputs that span decades
DECADES = 100
FINEST = 1e-6  # of the range: a model's error can be zero
FINEST_CHANCE = 1e-3
WITHOUT_ERROR = 1e-4  # of the range, where no rows were held out
LOOSER = 10  # times the limit, for rows outside the calibrated range, which are flagged
MOST_COUNTS = 2e8  # leaves room for drift below the count at which outputs saturate


@dataclass(frozen=True, eq=False)
class Tolerance:
    """Each array has one entry for each output, in the data's units. Outputs are given less their baseline."""

    limit: Array
    least: Array
    """The smallest value in the data where the output spans decades; infinite otherwise."""
    middle: Array
    span: Array
    baseline: Array
    resolution: Array
    stated: bool
    """Whether the user set the limit. Otherwise it is derived, and worth beating where that is cheap."""

    @classmethod
    def of(cls, brief: Brief, options: FirmwareOptions, counts: tuple[Array, Array] | None = None) -> "Tolerance":
        """`counts` is the baseline and the resolution, where an image in the field has fixed them."""
        outputs, chances = survey(brief.problem)[1], brief.problem.task == "classification"
        low, high, span = outputs.low, outputs.high, outputs.span
        if stated := options.tolerance or brief.allowed_deviation:
            limit = np.full(len(span), stated)
        else:
            harmless = brief.harmless_deviation
            limit = WITHOUT_ERROR * span if harmless is None else harmless
            limit = np.maximum(limit, (FINEST_CHANCE if chances else FINEST) * span)
        least = np.where((low > 0) & (high > DECADES * low) & (options.tolerance is None), low, np.inf)
        if counts:
            baseline, resolution = counts
        elif options.output_resolution:
            baseline, resolution = 0 * span, np.full(len(span), options.output_resolution)
        else:
            wanted = 10.0 ** np.floor(np.log10(np.minimum(np.minimum(limit, RELATIVE * least) / 4, 1e-4 * span)))
            baseline = outputs.origin(wanted * MOST_COUNTS)
            resolution = np.maximum(wanted, 10.0 ** np.ceil(np.log10(outputs.largest(baseline) / MOST_COUNTS)))
        return cls(limit, least, (low + high) / 2 - baseline, span, baseline, resolution, bool(stated))

    @property
    def rounding(self) -> Array:
        """What is always allowed, since outputs are whole counts."""
        return self.resolution * (0.6 if self.stated else 1)

    def reach(self, y: Array) -> Array:
        """1 near the data's range. Far outside it, where a net extrapolates, deviation counts in proportion."""
        return np.maximum(1, np.abs(y - self.middle) / self.span)

    def at(self, y: Array, outside: Array | None = None) -> Array:
        """The deviation allowed where the graph gives `y`. `outside` marks the rows beyond the calibrated range."""
        allowed = np.minimum(self.limit * self.reach(y), RELATIVE * np.maximum(np.abs(y), self.least))
        allowed = np.maximum(allowed, self.rounding)
        if outside is None:
            return allowed
        return np.where(outside[..., None], self.loosened(np.maximum(self.limit, self.rounding), y, outside), allowed)

    def loosened(self, limit: Array, y: Array, outside: Array) -> Array:
        """`limit`, with more allowed in the rows that are `outside` the calibrated range."""
        return np.where(outside[..., None], LOOSER * limit * self.reach(y), limit)

    def used(self, counts: Array, y: Array, outside: Array) -> float:
        """The largest share of the allowance that `counts` take, beyond the half count that rounding must."""
        rounding = self.resolution / 2
        return float(np.max((np.abs(counts * self.resolution - y) - rounding) / (self.at(y, outside) - rounding)))

    def deviation(self, counts: Array, y: Array) -> float:
        """The largest deviation, as a share of the output range."""
        return float(np.max(np.abs(counts * self.resolution - y) / (self.span * self.reach(y)), initial=0))
