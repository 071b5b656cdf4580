"""A net as the kernels read it: a list of steps over one work array. layout.py writes it.

A row in each lane makes a block. A buffer holds blocks x cells x lanes, with cells in C, H, W order. All
offsets count floats, and each table covers every block of a pass.
"""

from typing import Any, NamedTuple, TypeVar

from swarmfit_nets.kernels.values import LANES, Memory, Value

SWEEPS = ("activate", "max", "mean", "stochastic")
SUMS = -1
PLANES = 16


class Step(NamedTuple):
    """A weighted sum, or an activation together with any pooling after it. Every field is an integer."""

    kind: Any
    """`SUMS`, or a place in `SWEEPS`."""
    source: Any
    target: Any
    source_delta: Any
    """Where the loss's derivative by the source goes; negative if no earlier step needs it."""
    target_delta: Any
    cells: Any
    """The cells of the source."""
    places: Any
    """The windows in a block."""
    corners: Any = 0
    """A table: where each window starts in the source."""
    size: Any = 0
    """The cells in a window."""
    taps: Any = 0
    """A table: where each of them lies from the corner."""

    units: Any = 0
    weight: Any = 0
    """Where the layer starts in the flat weights."""
    filters: Any = 0
    """A table: where each unit's weights start."""
    planes: Any = 0
    """A table: where each unit's sums start in the target."""
    spots: Any = 0
    """A table: where each window's sum lies from there."""
    forward_mode: Any = 0
    """What `multiply` does with the target."""
    backward_mode: Any = 0
    """What it does with the source's delta."""
    tiling: Any = 0
    """A table that holds a `Tiling`, or 0. With one, a window is the patch of a tile, and a tap starts a channel."""
    by_rows: Any = 0
    """A buffer for the source with a row's cells side by side, or 0 if turning it costs more than it saves."""
    turned_rows: Any = 0
    """A table: where each row starts in that buffer."""
    target_rows: Any = 0
    """A table: where each row starts in the target."""

    activation: Any = 0
    """A place in `KINDS`."""
    choices: Any = 0
    """A buffer for the tap that each window chose."""


class Tiling(NamedTuple):
    """What a convolution by Winograd's method needs beside its step. Each of its four buffers holds `PLANES` planes."""

    channels: Any
    source_row: Any
    """The distance between the rows of an image."""
    target_row: Any
    input_plane: Any
    """The distance between planes."""
    sum_plane: Any
    weight_plane: Any
    inputs: Any
    """Planes of channels x tiles."""
    sums: Any
    """Planes of units x tiles."""
    weights: Any
    """Planes of units x channels."""
    gradient: Any
    rows: Any
    """A table: where each row starts in a plane of tiles."""
    columns: Any
    filters: Any
    """A table: where each row starts in a plane of weights."""
    kernels: Any
    """A table: where each channel starts within a unit's own weights."""


class Program(NamedTuple):
    tables: Any
    """All the tables, after one that counts up from 0."""
    steps: Any
    """A table of steps x the fields of `Step`."""
    length: Any
    inputs: Any
    outputs: Any
    result: Any
    """The last step's target. The input's buffer is at 0."""
    answers: Any
    """A buffer for the rows' answers."""
    flips: Any
    """How many ways there are to load a row, the first leaving it as it is."""
    moves: Any
    """Flips x inputs: where each value goes."""
    signs: Any
    """Flips x inputs x 2: its gain and its offset."""
    work: Any = None


Record = TypeVar("Record", Step, Tiling)
Size = TypeVar("Size", int, Value)


def read(kind: type[Record], table: Memory) -> Record:
    return kind._make(table[field] for field in range(len(kind._fields)))


def whole_vectors(floats: Size) -> Size:
    return (floats + (LANES - 1)) // LANES
