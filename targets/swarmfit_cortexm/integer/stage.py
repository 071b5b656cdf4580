"""What the stages share: the arithmetic that they are built for, the format between them, and their tables."""

from dataclasses import dataclass, fields, replace
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from swarmfit import Array
from swarmfit_cortexm.integer.fixed import Unfit

Work: TypeAlias = dict[str, tuple[int, int]]
"""For each construct that costs.py has a price for, how often the C writes it and how often a prediction runs it."""


class Arithmetic(NamedTuple):
    """The choices that the C code is built around. Everything else is a parameter, which an update can change."""

    weight_bits: int = 32
    activation_bits: int = 30
    sigmoid: int = 0
    """The steps of the sigmoid's table, or with 32-bit weights the degree of its polynomials."""
    degree: int = 0
    """Above zero for a curve fitted to the whole graph."""
    pieces: int = 0
    short_pieces: bool = False
    """Whether no piece is longer than 2 ** 16 codes, which halves the work of a product on the Cortex-M0."""
    degrees: tuple[int, ...] = ()
    """For each input, where a surface is fitted to the whole graph."""
    segments: tuple[int, ...] = ()

    @property
    def wide(self) -> bool:
        return self.weight_bits == 32

    @property
    def full(self) -> int:
        """The greatest activation."""
        return 2**self.activation_bits if self.wide else 2**self.activation_bits - 1

    def __str__(self) -> str:
        if self.degrees:
            grid, degrees = (" x ".join(map(str, numbers)) for numbers in (self.segments, self.degrees))
            return f"{grid} polynomial patches of degree {degrees}"
        if self.degree:
            return f"{self.pieces} {('linear', 'quadratic', 'cubic')[self.degree - 1]} pieces"
        return f"{self.weight_bits}-bit weights and {32 if self.wide else 16}-bit activations"


class Codes(NamedTuple):
    """For each channel, the first and the last of a run of input codes."""

    first: Array
    last: Array

    def within(self, other: "Codes") -> "Codes":
        return Codes(np.maximum(self.first, other.first), np.minimum(self.last, other.last))

    def around(self, other: "Codes") -> "Codes":
        return Codes(np.minimum(self.first, other.first), np.maximum(self.last, other.last))

    def equals(self, other: "Codes") -> bool:
        return bool((self.first == other.first).all() and (self.last == other.last).all())


@dataclass(frozen=True, eq=False)
class Format:
    """Integers from `low` to `high` that stand for `q * gain + offset`. Each array has an entry for each channel."""

    shape: tuple[int, int, int]
    """Height, width and channels, which is their order in memory."""
    gain: Array
    offset: Array
    low: Array
    high: Array
    weighable: bool = False
    """Whether a layer can read them as they are."""

    def scaled(self, gain: Array, offset: Array) -> "Format":
        return replace(self, gain=self.gain * gain, offset=self.offset * gain + offset)

    @property
    def extent(self) -> tuple[Array, Array]:
        """The least and the greatest real value."""
        a, b = self.low * self.gain + self.offset, self.high * self.gain + self.offset
        return np.minimum(a, b), np.maximum(a, b)


@dataclass(frozen=True, eq=False)
class Stage:
    """One C function, written by the macro of templates/stages.c.j2 that has the name `kind`."""

    kind: ClassVar[str]
    tables: dict[str, Array]
    """The parameters, laid out as in C."""
    shape: tuple[int, int, int]
    """Of the output."""
    short: bool
    """Whether the output is uint16_t rather than int32_t."""
    flags: bool
    """Whether it can flag a row."""

    def __call__(self, q: Array, status: Array) -> Array:
        """Rows x height x width x channels in and out. Sets the flags of each row in `status`."""
        raise NotImplementedError

    @property
    def work(self) -> Work:
        raise NotImplementedError

    @property
    def routines(self) -> set[str]:
        """The shared C functions that it calls."""
        return set()

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1] * self.shape[2]

    @property
    def layout(self) -> list[object]:
        """All that the C code depends on."""
        tables = {name: (table.dtype.descr, len(table)) for name, table in self.tables.items()}
        return [self.kind, tables, *(getattr(self, field.name) for field in fields(self)[1:])]

    def column(self, table: str, field: str) -> Array:
        return self.tables[table][field].astype(np.int64)


def records(**columns: tuple[str, Array]) -> Array:
    """An array of C structs from (type, values) for each member, widest first. Padding is a member too."""
    members: list[tuple[str, str, tuple[int, ...]]] = []
    for name, (kind, values) in columns.items():
        limits = np.iinfo(kind)
        if not (limits.min <= values.min() and values.max() <= limits.max):
            raise Unfit(f"a {name} does not fit {limits.bits} bits")
        members.append((name, f"<{kind}", values.shape[1:]))
    if spare := -np.dtype(members).itemsize % 4:
        members.append(("spare", "u1", (spare,)))
    table = np.zeros(len(values), members)
    for name, (_, values) in columns.items():
        table[name] = values
    return table


def halves(count: int) -> list[int]:
    """The steps of a binary search among so many entries."""
    steps = []
    while count > 1:
        steps.append(count // 2)
        count -= count // 2
    return steps


def flag(status: Array, where: Array, bit: int) -> None:
    status[where.reshape(len(status), -1).any(1)] |= bit
