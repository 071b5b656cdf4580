"""Any function of one integer as polynomial pieces, with as few pieces as a tolerance allows.

A piece passes through the function at its first and last code. Where the function is monotonic, a piece either has a
slope that rounding cannot reverse or becomes a straight line, so the curve is monotonic by construction.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from swarmfit import Array
from swarmfit_cortexm.flags import OUT_OF_RANGE
from swarmfit_cortexm.integer import fixed
from swarmfit_cortexm.integer.fixed import ACCUMULATOR, Unfit, integers
from swarmfit_cortexm.integer.stage import Stage, Work, flag, halves, records

MOST_PIECES = 4096
MOST_CURVE_COUNTS = 2_000_000_000
SHORT_PIECE = 2**16
SAMPLES = (np.arange(14) + 0.5) / 14
FRACTION_BITS = 3  # that a piece in the calibrated range keeps at least
ROUNDING = 4  # a bound on the error of Horner's rule, in units of its last bit


@dataclass(frozen=True, eq=False)
class Curve(Stage):
    kind = "curve"
    degree: int
    short_pieces: bool

    @property
    def pieces(self) -> int:
        return len(self.tables["start"]) - 1

    def with_flags(self, beyond: Array, of_pieces: Array) -> "Curve":
        """With the flags of the codes before the first piece and after the last, and those of each piece."""
        size = 2 + self.pieces
        table = np.zeros(size + -size % 4, "u1")
        table[: 2 + len(of_pieces)] = [*beyond, *of_pieces]
        return replace(self, tables={"flags": table} | self.tables)

    def __call__(self, q: Array, status: Array) -> Array:
        starts, q = self.tables["start"].astype(np.int64), q.reshape(len(q))
        inside = np.clip(q, starts[0], starts[-1] - 1)
        index = np.searchsorted(starts, inside, side="right") - 1
        base, coefficient, fraction, up, down = (
            self.column("piece", name).reshape(self.pieces, self.size, -1)[index]
            for name in ("base", "coefficient", "fraction", "up", "down")
        )
        u = fixed.centred((inside - starts[index])[:, None], up[..., 0] + (16 if self.short_pieces else 0))
        rise = fixed.multiply_high(fixed.horner(coefficient, u), u)
        y = base[..., 0] + ((rise + fraction[..., 0]) >> down[..., 0])
        y[q < inside], y[q > inside] = self.tables["beyond"].reshape(2, -1)
        if "flags" in self.tables:
            status |= self.tables["flags"][np.select([q < inside, q > inside], [0, 1], 2 + index)]
        elif self.flags:
            flag(status, q != inside, OUT_OF_RANGE)
        return y.reshape(len(q), *self.shape)

    @property
    def routines(self) -> set[str]:
        return {"multiply_high"} if self.short_pieces else {"multiply_high", "centred"}

    @property
    def work(self) -> Work:
        product, steps = "short term" if self.short_pieces else "long term", len(halves(self.pieces))
        work = {"curve": (1, self.size), "halving": (steps, steps), product: (self.degree, self.size * self.degree)}
        if "flags" in self.tables:
            work["flags of a piece"] = (1, 1)
        return work


class _Pieces(NamedTuple):
    coefficients: Array
    """Pieces x outputs x falling powers."""
    up: Array
    down: Array
    misfit: Array
    """For each piece, its largest error as a share of what is allowed."""


@dataclass(frozen=True, eq=False)
class Fitter:
    function: Callable[[Array], Array]
    """Codes, whole or not, to rows x outputs in counts."""
    allowed: Callable[[Array, Array], Array]
    """The error allowed at such outputs before they are rounded, given which are outside the calibrated range."""
    ends: tuple[int, int]
    """The first and the last code."""
    calibrated: tuple[int, int]
    breaks: Array
    """Codes at which a piece must start. The ends of the calibrated range are among them or among `ends`."""
    monotonic: Array
    """For each output, whether to keep it so over the calibrated range."""
    short_pieces: bool

    def spread(self, degree: int, most: float = MOST_PIECES) -> Array:
        """Knots at which each piece has about the same error: it grows as the width to the power degree + 1."""
        fixed_knots = self._with_breaks(np.zeros(0))
        knots = self._within(np.linspace(self.calibrated[0], self.calibrated[1] + 1, 13))
        for _ in range(4):
            # No piece asks for more than a few others at once, as a kink inside it would inflate the count.
            need = np.clip((self._fit(knots, degree).misfit / 0.85) ** (1 / (degree + 1)), 1e-3, 8)
            total = np.concatenate([[0], np.cumsum(need)])
            if total[-1] > most:
                raise Unfit("it needs too many pieces")
            stretches = pairwise(total[np.searchsorted(knots, fixed_knots)])
            even = [np.linspace(start, end, int(np.ceil(end - start)) + 1) for start, end in stretches]
            knots = self._within(np.interp(np.concatenate(even), total, knots))
        return knots

    def refine(
        self, knots: Array, degree: int, answers: tuple[Array, Array] | None = None, most: float = MOST_PIECES
    ) -> Array:
        """Halve pieces until all are close enough, at their own samples and at `answers`: codes and their counts."""
        knots = self._within(knots)
        codes, exact = answers or (np.zeros(0), np.zeros((0, len(self.monotonic))))
        inside = (codes >= self.ends[0]) & (codes <= self.ends[1])
        codes, exact = codes[inside], exact[inside]
        allowed = self.allowed(exact, self._outside(codes)) + 0.5
        while len(knots) - 1 <= most:
            pieces = self._fit(knots, degree)
            poor = pieces.misfit > 1
            if not poor.any() and len(codes):
                y = self._curve(knots, pieces, 0, False)(codes, np.zeros(len(codes), np.int64)).reshape(exact.shape)
                poor[np.searchsorted(knots, codes[(np.abs(y - exact) > allowed).any(1)], side="right") - 1] = True
            poor &= np.diff(knots) > 1
            if not poor.any():
                return knots
            knots = np.union1d(knots, (knots[:-1] + knots[1:])[poor] // 2)
        raise Unfit("it needs too many pieces")

    def curve(self, knots: Array, degree: int, capacity: int, flags: bool = True) -> Curve:
        """With room for `capacity` pieces."""
        return self._curve(knots, self._fit(knots, degree), capacity - len(knots) + 1, flags)

    def _outside(self, codes: Array) -> Array:
        return (codes < self.calibrated[0]) | (codes > self.calibrated[1])

    def _with_breaks(self, knots: Array) -> Array:
        start, end = self.ends[0], self.ends[1] + 1
        return np.union1d(integers(np.clip(np.append(knots, self.breaks), start, end)), [start, end])

    def _within(self, knots: Array) -> Array:
        knots = self._with_breaks(knots)
        while self.short_pieces and (long := np.diff(knots) > SHORT_PIECE).any():
            knots = np.union1d(knots, (knots[:-1] + knots[1:])[long] // 2)
        return knots

    def _fit(self, knots: Array, degree: int) -> _Pieces:
        nodes, to_bernstein = _nodes(degree)
        length, outside = (np.diff(knots) - 1)[:, None], self._outside(knots[:-1])[:, None]
        offsets = np.concatenate([length * nodes, np.rint(length * SAMPLES)], axis=1)
        y = self.function((knots[:-1, None] + offsets).ravel()).reshape(*offsets.shape, -1)
        values, exact = y[:, : degree + 1] + 0.5, y[:, degree + 1 :]  # the half makes the final shift round
        up = 32 - np.maximum(fixed.bit_length(length), 1)
        powers = np.arange(degree, -1, -1)
        solver = np.linalg.inv((np.maximum(length, 1) * nodes * 2.0 ** (up - 32) - 0.5)[..., None] ** powers)

        largest = np.abs(solver @ values)[:, :-1].sum(1) + np.abs(values[:, -1] - values[:, 0]) * 2 + 1
        room = np.floor(np.log2(ACCUMULATOR / largest))
        down = np.clip(room, 0, 15)
        bit = 2.0**-down
        for end in (0, -1):  # keeps rounding from moving an end into the next count
            whole, clear = np.floor(values[:, end]), np.minimum(ROUNDING * bit, 0.5)
            values[:, end] = whole + np.clip(values[:, end] - whole, clear, 1 - clear)
        rise = values[:, -1] - values[:, 0]
        slopes = np.diff(to_bernstein @ values, axis=1) * np.sign(rise)[:, None] * degree
        straight = (self.monotonic & ~outside & (slopes.min(1) < 2 * bit * length)) | (length < 2)
        values = np.where(straight[:, None], values[:, :1] + nodes[:, None] * rise[:, None], values)
        coefficients = solver @ values

        u = offsets[:, degree + 1 :] * 2.0 ** (up - 32) - 0.5
        error = np.abs(u[..., None] ** powers @ coefficients - 0.5 - exact) + ROUNDING * bit[:, None]
        misfit = (error / self.allowed(exact, outside)).max((1, 2))
        too_steep = (room < np.where(outside, 0, FRACTION_BITS)).any(1)
        misfit[too_steep] = np.maximum(misfit[too_steep], 2)
        return _Pieces(coefficients.transpose(0, 2, 1), up, integers(down), misfit)

    def _curve(self, knots: Array, pieces: _Pieces, spare: int, flags: bool) -> Curve:
        outputs, degree = pieces.coefficients.shape[1], pieces.coefficients.shape[2] - 1
        scaled = integers(pieces.coefficients * 2.0 ** pieces.down[..., None])
        table = records(
            base=("i4", (scaled[..., -1] >> pieces.down).ravel()),
            coefficient=("i4", scaled[..., :-1].reshape(-1, degree)),
            fraction=("u2", (scaled[..., -1] % 2**pieces.down).ravel()),
            up=("u1", np.repeat(pieces.up - 16 if self.short_pieces else pieces.up, outputs)),
            down=("u1", pieces.down.ravel()),
        )
        beyond = self.function(np.array([self.ends[0] - 1, self.ends[1] + 1]))
        tables = {
            "start": np.concatenate([knots, np.full(spare, knots[-1])]).astype("<i4"),
            "beyond": np.floor(beyond + 0.5).astype("<i4").ravel(),
            "piece": np.concatenate([table, np.zeros(spare * outputs, table.dtype)]),
        }
        return Curve(tables, (1, 1, outputs), False, flags, degree, self.short_pieces)


@cache
def _nodes(degree: int) -> tuple[Array, Array]:
    """Where from 0 to 1 a piece meets the function, and the matrix from its values there to Bernstein's basis.

    The differences of Bernstein coefficients bound a polynomial's slope.
    """
    nodes = (1 - np.cos(np.pi * np.arange(degree + 1) / degree)) / 2
    basis = [comb(degree, k) * nodes**k * (1 - nodes) ** (degree - k) for k in range(degree + 1)]
    return nodes, np.linalg.inv(np.stack(basis, axis=1))
