/* Sensor packets that end in a 16-bit sum. The unit of a calibration is never checked. */
#include "input.h"

static int scales[6] = {1, 10, 100, 1000, 60, 3600};

static uint32_t sum(const uint8_t *bytes, size_t count)
{
    uint32_t total = 0x1d0f;

    for (size_t i = 0; i < count; i++)
        total += bytes[i] * (i + 1);
    return total & 0xffff;
}

static void calibrate(const uint8_t *packet)
{
    unsigned unit = packet[2] & 7;

#ifdef FIXED
    if (unit >= 6)
        return;
#endif
    printf("scale %d\n", scales[unit] * packet[3]); /* FAULT */
}

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    uint8_t packet[10];

    while (fread(packet, sizeof packet, 1, stream) == 1) {
        if (packet[0] != 0xa5 || sum(packet, 8) != little16(packet + 8))
            return 1;
        if (packet[1] == 0x01)
            printf("reading %u\n", little32(packet + 4));
        else if (packet[1] == 0x5c && little32(packet + 4) == 0xca11b8a7)
            calibrate(packet);
    }
    return 0;
}
