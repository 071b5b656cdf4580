/* NXP MKL36Z64. It stays on its reset clock, so it needs no crystal.
 * UART0 receives on PTA1 and sends on PTA2. The sensor is on ADC0_SE8, which is PTB0.
 */
#include "board.h"
#include "ftfx.h"

#define SIM_SOPT2 REGISTER32(0x40048004u)
#define SIM_SCGC4 REGISTER32(0x40048034u)
#define SIM_SCGC5 REGISTER32(0x40048038u)
#define SIM_SCGC6 REGISTER32(0x4004803Cu)
#define SIM_COPC REGISTER32(0x40048100u)
#define PORTA_PCR(pin) REGISTER32(0x40049000u + 4 * (pin))
#define UART0_BDH REGISTER8(0x4006A000u)
#define UART0_BDL REGISTER8(0x4006A001u)
#define UART0_C2 REGISTER8(0x4006A003u)
#define UART0_S1 REGISTER8(0x4006A004u)
#define UART0_D REGISTER8(0x4006A007u)
#define UART0_C4 REGISTER8(0x4006A00Au)
#define ADC0_SC1A REGISTER32(0x4003B000u)
#define ADC0_CFG1 REGISTER32(0x4003B008u)
#define ADC0_RA REGISTER32(0x4003B010u)
#define ADC0_SC3 REGISTER32(0x4003B024u)
#define ADC0_PG REGISTER32(0x4003B02Cu)
#define ADC0_MG REGISTER32(0x4003B030u)
#define ADC0_CLPS_ADDRESS 0x4003B038u /* then CLP4 down to CLP0 */
#define ADC0_CLMS_ADDRESS 0x4003B058u /* then CLM4 down to CLM0 */
#define MCM_PLACR REGISTER32(0xF000300Cu)

enum { UART0_CLOCK = 1 << 10, PORTA_CLOCK = 1 << 9, ADC0_CLOCK = 1 << 27, UART0_FROM_FLL = 1 << 26 };
enum { RE = 0x04, TE = 0x08, OVERRUN = 0x08, RDRF = 0x20, TDRE = 0x80 };
enum { COCO = 0x80, CAL = 0x80, CALF = 0x40, AVERAGE_OF_32 = 0x07, CLEAR_FLASH_CACHE = 1 << 10 };

#define ADC_CHANNEL 8
#define SECTOR_BYTES 1024

/* No back door, no protection, and security off. A wrong last word can lock the chip for good. */
__attribute__((section(".FlashConfig"), used)) static const uint32_t flash_configuration[4] = {
    0xFFFFFFFFu, 0xFFFFFFFFu, 0xFFFFFFFFu, 0xFFFFFFFEu};

static int adc_calibrated;

static uint32_t calibrated_gain(uintptr_t results)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < 6; i++)
        sum += REGISTER32(results + 4 * i);
    return sum / 2 | 0x8000;
}

void set_up_board(void)
{
    SIM_COPC = 0; /* the watchdog runs from reset, and this register takes only one write */

    SIM_SCGC4 |= UART0_CLOCK;
    SIM_SCGC5 |= PORTA_CLOCK;
    SIM_SCGC6 |= ADC0_CLOCK;
    SIM_SOPT2 |= UART0_FROM_FLL;
    PORTA_PCR(1) = 2 << 8;
    PORTA_PCR(2) = 2 << 8;
    UART0_C4 = 14 - 1; /* 20,971,520 Hz / 14 samples / 13 = 115,228 baud */
    UART0_BDH = 0;
    UART0_BDL = 13;
    UART0_C2 = TE | RE;

    ADC0_CFG1 = 2 << 5 | 1 << 4 | 3 << 2; /* a quarter of the bus clock, long samples, 16 bits */
    ADC0_SC3 = CAL | AVERAGE_OF_32;
    adc_calibrated = await_bits(&ADC0_SC1A, COCO, COCO) && !(ADC0_SC3 & CALF);
    if (adc_calibrated) {
        ADC0_PG = calibrated_gain(ADC0_CLPS_ADDRESS);
        ADC0_MG = calibrated_gain(ADC0_CLMS_ADDRESS);
    }
}

uint8_t receive_byte(void)
{
    for (;;) {
        uint8_t status = UART0_S1;
        if (status & OVERRUN)
            UART0_S1 = OVERRUN; /* nothing more is received until this is cleared */
        if (status & RDRF)
            return UART0_D;
    }
}

void send_byte(uint8_t byte)
{
    while (!(UART0_S1 & TDRE)) {
    }
    UART0_D = byte;
}

int32_t read_adc(void)
{
    if (!adc_calibrated)
        return -1;
    ADC0_SC1A = ADC_CHANNEL;
    if (!await_bits(&ADC0_SC1A, COCO, COCO))
        return -1;
    return (int32_t)(ADC0_RA << 8);
}

int erase_sectors(const void *address, size_t size)
{
    int error = 0;
    for (size_t at = 0; at < size && !error; at += SECTOR_BYTES)
        error = run_flash_command(ERASE_SECTOR, (uintptr_t)address + at, NULL, 0);
    MCM_PLACR |= CLEAR_FLASH_CACHE;
    return error;
}

int program_phrase(const void *address, const uint32_t words[2])
{
    int error = 0;
    for (size_t i = 0; i < 2 && !error; i++)
        error = run_flash_command(PROGRAM_LONGWORD, (uintptr_t)address + 4 * i, words + i, 1);
    MCM_PLACR |= CLEAR_FLASH_CACHE;
    return error;
}

void tolerate_torn_flash(int tolerate)
{
    (void)tolerate; /* this flash has no error correction */
}
