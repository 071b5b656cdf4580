"""What a program will cost, without building it."""

from collections import Counter
from typing import NamedTuple

from swarmfit_cortexm.blob import HEADER_BYTES
from swarmfit_cortexm.cores import Core
from swarmfit_cortexm.integer.fixed import SIGMOID_PIECES
from swarmfit_cortexm.integer.layer import Layer
from swarmfit_cortexm.integer.program import Program

# Bytes and instructions on the Cortex-M0, then on the Cortex-M4: a least-squares fit to what GCC 12 makes of random
# graphs. A construct that one core never uses has no price there.
PRICES: dict[str, tuple[float, float, float, float]] = {
    "16-bit product": (12, 5.4, 22, 6.3),
    "32-bit product": (90, 18, 27, 4.5),
    "8-bit product": (14, 4.9, 16, 3.5),
    "call": (0, 15, 38, 21),
    "curve": (94, 12, 54, 3.4),
    "division": (460, 137, 253, 53),
    "division step": (236, 7.1, 228, 8.2),
    "exp": (0, 62, 0, 28),
    "halving": (6.8, 6.8, 11, 6.0),
    "horner routine": (42, 0, 0, 0),
    "lift": (16, 13, 0, 0),
    "lifted product": (14, 4.0, 0, 0),
    "load": (60, 16, 38, 16),
    "log": (87, 84, 118, 52),
    "long division": (730, 835, 690, 130),
    "long term": (49, 22, 19, 5.2),
    "loop": (47, 7.4, 52, 0.5),
    "none": (0, 7.8, 0, 0),
    "pair product": (0, 0, 6.3, 1.9),
    "pass": (4.0, 11, 13, 2.4),
    "rectify": (78, 18, 48, 7.5),
    "rescale": (119, 65, 41, 28),
    "series": (54, 58, 54, 22),
    "shared product": (0, 0, 4.1, 1.7),
    "short term": (29, 11, 20, 5.4),
    "sigmoid": (67, 26, 42, 12),
    "sum": (27, 0.1, 27, 0),
    "term": (29, 22, 22, 3.8),
}
# Bytes of stack besides the buffers, on the Cortex-M0 and on the Cortex-M4: typical of those graphs.
STACKS = {"curve": (24, 16), "one layer": (36, 26), "layers": (90, 72), "images": (140, 130)}


class Costs(NamedTuple):
    flash_bytes: int
    ram_bytes: int
    instructions: int


def tally(program: Program) -> tuple[Counter[str], Counter[str]]:
    """How often the C writes each construct, and how often a prediction runs it."""
    written, run = Counter(["call", *(f"{name} routine" for name in program.routines & {"horner"})]), Counter(["call"])
    for index, stage in enumerate(program.functions):
        for construct, (writes, runs) in stage.work.items():
            written[construct] += writes
            run[construct] += runs * (program.turns.members if index < program.turns.stages else 1)
    return written, run


def table_bytes(program: Program) -> int:
    arithmetic = program.arithmetic
    sigmoid = (arithmetic.sigmoid + 1) * (4 * SIGMOID_PIECES if arithmetic.wide else 2)
    return HEADER_BYTES + len(program.parameters) + sigmoid * ("sigmoid" in program.routines)


def stack_bytes(program: Program, core: Core) -> int:
    layers = sum(isinstance(stage, Layer) for stage in program.stages)
    if program.arithmetic.degree:
        kind = "curve"
    elif len(program.input_shape) > 1:
        kind = "images"
    else:
        kind = "layers" if layers > 1 else "one layer"
    return STACKS[kind][core.dsp]


def costs(program: Program, core: Core) -> Costs:
    code_bytes, instructions = (
        round(sum(count * PRICES[construct][2 * core.dsp + column] for construct, count in counts.items()))
        for column, counts in enumerate(tally(program))
    )
    return Costs(table_bytes(program) + code_bytes, program.buffer_bytes + stack_bytes(program, core), instructions)
