/* A header with a width and a height, whose product in bytes can wrap around. */
#include "input.h"

typedef struct {
    char magic[4];
    uint16_t version;
    uint16_t depth;
    uint32_t width;
    uint32_t height;
} Header;

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    Header header;

    if (fread(&header, sizeof header, 1, stream) != 1 || memcmp(header.magic, "BMAP", 4) != 0)
        return 1;
    if (header.version != 2 || header.depth != 32 || !header.width || !header.height)
        return 1;
#ifdef FIXED
    if (header.width > 1024 || header.height > 1024)
        return 1;
#endif
    uint32_t bytes = header.width * header.height * 4;
    uint8_t *pixels = malloc(bytes); /* FAULT */
    if (!pixels)
        return 1;
    printf("%zu of %u bytes\n", fread(pixels, 1, bytes, stream), bytes);
    free(pixels);
    return 0;
}
