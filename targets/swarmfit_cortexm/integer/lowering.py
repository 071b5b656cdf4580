"""A graph's operators, one after another, as stages. Scaling costs nothing: it is folded into the next stage."""

from dataclasses import replace
from math import log2, prod
from typing import Any, NamedTuple

import numpy as np

from swarmfit import Array, Graph, ops
from swarmfit_cortexm.integer.curve import Fitter
from swarmfit_cortexm.integer.elementwise import MARGIN, Exp, Log, Rescale, Softmax
from swarmfit_cortexm.integer.fixed import PORT, Unfit
from swarmfit_cortexm.integer.layer import Block, Layer
from swarmfit_cortexm.integer.program import CHUNK_VALUES
from swarmfit_cortexm.integer.stage import Arithmetic, Format, Stage

LAYER_OPS = (ops.Dense, ops.Conv2d, ops.Activation, ops.Pool)
OPERATORS = frozenset(
    op.name for op in (*LAYER_OPS, ops.Scale, ops.Clamp, ops.Log, ops.Exp, ops.Softmax, ops.Piecewise)
)
CURVE_CODES = 2**26  # the resolution at which a piecewise polynomial inside a net reads and answers


class Seen(NamedTuple):
    """Each channel of an operator's input, over the verification vectors."""

    low: Array
    high: Array
    mean: Array


def observe(graph: Graph, x: Array) -> list[Seen]:
    """What enters each operator, and what leaves the last."""
    chunks: list[list[Seen]] = []
    for values in np.array_split(x, min(len(x), 1 + len(x) * max(map(prod, graph.shapes)) // (8 * CHUNK_VALUES))):
        chunks.append([])
        for op in (*graph.ops, None):
            others = (0, *range(2, values.ndim))
            chunks[-1].append(Seen(values.min(others), values.max(others), values.mean(others)))
            values = op(values) if op else values
    stacked = [np.array(place) for place in zip(*chunks, strict=True)]
    return [Seen(place[:, 0].min(0), place[:, 1].max(0), place[:, 2].mean(0)) for place in stacked]


def activation_bits(graph: Graph) -> int:
    """With narrow weights. An accumulator's 32 bits are shared between the two and the number of terms."""
    layers = [op.weight.reshape(len(op.weight), -1) for op in graph.ops if isinstance(op, ops.Dense | ops.Conv2d)]
    terms = max([1, *(int(np.count_nonzero(weight, axis=1).max()) for weight in layers)])
    return min(15, int(17.5 - log2(terms) / 2))


class Lowering:
    """`graph` opens with a clamp, and one output count is worth `resolution`."""

    format: Format

    def __init__(self, graph: Graph, seen: list[Seen], resolution: Array, arithmetic: Arithmetic, dsp: bool) -> None:
        self.graph, self.seen, self.resolution, self.arithmetic, self.dsp = graph, seen, resolution, arithmetic, dsp
        self.stages: list[Stage] = []
        self.place = 1

    @property
    def first_reads(self) -> tuple[int, bool]:
        """How many bits of each input the first stage takes, and whether it is a layer."""
        return (self.arithmetic.activation_bits, True) if self._layer_follows() else (30, False)

    def after(self, load: Stage, loaded: Format) -> tuple[Stage, ...]:
        """The stage that does the opening clamp, and then the rest."""
        self._add(load, loaded)
        wide = self.arithmetic.wide
        while self.place < len(self.graph.ops):
            if isinstance(op := self.graph.ops[self.place], LAYER_OPS):
                self._layer()
                continue
            self.place += 1
            match op:
                case ops.Scale():
                    self.format = self.format.scaled(np.ravel(op.gain), np.ravel(op.offset))
                case ops.Clamp():
                    low, high = (np.clip(end, np.ravel(op.low), np.ravel(op.high)) for end in self.format.extent)
                    self._add(*Rescale.of(self.format, _step(low, high, PORT), low, 0, PORT, flags=False))
                    self.format = replace(self.format, gain=(high - low) / PORT)
                case ops.Log():
                    self._add(*Log.of(self.format, wide))
                case ops.Exp():
                    self._add(*Exp.of(self.format, self._greatest_exponent(), wide))
                case ops.Softmax():
                    if self.format.shape[:2] != (1, 1):
                        raise Unfit("it cannot apply softmax to an image")
                    self._add(*Softmax.over(self.format, wide))
                case ops.Piecewise():
                    self._piecewise(op)
                case _:
                    raise Unfit(f"layers have no operator {op.name}")
        if self.format.shape[:2] != (1, 1):
            raise Unfit("its output is an image")
        self._add(*Rescale.of(self.format, self.resolution, np.zeros(1), -PORT, PORT))
        return tuple(self.stages)

    def _add(self, stages: Stage | list[Stage], output: Format) -> None:
        self.stages += stages if isinstance(stages, list) else [stages]
        self.format = output

    def _take(self, *kinds: type[ops.Op]) -> Any:
        """The next operator, if it is one of these."""
        if self.place < len(self.graph.ops) and isinstance(op := self.graph.ops[self.place], kinds):
            self.place += 1
            return op
        return None

    def _layer_follows(self) -> bool:
        return isinstance(next((op for op in self.graph.ops[self.place :] if op.name != "scale"), None), LAYER_OPS)

    def _layer(self) -> None:
        """An activation or a pooling that follows no weights gets weights of one."""
        if not self.format.weighable:
            low, high = self.format.extent
            top = PORT if self.arithmetic.wide else 2**self.arithmetic.activation_bits - 1
            step = _step(low, high, top - 2 * MARGIN)
            self._add(*Rescale.of(self.format, step, low - MARGIN * step, 0, top))
        typical = self.seen[self.place].mean
        height, width, channels = self.format.shape
        if linear := self._take(ops.Dense, ops.Conv2d):
            kernel = linear.weight.shape[2:] or (height, width)
            weight, groups = _grouped(linear.weight.reshape(-1, channels, *kernel).transpose(0, 2, 3, 1))
            bias = linear.bias
        else:
            weight, groups, bias = np.ones((channels, 1, 1, 1)), channels, np.zeros(channels)
        while scale := self._take(ops.Scale):
            gain = np.ravel(scale.gain)
            weight, bias = weight * gain[:, None, None, None], bias * gain + np.ravel(scale.offset)
        sums = self.seen[self.place]
        activation, pool = self._take(ops.Activation), self._take(ops.Pool)
        if pool and pool.kind == "max" and not activation:  # the two commute
            activation = self._take(ops.Activation)
        if activation:
            kind = activation.kind
        elif pool and pool.kind == "stochastic":
            kind = "relu"
        else:
            kind = "linear" if pool or self._layer_follows() else "none"
        block = Block(weight, bias, groups, kind, pool, typical, (sums.low, sums.high))
        self._add(*Layer.of(block, self.format, self.arithmetic, self.dsp))

    def _greatest_exponent(self) -> Array:
        """Some way above all that was seen, but not far above where the output saturates."""
        top, rest = self.seen[self.place - 1].high + np.log(4), self.graph.ops[self.place :]
        gain, offset = np.ones(1), np.zeros(1)
        for op in rest:
            if not isinstance(op, ops.Scale):
                return top
            gain, offset = gain * np.ravel(op.gain), offset * np.ravel(op.gain) + np.ravel(op.offset)
        return np.minimum(top, np.log((2 * PORT * self.resolution + np.abs(offset)) / np.abs(gain)))

    def _piecewise(self, op: ops.Piecewise) -> None:
        low, step = op.knots[:1], (op.knots[-1:] - op.knots[0]) / CURVE_CODES
        self._add(*Rescale.of(self.format, step, low, 0, CURVE_CODES, flags=False))
        bound = np.abs(op.coefficients).sum(2).max(1) + 1e-300
        gain, allowed = bound / CURVE_CODES, 2**4 if self.arithmetic.wide else 2**10
        outputs = len(gain)
        fitter = Fitter(
            function=lambda codes: op(low + codes * step) / gain,
            allowed=lambda counts, outside: np.full(counts.shape, allowed),
            ends=(0, CURVE_CODES),
            calibrated=(0, CURVE_CODES),
            breaks=np.zeros(0, np.int64),
            monotonic=np.zeros(outputs, bool),
            short_pieces=False,
        )
        knots = fitter.refine(np.ceil((op.knots - low) / step), 3)
        limits = np.full(outputs, CURVE_CODES + 2 * allowed)
        curve = fitter.curve(knots, 3, 1 << len(knots).bit_length(), flags=False)
        self._add(curve, Format((1, 1, outputs), gain, 0 * gain, -limits, limits))


def _step(low: Array, high: Array, counts: int) -> Array:
    return np.where(high > low, high - low, 1) / counts


def _grouped(weight: Array) -> tuple[Array, int]:
    """The blocks of block-diagonal weights, and how many there are."""
    units, channels, used = len(weight), weight.shape[3], int(np.count_nonzero(weight))
    for groups in range(min(units, channels, weight.size // max(used, 1)), 1, -1):
        if units % groups == channels % groups == 0:
            rows = np.split(weight, groups)
            blocks = np.concatenate([np.split(row, groups, axis=3)[index] for index, row in enumerate(rows)])
            if np.count_nonzero(blocks) == used:
                return blocks, groups
    return weight, 1
