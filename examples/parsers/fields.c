/* Numbered fields of variable-length integers. A mark is kept across the growth of its list. */
#include "input.h"

static uint64_t varint(FILE *stream)
{
    uint64_t value = 0;

    for (int shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
        if ((byte = getc(stream)) == EOF)
            exit(0);
        value |= (uint64_t)(byte & 0x7f) << shift;
    }
    return value;
}

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    size_t count = 0, room = 8;
    uint64_t *list = malloc(room * sizeof *list), *marked = NULL;

    for (;;) {
        uint64_t field = varint(stream), value = varint(stream);
        if (field == 1) {
            if (count == room) {
                list = realloc(list, (room *= 2) * sizeof *list);
#ifdef FIXED
                marked = NULL;
#endif
            }
            list[count++] = value;
        } else if (field == 300 && value < count) {
            marked = &list[value];
        } else if (field == 301 && marked) {
            printf("%d\n", *marked == value); /* FAULT */
        }
    }
}
