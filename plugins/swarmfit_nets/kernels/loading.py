"""Brings the rows of a pass from their table into lanes."""

from collections.abc import Iterator

from swarmfit_nets.kernels.passes import Data
from swarmfit_nets.kernels.products import transpose
from swarmfit_nets.kernels.staging import loop
from swarmfit_nets.kernels.steps import Program
from swarmfit_nets.kernels.values import LANES, Memory, Value, at_most, pack


def block_rows(data: Data, first: Value, rows: Value, block: Value) -> list[Value]:
    """Spare lanes repeat the last row, so that they stay as finite as it does."""
    return [data.order[first + at_most(block * LANES + lane, rows - 1)] for lane in range(LANES)]


def load_inputs(net: Program, x: Memory, rows: list[Value], block: Value, flip: Value) -> None:
    target = net.work + block * net.inputs * LANES
    moves, signs = net.moves + flip * net.inputs, net.signs + 2 * flip * net.inputs
    for cell, values in _columns(x, rows, net.inputs):
        target[moves[cell]] = values * signs[2 * cell] + signs[2 * cell + 1]


def load_answers(net: Program, y: Memory, rows: list[Value]) -> Memory:
    target = net.work + net.answers
    for cell, values in _columns(y, rows, net.outputs):
        target[cell * LANES] = values
    return target


def _columns(table: Memory, rows: list[Value], cells: Value) -> Iterator[tuple[Value, Value]]:
    starts = [table + row * cells for row in rows]
    for cell in loop(cells - (LANES - 1), step=LANES):
        for k, values in enumerate(transpose([start.vector(cell) for start in starts])):
            yield cell + k, values
    for cell in loop(cells, start=cells & -LANES):
        yield cell, pack([start[cell] for start in starts])
