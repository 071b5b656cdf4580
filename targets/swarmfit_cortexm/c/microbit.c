/* The BBC micro:bit's nRF51822, as QEMU's `microbit` machine has it. QEMU does not model its ADC. */
#include "board.h"

#define UART_STARTRX REGISTER32(0x40002000u)
#define UART_STARTTX REGISTER32(0x40002008u)
#define UART_RXDRDY REGISTER32(0x40002108u)
#define UART_TXDRDY REGISTER32(0x4000211Cu)
#define UART_ENABLE REGISTER32(0x40002500u)
#define UART_PSELTXD REGISTER32(0x4000250Cu)
#define UART_PSELRXD REGISTER32(0x40002514u)
#define UART_RXD REGISTER32(0x40002518u)
#define UART_TXD REGISTER32(0x4000251Cu)
#define UART_BAUDRATE REGISTER32(0x40002524u)
#define NVMC_READY REGISTER32(0x4001E400u)
#define NVMC_CONFIG REGISTER32(0x4001E504u)
#define NVMC_ERASEPAGE REGISTER32(0x4001E508u)

enum { READ_ONLY, WRITE, ERASE };
#define PAGE_BYTES 1024

void set_up_board(void)
{
    UART_ENABLE = 4;
    UART_PSELTXD = 24;
    UART_PSELRXD = 25;
    UART_BAUDRATE = 0x01D7E000u;
    UART_STARTRX = 1;
    UART_STARTTX = 1;
}

uint8_t receive_byte(void)
{
    while (!UART_RXDRDY) {
    }
    UART_RXDRDY = 0;
    return (uint8_t)UART_RXD;
}

void send_byte(uint8_t byte)
{
    UART_TXD = byte;
    while (!UART_TXDRDY) {
    }
    UART_TXDRDY = 0;
}

int32_t read_adc(void)
{
    return -1;
}

/* Waits for the operation under way, then allows another kind. */
static void allow(uint32_t access)
{
    while (!NVMC_READY) {
    }
    NVMC_CONFIG = access;
}

int erase_sectors(const void *address, size_t size)
{
    for (size_t at = 0; at < size; at += PAGE_BYTES) {
        allow(ERASE);
        NVMC_ERASEPAGE = (uintptr_t)address + at;
    }
    allow(READ_ONLY);
    return 0;
}

int program_phrase(const void *address, const uint32_t words[2])
{
    for (size_t i = 0; i < 2; i++) {
        allow(WRITE);
        REGISTER32((uintptr_t)address + 4 * i) = words[i];
    }
    allow(READ_ONLY);
    return 0;
}

void tolerate_torn_flash(int tolerate)
{
    (void)tolerate;
}
