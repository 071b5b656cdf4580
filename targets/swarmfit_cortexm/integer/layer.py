"""A dense or convolutional layer, with its activation and pooling, so that the unpooled image is never stored.

Activations are never negative: their zero point is folded into the bias. Every partial sum is then the full sum of
some input, so bounding the full sum over all inputs proves that no accumulator overflows.
"""

from dataclasses import dataclass, replace
from math import prod
from typing import Literal, NamedTuple, assert_never

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from swarmfit import Array, ops
from swarmfit_cortexm.flags import SATURATED
from swarmfit_cortexm.integer import fixed
from swarmfit_cortexm.integer.fixed import ACCUMULATOR, FRACTION_BITS, SIGMOID_PIECES, Unfit, integers
from swarmfit_cortexm.integer.stage import Arithmetic, Format, Stage, Work, flag, records

UNROLLED = 16  # the longest run of products that is written out in full
POOLINGS = ("max", "mean", "stochastic")


class Block(NamedTuple):
    """A layer of the float graph."""

    weight: Array
    """Units x height x width x the channels of one group."""
    bias: Array
    groups: int
    """Above 1 where each group of units reads only its own channels, as the members of a committee do."""
    activation: Literal["sigmoid", "tanh", "relu", "linear", "none"]
    """ "linear" hands its sums to another layer; "none" leaves them at 32 bits."""
    pool: ops.Pool | None
    typical: Array
    """The mean of each input channel."""
    seen: tuple[Array, Array]
    """The least and the greatest sum of each unit, over the verification vectors."""


@dataclass(frozen=True, eq=False)
class Layer(Stage):
    kind = "layer"
    source: tuple[int, int, int]
    kernel: tuple[int, int]
    groups: int
    finish: Literal["sigmoid", "rectify", "none"]
    pooling: Literal["max", "mean", "stochastic"]
    window: tuple[int, int]
    floor: int
    """The activation that stands for zero, below which stochastic pooling ignores it."""
    arithmetic: Arithmetic
    dsp: bool
    lifted: bool
    """Whether weights are stored plus 2 ** 15: the Cortex-M0 loads unsigned numbers in one instruction, not two."""

    @classmethod
    def of(cls, block: Block, source: Format, arithmetic: Arithmetic, dsp: bool) -> tuple["Layer", Format]:
        (units, height, width, depth), bits = block.weight.shape, arithmetic.activation_bits

        def per_weight(values: Array) -> Array:
            return np.tile(np.repeat(values.reshape(block.groups, depth), units // block.groups, 0), height * width)

        real = block.weight.reshape(units, -1)
        weight, tops = real * per_weight(source.gain), per_weight(source.high).astype(float)
        bias = block.bias + (real * per_weight(source.offset)).sum(1)
        least = bias + (np.minimum(weight, 0) * tops).sum(1)
        most = bias + (np.maximum(weight, 0) * tops).sum(1)
        margin = 0.01 * (most - least) + 1e-9 * np.abs(bias) + 1e-30
        zero = {"none": (least + most) / 2, "linear": least - margin}.get(block.activation, 0 * bias)

        product_unit = 2.0**32 if arithmetic.wide else 1.0
        room = ACCUMULATOR - tops.sum(1) / product_unit - tops.shape[1]
        if (room <= 0).any():
            raise Unfit("a layer has too many inputs")
        scale = np.minimum(
            (2 ** (arithmetic.weight_bits - 1) - 1) / (np.abs(weight).max(1) * product_unit + 1e-100),
            room / (np.maximum(most - zero, zero - least) + margin),
        )
        full = arithmetic.full
        rounding = shift = np.zeros(units)
        if block.activation in ("sigmoid", "tanh"):
            scale, shift = _for_sigmoid(scale, arithmetic, block.activation == "tanh")
            gain, offset = (2, -1) if block.activation == "tanh" else (1, 0)
            count = gain / 2**bits  # the table's result is rounded down
            gains, offsets = np.full(units, count), np.full(units, offset + count / 2)
        elif block.activation == "none":
            gains, offsets = 1 / scale, zero
        elif block.activation in ("relu", "linear"):
            top = np.maximum(most - zero, 0) + margin
            if block.activation == "relu":
                # The bound over all inputs grows with every layer, and would leave few bits for the real ones.
                top = np.minimum(top, np.maximum(block.seen[1], 0) + (block.seen[1] - block.seen[0]) / 2 + margin / 100)
            shift = np.clip(np.rint(np.log2(scale * top / full)), *((-30, 0) if arithmetic.wide else (0, 24)))
            scale = np.minimum(scale, full * 2**shift / top)
            rounding, gains, offsets = np.floor(2**shift / 2), 2**shift / scale, zero
        else:
            raise Unfit(f"layers have no activation {block.activation!r}")

        exact = weight * scale[:, None] * product_unit
        stored = np.rint(exact)
        typical = per_weight((block.typical - source.offset) / np.where(source.gain == 0, 1, source.gain))
        start = (bias - zero) * scale + ((exact - stored) * np.clip(typical, 0, tops)).sum(1) / product_unit + rounding
        start = np.rint(start + (np.count_nonzero(stored, axis=1) / 2 if arithmetic.wide else 0))
        low = integers(start + (np.minimum(stored, 0) * tops).sum(1) / product_unit) - tops.shape[1]
        high = integers(start + (np.maximum(stored, 0) * tops).sum(1) / product_unit) + 1
        if low.min() <= -(2**31) or high.max() >= 2**31:
            raise Unfit("an accumulator could overflow")

        pool = block.pool or ops.Pool("max", 1, 1)
        if pool.kind not in POOLINGS:
            raise Unfit(f"layers have no pooling {pool.kind!r}")
        shape = ((source.shape[0] - height + 1) // pool.height, (source.shape[1] - width + 1) // pool.width, units)
        dense = (height, width) == source.shape[:2] and block.groups == 1
        lifted = not dsp and arithmetic.weight_bits == 16 and dense and units >= 8 and stored.shape[1] >= 6
        columns = {
            "bias": ("i4", start),
            "weight": ("u2", stored + 2**15) if lifted else (f"i{arithmetic.weight_bits // 8}", stored),
        }
        finish: Literal["sigmoid", "rectify", "none"] = "none"
        if block.activation != "none":
            finish = "sigmoid" if block.activation in ("sigmoid", "tanh") else "rectify"
            columns["shift"] = ("u1", np.abs(shift))
            high = np.clip(integers(high / 2**shift), 0, full) if finish == "rectify" else np.full(units, full)
            low = 0 * high
        floor = 0
        if pool.kind == "mean":
            cells = pool.height * pool.width
            gains = gains * 2 ** (cells - 1).bit_length() / cells
        elif pool.kind == "stochastic" and block.activation == "tanh":
            floor, offsets = (full + 1) // 2, offsets + 1
            high = high - floor
        layer = cls(
            tables={"unit": records(**columns)},
            shape=shape,
            short=finish != "none" and not arithmetic.wide,
            flags=finish == "rectify",
            source=source.shape,
            kernel=(height, width),
            groups=block.groups,
            finish=finish,
            pooling=pool.kind,
            window=(pool.height, pool.width),
            floor=floor,
            arithmetic=arithmetic,
            dsp=dsp,
            lifted=lifted,
        )
        return layer, Format(shape, gains, offsets, low, high, finish != "none")

    def member(self, members: int) -> "Layer":
        """The shape of one of `members` equal shares of its units. The first layer's shares all read the same input."""
        shares = min(members, self.groups)
        shape, source = (*self.shape[:2], self.shape[2] // members), (*self.source[:2], self.source[2] // shares)
        return replace(self, shape=shape, source=source, groups=self.groups // shares)

    @property
    def layout(self) -> list[object]:
        # Images in the field were hashed with an arithmetic that had nothing about surfaces.
        before_surfaces = Arithmetic._fields.index("degrees")
        return [entry[:before_surfaces] if isinstance(entry, Arithmetic) else entry for entry in super().layout]

    @property
    def cells(self) -> int:
        """In a pooling window."""
        return self.window[0] * self.window[1]

    @property
    def cell_bits(self) -> int:
        return (self.cells - 1).bit_length()

    @property
    def long_squares(self) -> bool:
        """Whether stochastic pooling needs 64 bits for the sum of its squares."""
        return 2 * self.arithmetic.activation_bits + self.cell_bits > 32

    @property
    def square_shift(self) -> int:
        """What stochastic pooling drops of each activation, so that the sum of their squares fits 62 bits."""
        return max(0, (2 * self.arithmetic.activation_bits + self.cell_bits - 61) // 2)

    @property
    def runs(self) -> tuple[int, int, int]:
        """A unit reads rows x columns runs of values that lie side by side in memory; the third is a run's length."""
        (height, width), depth = self.kernel, self.source[2] // self.groups
        if self.groups > 1:
            return height, width, depth
        return (1, 1, height * width * depth) if width == self.source[1] else (height, 1, width * depth)

    @property
    def stride(self) -> int:
        """How many products one pass of the inner loop does. Code is spent only where the time goes."""
        rows, columns, run = self.runs
        sums = self.size * self.cells
        if self.arithmetic.wide:
            return 1
        if run <= UNROLLED and sums * rows * columns >= 4:
            return run
        products = sums * rows * columns * run
        if self.dsp and self.arithmetic.weight_bits == 16:
            return min(run, 2 * UNROLLED if run <= 2 * UNROLLED or products >= 2048 else 8)
        return min(run, 8 if products >= 256 else 4)

    @property
    def flat(self) -> bool:
        """Whether a unit's sum needs no loop at all."""
        return self.stride == self.runs[2] and prod(self.runs) <= 4 * UNROLLED

    @property
    def paired(self) -> bool:
        """Whether SMLAD does two products at once."""
        return self.dsp and self.arithmetic.weight_bits == 16 and self.stride > 1

    @property
    def keeps_inputs(self) -> bool:
        """Whether inputs should stay in registers from one unit to the next. The Cortex-M0 has too few for many."""
        return self.dsp or prod(self.runs) <= 2

    @property
    def shares_loads(self) -> bool:
        """Whether the sums of a pooling window are written out side by side, so that each value is loaded once."""
        return self.paired and self.flat and self.pooling == "max" and 1 < self.cells <= 4

    def __call__(self, q: Array, status: Array) -> Array:
        height, width, units = self.shape
        patches = sliding_window_view(q if self.arithmetic.wide else q.astype(float), self.kernel, (1, 2))
        patches = np.moveaxis(patches[:, : height * self.window[0], : width * self.window[1]], 3, -1)
        weight = self.column("unit", "weight") - (2**15 if self.lifted else 0)
        parts = zip(np.split(patches, self.groups, -1), np.split(weight, self.groups), strict=True)
        sums = np.concatenate([self._sums(x.reshape(-1, weight.shape[1]), rows) for x, rows in parts], axis=1)
        sums = (sums + self.column("unit", "bias")).reshape(len(q), height, self.window[0], width, -1, units)
        if self.pooling == "max":
            return self._finish(sums.max((2, 4)), status)
        active = self._finish(sums, status)
        if self.pooling == "mean":
            if self.arithmetic.wide:
                return (active >> self.cell_bits).sum((2, 4))
            return (active.sum((2, 4)) + (1 << self.cell_bits >> 1)) >> self.cell_bits
        if self.pooling == "stochastic":
            active = np.maximum(active - self.floor, 0) >> self.square_shift
            total = active.sum((2, 4))
            return (np.square(active).sum((2, 4)) + total // 2) // np.maximum(total, 1) << self.square_shift
        assert_never(self.pooling)

    def _sums(self, x: Array, weight: Array) -> Array:
        if self.arithmetic.wide:
            return np.stack([fixed.multiply_high(x, row).sum(1) for row in weight], axis=1)
        return (x @ weight.T.astype(float)).astype(np.int64)  # exact, as every sum is far below 2 ** 53

    def _finish(self, sums: Array, status: Array) -> Array:
        if self.finish == "none":
            return sums
        shift, wide = self.column("unit", "shift"), self.arithmetic.wide
        full = self.arithmetic.full
        if self.finish == "rectify":
            value = np.maximum(sums, 0) << shift if wide else np.maximum(sums, 0) >> shift
            flag(status, value > full, SATURATED)
            return np.minimum(value, full)
        if self.finish == "sigmoid":
            return self._sigmoid(sums, shift)
        assert_never(self.finish)

    def _sigmoid(self, sums: Array, shift: Array) -> Array:
        if self.arithmetic.wide:
            series, piece = fixed.sigmoid_series(self.arithmetic.sigmoid)[0], np.abs(sums) >> shift
            tail = fixed.horner(series[np.minimum(piece, SIGMOID_PIECES - 1)], fixed.centred(np.abs(sums), 32 - shift))
            tail = np.where(piece < SIGMOID_PIECES, np.maximum(tail, 0), 0)
            return np.where(sums < 0, tail, self.arithmetic.full - tail)
        table, sign = fixed.sigmoid_table(self.arithmetic.sigmoid)[0], sums >> 31
        place = np.minimum((sums ^ sign) >> shift, (self.arithmetic.sigmoid << FRACTION_BITS) - 1)
        step = place >> FRACTION_BITS
        value = (table[step] << FRACTION_BITS) + np.diff(table)[step] * (place % 2**FRACTION_BITS)
        return (value ^ sign) % 2**32 >> (32 - self.arithmetic.activation_bits)

    @property
    def routines(self) -> set[str]:
        series = self.arithmetic.wide and self.finish == "sigmoid"
        needed = {
            self.finish: True,
            "multiply_high": self.arithmetic.wide,
            "horner": series,
            "centred": series,
            "add_pair": self.paired,
            "larger": self.pooling == "max" and self.cells > 1,
        }
        return {name for name, used in needed.items() if used}

    @property
    def work(self) -> Work:
        (rows, columns, run), arithmetic, sums = self.runs, self.arithmetic, self.size * self.cells
        if self.shares_loads:
            product, written = "shared product", prod(self.runs) * self.cells
        else:
            kind = f"{arithmetic.weight_bits}-bit"
            if self.paired or self.lifted:
                kind = "pair" if self.paired else "lifted"
            product, written = f"{kind} product", prod(self.runs) if self.flat else self.stride + run % self.stride
        loops = sum(count > 1 for count in (*self.shape[:2], self.groups, *self.window))
        loops_over_window = self.cells > 1 and not self.shares_loads
        finishes = self.size if self.pooling == "max" else sums
        work = {
            product: (written, sums * prod(self.runs)),
            "sum": (1, sums),
            "loop": (loops, sums if loops_over_window else 0),
        }
        if not self.flat:
            work["pass"] = (1, sums * rows * columns * (run // self.stride))
        if self.finish == "rectify" and self.flat and self.cells == 1:  # its flag takes a register that they miss
            work["cramped product"] = (written, sums * prod(self.runs))
        if self.lifted:
            work["lift"] = (1, run)
        if arithmetic.wide and self.finish == "sigmoid":
            work |= {"series": (1, finishes), "term": (0, finishes * arithmetic.sigmoid)}
        else:
            work[self.finish] = (1, finishes)
        if self.pooling == "stochastic":
            work["long division" if self.long_squares else "division"] = (1, self.size)
            work["long square" if self.long_squares else "square"] = (1, sums)
        return work


def _for_sigmoid(scale: Array, arithmetic: Arithmetic, tanh: bool) -> tuple[Array, Array]:
    """The largest scale up to `scale` at which a shift finds the place in the sigmoid, and that shift."""
    if arithmetic.wide:
        per_unit, least = 1 / fixed.sigmoid_series(arithmetic.sigmoid)[1], 1
    else:
        per_unit, least = 2**FRACTION_BITS / fixed.sigmoid_table(arithmetic.sigmoid)[1], 0
    per_unit *= 2 if tanh else 1  # tanh(z) = 2 sigmoid(2 z) - 1
    shift = np.minimum(np.floor(np.log2(scale / per_unit)), 31)
    if shift.min() < least:
        raise Unfit("its weights are too large")
    return per_unit * 2**shift, shift
