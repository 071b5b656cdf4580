/* "scenario-1", in integer C99 for the Cortex-M0 or any other little-endian processor.
 *
 * Written by swarmfit. It computes with 6 cubic pieces,
 * and needs no heap, floating point or math library.
 */
#ifndef SCENARIO_1_MODEL_H
#define SCENARIO_1_MODEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Inputs, with the range in which the built-in parameters were calibrated.
 *
 *   input[0]: "adc" = code, for codes of a 10-bit ADC from 100 to 1000
 */
#define SCENARIO_1_INPUTS 1
typedef int32_t scenario_1_input;

/* Outputs. They saturate at 500,000,000 counts either side of zero.
 *
 *   output[0]: "level" = count * 0.0001, seen from 30.2732 to 94.7591
 */
#define SCENARIO_1_OUTPUTS 1

/* What scenario_1_predict returns: 0, or these flags. */
#define SCENARIO_1_OUT_OF_RANGE 1u /* an input is outside its calibrated range; the nearest end was used */
#define SCENARIO_1_SATURATED 2u /* a value inside the model hit its limit, so the outputs are not exact */

/* What the other functions return. After an error the parameters in use stay in use. */
#define SCENARIO_1_OK 0
#define SCENARIO_1_ERROR_FORMAT 1 /* not a blob, or a newer version of the format */
#define SCENARIO_1_ERROR_LAYOUT 2 /* a blob for another model, shape or arithmetic */
#define SCENARIO_1_ERROR_DAMAGED 3 /* cut short, or its CRC is wrong */
#define SCENARIO_1_ERROR_FLASH 4 /* no driver was given, or it failed */

#define SCENARIO_1_LAYOUT 0x4B77AC38u
#define SCENARIO_1_BLOB_BYTES 176u
#define SCENARIO_1_SLOT_BYTES 192u

/* Where updates are kept. Both functions return 0 on success. */
typedef struct {
    /* Two areas of SCENARIO_1_SLOT_BYTES in readable flash, aligned to 8 bytes, that share no sector with anything. */
    const void *slot[2];
    /* Erases every sector that holds part of these bytes. */
    int (*erase)(const void *address, size_t size);
    /* Writes 8 erased bytes at an address that is a multiple of 8. */
    int (*program)(const void *address, const uint32_t words[2]);
} scenario_1_flash;

/* Selects the newest intact update, or else the built-in parameters. Returns 1 for an update and 0 for those.
 * `flash` must stay valid. A program without updates can pass NULL, or never call this. */
int scenario_1_init(const scenario_1_flash *flash);

/* Reads SCENARIO_1_INPUTS values and writes SCENARIO_1_OUTPUTS.
 * It keeps no state, so an interrupt handler may call it. */
unsigned scenario_1_predict(const scenario_1_input *input, int32_t *output);

/* Stores a blob from `swarmfit recalibrate` in the idle slot and switches to it.
 * If the power fails at any point, the next start uses either the old parameters or the new. */
int scenario_1_update(const void *blob, size_t size);

/* The same for a blob that is not in memory. `next` fills in its next 8 bytes and returns 0, or gives up with 1. */
int scenario_1_update_from(int (*next)(void *context, uint8_t bytes[8]), void *context);

/* The SCENARIO_1_BLOB_BYTES of the parameters in use. */
const uint8_t *scenario_1_blob(void);

#ifdef __cplusplus
}
#endif

#endif
