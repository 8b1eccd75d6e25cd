/* UTF-8 after a byte order mark. A sequence of four bytes may be cut short by the end. */
#include "input.h"

int main(int argc, char **argv)
{
    size_t size;
    const uint8_t *text = load_input(argc, argv, &size);

    if (size < 3 || text[0] != 0xef || text[1] != 0xbb || text[2] != 0xbf)
        return 1;
    for (size_t at = 3; at < size;) {
        uint32_t point = text[at++];
        size_t more = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : point >= 0xc0;
#ifdef FIXED
        if (more > size - at)
#else
        if ((more > 2 ? 2 : more) > size - at)
#endif
            return 1;
        for (point &= 0x7f >> more; more > 0; more--) {
            uint8_t next = text[at++]; /* FAULT */
            if ((next & 0xc0) != 0x80)
                return 1;
            point = point << 6 | (next & 0x3f);
        }
        printf("U+%04X\n", point);
    }
    return 0;
}
