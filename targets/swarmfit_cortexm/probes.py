"""The input vectors on which arithmetic is chosen and firmware is verified, with the float graph's answers."""

from dataclasses import dataclass
from math import prod

import numpy as np

from swarmfit import Array, DeployError, Graph, ops
from swarmfit_cortexm.integer.fixed import PORT
from swarmfit_cortexm.interface import EVERY_CODE, Interface

MOST_PRODUCTS = 5e8  # over all the rows, which bounds the emulator's time
MOST_VALUES = 2e7


@dataclass(frozen=True, eq=False)
class Probes:
    codes: Array
    """Rising, for a single input."""
    y: Array
    direction: Array
    """For each output of a single input: 1 if it never falls, -1 if it never rises, else 0."""
    summary: str

    @classmethod
    def of(cls, graph: Graph, interface: Interface, x: Array, thorough: bool) -> "Probes":
        """`graph` opens with a clamp, and `x` is the rows. An estimate is not `thorough`."""
        first, last = interface.codes_within(graph.ops[0])
        if interface.single:
            codes, summary = _sweep(interface, int(first[0]), int(last[0]), thorough)
        else:
            products = sum(
                int(np.count_nonzero(op.weight)) * prod(shape[1:])
                for op, shape in zip(graph.ops, graph.shapes[1:], strict=True)
                if isinstance(op, ops.Dense | ops.Conv2d)
            )
            most = max(16, int(min(MOST_PRODUCTS / (products + 100), MOST_VALUES / x[0].size)))
            extra = (1024 if products < 10_000 else 128) if thorough else (128 if products < 10_000 else 8)
            rows = x[:: -(-len(x) // (most if thorough else extra))]
            codes = np.concatenate([interface.encode(rows), _scattered(interface, first, last, extra)])
            which = f"all {len(x):,}" if len(rows) == len(x) else f"{len(rows):,} of the {len(x):,}"
            summary = f"{which} non-test rows, and {len(codes) - len(rows):,} corners and random vectors"
        y = graph.predict(interface.decode(codes))
        if not np.isfinite(y).all():
            raise DeployError("The model's output is not finite over its whole input range. Train it again.")
        y = np.clip(y, -PORT * interface.resolution, PORT * interface.resolution)
        direction = np.zeros(y.shape[1], int)
        if interface.single:
            steps, noise = np.diff(y, axis=0), 1e-6 * interface.resolution
            direction = np.where((steps >= -noise).all(0), 1, np.where((steps <= noise).all(0), -1, 0))
        return cls(codes, y, direction, summary)

    def reversals(self, counts: Array) -> int:
        """How often `counts` step against a monotonic graph."""
        return int(np.count_nonzero(np.diff(counts, axis=0) * self.direction < 0))


def _sweep(interface: Interface, first: int, last: int, thorough: bool) -> tuple[Array, str]:
    low, high = (min(0, first), max(2**interface.adc_bits - 1, last)) if interface.adc_bits else (first, last)
    if high - low >= EVERY_CODE or not thorough:
        low, high = first, last
    most = EVERY_CODE if thorough else 512
    if high - low < most:
        codes, summary = np.arange(low, high + 1), f"every input code from {low:,} to {high:,}"
    else:
        near_ends = np.geomspace(1, high - low, most // 16)
        codes = np.concatenate([np.linspace(low, high, most // 4), low + near_ends, high - near_ends])
        summary = f"an even sample of the input codes from {low:,} to {high:,}, which are too many to run"
    edges = np.clip([*interface.extremes, first - 1, first, last, last + 1], *interface.extremes)
    codes = np.sort(np.append(codes.astype(np.int64), edges))  # np.unique would hash them, ten times slower
    return codes[np.append(True, np.diff(codes) > 0)].reshape(-1, *interface.shape), summary


def _scattered(interface: Interface, first: Array, last: Array, count: int) -> Array:
    """Corners of the calibrated range, points inside it, and points beyond it out to the limits of the type."""
    random = np.random.default_rng(0)
    first, last, inputs = interface.per_channel(first), interface.per_channel(last), prod(interface.shape)
    if 2**inputs <= count:
        sides = (np.arange(2**inputs)[:, None] >> np.arange(inputs)) & 1
    else:
        sides = np.concatenate([np.zeros((1, inputs)), np.ones((1, inputs)), random.integers(2, size=(count, inputs))])
    sides = sides.reshape(-1, *interface.shape)
    reach = (last - first) // 8 + 1
    return np.concatenate(
        [
            np.where(sides, last, first),
            np.where(sides[:4], *interface.extremes[::-1]),
            random.integers(first, last + 1, (count, *interface.shape)),
            np.clip(
                random.integers(first - reach, last + reach + 1, (count // 8, *interface.shape)), *interface.extremes
            ),
        ]
    )
