/* Offers each blob on standard input, after its length, to demo_update. Writes the result and the blob in use. */
#include <stdio.h>
#include <stdlib.h>

#include "board.h"
#include "demo.h"

extern uint32_t first_slot[], second_slot[];

int main(void)
{
    static const demo_flash storage = {{first_slot, second_slot}, erase_sectors, program_phrase};
    uint32_t size;
    demo_init(&storage);
    while (fread(&size, sizeof size, 1, stdin) == 1) {
        uint8_t *blob = malloc(size); /* of the exact size, so that the sanitizer sees any read past it */
        int result = demo_update(blob, fread(blob, 1, size, stdin));
        putchar(result);
        demo_init(&storage);
        fwrite(demo_blob(), DEMO_BLOB_BYTES, 1, stdout);
        free(blob);
    }
    return 0;
}
