"""The machine's arithmetic peak, and how near a training comes to it."""

from functools import cache
from math import prod

import numpy as np

from benchmarks.measuring import cpu_seconds
from swarmfit import kernel
from swarmfit_nets.kernels.staging import loop, staged
from swarmfit_nets.kernels.values import LANES, Memory, Value, Variable, fma
from swarmfit_nets.stack import Stack

CHAINS = 12


def _chains(values: Memory, rounds: Value) -> None:
    """Independent multiply-adds in registers, enough of them to hide each one's latency."""
    factor, sums = values.vector(CHAINS * LANES), [Variable(values.vector(k * LANES)) for k in range(CHAINS)]
    for _ in loop(rounds):
        for total in sums:
            total.set(fma(factor, factor, total))
    for k, total in enumerate(sums):
        values[k * LANES] = total


@cache
def peak() -> float:
    """Multiply-adds of float32 in a second on one core, with its widest vectors."""
    chains, rounds = staged(_chains), 5_000_000
    run = kernel(cache=False)(lambda values: chains((values, rounds)))
    return rounds * CHAINS * LANES / cpu_seconds(lambda: run(np.ones((CHAINS + 1) * LANES, np.float32)))


def share_of_peak(stack: Stack, rows: int, seconds: float) -> str:
    """Counts only plain products: forward, for the weights' gradient, and backward through all layers but the first.

    Winograd's method needs fewer, so a net that uses it can pass 100%.
    """
    first = prod(stack.used[1]) * prod(stack.weighted[0][1][1:])
    return f"{rows * (3 * stack.multiplies - first) / seconds / peak():.0%} of peak"
