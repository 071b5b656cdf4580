"""A program as one .c and one .h file."""

import json
import re
import textwrap
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from math import prod
from typing import Any, NamedTuple

import jinja2
import numpy as np

from swarmfit import Array, Brief, DeployError
from swarmfit_cortexm import flags
from swarmfit_cortexm.blob import SEAL_BYTES, Blob
from swarmfit_cortexm.integer import fixed
from swarmfit_cortexm.integer.guarding import Check
from swarmfit_cortexm.integer.layer import Layer
from swarmfit_cortexm.integer.program import STACK_BUFFERS, Program
from swarmfit_cortexm.integer.stage import Stage, halves
from swarmfit_cortexm.integer.surface import PLACE_BITS
from swarmfit_cortexm.interface import Interface
from swarmfit_cortexm.legend import gap_lines, input_lines, output_lines, quoted
from swarmfit_cortexm.plan import Plan

# Files of these names would hide a standard header, or cannot exist on Windows.
TAKEN = re.compile(r"(?i)std\w*|string|math|time|limits|float|signal|assert|errno|con|prn|aux|nul|com\d|lpt\d")
# The other kinds of stage always get a number, since log and exp are names of the C library.
UNNUMBERED = ("load", "sides", "guard", "rescale", "curve", "surface")


class Member(NamedTuple):
    """A table, as a member of `struct blob`."""

    name: str
    type: str
    members: list[str]
    length: int
    lines: list[str]


class Step(NamedTuple):
    """A stage as a C function, and the call to it."""

    stage: Stage
    name: str
    linkage: str
    signature: str
    arguments: list[str]
    reads: str
    writes: str


def c_name(title: str) -> str:
    name = "_".join(re.findall(r"[a-z0-9]+", title.lower()))[:32].rstrip("_")
    if not name:
        return "model"
    return name if name[0].isalpha() and not TAKEN.fullmatch(name) else f"model_{name}"


def layout_id(name: str, interface: Interface, program: Program) -> int:
    """The name counts too, so that two models of one shape on one chip cannot take each other's blobs."""
    described = [name, interface.to_dict(), *(stage.layout for stage in program.parts)]
    return zlib.crc32(json.dumps(described, default=int).encode())


@dataclass(frozen=True, eq=False)
class Component:
    name: str
    program: Program
    plan: Plan
    brief: Brief

    @cached_property
    def blob(self) -> Blob:
        return Blob(layout_id(self.name, self.plan.interface, self.program), self.program.parameters)

    @property
    def slot_bytes(self) -> int:
        return SEAL_BYTES + self.blob.size

    def render(self, template: str, **more: Any) -> str:
        return _environment().get_template(f"{template}.j2").render(self._context | more)

    @cached_property
    def _context(self) -> dict[str, Any]:
        steps, interface = list(self._steps()), self.plan.interface
        checks = [self._check(check) for check in self.program.checks]
        tables = [
            _member(f"{step.name}_{name}", table)
            for step in (*checks, *steps)
            for name, table in step.stage.tables.items()
        ]
        used = sum(table.nbytes for stage in self.program.parts for table in stage.tables.values())
        return {
            "name": self.name,
            "NAME": self.name.upper(),
            "title": self.brief.name,
            "notice": self.brief.notice,
            "core": self.plan.core,
            "interface": interface,
            "program": self.program,
            "routines": self.program.routines,
            "steps": steps,
            "checks": checks,
            "guards": self.plan.guards,
            "most_counts": self.plan.most_counts,
            "tables": tables,
            "padding": -used % 8,
            "static_buffers": self.program.buffer_bytes > STACK_BUFFERS,
            "header": self.blob.header,
            "layout": self.blob.layout,
            "blob_bytes": self.blob.size,
            "slot_bytes": self.slot_bytes,
            "inputs": prod(interface.shape),
            "outputs": len(interface.resolution),
            "input_lines": list(input_lines(self.plan, self.brief)),
            "gap_lines": list(gap_lines(self.plan, self.brief)),
            "output_lines": list(output_lines(self.plan, self.brief)),
        }

    def _check(self, check: Check) -> Step:
        reads = f"{self.name}_input" if check.reads == "input" else "int32_t"
        name = check.kind
        signature = f"{name}({', '.join([*_parameters(name, check), f'const {reads} *in'])})"
        arguments = [*(f"blob->{name}_{key}" for key in check.tables), check.reads]
        return Step(check, name, "static", signature, arguments, reads, "")

    def _steps(self) -> Iterator[Step]:
        stages, buffers, count = self.program.functions, self.program.buffers, Counter[str]()
        source, reads = "input", f"{self.name}_input"
        for index, stage in enumerate(stages):
            count[stage.kind] += 1
            alone = sum(other.kind == stage.kind for other in stages) == 1
            name = stage.kind if alone and stage.kind in UNNUMBERED else f"{stage.kind}{count[stage.kind]}"
            writes = "uint16_t" if stage.short else "int32_t"
            target = "output" if stage is stages[-1] else self.program.buffer(index)
            if len(buffers.get(target, ())) > 1:
                target += ".narrow" if stage.short else ".wide"
            restrict = "RESTRICT " if isinstance(stage, Layer) and stage.keeps_inputs else ""
            parameters = [*_parameters(name, stage), f"const {reads} *in", f"{writes} *{restrict}out"]
            signature = f"{name}({', '.join(parameters)})"
            if len(signature) > 104:
                signature = signature.replace(f", const {reads} *in,", f",\n    const {reads} *in,")
            turns = self.program.turns.stages
            share = f" + member * {stage.shape[2]}" if 0 < index < turns else ""
            tables = (f"blob->{name}_{key}{share}" for key in stage.tables)
            arguments = [*tables, source, target + share if index == turns - 1 else target]
            linkage = "STAGE" if isinstance(stage, Layer) and stage.size > 1 else "static"
            yield Step(stage, name, linkage, signature, arguments, reads, writes)
            source, reads = target, writes


def _parameters(name: str, stage: Stage) -> list[str]:
    return [f"const {_type(f'{name}_{key}', table)} *{key}" for key, table in stage.tables.items()]


def _type(name: str, table: Array) -> str:
    return f"struct {name}" if table.dtype.names else f"{table.dtype.name}_t"


def _member(name: str, table: Array) -> Member:
    kinds = {member: table.dtype[member] for member in table.dtype.names or ()}
    members = [f"{kind.base.name}_t {member}{''.join(f'[{n}]' for n in kind.shape)}" for member, kind in kinds.items()]
    if kinds:
        rows = zip(*(table[member].tolist() for member in kinds), strict=True)
        lines = [line for row in rows for line in _lines(f"{_braced(row)},", 112, " ")]
    else:
        lines = _wrapped(table, 112)
    return Member(name, _type(name, table), members, len(table), lines)


def _braced(values: Any) -> str:
    items = values.tolist() if isinstance(values, np.ndarray) else values
    return f"{{{', '.join(_braced(item) if isinstance(item, list) else str(item) for item in items)}}}"


def _wrapped(values: Array, width: int = 116) -> list[str]:
    return _lines(f"{_braced(values)[1:-1]},", width, "")


def _lines(text: str, width: int, hanging: str) -> list[str]:
    return textwrap.wrap(text, width, subsequent_indent=hanging, break_on_hyphens=False)


def _unknown(what: str) -> None:
    raise DeployError(f"There is no C for {what}.")


def _offset(*loops: tuple[str, int, int]) -> str:
    """ " + counter * step" for each (counter, count, step) whose loop runs more than once."""
    return "".join(f" + {name}{f' * {step}' if step > 1 else ''}" for name, count, step in loops if count > 1)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(quoted=quoted, braced=_braced, wrapped=_wrapped, hex=lambda word: f"0x{word:08X}u")
    environment.globals.update(
        fixed=fixed, flags=flags, PLACE_BITS=PLACE_BITS, halves=halves, offset=_offset, unknown=_unknown
    )
    return environment
