#include "flow/spelling.h"

#include <inttypes.h>

unsigned spelling_width(const ComparedNumbers *pair)
{
    unsigned bytes = (g_bit_storage(pair->sides[0] | pair->sides[1]) + 7) / 8;

    return bytes > 4 ? 8 : bytes > 2 ? 4 : bytes;
}

bool spelling_is_distinct(Spelling spelling, unsigned width)
{
    return (spelling != SPELLING_LITTLE_ENDIAN || width > 1) &&
           (spelling != SPELLING_SIGNED_DECIMAL || width >= sizeof(int32_t));
}

ComparedSide spelling_of(uint64_t number, unsigned width, Spelling spelling)
{
    ComparedSide side = {.size = width};
    char *text = (char *)side.bytes;

    if (spelling == SPELLING_DECIMAL)
        side.size = g_snprintf(text, sizeof side.bytes, "%" PRIu64, number);
    else if (spelling == SPELLING_SIGNED_DECIMAL)
        side.size = g_snprintf(text, sizeof side.bytes, "%" PRId64,
                               width == sizeof(int32_t) ? (int32_t)number : (int64_t)number);
    else if (spelling == SPELLING_LOWER_HEX)
        side.size = g_snprintf(text, sizeof side.bytes, "%0*" PRIx64, (int)(2 * width), number);
    else if (spelling == SPELLING_UPPER_HEX)
        side.size = g_snprintf(text, sizeof side.bytes, "%0*" PRIX64, (int)(2 * width), number);
    else if (spelling == SPELLING_OCTAL)
        side.size = g_snprintf(text, sizeof side.bytes, "%" PRIo64, number);
    for (unsigned i = 0; spelling < SPELLING_DECIMAL && i < width; i++, number >>= 8)
        side.bytes[spelling == SPELLING_BIG_ENDIAN ? width - 1 - i : i] = (uint8_t)number;
    return side;
}
