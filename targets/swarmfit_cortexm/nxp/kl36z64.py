"""The MKL36Z64, after the register layout in NXP's MKL36Z4.h."""

from swarmfit_cortexm import M0, Board, Chip, Misuse, Register
from swarmfit_cortexm.nxp.family import ADC, CAL, CONFIGURATION_FIELD, SOURCES, NxpModel

SOPT2, SCGC4, SCGC5, SCGC6, COPC = 0x4004_8004, 0x4004_8034, 0x4004_8038, 0x4004_803C, 0x4004_8100
PINS = (0x4004_9004, 0x4004_9008)
BDH, BDL, C2, S1, DATA, C4 = (0x4006_A000 + offset for offset in (0, 1, 3, 4, 7, 10))
PLACR = 0xF000_300C
FLL_HERTZ = 32_768 * 640


class Registers(NxpModel):
    regions = (*NxpModel.regions, (0xF000_3000, 0x1000))
    configuration_field = bytes.fromhex("ffffffff ffffffff ffffffff feffffff")
    program_command = 0x06
    program_bytes = 4

    def peripherals(self) -> dict[int, Register]:
        uart, adc = (SCGC4, 10), (SCGC6, 27)
        return super().peripherals() | {
            **dict.fromkeys((SOPT2, SCGC4, SCGC5, SCGC6, PLACR), Register()),
            COPC: Register(value=0x0C, write=self._configure_watchdog),
            **dict.fromkeys(PINS, Register(gate=(SCGC5, 9))),
            **dict.fromkeys((BDH, C2), Register(1, gate=uart)),
            BDL: Register(1, 4, uart),
            C4: Register(1, 15, uart),
            S1: Register(1, gate=uart, read=lambda: self.uart_status(0x80, 0x20)),
            DATA: Register(1, gate=uart, read=self.uart_receive, write=self.uart_send),
            **dict.fromkeys((ADC + 0x08, *range(ADC + 0x2C, ADC + 0x70, 4)), Register(gate=adc)),
            ADC: Register(gate=adc, read=self.conversion_status, write=self.start_conversion),
            ADC + 0x10: Register(gate=adc, read=self.conversion_result),
            ADC + 0x24: Register(gate=adc, write=self._calibrate),
        }

    def baud(self) -> float:
        values = self.values
        connected = values[SOPT2] >> 26 & 3 == 1 and all(values[pin] >> 8 & 7 == 2 for pin in PINS)
        divisor = ((values[BDH] & 0x1F) << 8 | values[BDL]) * ((values[C4] & 0x1F) + 1)
        return FLL_HERTZ / divisor if connected and divisor and values[C2] & 0x0C == 0x0C else 0

    def adc_bits(self) -> int:
        return (8, 12, 10, 16)[self.values[ADC + 0x08] >> 2 & 3]

    def _calibrate(self, value: int) -> None:
        """It ends as a conversion does, with COCO."""
        if value & CAL:
            self.calibrated = True
            self.start_conversion(0)

    def _configure_watchdog(self, value: int) -> None:
        if self.registers[COPC].value != self.values[COPC]:
            raise Misuse("it wrote SIM_COPC twice, and only the first write counts")
        self.watchdog_running = bool(value & 0x0C)


class KL36Z64(Chip):
    board = Board(
        title="MKL36Z64",
        core=M0,
        source=SOURCES / "kl36z64.c",
        headers=(SOURCES / "ftfx.h",),
        flash_bytes=64 * 1024,
        sector_bytes=1024,
        reserved=CONFIGURATION_FIELD,
        ram_origin=0x1FFF_F800,
        ram_bytes=8 * 1024,
        adc_bits=16,
    )
    register_model = Registers
