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

from swarmfit import Array, Brief
from swarmfit_cortexm.blob import SEAL_BYTES, Blob
from swarmfit_cortexm.integer import fixed
from swarmfit_cortexm.integer.layer import Layer
from swarmfit_cortexm.integer.program import STACK_BUFFERS, Program
from swarmfit_cortexm.integer.stage import Stage
from swarmfit_cortexm.interface import Interface
from swarmfit_cortexm.plan import Plan

# Files of these names would hide a standard header, or cannot exist on Windows.
TAKEN = re.compile(r"(?i)std\w*|string|math|time|limits|float|signal|assert|errno|con|prn|aux|nul|com\d|lpt\d")


class Table(NamedTuple):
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
    described = [name, interface.to_dict(), *(stage.layout for stage in program.stages)]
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
        tables = [_table(f"{step.name}_{name}", table) for step in steps for name, table in step.stage.tables.items()]
        used = sum(table.nbytes for stage in self.program.stages for table in stage.tables.values())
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
            "tables": tables,
            "padding": -used % 8,
            "static_buffers": self.program.buffer_bytes > STACK_BUFFERS,
            "header": self.blob.header,
            "layout": self.blob.layout,
            "blob_bytes": self.blob.size,
            "slot_bytes": self.slot_bytes,
            "inputs": prod(interface.shape),
            "outputs": len(interface.resolution),
            "input_lines": list(self._input_lines()),
            "output_lines": list(self._output_lines()),
        }

    def _steps(self) -> Iterator[Step]:
        stages, buffers, count = self.program.functions, self.program.buffers, Counter[str]()
        source, reads = "input", f"{self.name}_input"
        for index, stage in enumerate(stages):
            count[stage.kind] += 1
            alone = sum(other.kind == stage.kind for other in stages) == 1
            # log, exp and the like are the C library's names.
            name = f"{stage.kind}{'' if alone and stage.kind in ('load', 'rescale', 'curve') else count[stage.kind]}"
            writes = "uint16_t" if stage.short else "int32_t"
            target = "output" if stage is stages[-1] else self.program.buffer(index)
            if len(buffers.get(target, ())) > 1:
                target += ".narrow" if stage.short else ".wide"
            parameters = [f"const {_type(f'{name}_{key}', table)} *{key}" for key, table in stage.tables.items()]
            out = f"{writes} *{'RESTRICT ' * (isinstance(stage, Layer) and stage.keeps_inputs)}out"
            signature = f"{name}({', '.join([*parameters, f'const {reads} *in', out])})"
            if len(signature) > 104:
                signature = signature.replace(f", const {reads} *in,", f",\n    const {reads} *in,")
            turns = self.program.turns.stages
            share = f" + member * {stage.shape[2]}" * (0 < index < turns)
            tables = (f"blob->{name}_{key}{share}" for key in stage.tables)
            arguments = [*tables, source, target + share * (index == turns - 1)]
            linkage = "STAGE" if isinstance(stage, Layer) and stage.size > 1 else "static"
            yield Step(stage, name, linkage, signature, arguments, reads, writes)
            source, reads = target, writes

    def _input_lines(self) -> Iterator[str]:
        interface, names = self.plan.interface, self.brief.inputs
        first, last = self.plan.range
        ends = [interface.decode(interface.per_channel(end)).ravel() for end in (first, last)]
        for index in range(interface.shape[0]):
            name = _quoted(names[min(index, len(names) - 1)])
            if divider := interface.divider:
                rest = f"({2 ** (interface.adc_bits or 0)} - code)"
                share = f"code / {rest}" if divider.sensor == "low" else f"{rest} / code"
                meaning = f"{divider.resistance:.12g} * {share}"
            else:
                meaning = _line(interface.origin[index], "code", interface.step[index])
            place = f"channel {index}" if len(interface.shape) > 1 else f"input[{index}]"
            span = f" ({ends[0][index]:.12g} to {ends[1][index]:.12g})" if meaning != "code" else ""
            adc = f" of a {bits}-bit ADC" if (bits := self.plan.options.input_bits) else ""
            yield f"{place}: {name} = {meaning}, for codes{adc} from {first[index]} to {last[index]}{span}"

    def _output_lines(self) -> Iterator[str]:
        chance = "the probability of " * (self.brief.problem.task == "classification")
        interface = self.plan.interface
        y = self.plan.probes.y + interface.baseline
        for index, name in enumerate(self.brief.outputs):
            meaning = _line(interface.baseline[index], "count", interface.resolution[index])
            digits = 12 if interface.baseline[index] else 6
            seen = f"from {y[:, index].min():.{digits}g} to {y[:, index].max():.{digits}g}"
            yield f"output[{index}]: {chance}{_quoted(name)} = {meaning}, seen {seen}"


def _line(origin: float, variable: str, step: float) -> str:
    return f"{origin:.15g} + " * bool(origin) + variable + f" * {step:.12g}" * bool(step != 1)


def _type(name: str, table: Array) -> str:
    return f"struct {name}" if table.dtype.names else f"{table.dtype.name}_t"


def _table(name: str, table: Array) -> Table:
    kinds = {member: table.dtype[member] for member in table.dtype.names or ()}
    members = [f"{kind.base.name}_t {member}{''.join(f'[{n}]' for n in kind.shape)}" for member, kind in kinds.items()]
    if kinds:
        rows = zip(*(table[member].tolist() for member in kinds), strict=True)
        lines = [line for row in rows for line in _lines(f"{_braced(row)},", 112, " ")]
    else:
        lines = _wrapped(table, 112)
    return Table(name, _type(name, table), members, len(table), lines)


def _braced(values: Any) -> str:
    items = values.tolist() if isinstance(values, np.ndarray) else values
    return f"{{{', '.join(_braced(item) if isinstance(item, list) else str(item) for item in items)}}}"


def _wrapped(values: Array, width: int = 116) -> list[str]:
    return _lines(f"{_braced(values)[1:-1]},", width, "")


def _lines(text: str, width: int, hanging: str) -> list[str]:
    return textwrap.wrap(text, width, subsequent_indent=hanging, break_on_hyphens=False)


def _quoted(text: str) -> str:
    """The user's text for a C comment, as a JSON string that cannot end it, nest in it, or form a trigraph."""
    escaped = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in json.dumps(text, ensure_ascii=False))
    return re.sub(r"(?<=\*)/|(?<=/)\*|(?<=\?)\?", lambda found: f"\\u{ord(found[0]):04x}", escaped)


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
    environment.filters.update(quoted=_quoted, braced=_braced, wrapped=_wrapped, hex=lambda word: f"0x{word:08X}u")
    environment.globals.update(fixed=fixed, PORT=fixed.PORT, offset=_offset)
    return environment
