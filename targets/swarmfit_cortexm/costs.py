"""What a program will cost, without building it.

prices.json has the bytes and the instructions of each construct on each core, and the bytes of stack that each kind of
program needs besides its buffers. benchmarks/prices.py fits them to what GCC makes of random graphs.
"""

import json
from collections import Counter, defaultdict
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from swarmfit_cortexm.blob import HEADER_BYTES
from swarmfit_cortexm.cores import Core
from swarmfit_cortexm.integer.fixed import SIGMOID_PIECES
from swarmfit_cortexm.integer.layer import Layer
from swarmfit_cortexm.integer.program import Program


class Costs(NamedTuple):
    flash_bytes: int
    ram_bytes: int
    instructions: int


def tally(program: Program) -> tuple[Counter[str], Counter[str]]:
    """How often the C writes each construct, and how often a prediction runs it."""
    written, run = Counter(["call"]), Counter(["call"])
    if "horner" in program.routines:
        written["horner routine"] = 1
    for index, stage in enumerate(program.functions):
        for construct, (writes, runs) in stage.work.items():
            written[construct] += writes
            run[construct] += runs * (program.turns.members if index < program.turns.stages else 1)
    for check in program.checks:
        for construct, (writes, runs) in check.work.items():
            written[construct] += writes
            run[construct] += runs
    return written, run


def table_bytes(program: Program) -> int:
    size, arithmetic = HEADER_BYTES + len(program.parameters), program.arithmetic
    if "sigmoid" in program.routines:
        size += (arithmetic.sigmoid + 1) * (4 * SIGMOID_PIECES if arithmetic.wide else 2)
    return size


def kind_of(program: Program) -> str:
    """Programs of one kind need about the same stack."""
    if program.arithmetic.degree:
        return "curve"
    if program.arithmetic.degrees:
        return "surface"
    if len(program.input_shape) > 1:
        return "images"
    return "layers" if sum(isinstance(stage, Layer) for stage in program.stages) > 1 else "one layer"


def costs(program: Program, core: Core) -> Costs:
    prices = defaultdict(lambda: (0, 0), _fitted()["prices"][core.title])  # a new construct is free until it is fitted
    written, run = tally(program)
    code_bytes = sum(count * prices[construct][0] for construct, count in written.items())
    instructions = sum(count * prices[construct][1] for construct, count in run.items())
    stack_bytes = _fitted()["stacks"][core.title][kind_of(program)]
    return Costs(table_bytes(program) + round(code_bytes), program.buffer_bytes + stack_bytes, round(instructions))


@cache
def _fitted() -> dict[str, Any]:
    return json.loads((files(__package__) / "prices.json").read_text(encoding="utf-8"))
