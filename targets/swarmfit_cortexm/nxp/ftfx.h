/* The flash controller that NXP calls FTFA on the KL36 and FTFC on the S32K144. */
#ifndef EXAMPLE_FTFX_H
#define EXAMPLE_FTFX_H

#include "board.h"

#define FTFX_FSTAT REGISTER8(0x40020000u)
#define FTFX_COMMAND REGISTER32(0x40020004u) /* FCCOB0 to 3: the command in the top byte, then the address */
#define FTFX_DATA(word) REGISTER32(0x40020008u + 4 * (word))

enum { MGSTAT0 = 0x01, FPVIOL = 0x10, ACCERR = 0x20, RDCOLERR = 0x40, CCIF = 0x80 };
enum { PROGRAM_LONGWORD = 0x06, PROGRAM_PHRASE = 0x07, ERASE_SECTOR = 0x09 };

/* Flash cannot be read while a command runs, so this is copied to RAM at start-up. */
__attribute__((section(".ram_code"), noinline)) static void launch_and_wait(void)
{
    FTFX_FSTAT = CCIF;
    while (!(FTFX_FSTAT & CCIF)) {
    }
}

/* Returns 0 on success. Interrupts wait, as their vectors and handlers are in flash. */
static int run_flash_command(uint32_t command, uintptr_t address, const uint32_t *words, size_t count)
{
    void (*volatile in_ram)(void) = launch_and_wait; /* too far away for a direct call */
    uint32_t primask;
    FTFX_FSTAT = RDCOLERR | ACCERR | FPVIOL;
    FTFX_COMMAND = command << 24 | address;
    for (size_t i = 0; i < count; i++)
        FTFX_DATA(i) = words[i];
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(primask) : : "memory");
    in_ram();
    __asm__ volatile("msr primask, %0" : : "r"(primask) : "memory");
    return FTFX_FSTAT & (RDCOLERR | ACCERR | FPVIOL | MGSTAT0);
}

#endif
