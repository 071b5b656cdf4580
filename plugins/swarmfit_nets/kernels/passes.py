"""What the descent hands to a net for one pass over a few rows, and the random numbers that both draw."""

from typing import Any, NamedTuple

from swarmfit_nets.kernels.values import LANES, SINGLE, Memory, Value, Variable, pack


class Data(NamedTuple):
    """Arrays in Python, and memory in staged code, as in all the named tuples that kernels take."""

    x: Any
    """Rows x features, in float32."""
    y: Any
    order: Any
    """The rows' numbers in the order of their use, in int32."""
    rows: Any


class Pass(NamedTuple):
    """Add the summed loss of the rows order[first : first + rows] to `loss`, a vector with a lane for each net."""

    weights: Memory
    data: Data
    first: Value
    rows: Value
    loss: Memory
    loss_kind: Value
    """A place in `LOSSES`."""
    learning: Value
    """If 1, draw flips and pooling at random, and add `share` times the summed loss's gradient to `gradient`."""
    share: Value
    gradient: Memory
    random: Memory


def draw(random: Memory, count: Value | int) -> Value:
    """An integer below `count`, from the high half of a 64-bit linear congruential generator (Knuth's)."""
    random[0] = state = random[0] * 6364136223846793005 + 1442695040888963407
    return ((state >> 32) * count) >> 32


class Uniform:
    """Vectors of numbers in [0, 1), from a 32-bit xorshift generator in each lane."""

    def __init__(self, random: Memory) -> None:
        self.state = Variable(pack([(draw(random, 2**32 - 1) + 1).word() for _ in range(LANES)]))

    def next(self) -> Value:
        bits = self.state.get()
        bits ^= bits << 13
        bits ^= bits >> 17
        bits ^= bits << 5
        self.state.set(bits)
        return ((bits >> 9) | 0x3F800000).bits(SINGLE) - 1
