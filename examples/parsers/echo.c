/* Records of type, length and value. An echo request is believed about its own length. */
#include "input.h"

static void answer(const uint8_t *value, size_t length)
{
    static uint8_t reply[256];

    if (length < 3 || big16(value) != 0x0301)
        return;
    size_t wanted = value[2];
#ifdef FIXED
    if (wanted > length - 3)
        return;
#endif
    memcpy(reply, value + 3, wanted); /* FAULT */
    fwrite(reply, 1, wanted, stdout);
}

int main(int argc, char **argv)
{
    size_t size;
    const uint8_t *data = load_input(argc, argv, &size);

    for (size_t at = 0; size - at >= 3;) {
        size_t length = big16(data + at + 1);
        if (length > size - at - 3)
            return 1;
        if (data[at] == 0x17)
            printf("%zu bytes of data\n", length);
        else if (data[at] == 0x18)
            answer(data + at + 3, length);
        else
            return 1;
        at += 3 + length;
    }
    return 0;
}
