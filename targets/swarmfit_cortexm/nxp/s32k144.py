"""The S32K144, after the register layout in NXP's S32K144.h."""

from swarmfit_cortexm import M4, Board, Chip, Misuse, Register
from swarmfit_cortexm.nxp.family import ADC, BUSY_LOOKS, CAL, CONFIGURATION_FIELD, SOURCES, NxpModel

WDOG_CS, WDOG_CNT, WDOG_TOVAL = 0x4005_2000, 0x4005_2004, 0x4005_2008
UNLOCK = 0xD928_C520
FIRCDIV = 0x4006_4304
PCC_ADC, PCC_PORT, PCC_UART = (0x4006_5000 + 4 * index for index in (59, 75, 107))
PINS = (0x4004_B018, 0x4004_B01C)
BAUD, STAT, CTRL, DATA = range(0x4006_B010, 0x4006_B020, 4)
ADC_SC3 = ADC + 0x94
CALIBRATION_VALUES = range(ADC + 0xB4, ADC + 0xD0, 4)  # CLPS, CLP3 to CLP0, CLPX and CLP9
OCMDR0, CCR = 0x4000_1400, 0xE000_ED14
FIRC_HERTZ = 48_000_000
CLOCK_BIT = 30


class Registers(NxpModel):
    configuration_field = bytes.fromhex("ffffffff ffffffff ffffffff fe7fffff")
    program_command = 0x07
    program_bytes = 8
    _calibrating = 0

    def peripherals(self) -> dict[int, Register]:
        uart, adc = (PCC_UART, CLOCK_BIT), (PCC_ADC, CLOCK_BIT)
        return super().peripherals() | {
            **dict.fromkeys((WDOG_CNT, WDOG_TOVAL, FIRCDIV, PCC_PORT, OCMDR0, CCR), Register()),
            WDOG_CS: Register(write=self._configure_watchdog),
            PCC_UART: Register(write=lambda value: self._choose_clock(PCC_UART, value)),
            PCC_ADC: Register(write=lambda value: self._choose_clock(PCC_ADC, value)),
            **dict.fromkeys(PINS, Register(gate=(PCC_PORT, CLOCK_BIT))),
            **dict.fromkeys((BAUD, CTRL), Register(gate=uart)),
            STAT: Register(gate=uart, read=lambda: self.uart_status(1 << 23, 1 << 21)),
            DATA: Register(gate=uart, read=self.uart_receive, write=self.uart_send),
            ADC + 0x40: Register(gate=adc),
            ADC: Register(gate=adc, read=self.conversion_status, write=self.start_conversion),
            ADC + 0x48: Register(gate=adc, read=self.conversion_result),
            ADC_SC3: Register(gate=adc, read=self.calibration_status, write=self._calibrate),
            **dict.fromkeys(CALIBRATION_VALUES, Register(value=1, gate=adc)),  # they need not be zero at reset
        }

    def baud(self) -> float:
        values = self.values
        connected = all(values[pin] >> 8 & 7 == 2 for pin in PINS) and values[CTRL] >> 18 & 3 == 3
        divisor = (values[BAUD] & 0x1FFF) * ((values[BAUD] >> 24 & 0x1F) + 1)
        return self._hertz(PCC_UART) / divisor if connected and divisor else 0

    def adc_bits(self) -> int:
        if not self._hertz(PCC_ADC):
            raise Misuse("its ADC has no clock to convert with")
        return (8, 12, 10, 0)[self.values[ADC + 0x40] >> 2 & 3]

    def calibration_status(self) -> int:
        """As in NXP's driver, the end of a calibration shows only in CAL."""
        if self._calibrating:
            self._calibrating -= 1
            self.calibrated = not self._calibrating
        return self.values[ADC_SC3] & ~CAL | (CAL if self._calibrating else 0)

    def _calibrate(self, value: int) -> None:
        if not value & CAL:
            return
        if any(self.values[address] for address in CALIBRATION_VALUES):
            raise Misuse("it calibrated the ADC without first zeroing CLPS, CLP3 to CLP0, CLPX and CLP9")
        self._calibrating = BUSY_LOOKS

    def _hertz(self, peripheral: int) -> float:
        """Only FIRCDIV2 is modelled as a source."""
        divider = self.values[FIRCDIV] >> 8 & 7
        return FIRC_HERTZ / 2 ** (divider - 1) if divider and self.values[peripheral] >> 24 & 7 == 3 else 0

    def _choose_clock(self, peripheral: int, value: int) -> None:
        if self.values[peripheral] >> CLOCK_BIT & 1 and (self.values[peripheral] ^ value) >> 24 & 7:
            raise Misuse("it changed the source of a running clock")

    def _configure_watchdog(self, value: int) -> None:
        if self.values[WDOG_CNT] != UNLOCK:
            raise Misuse("it set up the watchdog without unlocking it, which resets the chip")
        if not self.ram_is_written:
            raise Misuse("its start-up left RAM unwritten, which faults on error correction when it is read")
        self.watchdog_running = bool(value & 0x80)


class S32K144(Chip):
    board = Board(
        title="S32K144",
        core=M4,
        source=SOURCES / "s32k144.c",
        headers=(SOURCES / "ftfx.h",),
        flash_bytes=512 * 1024,
        sector_bytes=4096,
        reserved=CONFIGURATION_FIELD,
        ram_origin=0x1FFF_8000,
        ram_bytes=60 * 1024,
        first_bank_bytes=32 * 1024,
        adc_bits=12,
    )
    register_model = Registers
