/* "rows", in integer C99 for the Cortex-M0 or any other little-endian processor.
 *
 * Written by swarmfit. It computes with 19 cubic pieces,
 * and needs no heap, floating point or math library.
 */
#ifndef ROWS_MODEL_H
#define ROWS_MODEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Inputs, with the range in which the built-in parameters were calibrated.
 *
 *   input[0]: "adc" = code, for codes from 100 to 1000
 *       far out of range below code 53 and above 1011; it saturates below -8 and above 1225
 */
#define ROWS_INPUTS 1
typedef int32_t rows_input;

/* Outputs. They saturate at 2,000,000,000 counts either side of zero.
 *
 *   output[0]: "level" = count * 1e-05, calibrated from 30 to 94.8683
 */
#define ROWS_OUTPUTS 1

/* What rows_predict returns: 0, or these flags. */
#define ROWS_OUT_OF_RANGE 1u /* an input is outside its calibrated range */
#define ROWS_SATURATED 2u /* a value inside the model hit its limit, so the outputs are not exact */
#define ROWS_BELOW_RANGE 4u /* with OUT_OF_RANGE: what an input stands for is below that range */
#define ROWS_ABOVE_RANGE 8u /* with OUT_OF_RANGE: it is above that range */
#define ROWS_FAR_OUT_OF_RANGE 16u /* with OUT_OF_RANGE: it is far from it, as with an open or shorted sensor */
#define ROWS_UNSUPPORTED 32u /* an input is in a gap, or an output is beyond those that the data supports */

/* What the other functions return. After an error the parameters in use stay in use. */
#define ROWS_OK 0
#define ROWS_ERROR_FORMAT 1 /* not a blob, or a newer version of the format */
#define ROWS_ERROR_LAYOUT 2 /* a blob for another model, shape or arithmetic */
#define ROWS_ERROR_DAMAGED 3 /* cut short, or its CRC is wrong */
#define ROWS_ERROR_FLASH 4 /* no driver was given, or it failed */

#define ROWS_LAYOUT 0x9DD0AF94u
#define ROWS_BLOB_BYTES 512u
#define ROWS_SLOT_BYTES 528u

/* Where updates are kept. Both functions return 0 on success. */
typedef struct {
    /* Two areas of ROWS_SLOT_BYTES in readable flash, aligned to 8 bytes, that share no sector with anything. */
    const void *slot[2];
    /* Erases every sector that holds part of these bytes. */
    int (*erase)(const void *address, size_t size);
    /* Writes 8 erased bytes at an address that is a multiple of 8. */
    int (*program)(const void *address, const uint32_t words[2]);
} rows_flash;

/* Selects the newest intact update, or else the built-in parameters. Returns 1 for an update and 0 for those.
 * `flash` must stay valid. A program without updates can pass NULL, or never call this. */
int rows_init(const rows_flash *flash);

/* Reads ROWS_INPUTS values and writes ROWS_OUTPUTS.
 * It keeps no state, so an interrupt handler may call it. */
unsigned rows_predict(const rows_input *input, int32_t *output);

/* Stores a blob from `swarmfit recalibrate` in the idle slot and switches to it.
 * If the power fails at any point, the next start uses either the old parameters or the new. */
int rows_update(const void *blob, size_t size);

/* The same for a blob that is not in memory. `next` fills in its next 8 bytes and returns 0, or gives up with 1. */
int rows_update_from(int (*next)(void *context, uint8_t bytes[8]), void *context);

/* The ROWS_BLOB_BYTES of the parameters in use. */
const uint8_t *rows_blob(void);

#ifdef __cplusplus
}
#endif

#endif
