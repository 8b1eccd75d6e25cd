/* An archive's list of members. A link without a target has its name freed twice. */
#include "input.h"

enum { REGULAR = 0x8000, LINK = 0xa000 };

static int list_member(char *name, uint32_t mode, uint32_t bytes)
{
    if ((mode & 0xf000) == LINK && bytes == 0) {
        fprintf(stderr, "%s leads nowhere\n", name);
#ifndef FIXED
        free(name);
#endif
        return 0;
    }
    printf("%s: %u bytes%s\n", name, bytes, (mode & 0xf000) == REGULAR ? "" : ", special");
    return 1;
}

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    uint8_t header[11];
    int going = 1;

    while (going && fread(header, sizeof header, 1, stream) == 1 && !memcmp(header, "ARC\1", 4)) {
        char *name = calloc(header[10] + 1, 1);
        going = fread(name, 1, header[10], stream) == header[10] &&
                list_member(name, little16(header + 4), little32(header + 6));
        free(name); /* FAULT */
    }
    return 0;
}
