"""The keys of a `[[deploy]]` table, which all the firmware targets share."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from swarmfit import Interval, Options


class Divider(Options):
    """A sensor and a fixed resistor in series across the ADC's reference, read where they meet."""

    resistance: float = Field(gt=0)
    """The fixed resistor, in the unit of the data's resistance column."""
    sensor: Literal["low", "high"] = "low"
    """Where the sensor sits: "low" is between the ADC pin and ground, "high" between the reference and the pin."""


class FirmwareOptions(Options):
    name: str | None = None
    """The name of the .c and .h files and the prefix of all that they export. Default: from the scenario's name."""
    input_bits: int | None = Field(None, ge=1, le=24)
    """The ADC's width. The inputs are then its codes, unless `full_scale` or `divider` says what a code stands for."""
    input_range: Interval | None = None
    """Saturate and flag a single input outside this range, in the data's units. Default: as the model does."""
    input_resolution: float | None = Field(None, gt=0)
    """What one count of an input is worth. Default: 1 for counts such as ADC codes, or a fine power of ten."""
    full_scale: Interval | None = None
    """What the ADC codes 0 and 2 ** input_bits stand for, such as { low = 0, high = 3.3 } for a table in volts."""
    divider: Divider | None = None
    """Take ADC codes for a table of resistances, such as { resistance = 10000, sensor = "low" }."""
    output_resolution: float | None = Field(None, gt=0)
    """What one count of an output is worth. Default: a power of ten well below the tolerance."""
    tolerance: float | None = Field(None, gt=0)
    """How far an output may stray from the float model's, in output units. Default: 5% of its held-out RMSE."""
    arithmetic: Literal["auto", "curve", "surface", "net", "int8", "int16", "int32"] = "auto"
    """How to compute. "curve" fits polynomial pieces to a whole model of one input, and "surface" patches to one of 2
    to 4 inputs. "int8", "int16" and "int32" run its layers with weights of that width, and "net" takes the cheapest of
    those three. "auto" takes a curve for one input, a surface where that is needed or clearly cheaper, or "net"."""
    monotonic: bool = True
    """Require that the firmware of a monotonic model of one input is monotonic over every code."""
    updates: bool = True
    """Keep two flash slots for field updates in the example firmware. Without them a larger model fits."""
    compiler: Literal["auto", "gcc", "zig"] = "auto"
    """arm-none-eabi-gcc, or the ziglang package. "auto" takes the first of them that is installed."""
    emulator: Literal["auto", "qemu", "unicorn"] = "auto"
    """qemu-system-arm, or the unicorn package. "auto" takes the first of them that is installed."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.name is not None and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", self.name):
            raise ValueError("name must suit C: a letter, then up to 39 letters, digits or underscores")
        given = [key for key in ("divider", "full_scale", "input_resolution") if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} each say what an input count stands for; keep one")
        if (self.divider or self.full_scale) and self.input_bits is None:
            raise ValueError(f"{given[0]} needs the ADC's width; add input_bits, such as input_bits = 12")
        if self.divider and self.arithmetic not in ("auto", "curve"):
            raise ValueError('a divider is folded into a curve; remove arithmetic or set it to "curve"')
        return self
