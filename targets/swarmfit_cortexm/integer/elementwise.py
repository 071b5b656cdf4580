"""The stages that treat each value alike: changing scale, log, exp and softmax."""

from dataclasses import dataclass

import numpy as np

from swarmfit import Array
from swarmfit_cortexm.flags import SATURATED
from swarmfit_cortexm.integer import fixed
from swarmfit_cortexm.integer.fixed import LOG_BITS, ONE, PORT, Unfit, integers
from swarmfit_cortexm.integer.stage import Format, Stage, Work, flag, records

MARGIN = 4  # counts that a change of scale keeps clear of a bound that its rounding must not cross


@dataclass(frozen=True, eq=False)
class Rescale(Stage):
    """A straight line for each channel, which saturates."""

    kind = "rescale"

    @classmethod
    def of(
        cls, source: Format, gain: Array, offset: Array, low: float, high: float, flags: bool = True
    ) -> tuple["Rescale", Format]:
        """To counts from `low` to `high` that stand for `q * gain + offset`."""
        slope, start = source.gain / gain, (source.offset - offset) / gain
        ends = np.sort([(bound - start) / np.where(slope == 0, 1e-300, slope) for bound in (low, high)], axis=0)
        # One count of slack keeps a value on the very bound from being flagged.
        slack = np.minimum(1, 0.25 / np.maximum(np.abs(slope), 1e-300))
        first = integers(np.clip(np.ceil(ends[0] - slack), source.low, source.high))
        last = integers(np.clip(np.floor(ends[1] + slack), first, source.high))
        up = 32 - np.maximum(fixed.bit_length(last - first), 1)
        rise = np.where(last > first, slope * 2.0 ** (32 - up), 0)
        middle = np.clip(first * slope + start, low, high) + rise / 2 + 0.5
        largest = np.maximum(np.abs(rise), np.maximum(np.abs(middle - rise / 2), np.abs(middle + rise / 2))) + 1
        down = integers(np.clip(np.floor(np.log2((2**31 - 4) / largest)), 0, 30))
        table = records(
            first=("i4", first),
            last=("i4", last),
            rise=("i4", np.rint(rise * 2.0**down)),
            middle=("i4", np.rint(middle * 2.0**down)),
            up=("u1", up),
            down=("u1", down),
        )
        stage = cls({"line": table}, source.shape, low >= 0 and high < 2**15, flags)
        reached = stage(np.stack([first, last]), np.zeros(2, np.int64))
        ones = np.ones(len(first))
        return stage, Format(source.shape, gain * ones, offset * ones, reached.min(0), reached.max(0))

    def __call__(self, q: Array, status: Array) -> Array:
        first, last, rise, middle, up, down = (
            self.column("line", name) for name in ("first", "last", "rise", "middle", "up", "down")
        )
        inside = np.clip(q, first, last)
        if self.flags:
            flag(status, inside != q, SATURATED)
        return (fixed.multiply_high(rise, fixed.centred(inside - first, up)) + middle) >> down

    @property
    def routines(self) -> set[str]:
        return {"centred", "multiply_high"}

    @property
    def work(self) -> Work:
        return {"rescale": (1, self.size)}


@dataclass(frozen=True, eq=False)
class Log(Stage):
    """The binary logarithm of positive counts."""

    kind = "log"
    degree: int

    @classmethod
    def of(cls, source: Format, wide: bool) -> tuple[list[Stage], Format]:
        top = source.extent[1]
        if (top <= 0).any():
            raise Unfit("it takes the logarithm of numbers that are not positive")
        rescale, counts = Rescale.of(source, top / (PORT - MARGIN), np.zeros(1), MARGIN, PORT)
        stage = cls({}, source.shape, False, False, 9 if wide else 6)
        low, high = stage(np.stack([counts.low, counts.high]), np.zeros(2, np.int64))
        gain = np.full(len(top), np.log(2) / 2**LOG_BITS)
        wobble = 2**LOG_BITS >> 16  # the series is not monotonic to the last count
        return [rescale, stage], Format(source.shape, gain, np.log(counts.gain), low - wobble, high + wobble)

    def __call__(self, q: Array, status: Array) -> Array:
        whole = fixed.bit_length(q) - 1
        fraction = fixed.horner(fixed.log_series(self.degree), fixed.centred(q, 32 - whole))
        return (whole << LOG_BITS) + (fraction >> (30 - LOG_BITS))

    @property
    def routines(self) -> set[str]:
        return {"centred", "multiply_high", "horner"}

    @property
    def work(self) -> Work:
        return {"log": (1, self.size), "term": (self.degree, self.size * self.degree)}


@dataclass(frozen=True, eq=False)
class Exp(Stage):
    """Powers of two, counted down from the greatest value."""

    kind = "exp"
    degree: int

    @classmethod
    def of(cls, source: Format, top: Array, wide: bool) -> tuple[list[Stage], Format]:
        """Exponents above `top` saturate."""
        top = np.minimum(np.minimum(top, source.extent[1] + 1e-3), 700)
        rescale, _ = Rescale.of(source, np.full(1, -np.log(2) / 2**LOG_BITS), top, MARGIN, PORT)
        bounds = np.full(len(top), ONE + (ONE >> 12))
        powers = Format(source.shape, np.exp(top) / ONE, 0 * top, 0 * bounds, bounds)
        return [rescale, cls({}, source.shape, False, False, fixed.decay_degree(wide))], powers

    def __call__(self, q: Array, status: Array) -> Array:
        return fixed.decay(q, LOG_BITS, self.degree)

    @property
    def routines(self) -> set[str]:
        return {"centred", "multiply_high", "horner", "decay"}

    @property
    def work(self) -> Work:
        return {"exp": (1, self.size), "term": (self.degree, self.size * self.degree)}


@dataclass(frozen=True, eq=False)
class Softmax(Exp):
    """Shares of 2 ** `bits`, by long division, which the Cortex-M0 has no instruction for."""

    kind = "softmax"
    bits: int

    @classmethod
    def over(cls, source: Format, wide: bool) -> tuple[list[Stage], Format]:
        largest = max(np.abs(source.extent).max(), 1) / np.log(2)
        if (shift := min(LOG_BITS, int(np.floor(np.log2(PORT / largest))))) < 1:
            raise Unfit("its scores are too large for a softmax")
        rescale, _ = Rescale.of(source, np.full(1, np.log(2) / 2**shift), np.zeros(1), -PORT, PORT)
        tables = {"score": records(fraction_bits=("u1", np.array([shift])))}
        stage = cls(tables, source.shape, False, False, fixed.decay_degree(wide), 24 if wide else 17)
        ones = np.ones(stage.size, np.int64)
        return [rescale, stage], Format(source.shape, ones / 2**stage.bits, 0.0 * ones, 0 * ones, ones << stage.bits)

    @property
    def room(self) -> int:
        """The bits that the sum over the classes needs."""
        return (self.size - 1).bit_length()

    def __call__(self, q: Array, status: Array) -> Array:
        shift = self.column("score", "fraction_bits")
        powers = fixed.decay(q.max(-1, keepdims=True) - q, shift, self.degree) >> self.room
        return (powers << self.bits) // powers.sum(-1, keepdims=True)

    @property
    def routines(self) -> set[str]:
        return super().routines | {"larger"}

    @property
    def work(self) -> Work:
        return super().work | {"division step": (1, self.size * self.bits)}
