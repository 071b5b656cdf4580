/* ST STM32F405xG, at 2.7 to 3.6 V. It stays on its 16 MHz internal clock, with the flash's caches off as at reset.
 * USART1 sends on PA9 and receives on PA10. The sensor is on ADC1_IN0, which is PA0.
 */
#include "board.h"

#define RCC_AHB1ENR REGISTER32(0x40023830u)
#define RCC_APB2ENR REGISTER32(0x40023844u)
#define GPIOA_MODER REGISTER32(0x40020000u)
#define GPIOA_AFRH REGISTER32(0x40020024u) /* pins 8 to 15 */
#define USART1_SR REGISTER32(0x40011000u)
#define USART1_DR REGISTER32(0x40011004u)
#define USART1_BRR REGISTER32(0x40011008u)
#define USART1_CR1 REGISTER32(0x4001100Cu)
#define ADC1_SR REGISTER32(0x40012000u)
#define ADC1_CR2 REGISTER32(0x40012008u)
#define ADC1_SMPR2 REGISTER32(0x40012010u)
#define ADC1_DR REGISTER32(0x4001204Cu)
#define FLASH_KEYR REGISTER32(0x40023C04u)
#define FLASH_SR REGISTER32(0x40023C0Cu)
#define FLASH_CR REGISTER32(0x40023C10u)

enum { GPIOA_CLOCK = 1 << 0, USART1_CLOCK = 1 << 4, ADC1_CLOCK = 1 << 8 };
enum { ALTERNATE = 2, ANALOGUE = 3, USART1_FUNCTION = 7 };
enum { RE = 1 << 2, TE = 1 << 3, UE = 1 << 13, RXNE = 1 << 5, TXE = 1 << 7 };
enum { EOC = 1 << 1, ADON = 1 << 0, SWSTART = 1 << 30, LONGEST_SAMPLE = 7 };
enum { PG = 1 << 0, SER = 1 << 1, BY_WORDS = 2 << 8, STRT = 1 << 16, BSY = 1 << 16, FLASH_ERRORS = 0xF2 };

#define LOCK 0x80000000u
#define FLASH_START 0x08000000u
#define SECTOR_BYTES 0x20000u /* from sector 5 on; the first five fill as much together */

void set_up_board(void)
{
    RCC_AHB1ENR |= GPIOA_CLOCK;
    RCC_APB2ENR |= USART1_CLOCK | ADC1_CLOCK;
    (void)RCC_APB2ENR; /* lets the clocks start before their peripherals are used */

    GPIOA_AFRH |= USART1_FUNCTION << 4 * (9 - 8) | USART1_FUNCTION << 4 * (10 - 8);
    GPIOA_MODER |= ALTERNATE << 2 * 9 | ALTERNATE << 2 * 10 | ANALOGUE << 2 * 0;
    USART1_BRR = 139; /* 16 MHz / 139 = 115,108 baud */
    USART1_CR1 = UE | TE | RE;

    ADC1_SMPR2 = LONGEST_SAMPLE; /* at reset it converts channel 0, to 12 bits */
    ADC1_CR2 = ADON;
}

uint8_t receive_byte(void)
{
    while (!(USART1_SR & RXNE)) {
    }
    return (uint8_t)USART1_DR; /* these two reads also clear an overrun */
}

void send_byte(uint8_t byte)
{
    while (!(USART1_SR & TXE)) {
    }
    USART1_DR = byte;
}

int32_t read_adc(void)
{
    ADC1_CR2 = ADON | SWSTART;
    if (!await_bits(&ADC1_SR, EOC, EOC))
        return -1;
    return (int32_t)(ADC1_DR << 12);
}

static void begin_flash(uint32_t operation)
{
    FLASH_KEYR = 0x45670123u; /* it is always locked between operations */
    FLASH_KEYR = 0xCDEF89ABu;
    FLASH_SR = FLASH_ERRORS;
    FLASH_CR = operation | BY_WORDS;
}

/* Returns 0 on success. The core stalls when it fetches from a busy flash, so this need not run from RAM. */
static int finish_flash(void)
{
    __asm__ volatile("dsb" ::: "memory");
    while (FLASH_SR & BSY) {
    }
    FLASH_CR = LOCK;
    return (int)(FLASH_SR & FLASH_ERRORS);
}

int erase_sectors(const void *address, size_t size)
{
    int error = 0;
    for (size_t at = 0; at < size && !error; at += SECTOR_BYTES) {
        uint32_t sector = 4 + ((uintptr_t)address + at - FLASH_START) / SECTOR_BYTES;
        begin_flash(SER | sector << 3);
        FLASH_CR |= STRT;
        error = finish_flash();
    }
    return error;
}

int program_phrase(const void *address, const uint32_t words[2])
{
    int error = 0;
    for (size_t i = 0; i < 2 && !error; i++) {
        begin_flash(PG);
        REGISTER32((uintptr_t)address + 4 * i) = words[i];
        error = finish_flash();
    }
    return error;
}

void tolerate_torn_flash(int tolerate)
{
    (void)tolerate; /* this flash has no error correction */
}
