"""The S32K144, after the register layout in NXP's S32K144.h."""

from swarmfit_cortexm.chips.chip import UNWRITTEN, Chip, Misuse, Register

WDOG_CS, WDOG_CNT, WDOG_TOVAL = 0x4005_2000, 0x4005_2004, 0x4005_2008
UNLOCK = 0xD928_C520
FIRCDIV = 0x4006_4304
PCC_ADC, PCC_PORT, PCC_UART = (0x4006_5000 + 4 * index for index in (59, 75, 107))
PINS = (0x4004_B018, 0x4004_B01C)
BAUD, STAT, CTRL, DATA = range(0x4006_B010, 0x4006_B020, 4)
ADC = 0x4003_B000
OCMDR0, CCR, CPACR = 0x4000_1400, 0xE000_ED14, 0xE000_ED88
FIRC_HERTZ = 48_000_000
CLOCK_BIT = 30


class S32K144(Chip):
    configuration_field = bytes.fromhex("ffffffff ffffffff ffffffff fe7fffff")
    program_command = 0x07
    program_bytes = 8

    def peripherals(self) -> dict[int, Register]:
        uart, adc = (PCC_UART, CLOCK_BIT), (PCC_ADC, CLOCK_BIT)
        return {
            **dict.fromkeys((WDOG_CNT, WDOG_TOVAL, FIRCDIV, PCC_PORT, OCMDR0, CCR, CPACR), Register()),
            WDOG_CS: Register(write=self._configure_watchdog),
            PCC_UART: Register(write=lambda value: self._choose_clock(PCC_UART, value)),
            PCC_ADC: Register(write=lambda value: self._choose_clock(PCC_ADC, value)),
            **dict.fromkeys(PINS, Register(gate=(PCC_PORT, CLOCK_BIT))),
            **dict.fromkeys((BAUD, CTRL), Register(gate=uart)),
            STAT: Register(gate=uart, read=lambda: self.uart_status(1 << 23, 1 << 21)),
            DATA: Register(gate=uart, read=self.uart_receive, write=self.uart_send),
            ADC + 0x40: Register(gate=adc),
            **self.adc(ADC + 0x94, ADC + 0x48, adc),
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
        if UNWRITTEN in self.cpu.mem_read(self.board.ram_origin, self.board.ram_bytes):
            raise Misuse("its start-up left RAM unwritten, which faults on error correction when it is read")
        self.watchdog_running = bool(value & 0x80)
