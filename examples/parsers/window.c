/* Compression by references to earlier output. A far reference may lead before its start. */
#include "input.h"

enum { ROOM = 512 };

int main(int argc, char **argv)
{
    size_t size, filled = 0;
    const uint8_t *data = load_input(argc, argv, &size);
    uint8_t *out = malloc(ROOM);

    if (size < 3 || memcmp(data, "LZw", 3) != 0)
        return 1;
    for (size_t at = 3; size - at >= 2 && filled < ROOM - 16; at += 2) {
        size_t length = (data[at] & 15) + 1, distance = data[at + 1] + 1;
        if (data[at] == 0) {
            out[filled++] = data[at + 1];
            continue;
        }
        if (distance > filled)
            return 1;
        if (data[at] >> 4 == 0xb)
            distance *= 2;
#ifdef FIXED
        if (distance > filled)
            return 1;
#endif
        for (; length > 0; length--, filled++)
            out[filled] = out[filled - distance]; /* FAULT */
    }
    fwrite(out, 1, filled, stdout);
    return 0;
}
