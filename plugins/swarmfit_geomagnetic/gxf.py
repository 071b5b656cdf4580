"""Reads the values and the position of a GXF grid as the format defines them.

GDAL is trusted with the projection alone. It ignores #TRANSFORM in an uncompressed file, takes the origin for the first
stored point, cannot read a grid that is stored by columns, and does not notice that a file is cut short.
"""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rasterio.transform import Affine

from swarmfit import Array, InputError
from swarmfit_geomagnetic.survey import is_marker

BY_COLUMNS = (-1, 2, -3, 4)
"""The values of #SENSE whose stored rows run north or south."""


class Gxf(NamedTuple):
    values: Array
    """Rows from north to south x columns from west to east, before `scale` and `offset`. Dummies are NaN."""
    scale: float
    offset: float
    transform: Any
    unit: float | None
    """Of the coordinates, in metres."""


class _Header:
    """Each label, such as #POINTS, is followed by its parameters. Its first four letters tell it from the others."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.lines = dict(re.findall(r"(?m)^#([A-Z]{4})\w*\s+([^#\s].*)", text.upper()))

    def parameters(self, label: str) -> list[str]:
        return re.findall(r'"[^"]*"|[^\s,]+', self.lines.get(label[:4], ""))

    def number(self, label: str, default: float, position: int = 0) -> float:
        parameters = self.parameters(label)
        try:
            return _number(parameters[position]) if position < len(parameters) else default
        except ValueError:
            raise InputError(f"{self.path}: #{label} has {parameters[position]!r} where a number belongs.") from None


def read_gxf(path: Path) -> Gxf:
    data = path.read_bytes().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text, *rest = re.split(rb"(?im)^#GRID.*\n", data, maxsplit=1)
    header = _Header(path, text.decode("latin-1"))
    # Another label ends the grid, as does the end-of-file mark of DOS.
    body = b"".join(rest).partition(b"\n#")[0].partition(b"\x1a")[0]
    rows, points = int(header.number("ROWS", 0)), int(header.number("POINTS", 0))
    try:
        digits = int(header.number("GTYPE", 0))
        values, repeats = _unpack(body, digits) if digits else (_parse(body, header.parameters("DUMMY")), None)
    except ValueError:
        raise InputError(f"{path} is damaged: its #GRID holds text that is not a number. Export it again.") from None
    if (count := len(values) if repeats is None else repeats.sum()) != rows * points:
        raise InputError(
            f"{path} has {count:,} values, where #ROWS and #POINTS announce {rows:,} x {points:,}. "
            "If the file is cut short, copy it again."
        )
    values = (values if repeats is None else values.repeat(repeats)).reshape(rows, points)

    sense = header.number("SENSE", 1)
    if abs(sense) not in (1, 2, 3, 4):
        raise InputError(f"{path} has #SENSE {sense:g}, and GXF knows 1 to 4 and -1 to -4. Correct it.")
    width, height = header.number("PTSEPARATION", 1), header.number("RWSEPARATION", 1)
    if sense in BY_COLUMNS:
        values, width, height = values.T, height, width
    # The first stored point is at the bottom left (1), top left (2), top right (3) or bottom right (4).
    if abs(sense) in (1, 4):
        values = values[::-1]
    if abs(sense) in (3, 4):
        values = values[:, ::-1]

    if header.number("ROTATION", 0) % 360:
        raise InputError(f"{path} is rotated. Export it with north up, or as points in a .csv or .xyz file.")

    # Whatever the sense, the origin is the bottom left point, which is the centre of its cell.
    west = header.number("XORIGIN", 0) - width / 2
    north = header.number("YORIGIN", 0) + (len(values) - 0.5) * height
    transform = Affine(width, 0, west, 0, -height, north)
    in_degrees = "DEG" in "".join(header.parameters("UNIT_LENGTH")[:1])
    unit = None if in_degrees else header.number("UNIT_LENGTH", 0, position=1) or None
    return Gxf(values, header.number("TRANSFORM", 1), header.number("TRANSFORM", 0, position=1), transform, unit)


def _number(text: str) -> float:
    return float(text.replace("D", "E"))  # Fortran's exponent


def _parse(body: bytes, dummy: list[str]) -> Array:
    text = body.decode("latin-1").upper().replace(",", " ")
    try:
        marker = _number(dummy[0]) if dummy else None
    except ValueError:
        marker, text = None, text.replace(dummy[0], "NAN")  # a sign such as *
    values = np.array(text.replace("D", "E").split(), float)
    values[is_marker(values, marker)] = np.nan
    return values


def _unpack(body: bytes, digits: int) -> tuple[Array, Array]:
    """The values of a compressed grid, and how often each is repeated.

    A word of `digits` letters is a number in base 90, with % for 0. A word of ! is a dummy. A word of " announces two
    more: a count, and the value to repeat.
    """
    letters = np.frombuffer(b"".join(body.split()), np.uint8)
    words = letters[: len(letters) - len(letters) % digits].reshape(-1, digits)
    is_dummy, is_run = words[:, 0] == ord("!"), words[:, 0] == ord('"')
    numbers = words[~is_dummy & ~is_run]
    if not 0 < digits < 9 or (numbers < ord("%")).any() or (numbers > ord("~")).any():
        raise ValueError("not base 90")
    values = np.zeros(len(words))
    for column in words.T:
        values = 90 * values + column - ord("%")
    runs = np.flatnonzero(is_run[:-2])
    repeats = np.where(is_run, 0, 1)
    repeats[runs + 1] = 0
    repeats[runs + 2] = values[runs + 1].clip(0)
    values[is_dummy] = np.nan
    return values, repeats
