/* NXP S32K144. It stays on its 48 MHz internal clock, so it needs no crystal.
 * LPUART1 receives on PTC6 and sends on PTC7. The sensor is on ADC0_SE12, which is PTC14.
 */
#include "board.h"
#include "ftfx.h"

#define WDOG_CS REGISTER32(0x40052000u)
#define WDOG_CNT REGISTER32(0x40052004u)
#define WDOG_TOVAL REGISTER32(0x40052008u)
#define SCG_FIRCDIV REGISTER32(0x40064304u)
#define PCC(index) REGISTER32(0x40065000u + 4 * (index))
#define PORTC_PCR(pin) REGISTER32(0x4004B000u + 4 * (pin))
#define LPUART1_BAUD REGISTER32(0x4006B010u)
#define LPUART1_STAT REGISTER32(0x4006B014u)
#define LPUART1_CTRL REGISTER32(0x4006B018u)
#define LPUART1_DATA REGISTER32(0x4006B01Cu)
#define ADC0_SC1A REGISTER32(0x4003B000u)
#define ADC0_CFG1 REGISTER32(0x4003B040u)
#define ADC0_RA REGISTER32(0x4003B048u)
#define ADC0_SC3 REGISTER32(0x4003B094u)
#define ADC0_CLP(index) REGISTER32(0x4003B0B4u + 4 * (index)) /* CLPS, CLP3 to CLP0, CLPX and CLP9 */
#define MSCM_OCMDR0 REGISTER32(0x40001400u)
#define SCB_CCR REGISTER32(0xE000ED14u)

enum { ADC0 = 59, PORTC = 75, LPUART1 = 107, FROM_FIRCDIV2 = 3 << 24, CLOCK_ON = 1 << 30 };
enum { RE = 1 << 18, TE = 1 << 19, OVERRUN = 1 << 19, RDRF = 1 << 21, TDRE = 1 << 23 };
enum { COCO = 0x80, CAL = 0x80, AVERAGE_OF_32 = 0x07, NO_FLASH_PREFETCH = 3 << 4, BFHFNMIGN = 1 << 8 };

#define ADC_CHANNEL 12
#define SECTOR_BYTES 4096

/* No back door, no protection, and security off. A wrong last word can lock the chip for good. */
__attribute__((section(".FlashConfig"), used)) static const uint32_t flash_configuration[4] = {
    0xFFFFFFFFu, 0xFFFFFFFFu, 0xFFFFFFFFu, 0xFFFF7FFEu};

static int adc_calibrated;

/* RAM has error correction, and faults if it is read before it is written. So this runs before the stack is used. */
__attribute__((naked)) void reset_handler(void)
{
    __asm__("ldr r0, =ram_start\n"
            "ldr r1, =stack_top\n"
            "movs r2, #0\n"
            "1: str r2, [r0], #4\n"
            "cmp r0, r1\n"
            "bne 1b\n"
            "b start\n"
            ".ltorg");
}

void set_up_board(void)
{
    WDOG_CNT = 0xD928C520u; /* unlock the watchdog, which runs from reset */
    (void)WDOG_CNT; /* lets that write finish first */
    WDOG_CS = 0x2120; /* off, and open to being set up again */
    WDOG_TOVAL = 0xFFFF;

    SCG_FIRCDIV = 2 << 8; /* FIRCDIV2 = 24 MHz */
    PCC(PORTC) = CLOCK_ON;
    PCC(LPUART1) = FROM_FIRCDIV2; /* a source can be chosen only while the clock is off */
    PCC(LPUART1) = FROM_FIRCDIV2 | CLOCK_ON;
    PCC(ADC0) = FROM_FIRCDIV2;
    PCC(ADC0) = FROM_FIRCDIV2 | CLOCK_ON;
    PORTC_PCR(6) = 2 << 8;
    PORTC_PCR(7) = 2 << 8;
    LPUART1_BAUD = (16 - 1) << 24 | 13; /* 24 MHz / 16 samples / 13 = 115,385 baud */
    LPUART1_CTRL = TE | RE;

    ADC0_CFG1 = 1 << 5 | 1 << 2; /* 12 MHz, 12 bits */
    for (size_t i = 0; i < 7; i++) /* a calibration must start from zeros */
        ADC0_CLP(i) = 0;
    ADC0_SC3 = CAL | AVERAGE_OF_32;
    adc_calibrated = await_bits(&ADC0_SC3, CAL, 0);
}

uint8_t receive_byte(void)
{
    for (;;) {
        uint32_t status = LPUART1_STAT;
        if (status & OVERRUN)
            LPUART1_STAT = OVERRUN; /* nothing more is received until this is cleared */
        if (status & RDRF)
            return (uint8_t)LPUART1_DATA;
    }
}

void send_byte(uint8_t byte)
{
    while (!(LPUART1_STAT & TDRE)) {
    }
    LPUART1_DATA = byte;
}

int32_t read_adc(void)
{
    if (!adc_calibrated)
        return -1;
    ADC0_SC1A = ADC_CHANNEL;
    if (!await_bits(&ADC0_SC1A, COCO, COCO))
        return -1;
    return (int32_t)(ADC0_RA << 12);
}

/* With prefetching off for the moment, which empties its buffers of what the flash held before. */
static int change_flash(uint32_t command, uintptr_t address, const uint32_t *words, size_t count)
{
    uint32_t before = MSCM_OCMDR0;
    int error;
    MSCM_OCMDR0 = before | NO_FLASH_PREFETCH;
    error = run_flash_command(command, address, words, count);
    MSCM_OCMDR0 = before;
    return error;
}

int erase_sectors(const void *address, size_t size)
{
    int error = 0;
    for (size_t at = 0; at < size && !error; at += SECTOR_BYTES)
        error = change_flash(ERASE_SECTOR, (uintptr_t)address + at, NULL, 0);
    return error;
}

int program_phrase(const void *address, const uint32_t words[2])
{
    return change_flash(PROGRAM_PHRASE, (uintptr_t)address, words, 2);
}

/* With FAULTMASK and BFHFNMIGN both set, a load that gets a bus error returns rubbish, which fails the slot's checks. */
void tolerate_torn_flash(int tolerate)
{
    if (tolerate) {
        __asm__ volatile("cpsid f" ::: "memory");
        SCB_CCR |= BFHFNMIGN;
        __asm__ volatile("dsb\n isb" ::: "memory");
    } else {
        SCB_CCR &= ~(uint32_t)BFHFNMIGN;
        __asm__ volatile("dsb\n isb\n cpsie f" ::: "memory");
    }
}
