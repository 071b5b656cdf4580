/* What the example needs from a board. To port it, write these. */
#ifndef EXAMPLE_BOARD_H
#define EXAMPLE_BOARD_H

#include <stddef.h>
#include <stdint.h>

#define REGISTER8(address) (*(volatile uint8_t *)(address))
#define REGISTER32(address) (*(volatile uint32_t *)(address))

/* Waits until the bits of `mask` in a register are `wanted`, and returns 1. It gives up after tens of milliseconds. */
static inline int await_bits(const volatile uint32_t *reg, uint32_t mask, uint32_t wanted)
{
    for (uint32_t looks = 0; looks < 200000; looks++) {
        if ((*reg & mask) == wanted)
            return 1;
    }
    return 0;
}

void set_up_board(void);

/* 115200 baud, 8 data bits, no parity. Both wait. */
uint8_t receive_byte(void);
void send_byte(uint8_t byte);

/* One conversion, left-aligned in 24 bits, or -1 if the board has no ADC or it failed. */
int32_t read_adc(void);

/* The flash driver. Both return 0 on success. */
int erase_sectors(const void *address, size_t size);
int program_phrase(const void *address, const uint32_t words[2]);

/* Flash with error correction faults when a half-written phrase is read. While `tolerate` is set, it must not. */
void tolerate_torn_flash(int tolerate);

#endif
