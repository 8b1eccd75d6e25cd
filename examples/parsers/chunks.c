/* An image made of tagged chunks. A palette may be longer than the header's depth allows. */
#include "input.h"

static uint8_t *palette;
static size_t colours;

static void read_header(const uint8_t *body, uint32_t length)
{
    if (length != 2 || body[0] > 4 || body[1] != 3 || palette)
        exit(1);
    colours = 1u << body[0];
    palette = calloc(colours, 1);
}

static void read_palette(const uint8_t *body, uint32_t length)
{
    if (!palette)
        exit(1);
#ifdef FIXED
    if (length > colours)
        exit(1);
#endif
    for (uint32_t i = 0; i < length; i++)
        palette[i] = body[i] >> 2; /* FAULT */
    printf("first colour %d\n", palette[0]);
}

int main(int argc, char **argv)
{
    size_t size;
    const uint8_t *data = load_input(argc, argv, &size);

    if (size < 4 || memcmp(data, "\x89IMG", 4) != 0)
        return 1;
    for (size_t at = 4; size - at >= 8;) {
        uint32_t length = big32(data + at);
        const uint8_t *tag = data + at + 4;
        if (length > size - at - 8)
            return 1;
        if (memcmp(tag, "HEAD", 4) == 0)
            read_header(tag + 4, length);
        else if (memcmp(tag, "PALT", 4) == 0)
            read_palette(tag + 4, length);
        else if (memcmp(tag, "NOTE", 4) == 0)
            printf("a note of %u bytes\n", length);
        at += 8 + length;
    }
    return 0;
}
