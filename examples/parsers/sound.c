/* A sound file, read field by field. Samples of under eight bits make a frame of no bytes. */
#include <fcntl.h>
#include <unistd.h>

#include "input.h"

static uint32_t next(int file, size_t bytes)
{
    uint8_t field[4] = {0};

    if (read(file, field, bytes) != (ssize_t)bytes)
        exit(1);
    return little32(field);
}

int main(int argc, char **argv)
{
    int file = argc > 1 ? open(argv[1], O_RDONLY) : 0;

    if (next(file, 4) != 0x444e5553)
        return 1;
    uint32_t coding = next(file, 2), channels = next(file, 2), bits = next(file, 2);
    uint32_t bytes = next(file, 4);
    if (channels == 0 || channels > 8 || bits == 0)
        return 1;
    if (coding == 1) {
        printf("%u samples\n", bytes / channels);
    } else if (coding == 0xfffe) {
        uint32_t frame = channels * (bits / 8);
#ifdef FIXED
        if (frame == 0)
            return 1;
#endif
        printf("%u frames\n", bytes / frame); /* FAULT */
    }
    return 0;
}
