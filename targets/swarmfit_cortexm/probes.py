"""The input vectors on which arithmetic is chosen and firmware is verified, with the float graph's answers."""

from dataclasses import dataclass
from math import prod

import numpy as np

from swarmfit import Array, DeployError, ops
from swarmfit_cortexm.frame import Frame
from swarmfit_cortexm.integer.surface import MOST_INPUTS
from swarmfit_cortexm.interface import EVERY_CODE

MOST_PRODUCTS = 5e8  # over all the rows, which bounds the emulator's time
MOST_VALUES = 2e7
MANY_PRODUCTS = 10_000  # a model with more gets fewer random vectors


@dataclass(frozen=True, eq=False)
class Probes:
    codes: Array
    """Rising, for a single input."""
    y: Array
    outside: Array
    """For each vector, whether an input lies beyond the calibrated range."""
    direction: Array
    """For each output of a single input, over the calibrated range: 1 if it never falls, -1 if it never rises, or 0."""
    summary: str

    @classmethod
    def of(cls, frame: Frame, x: Array, most_counts: int, thorough: bool) -> "Probes":
        """`x` is the rows. An estimate is not `thorough`."""
        interface = frame.interface
        codes, summary = _sweep(frame, thorough) if interface.single else _rows_and_more(frame, x, thorough)
        y = frame.predict(codes)
        if not np.isfinite(y).all():
            raise DeployError("The model's output is not finite over its whole input range. Train it again.")
        y = np.clip(y, -most_counts * interface.resolution, most_counts * interface.resolution)
        first, last = map(interface.per_channel, frame.calibrated)
        outside = np.asarray(((codes < first) | (codes > last)).reshape(len(codes), -1).any(1))
        direction = np.zeros(y.shape[1], int)
        if interface.single:
            steps, noise = np.diff(y[~outside], axis=0), 1e-6 * interface.resolution
            direction = np.select([(steps >= -noise).all(0), (steps <= noise).all(0)], [1, -1])
        return cls(codes, y, outside, direction, summary)

    def sample(self, rows: slice) -> "Probes":
        return Probes(self.codes[rows], self.y[rows], self.outside[rows], self.direction, self.summary)

    def reversals(self, counts: Array) -> int:
        """How often `counts` step against a monotonic graph, within the calibrated range."""
        return int(np.count_nonzero(np.diff(counts[~self.outside], axis=0) * self.direction < 0))


def _sweep(frame: Frame, thorough: bool) -> tuple[Array, str]:
    interface, most = frame.interface, EVERY_CODE if thorough else 512
    low, high = (int(end[0]) for end in frame.clamp)
    first, last = (int(end[0]) for end in frame.calibrated)
    if interface.adc_bits and 2**interface.adc_bits <= EVERY_CODE and thorough:
        low, high = min(0, low), max(2**interface.adc_bits - 1, high)
    margins = np.linspace([low, last], [first, high], most // 64).ravel()
    if high - low < most:
        codes, summary = np.arange(low, high + 1), f"every input code from {low:,} to {high:,}"
    elif last - first < most:
        codes = np.append(np.arange(first, last + 1), margins)
        summary = f"every input code from {first:,} to {last:,}, and a sample of those beyond"
    else:
        near_ends = np.geomspace(1, last - first, most // 16)
        codes = np.concatenate([np.linspace(first, last, most // 4), first + near_ends, last - near_ends, margins])
        summary = f"an even sample of the input codes from {low:,} to {high:,}, which are too many to run"
    edges = np.clip([*interface.extremes, *_edges(frame, 0)], *interface.extremes)
    codes = np.sort(np.append(codes.astype(np.int64), edges))  # np.unique would hash them, ten times slower
    return codes[np.append(True, np.diff(codes) > 0)].reshape(-1, *interface.shape), summary


def _edges(frame: Frame, channel: int) -> list[int]:
    """The codes on both sides of each place where a flag or the clamp sets in."""
    spans = [(codes.first[channel], codes.last[channel]) for codes in (frame.clamp, frame.near, frame.calibrated)]
    spans += [(gap.first, gap.last) for gap in frame.gaps if gap.feature == channel]
    return sorted({int(code) for first, last in spans for code in (first - 1, first, last, last + 1)})


def _rows_and_more(frame: Frame, x: Array, thorough: bool) -> tuple[Array, str]:
    graph = frame.graph
    products = sum(
        int(np.count_nonzero(op.weight)) * prod(shape[1:])
        for op, shape in zip(graph.ops, graph.shapes[1:], strict=True)
        if isinstance(op, ops.Dense | ops.Conv2d)
    )
    if products >= MANY_PRODUCTS:
        count = 128 if thorough else 8
    elif x[0].size <= MOST_INPUTS:  # enough to look into every patch of a surface
        count = 8192 if thorough else 512
    else:
        count = 1024 if thorough else 128
    most_rows = max(16, int(min(MOST_PRODUCTS / (products + 100), MOST_VALUES / x[0].size))) if thorough else count
    rows = x[:: -(-len(x) // most_rows)]
    parts = [frame.interface.encode(rows), _scattered(frame, count)]
    if thorough:
        parts.append(_on_edges(frame))
    codes = np.clip(np.concatenate(parts), *frame.interface.extremes)
    which = f"all {len(x):,}" if len(rows) == len(x) else f"{len(rows):,} of the {len(x):,}"
    return codes, f"{which} non-test rows, and {len(codes) - len(rows):,} corners, edges and random vectors"


def _scattered(frame: Frame, count: int) -> Array:
    """Corners and points of the calibrated range, then points beyond it, out to the limits of the type."""
    random, interface = np.random.default_rng(0), frame.interface
    first, last = map(interface.per_channel, frame.calibrated)
    lowest, highest = map(interface.per_channel, frame.clamp)
    inputs = prod(interface.shape)
    if 2**inputs <= count:
        sides = (np.arange(2**inputs)[:, None] >> np.arange(inputs)) & 1
    else:
        sides = np.concatenate([np.zeros((1, inputs)), np.ones((1, inputs)), random.integers(2, size=(count, inputs))])
    sides = sides.reshape(-1, *interface.shape)
    reach = (last - first) // 8 + 1
    beyond = count // 2 if frame.has_margins else count // 8
    return np.concatenate(
        [
            np.where(sides, last, first),
            np.where(sides[: 16 if frame.has_margins else 4], *interface.extremes[::-1]),
            random.integers(first, last + 1, (count, *interface.shape)),
            random.integers(lowest - reach, highest + reach + 1, (beyond, *interface.shape)),
        ]
    )


def _on_edges(frame: Frame) -> Array:
    """Vectors with one channel on an edge, and the others at the start of their calibrated range."""
    interface, vectors = frame.interface, []
    for channel in range(interface.shape[0]):
        edges = _edges(frame, channel)
        codes = np.broadcast_to(interface.per_channel(frame.calibrated.first), (len(edges), *interface.shape)).copy()
        codes[:, channel] = interface.per_channel(np.array(edges))
        vectors.append(codes)
    return np.concatenate(vectors)
