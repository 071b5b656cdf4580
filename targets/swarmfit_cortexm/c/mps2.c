/* Arm's MPS2 with the AN386 image, as QEMU's `mps2-an386` machine has it.
 * Its code memory is RAM, so an update lasts through a reset but not through a loss of power. It has no ADC.
 */
#include "board.h"

#define UART_DATA REGISTER32(0x40004000u)
#define UART_STATE REGISTER32(0x40004004u)
#define UART_CTRL REGISTER32(0x40004008u)
#define UART_BAUDDIV REGISTER32(0x40004010u)

enum { TRANSMIT = 1, RECEIVE = 2 }; /* enabled in CTRL, full in STATE */

void set_up_board(void)
{
    UART_BAUDDIV = 25000000 / 115200;
    UART_CTRL = TRANSMIT | RECEIVE;
}

uint8_t receive_byte(void)
{
    while (!(UART_STATE & RECEIVE)) {
    }
    return (uint8_t)UART_DATA;
}

void send_byte(uint8_t byte)
{
    while (UART_STATE & TRANSMIT) {
    }
    UART_DATA = byte;
}

int32_t read_adc(void)
{
    return -1;
}

int erase_sectors(const void *address, size_t size)
{
    for (size_t at = 0; at < size; at++)
        REGISTER8((uintptr_t)address + at) = 0xFF;
    return 0;
}

int program_phrase(const void *address, const uint32_t words[2])
{
    REGISTER32((uintptr_t)address) &= words[0];
    REGISTER32((uintptr_t)address + 4) &= words[1];
    return 0;
}

void tolerate_torn_flash(int tolerate)
{
    (void)tolerate;
}
