/* Frames that end in a CRC-32. A station's name may be longer than its place on the stack. */
#include "input.h"

static uint32_t crc32(const uint8_t *bytes, size_t count)
{
    static uint32_t table[256];
    uint32_t crc = 0xffffffff;

    for (uint32_t i = table[255] ? 256 : 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    for (size_t i = 0; i < count; i++)
        crc = table[(crc ^ bytes[i]) & 0xff] ^ crc >> 8;
    return ~crc;
}

static void greet(const uint8_t *body, size_t length)
{
    char name[16] = "";

#ifdef FIXED
    if (length > sizeof name)
        return;
#endif
    memcpy(name, body, length); /* FAULT */
    printf("hello, %.16s\n", name);
}

int main(int argc, char **argv)
{
    size_t size;
    const uint8_t *frame = load_input(argc, argv, &size);

    while (size >= 7 && frame[0] == 0x7e) {
        size_t length = frame[2];
        if (size < length + 7 || crc32(frame, length + 3) != little32(frame + length + 3))
            return 1;
        if (frame[1] == 'D')
            printf("%zu bytes of data\n", length);
        else if (frame[1] == 'N')
            greet(frame + 3, length);
        frame += length + 7;
        size -= length + 7;
    }
    return 0;
}
