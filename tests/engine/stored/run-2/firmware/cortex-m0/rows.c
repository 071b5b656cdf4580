/* "rows": see rows.h. Written by swarmfit.
 *
 * Right shifts of negative numbers are taken to be arithmetic, and conversions to signed types to wrap, as they do
 * in every common compiler.
 */
#include "rows.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The parameters are stored little-endian."
#endif

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline))
#define STAGE static __attribute__((noinline)) /* on its own, a stage has all the registers */
#define RESTRICT __restrict
#define RARELY(condition) __builtin_expect(condition, 0)
#else
#define INLINE static inline
#define STAGE static
#define RESTRICT
#define RARELY(condition) (condition)
#endif

/* Hides a variable from clang, which would walk an index beside a pointer, or compute a rare case every time. */
#if defined(__clang__) && defined(__arm__)
#define OPAQUE(variable) __asm__("" : "+r"(variable))
#else
#define OPAQUE(variable) (void)0
#endif

/* Parameters */

struct header {
    uint32_t format, layout, size, crc;
};

struct curve_piece {
    int32_t base;
    int32_t coefficient[3];
    uint16_t fraction;
    uint8_t up;
    uint8_t down;
};

struct blob {
    struct header header;
    uint8_t curve_flags[24];
    int32_t curve_start[20];
    int32_t curve_beyond[2];
    struct curve_piece curve_piece[19];
    uint8_t spare[4];
};

typedef char blob_has_no_hidden_padding[sizeof(struct blob) == ROWS_BLOB_BYTES ? 1 : -1];

static const struct blob built_in = {
    {0x01465753u, 0x9DD0AF94u, 0x00000200u, 0x7D66C49Bu},
    { /* curve_flags */
        21, 25, 21, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9, 25, 0, 0, 0, 0, 0,
    },
    { /* curve_start */
        -8, 53, 100, 123, 150, 183, 221, 266, 318, 379, 450, 531, 626, 734, 859, 1001, 1012, 1226, 1226, 1226,
    },
    { /* curve_beyond */
        1378292, 10554102,
    },
    { /* curve_piece */
        {1860003, {0, 0, 491518890}, 25, 10, 9},
        {2775000, {0, 0, 491518890}, 502, 10, 9},
        {3231099, {4872862, -31469329, 456338450}, 773, 11, 10},
        {3536950, {2931439, -24057113, 416886432}, 420, 11, 10},
        {4047221, {14249004, -63122416, 728753203}, 750, 10, 10},
        {4398862, {8773268, -49619427, 670417174}, 461, 10, 10},
        {4771792, {5492597, -39081229, 618004692}, 1010, 10, 10},
        {5178805, {3483911, -30636732, 569442451}, 420, 10, 10},
        {5612489, {2236983, -24089171, 525452221}, 495, 10, 10},
        {6314268, {11591296, -67018855, 934122035}, 410, 9, 10},
        {6801470, {7603741, -53878321, 867177532}, 82, 9, 10},
        {7317788, {5031362, -43387782, 805989846}, 246, 9, 10},
        {7880358, {3356858, -34779715, 748460388}, 125, 9, 10},
        {8474671, {2259916, -27975094, 695982344}, 606, 9, 10},
        {9424965, {6133900, -40369367, 625813077}, 347, 8, 9},
        {9529524, {0, 0, 621729220}, 1249, 12, 13},
        {10150911, {0, 0, 621729220}, 434, 8, 9},
        {0, {0, 0, 0}, 0, 0, 0},
        {0, {0, 0, 0}, 0, 0, 0},
    },
    {0},
};

static const struct blob *volatile active = &built_in;

/* Prediction */

/* The upper half of a 64-bit product. */
INLINE int32_t multiply_high(int32_t a, int32_t b)
{
#if defined(__thumb__) && !defined(__thumb2__)
    /* From 16-bit halves, as the Cortex-M0 gives only the lower half. */
    int32_t a_low = a & 0xFFFF, a_high = a >> 16, b_low = b & 0xFFFF, b_high = b >> 16;
    int32_t first = a_high * b_low + (int32_t)(((uint32_t)a_low * (uint32_t)b_low) >> 16);
    int32_t second = a_low * b_high + (first & 0xFFFF);
    return a_high * b_high + (first >> 16) + (second >> 16);
#else
    return (int32_t)(((int64_t)a * b) >> 32);
#endif
}

/* Finds the piece that holds the code, and evaluates its polynomial. Spare pieces start past the last code.
 * `flags` has those of the codes before the first piece and after the last, and then those of each piece. */
static unsigned curve(const uint8_t *flags, const int32_t *start, const int32_t *beyond, const struct curve_piece *piece,
    const rows_input *in, int32_t *out)
{
    const int32_t *found = start;
    int32_t code = *in, u;
    size_t index;
    unsigned status;
    if (code < start[0] || code >= start[19]) {
        *out = beyond[code >= start[0]];
        return flags[code >= start[0]];
    }
    if (code >= found[9])
        found += 9;
    if (code >= found[5])
        found += 5;
    if (code >= found[2])
        found += 2;
    if (code >= found[1])
        found += 1;
    if (code >= found[1])
        found += 1;
    index = (size_t)(found - start);
    status = flags[2 + index];
    piece += index;
    u = (((code - *found) << piece->up) - 32768) * 65536; /* its low half is zero, which saves products */

    int32_t rise = multiply_high(piece->coefficient[0], u);
    rise = multiply_high(rise + piece->coefficient[1], u);
    rise = multiply_high(rise + piece->coefficient[2], u);
    *out = piece->base + ((rise + piece->fraction) >> piece->down);
    return status;
}

unsigned rows_predict(const rows_input *input, int32_t *output)
{
    const struct blob *blob = active;
    unsigned status = 0;

    status |= curve(blob->curve_flags, blob->curve_start, blob->curve_beyond, blob->curve_piece, input, output);
    return status;
}

/* Updates
 *
 * An update goes to the slot that is not in use, and its seal is written last. Flash programming only clears bits
 * and erasing only sets them, so a number beside its complement shows whether either was cut short.
 */

struct slot {
    uint32_t image[2]; /* the layout and CRC of `built_in`: a new firmware ignores the updates of the old one */
    uint32_t seal[2]; /* a count of updates, and its complement */
    struct blob blob;
};

union phrase {
    uint8_t bytes[8];
    uint32_t words[2];
};

static const rows_flash *storage;

/* CRC-32, as in zlib, of a whole blob except the CRC itself. */
static int crc_matches(const uint8_t *blob)
{
    uint32_t crc = 0xFFFFFFFFu, stored = 0;
    for (size_t at = 0; at < sizeof(struct blob); at++) {
        if (at >= offsetof(struct header, crc) && at < sizeof(struct header)) {
            stored = stored >> 8 | (uint32_t)blob[at] << 24;
            continue;
        }
        crc ^= blob[at];
        for (unsigned bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    return ~crc == stored;
}

/* 0 unless the slot holds a finished update of this firmware. */
static uint32_t update_count(const struct slot *slot)
{
    int sealed = slot->seal[0] == (uint32_t)~slot->seal[1];
    int ours = slot->image[0] == built_in.header.layout && slot->image[1] == built_in.header.crc;
    return sealed && ours && crc_matches((const uint8_t *)&slot->blob) ? slot->seal[0] : 0;
}

int rows_init(const rows_flash *flash)
{
    const struct blob *newest = &built_in;
    uint32_t most = 0;
    for (size_t i = 0; flash && i < 2; i++) {
        const struct slot *slot = (const struct slot *)flash->slot[i];
        uint32_t count = update_count(slot);
        if (count > most) {
            most = count;
            newest = &slot->blob;
        }
    }
    storage = flash;
    active = newest;
    return most != 0;
}

static int check_header(const union phrase *first)
{
    if (first->words[0] != built_in.header.format)
        return ROWS_ERROR_FORMAT;
    return first->words[1] == built_in.header.layout ? ROWS_OK : ROWS_ERROR_LAYOUT;
}

/* Programs 8 bytes and reads them back. */
static int stored(const void *address, uint32_t first, uint32_t second)
{
    const uint32_t words[2] = {first, second};
    const volatile uint32_t *flash = (const volatile uint32_t *)address;
    return storage->program(address, words) == 0 && flash[0] == first && flash[1] == second;
}

int rows_update_from(int (*next)(void *context, uint8_t bytes[8]), void *context)
{
    const struct slot *idle, *other;
    union phrase phrase;
    uint32_t count;
    int error;
    if (!storage)
        return ROWS_ERROR_FLASH;
    if (next(context, phrase.bytes))
        return ROWS_ERROR_DAMAGED;
    error = check_header(&phrase);
    if (error)
        return error;

    idle = (const struct slot *)storage->slot[0];
    other = (const struct slot *)storage->slot[1];
    if (active == &idle->blob) {
        idle = other;
        other = (const struct slot *)storage->slot[0];
    }
    count = active == &other->blob ? other->seal[0] + 1 : 1;
    if (storage->erase(idle, sizeof *idle))
        return ROWS_ERROR_FLASH;
    for (size_t at = 0; at < sizeof(struct blob); at += 8) {
        if (at && next(context, phrase.bytes))
            return ROWS_ERROR_DAMAGED;
        if (!stored((const uint8_t *)&idle->blob + at, phrase.words[0], phrase.words[1]))
            return ROWS_ERROR_FLASH;
    }
    if (idle->blob.header.size != sizeof(struct blob) || !crc_matches((const uint8_t *)&idle->blob))
        return ROWS_ERROR_DAMAGED;
    if (!stored(idle->image, built_in.header.layout, built_in.header.crc) || !stored(idle->seal, count, ~count))
        return ROWS_ERROR_FLASH;
    active = &idle->blob;
    return ROWS_OK;
}

static int next_in_memory(void *context, uint8_t bytes[8])
{
    const uint8_t **cursor = (const uint8_t **)context;
    for (size_t i = 0; i < 8; i++)
        bytes[i] = *(*cursor)++;
    return 0;
}

int rows_update(const void *blob, size_t size)
{
    const uint8_t *start = (const uint8_t *)blob, *cursor = start;
    union phrase first;
    int error;
    if (size < sizeof first)
        return ROWS_ERROR_DAMAGED;
    next_in_memory(&cursor, first.bytes);
    error = check_header(&first);
    if (error)
        return error;
    if (size != sizeof(struct blob) || !crc_matches(start))
        return ROWS_ERROR_DAMAGED;
    return rows_update_from(next_in_memory, &start);
}

const uint8_t *rows_blob(void)
{
    return (const uint8_t *)active;
}
