/* The vector table, and all that happens between reset and main. */
#include <stdint.h>

extern uint32_t stack_top[], data_image[], data_start[], data_end[], bss_end[]; /* from the linker script */

int main(void);

void start(void)
{
    const uint32_t *from = data_image;
    volatile uint32_t *to = data_start; /* volatile, or the compiler would call memcpy and memset */
#ifdef __ARM_FP
    *(volatile uint32_t *)0xE000ED88u |= 0xFu << 20; /* CPACR: hard-float code may use the FPU's registers */
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    while (to != data_end)
        *to++ = *from++;
    while (to != bss_end)
        *to++ = 0;
    main();
    for (;;) {
    }
}

void halt(void)
{
    for (;;) {
    }
}

/* Another file may define either of these. */
void reset_handler(void) __attribute__((weak, alias("start")));
void fault_handler(void) __attribute__((weak, alias("halt")));

/* No interrupt is enabled, so the table ends with the faults. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handler[6])(void);
} vectors = {stack_top, {reset_handler, fault_handler, fault_handler, fault_handler, fault_handler, fault_handler}};
