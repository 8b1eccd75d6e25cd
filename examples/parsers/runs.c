/* Run-length coding. The check of a run lets it end one byte past the row. */
#include "input.h"

int main(int argc, char **argv)
{
    size_t size;
    const uint8_t *data = load_input(argc, argv, &size);

    if (size < 6 || little32(data) != 0x31454c52)
        return 1;
    size_t width = little16(data + 4), filled = 0;
    if (width < 1000)
        return 1;
    uint8_t *row = calloc(width, 1);
    for (size_t at = 6; size - at >= 3; at += 3) {
        size_t run = little16(data + at);
#ifdef FIXED
        if (filled + run > width)
#else
        if (filled + run > width + 1)
#endif
            return 1;
        memset(row + filled, data[at + 2], run); /* FAULT */
        filled += run;
    }
    fwrite(row, 1, width, stdout);
    free(row);
    return 0;
}
