"""The stages that flag a row: loading its input, and checking it against the gaps and the supported answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from swarmfit import Array
from swarmfit_cortexm.flags import ABOVE_RANGE, BELOW_RANGE, FAR_OUT_OF_RANGE, OUT_OF_RANGE, UNSUPPORTED
from swarmfit_cortexm.integer.fixed import integers
from swarmfit_cortexm.integer.stage import Codes, Format, Stage, Work, flag, records


@dataclass(frozen=True, eq=False)
class Load(Stage):
    """Saturates the input, and spreads what is left over `bits` bits."""

    kind = "load"
    bits: int

    @classmethod
    def of(cls, codes: Format, bits: int, weighable: bool) -> tuple["Load", Format]:
        span = codes.high - codes.low
        exact = span < 2**bits
        gain = np.where(exact, (2**bits - 1) // np.maximum(span, 1) << (32 - bits), (2**32 - 1) // np.maximum(span, 1))
        table = records(first=("i4", codes.low), span=("u4", span), gain=("u4", gain))
        per_count = 2.0 ** (32 - bits) / gain
        offset = (codes.low + np.where(exact, 0, per_count / 2)) * codes.gain + codes.offset
        high = span * gain >> (32 - bits)
        loaded = Format(codes.shape, codes.gain * per_count, offset, 0 * high, high, weighable)
        return cls({"range": table}, codes.shape, bits < 16, True, bits), loaded

    @property
    def clamp(self) -> Codes:
        first = self.column("range", "first")
        return Codes(first, first + self.column("range", "span"))

    def levels(self, channel: int, codes: Array) -> Array:
        """What these codes of one channel become. They need not be whole."""
        gain = self.column("range", "gain")[channel] / 2 ** (32 - self.bits)
        return integers((codes - self.clamp.first[channel]) * gain)

    def __call__(self, q: Array, status: Array) -> Array:
        first, last = self.clamp
        self._flag(q, status)
        return (np.clip(q, first, last) - first) * self.column("range", "gain") >> (32 - self.bits)

    def _flag(self, q: Array, status: Array) -> None:
        first, last = self.clamp
        flag(status, (q < first) | (q > last), OUT_OF_RANGE)

    @property
    def work(self) -> Work:
        return {"load": (1, self.size)}


@dataclass(frozen=True, eq=False)
class SidedLoad(Load):
    """For an input without margins, as an image is: whatever saturates is far out of range, on one side."""

    kind = "sides"

    def _flag(self, q: Array, status: Array) -> None:
        first, last = self.clamp
        flag(status, q < first, OUT_OF_RANGE | FAR_OUT_OF_RANGE | BELOW_RANGE)
        flag(status, q > last, OUT_OF_RANGE | FAR_OUT_OF_RANGE | ABOVE_RANGE)


@dataclass(frozen=True, eq=False)
class GuardedLoad(Load):
    """It also tells on which side of its calibrated range an input lies, and whether it lies far from it."""

    kind = "guard"

    @classmethod
    def around(cls, load: Load, near: Codes, calibrated: Codes) -> "GuardedLoad":
        table = records(
            first=("i4", calibrated.first),
            span=("u4", calibrated.last - calibrated.first),
            near_first=("i4", near.first),
            near_last=("i4", near.last),
            lowest=("i4", load.clamp.first),
            highest=("i4", load.clamp.last),
            gain=("u4", load.column("range", "gain")),
        )
        return cls({"range": table}, load.shape, load.short, True, load.bits)

    @property
    def clamp(self) -> Codes:
        return Codes(self.column("range", "lowest"), self.column("range", "highest"))

    def _flag(self, q: Array, status: Array) -> None:
        first, span, near_first, near_last = (
            self.column("range", name) for name in ("first", "span", "near_first", "near_last")
        )
        flag(status, q < first, OUT_OF_RANGE | BELOW_RANGE)
        flag(status, q > first + span, OUT_OF_RANGE | ABOVE_RANGE)
        flag(status, (q < near_first) | (q > near_last), FAR_OUT_OF_RANGE)

    @property
    def work(self) -> Work:
        return {"guarded load": (1, self.size)}


@dataclass(frozen=True, eq=False)
class Check(Stage):
    """A stage that only looks at the input or the output of a program."""

    reads: ClassVar[Literal["input", "output"]]


@dataclass(frozen=True, eq=False)
class Gaps(Check):
    kind = "in_gap"
    reads = "input"

    @classmethod
    def of(cls, gaps: Sequence[tuple[int, int, int]], capacity: int) -> "Gaps":
        """Each gap is a feature, and its first and last code. Spare ones hold no code."""
        feature, first, last = np.array([*gaps, *[(0, 0, -1)] * (capacity - len(gaps))]).T
        table = records(feature=("u4", feature), first=("i4", first), codes=("u4", last - first + 1))
        return cls({"stretch": table}, (1, 1, capacity), False, True)

    def __call__(self, q: Array, status: Array) -> Array:
        offset = q.reshape(len(q), -1)[:, self.column("stretch", "feature")] - self.column("stretch", "first")
        flag(status, (offset >= 0) & (offset < self.column("stretch", "codes")), UNSUPPORTED)
        return q

    @property
    def work(self) -> Work:
        return {"gap": (1, self.size)}


@dataclass(frozen=True, eq=False)
class Answers(Check):
    kind = "beyond_answers"
    reads = "output"

    @classmethod
    def of(cls, answers: Array | None, resolution: Array) -> "Answers":
        """`answers` is the least and the greatest of each output, or None if every output is supported."""
        bounds = np.array([[-np.inf], [np.inf]]) if answers is None else answers
        least, most = integers(np.clip(bounds / resolution, -(2**31), 2**31 - 1))
        return cls({"bounds": records(least=("i4", least), most=("i4", most))}, (1, 1, len(resolution)), False, True)

    def __call__(self, q: Array, status: Array) -> Array:
        flag(status, (q < self.column("bounds", "least")) | (q > self.column("bounds", "most")), UNSUPPORTED)
        return q

    @property
    def work(self) -> Work:
        return {"answer": (1, self.size)}
