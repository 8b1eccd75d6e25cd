/* A key whose fields are scrambled together. One edition passes the check and has no name. */
#include <assert.h>

#include "input.h"

static const char *edition_name(uint32_t edition)
{
    const char *name = edition == 1 ? "home" : edition == 2 ? "office" : NULL;

#ifdef FIXED
    if (!name)
        name = "unknown";
#endif
    assert(name); /* FAULT */
    return name;
}

int main(int argc, char **argv)
{
    size_t size;
    const uint8_t *key = load_input(argc, argv, &size);

    if (size != 12 || memcmp(key, "KEY1", 4) != 0)
        return 1;
    uint32_t serial = little32(key + 4);
    uint32_t mixed = (little32(key + 8) ^ serial >> 3) * 40503 + serial;
    if (mixed >> 2 != 0x1badcafe || (mixed & 3) == 0)
        return 1;
    printf("%s edition, number %u\n", edition_name(mixed & 3), serial);
    return 0;
}
