/* The example's board on the host: the UART is standard input and output, and the flash is two arrays. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "demo.h"

uint32_t first_slot[DEMO_SLOT_BYTES / 4], second_slot[DEMO_SLOT_BYTES / 4];

void set_up_board(void)
{
}

uint8_t receive_byte(void)
{
    int byte = getchar();
    if (byte == EOF)
        exit(0);
    return (uint8_t)byte;
}

void send_byte(uint8_t byte)
{
    putchar(byte);
}

int32_t read_adc(void)
{
    return 0x800000;
}

int erase_sectors(const void *address, size_t size)
{
    memset((void *)address, 0xFF, size);
    return 0;
}

int program_phrase(const void *address, const uint32_t words[2])
{
    ((uint32_t *)address)[0] &= words[0];
    ((uint32_t *)address)[1] &= words[1];
    return 0;
}

void tolerate_torn_flash(int tolerate)
{
    (void)tolerate;
}
